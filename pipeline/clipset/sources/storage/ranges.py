"""Which bytes of a remote MP4 to fetch: first its index, then what the clips need."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from clipset.base.download import RangesIgnored, download_range
from clipset.base.network import Remote
from clipset.media.containers import mp4_boxes
from clipset.media.footage import PieceReader, list_pieces
from clipset.media.index import Index
from clipset.records import Span

Range = tuple[int, int]

READ_AHEAD = 64 * 1024
MOST_BOXES_BEFORE_INDEX = 8
LARGEST_REQUEST = 64 * 1024 * 1024
SPARE_SHARE, SPARE_BYTES = 0.08, 512 * 1024
"""How many unneeded bytes may be fetched to save requests."""


def fetch_index(remote: Remote, folder: Path) -> bool:
    """Fetch an MP4's index, the moov box. False if the file must be downloaded whole."""

    def read(start: int, size: int, ahead: int = READ_AHEAD) -> bytes:
        if missing([(start, start + size)], folder):
            for gap in missing([(start, min(start + max(size, ahead), remote.size))], folder):
                download_range(remote, *gap, folder)
        reader = PieceReader(folder, remote.size)
        reader.seek(start)
        return reader.read(size)

    try:
        for number, box in enumerate(mp4_boxes(read, 0, remote.size)):
            if box.end > remote.size or number > MOST_BOXES_BEFORE_INDEX:
                return False
            if box.kind == b"moov":
                # The next box's header too: the demuxer reads on until it has seen the data.
                read(box.start, min(box.end + 64, remote.size) - box.start)
                fragmented = any(b.kind == b"mvex" for b in mp4_boxes(read, box.body, box.end))
                return not fragmented
    except RangesIgnored:
        pass
    return False


def needed(index: Index, spans: Iterable[Span]) -> list[Range]:
    frames = sorted({frame for span in spans for frame in range(*span)})
    return _merged(index.byte_range(run) for run in index.runs(frames)) if frames else []


def missing(ranges: list[Range], folder: Path) -> list[Range]:
    pieces = list_pieces(folder)
    gaps = []
    for start, end in ranges:
        for piece in pieces:
            if piece.start < end and piece.end > start:
                if piece.start > start:
                    gaps.append((start, piece.start))
                start = piece.end
        if start < end:
            gaps.append((start, end))
    return gaps


def requests_for(ranges: list[Range], folder: Path) -> list[Range]:
    """What is still to fetch, bridging the smallest gaps and splitting the largest ranges."""
    lacking = missing(ranges, folder)
    spare = SPARE_BYTES + SPARE_SHARE * size_of(lacking)
    between = [(before[1], after[0]) for before, after in pairwise(lacking)]
    bridges = []
    for gap in sorted(between, key=lambda gap: gap[1] - gap[0]):
        spare -= gap[1] - gap[0]
        if spare < 0:
            break
        bridges.append(gap)
    return [
        (at, min(at + LARGEST_REQUEST, end))
        for start, end in missing(_merged(lacking + bridges), folder)
        for at in range(start, end, LARGEST_REQUEST)
    ]


def size_of(ranges: Iterable[Range]) -> int:
    return sum(end - start for start, end in ranges)


def _merged(ranges: Iterable[Range]) -> list[Range]:
    merged: list[Range] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
