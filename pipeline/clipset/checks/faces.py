"""Would a public release show faces that nobody has blurred?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clipset.base import files
from clipset.base.text import count, some
from clipset.checks import AuditContext, ids_of
from clipset.errors import ClipsetError, MediaError
from clipset.records import Finding, LedgerEntry
from clipset.records.names import FILMSTRIP, frames_among

CONFIDENCE = 0.7
STILLS_A_CLIP = 3


def check(subject: AuditContext) -> Iterator[Finding]:
    dataset, weights = subject.dataset, subject.face_weights
    exposed = [
        item
        for item, _ in subject.seen()
        if not (item.video.origin.generated or dataset.sources[item.entry.source].blurs_faces)
    ]
    if dataset.use == "private" or not (weights and exposed):
        return
    path = subject.workspace.probes / "faces.json"
    keys = {item.clip_id: subject.inspections[item.clip_id].key for item in exposed}
    known = files.read_cached_json(path)
    due = [item for item in exposed if keys[item.clip_id] not in known]
    jobs = [_FaceSearch(weights, _stills(subject.workspace.media, item.entry)) for item in due]
    for position, outcome in subject.pool.run("Looking for faces", jobs):
        if isinstance(outcome, MediaError):
            raise ClipsetError(f"Looking for faces in {due[position].clip_id}: {outcome}.")
        known[keys[due[position].clip_id]] = outcome
    files.write_json(path, {key: known[key] for key in keys.values()})
    if showing := [item for item in exposed if known[keys[item.clip_id]]]:
        sources = some(sorted({item.entry.source for item in showing}))
        yield Finding(
            check="faces",
            level="warn",
            message=f"Faces can be seen in {count(len(showing), 'clip')}, and are not blurred.",
            fix=f"Unless those people agreed, set `blur: {{faces: true}}` on {sources}.",
            clips=ids_of(showing),
        )
    else:
        yield Finding(
            check="faces",
            level="pass",
            message="No face was found in the clips that are not blurred.",
        )


def _stills(media: Path, entry: LedgerEntry) -> list[Path]:
    frames = frames_among(entry.files) or [FILMSTRIP]
    step = math.ceil(len(frames) / STILLS_A_CLIP)
    return [media / entry.clip_id / name for name in frames[::step]]


@dataclass(frozen=True)
class _FaceSearch:
    weights: Path
    stills: list[Path]
    patience: float = 1

    def __call__(self) -> bool:
        import cv2

        from clipset.media.faces import TILE, find_faces

        pictures = (np.asarray(cv2.imread(str(path))) for path in self.stills if path.is_file())
        return any(
            find_faces(self.weights, picture, {TILE, max(TILE, *picture.shape)}, CONFIDENCE)
            for picture in pictures
            if picture.ndim
        )
