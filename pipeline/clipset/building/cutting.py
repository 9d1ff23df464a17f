"""Jobs that cut one clip or a few overlapping clips, and the cache of their results."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

from clipset.base import files
from clipset.base.libraries import media_versions
from clipset.base.tiles import PLAIN_TILES
from clipset.errors import ClipsetError
from clipset.media.footage import ALPHA_SUFFIXES, Footage
from clipset.media.index import Index
from clipset.project import Workspace
from clipset.project.weights import face_weights, weights_checksum
from clipset.records import Clip, Cut, LocalCopy, Record, Span, Video
from clipset.records.clip import PLAIN, Treatment
from clipset.records.settings import Crop, Media
from clipset.sources.storage.store import FetchedFiles, stills_index

PIXELS_A_TIMEOUT, BLURRED_FRAMES_A_TIMEOUT = 300_000_000, 100
BLUR_REVISION = 1
LARGEST_BATCH_PIXELS = 8 * 854 * 854
"""Each open encoder holds some tens of pictures, so batches are smaller for larger clips."""
SLOW_PRESETS = {"medium": 2, "slow": 3, "slower": 6, "veryslow": 12}


MEDIA_KEYS = ("video", "frames", "filmstrip", "max_side", "tile_side", "crf", "preset", "fps")
CROP_KEYS = ("top", "bottom", "left", "right")
"""The settings that a cached clip depends on. Add a new one to the recipe only when it is set."""


class CachedCut(Record):
    recipe: str
    cut: Cut


@dataclass(frozen=True)
class ClipRequest:
    """One clip to make."""

    clip_id: str
    span: Span
    recipe: str
    folder: Path
    record: Path
    treatment: Treatment = PLAIN

    def done(self) -> Cut | None:
        """The cached result for the same recipe, or None if it is missing or its files changed."""
        cached = CachedCut.cached(self.record)
        if (
            not cached
            or cached.recipe != self.recipe
            or (cached.cut.is_photo and not cached.cut.view)
        ):
            return None
        for name, sha256 in cached.cut.files.items():
            path = self.folder / name
            if not path.is_file() or files.checksum(path) != sha256:
                return None
        files.keep_only(self.folder, cached.cut.files)
        return cached.cut


@dataclass(frozen=True)
class CutJob:
    footage: Footage
    index: Path | Fraction
    """The index file, or for stills their rate."""
    pixels: int
    media: Media
    crop: Crop | None
    as_is: bool = False
    requests: tuple[ClipRequest, ...] = ()
    state: str | None = None
    """The footage file's state when it had the checksum that the recipes contain."""
    face_weights: Path | None = None
    treatment: Treatment = PLAIN

    @property
    def work(self) -> int:
        return self.pixels * sum(request.span.end - request.span.start for request in self.requests)

    @property
    def patience(self) -> float:
        frames = self.work / max(1, self.pixels)
        blurring = frames / BLURRED_FRAMES_A_TIMEOUT if self.face_weights else 0
        return 1 + blurring + self.work * SLOW_PRESETS.get(self.media.preset, 1) / PIXELS_A_TIMEOUT

    def __call__(self) -> dict[str, Cut]:
        from clipset.media.cut import copy_picture, cut

        index = index_of(self.footage, self.index)
        spans = {request.folder: request.span for request in self.requests}
        try:
            if self.as_is:
                made = {folder: copy_picture(self.footage.path, folder) for folder in spans}
            else:
                made = cut(
                    self.footage,
                    index,
                    spans,
                    self.media,
                    self.crop,
                    self.face_weights,
                    self.treatment,
                )
        finally:
            self.footage.refuse_if_changed(self.state)
        for request in self.requests:
            CachedCut(recipe=request.recipe, cut=made[request.folder]).save(request.record)
        return {request.clip_id: made[request.folder] for request in self.requests}

    def one_by_one(self) -> list["CutJob"]:
        return [replace(self, requests=(request,)) for request in self.requests]


def index_of(footage: Footage, index: Path | Fraction) -> Index:
    """Read the index from its file or, for stills, make it from their frame rate."""
    return (
        _read_index(index) if isinstance(index, Path) else stills_index(len(footage.stills), index)
    )


@lru_cache(maxsize=2)
def _read_index(path: Path) -> Index:
    if index := Index.cached(path):
        return index
    raise ClipsetError(
        f"A worker cannot read {path}. Every worker must see the project at the same path."
    )


def request_for(
    workspace: Workspace, clip: Clip, video: Video, copy: LocalCopy, is_steady: bool = False
) -> ClipRequest:
    dataset = workspace.dataset
    weights = weights_checksum(workspace, dataset.sources[clip.source])
    treatment = Treatment(clip.edit, clip.is_still, is_steady)
    recipe = files.digest(
        copy.content,
        clip.file_span,
        video.still_rate,
        _settings_text(dataset.media, MEDIA_KEYS),
        _settings_text(dataset.sources[clip.source].crop, CROP_KEYS),
        media_versions(),
        *([video.stream_rate] if video.stream_rate else []),
        *([weights, BLUR_REVISION] if weights else []),
        *(["one picture"] if len(video.stills) == 1 and not video.own_question else []),
        *treatment.words,
        *(["alpha"] if video.path.lower().endswith(ALPHA_SUFFIXES) else []),
        *([dataset.media.tile_style] if dataset.media.tile_style != PLAIN_TILES else []),
    )
    folder, record = workspace.media / clip.clip_id, workspace.cuts / f"{clip.clip_id}.json"
    return ClipRequest(clip.clip_id, clip.file_span, recipe, folder, record, treatment)


def _settings_text(settings: Media | Crop | None, keys: tuple[str, ...]) -> str | None:
    return " ".join(f"{key}={getattr(settings, key)!r}" for key in keys) if settings else None


def batch(
    workspace: Workspace,
    due: list[tuple[ClipRequest, Video, LocalCopy]],
    workers: int,
    media: Media | None = None,
) -> list[CutJob]:
    """Group the requests into jobs. Overlapping clips share a job, unless workers would be idle."""
    fetched, media = FetchedFiles(workspace), media or workspace.dataset.media
    weights = {
        name: face_weights(workspace, name) for name in {video.source for _, video, _ in due}
    }
    of_file: dict[object, list[tuple[ClipRequest, Video, LocalCopy]]] = defaultdict(list)
    for request, video, copy in due:
        of_file[video.source, video.path, video.stills, request.treatment].append(
            (request, video, copy)
        )
    most = max(1, min(LARGEST_BATCH_PIXELS // media.max_side**2, 16, len(due) // workers))

    jobs = []
    for group in of_file.values():
        first, video, copy = group[0]
        footage = fetched.footage(video, copy)
        job = CutJob(
            footage,
            video.still_rate if video.stills else fetched.index_path(copy, video),
            fetched.index(video, copy).pixels,
            media,
            workspace.dataset.sources[video.source].crop,
            as_is=bool(video.own_question),
            state=footage.state(),
            face_weights=weights[video.source],
            treatment=first.treatment,
        )
        requests = sorted((request for request, _, _ in group), key=lambda request: request.span)
        jobs += [replace(job, requests=chain) for chain in _overlapping(requests, most)]
    # The longest first, so that no worker is left alone with one at the end.
    return sorted(jobs, key=lambda job: -job.work)


def _overlapping(requests: list[ClipRequest], most: int) -> Iterator[tuple[ClipRequest, ...]]:
    chain: list[ClipRequest] = []
    for request in requests:
        if chain and (len(chain) == most or request.span.start >= max(o.span.end for o in chain)):
            yield tuple(chain)
            chain = []
        chain.append(request)
    yield tuple(chain)
