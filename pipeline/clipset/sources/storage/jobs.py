"""Indexing a video and checking its metadata, in workers, which so load no network code."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from clipset.errors import MediaError
from clipset.media.footage import Footage
from clipset.media.index import Index
from clipset.media.timeline import Timeline
from clipset.records import Episode, Span

FRAME_SLACK = 0.3
"""How far, in frames, a start time may miss its frame. Start times are sums of floats."""


@dataclass(frozen=True)
class Indexing:
    footage: Footage
    path: Path
    patience: float
    state: str | None = None

    def __call__(self) -> None:
        from clipset.media.indexing import index_file, index_packets

        footage = self.footage
        try:
            index = (
                index_packets(footage) if footage.whole_size else index_file(footage, salvage=True)
            )
        finally:
            footage.refuse_if_changed(self.state)
        if index is None:
            raise MediaError("its header does not tell its frames")
        index.save(self.path)


@dataclass(frozen=True)
class Confirming:
    footage: Footage
    index_path: Path
    span: Span
    patience: float = 1

    def __call__(self) -> bool:
        from clipset.media.indexing import decoder_agrees

        index = Index.cached(self.index_path)
        return index is not None and decoder_agrees(self.footage, index, *self.span)


def span_in(timeline: Timeline, episode: Episode) -> Span:
    """The episode's frames in its file. End times cannot be trusted, so `length` decides."""
    start = Fraction(episode.from_seconds)
    first = timeline.nearest(start) if start < timeline.duration else len(timeline)
    _refuse_resampled(timeline, episode, first)
    if episode.length < 1 or first + episode.length > len(timeline):
        raise MediaError(
            f"the metadata gives it {episode.length} frames, but its file has "
            f"{len(timeline) - first} from {episode.from_seconds:.3f} s. Leave the episode out"
        )
    span = Span(first, first + episode.length)
    if episode.file_share < 1 and (clash := _rate_clash(timeline.part(span), episode)):
        raise MediaError(f"{clash}, so its place in the file is in doubt. Correct meta/info.json")
    if abs(timeline.time(first) - start) * Fraction(episode.fps) > FRAME_SLACK:
        raise MediaError(
            f"the metadata starts it at {episode.from_seconds:.3f} s, between two frames of its "
            "file. Correct the metadata, or leave the episode out"
        )
    return span


def _refuse_resampled(timeline: Timeline, episode: Episode, first: int) -> None:
    """Refuse a video whose rate and frame count both differ from the table's."""
    frames = len(timeline) - first
    if episode.file_share < 1 or min(frames, episode.length) < 1:
        return
    rest = timeline.part(Span(first, len(timeline)))
    lasts_as_long = abs(float(rest.duration) * episode.fps - episode.length) < 0.5
    # A recorder may write one frame more than it has rows.
    if frames == episode.length or (frames == episode.length + 1 and not lasts_as_long):
        return
    if clash := _rate_clash(rest, episode):
        raise MediaError(
            f"{clash}, and it has {frames} frames for the episode's {episode.length} rows, so it "
            f"is not known which frame belongs to which row. Convert the video to {episode.fps:g} "
            "fps, or correct the metadata"
        )


def discrepancies(index: Index, episode: Episode) -> Iterator[str]:
    """Warnings for differences between metadata and video that do not move the first frame."""
    timeline = index.timeline
    if episode.file_share == 1 and (clash := _rate_clash(timeline, episode)):
        yield f"{clash}; the video's own times are used"
    if episode.file_share == 1 and not episode.from_seconds and len(timeline) > episode.length:
        yield "the video has more frames than the metadata's `length`; the rest are not used"
    if episode.pixels not in (None, index.pixels):
        yield "the picture's size is not the metadata's `shape`; check that it is the right camera"


def _rate_clash(timeline: Timeline, episode: Episode) -> str | None:
    rate = float(len(timeline) / timeline.duration)
    drift = abs(float(timeline.duration) * episode.fps - len(timeline))
    if drift < max(0.5, len(timeline) / 500):  # 29.97 passes for 30.
        return None
    return f"the metadata says {episode.fps:g} fps, but the video runs at {rate:.4g}"
