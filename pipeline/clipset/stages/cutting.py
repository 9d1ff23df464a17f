"""The work on one clip or a few that overlap, and the cache that saves repeating it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

from clipset import files
from clipset.config import Crop, Media
from clipset.errors import ClipsetError
from clipset.media.footage import Footage
from clipset.media.index import Index
from clipset.project import Workspace
from clipset.records import Clip, Cut, Holding, Record, Span, Video
from clipset.sources.shelf import Shelf, stills_index
from clipset.versions import media_versions

PIXELS_A_TIMEOUT = 300_000_000
LARGEST_BATCH_PIXELS = 8 * 854 * 854
"""Each open encoder holds some tens of pictures, so batches are smaller for larger clips."""
SLOW_PRESETS = {"medium": 2, "slow": 3, "slower": 6, "veryslow": 12}


class CachedCut(Record):
    recipe: str
    cut: Cut


@dataclass(frozen=True)
class Order:
    """One clip to make."""

    clip_id: str
    span: Span
    recipe: str
    folder: Path
    record: Path

    def done(self) -> Cut | None:
        """What an earlier run made from the same recipe, if every byte is still as it was."""
        cached = CachedCut.cached(self.record)
        if not cached or cached.recipe != self.recipe:
            return None
        for name, sha256 in cached.cut.files.items():
            path = self.folder / name
            if not path.is_file() or files.checksum(path) != sha256:
                return None
        files.keep_only(self.folder, cached.cut.files)
        return cached.cut


@dataclass(frozen=True)
class Cutting:
    footage: Footage
    index: Path | Fraction
    """The index file, or for stills their rate."""
    pixels: int
    media: Media
    crop: Crop | None
    as_is: bool = False
    orders: tuple[Order, ...] = ()
    state: str | None = None
    """Of the footage, while it had the checksum in the recipes."""

    @property
    def work(self) -> int:
        return self.pixels * sum(order.span.end - order.span.start for order in self.orders)

    @property
    def patience(self) -> float:
        return 1 + self.work * SLOW_PRESETS.get(self.media.preset, 1) / PIXELS_A_TIMEOUT

    def __call__(self) -> dict[str, Cut]:
        from clipset.media.cut import copy_picture, cut

        if isinstance(self.index, Path):
            index = _read_index(self.index)
        else:
            index = stills_index(len(self.footage.stills), self.index)
        spans = {order.folder: order.span for order in self.orders}
        try:
            if self.as_is:
                made = {folder: copy_picture(self.footage.path, folder) for folder in spans}
            else:
                made = cut(self.footage, index, spans, self.media, self.crop)
        finally:
            self.footage.refuse_if_changed(self.state)
        for order in self.orders:
            CachedCut(recipe=order.recipe, cut=made[order.folder]).save(order.record)
        return {order.clip_id: made[order.folder] for order in self.orders}

    def one_by_one(self) -> list["Cutting"]:
        return [replace(self, orders=(order,)) for order in self.orders]


@lru_cache(maxsize=2)
def _read_index(path: Path) -> Index:
    if index := Index.cached(path):
        return index
    raise ClipsetError(
        f"A worker cannot read {path}. Every worker must see the project at the same path."
    )


def order_for(workspace: Workspace, clip: Clip, video: Video, holding: Holding) -> Order:
    dataset = workspace.dataset
    recipe = files.digest(
        holding.content,
        clip.file_span,
        video.still_rate,
        dataset.media,
        dataset.sources[clip.source].crop,
        media_versions(),
        *([video.stream_rate] if video.stream_rate else []),
    )
    folder, record = workspace.media / clip.clip_id, workspace.cuts / f"{clip.clip_id}.json"
    return Order(clip.clip_id, clip.file_span, recipe, folder, record)


def batch(
    workspace: Workspace, due: list[tuple[Order, Video, Holding]], workers: int
) -> list[Cutting]:
    """Clips that overlap share a decode, as long as every worker has something to do."""
    shelf, media = Shelf(workspace), workspace.dataset.media
    of_file: dict[object, list[tuple[Order, Video, Holding]]] = defaultdict(list)
    for order, video, holding in due:
        of_file[video.source, video.path, video.stills].append((order, video, holding))
    most = max(1, min(LARGEST_BATCH_PIXELS // media.max_side**2, 16, len(due) // workers))

    jobs = []
    for group in of_file.values():
        _, video, holding = group[0]
        footage = shelf.footage(video, holding)
        job = Cutting(
            footage,
            video.still_rate if video.stills else shelf.index_path(holding, video),
            shelf.index(video, holding).pixels,
            media,
            workspace.dataset.sources[video.source].crop,
            as_is=bool(video.puzzle),
            state=footage.state(),
        )
        orders = sorted((order for order, _, _ in group), key=lambda order: order.span)
        jobs += [replace(job, orders=chain) for chain in _overlapping(orders, most)]
    # The longest first, so that no worker is left alone with one at the end.
    return sorted(jobs, key=lambda job: -job.work)


def _overlapping(orders: list[Order], most: int) -> Iterator[tuple[Order, ...]]:
    chain: list[Order] = []
    for order in orders:
        if chain and (len(chain) == most or order.span.start >= max(o.span.end for o in chain)):
            yield tuple(chain)
            chain = []
        chain.append(order)
    yield tuple(chain)
