"""Looking for faces that nobody has blurred, before a release is pushed."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import count, some
from clipset.base.workers import Pool
from clipset.building.planner import read_plan
from clipset.errors import ClipsetError, MediaError
from clipset.project import Workspace
from clipset.project.weights import published_weights, weights_at_hand
from clipset.records.settings.dataset import MOST_FRAMES
from clipset.release.manifest import ManifestRow
from clipset.release.reader import Release

CONFIDENCE = 0.7
CLIPS_AT_ONCE = 200
WithMedia = Callable[[list[ManifestRow]], Iterable[tuple[ManifestRow, Mapping[str, bytes]]]]


def refuse_faces(workspace: Workspace, release: Release, *, is_public: bool) -> None:
    """Look at every still of the sources for which the owner has not decided about faces."""
    sources = workspace.dataset.sources
    filmed = {video.source for video in read_plan(workspace).videos if not video.origin.generated}
    rows = [r for r in release.rows if r.source in filmed and not sources[r.source].states_faces]
    if not rows:
        return
    try:
        weights = weights_at_hand(workspace) or published_weights()
    except ClipsetError as error:
        message = f"The clips cannot be checked for faces. {error} Or {face_choice(rows)}"
        if is_public:
            raise ClipsetError(message) from None
        notice(f"{message} The repository is private, so the push goes on.")
        return
    stored = partial(release.with_media, fields=("frames", "filmstrip"))
    if showing := showing_faces(workspace, workspace.pool(), weights, rows, stored, MOST_FRAMES):
        raise ClipsetError(
            f"Faces can be seen in {count(len(showing), 'clip')} "
            f"({some((row.clip_id for row in showing), 3)}), so nothing was pushed. "
            f"In params.yaml, {face_choice(showing)} Then build again."
        )


def face_choice(rows: list[ManifestRow]) -> str:
    return (
        f"set `blur: {{faces: true}}` on {some(sorted({row['source'] for row in rows}))}, or "
        "`blur: {faces: false}` if any people in it have agreed."
    )


def showing_faces(
    workspace: Workspace,
    pool: Pool,
    weights: Path,
    rows: list[ManifestRow],
    stored: WithMedia,
    most: int,
) -> list[ManifestRow]:
    """The rows that have a face in one of `most` stills."""

    def key(row: ManifestRow) -> str:
        return files.digest(list(stills_of(row, most).values()))[:32]

    path = workspace.probes / f"faces-{most}.json"
    known = files.read_cached_json(path)
    due = iter(stored([row for row in rows if key(row) not in known]))
    while batch := list(islice(due, CLIPS_AT_ONCE)):
        jobs = [_FaceSearch(weights, [media[p] for p in stills_of(r, most)]) for r, media in batch]
        for position, outcome in pool.run("Looking for faces", jobs):
            row, _ = batch[position]
            if isinstance(outcome, MediaError):
                raise ClipsetError(f"Looking for faces in {row.clip_id}: {outcome}.")
            known[key(row)] = outcome
    files.write_json(path, {key(row): known[key(row)] for row in rows})
    return [row for row in rows if known[key(row)]]


def stills_of(row: ManifestRow, most: int) -> dict[str, str | None]:
    """The SHA-256 of at most so many of a clip's stills, by their paths."""
    stills = list(row.media(["frames" if row.frames else "filmstrip"]))
    return dict(stills[:: math.ceil(len(stills) / most)])


@dataclass(frozen=True)
class _FaceSearch:
    weights: Path
    stills: list[bytes]
    patience: float = 1

    def __call__(self) -> bool:
        import cv2

        from clipset.media.faces import TILE, find_faces

        pictures = (
            np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))
            for data in self.stills
        )
        return any(
            find_faces(self.weights, picture, {TILE, max(TILE, *picture.shape)}, CONFIDENCE)
            for picture in pictures
            if picture.ndim
        )
