"""What is known of a file's frames, and its form on disk."""

import io
import json
import zlib
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clipset.base import files
from clipset.media.timeline import Timeline

NO_TIME = np.iinfo(np.int64).min
PACKET = np.dtype([("pts", "<i8"), ("pos", "<i8"), ("size", "<i4"), ("key", "?"), ("hidden", "?")])
FRAME = np.dtype([("pts", "<i8"), ("crc", "<u4"), ("key", "?"), ("damaged", "?")])


class FrameRun(NamedTuple):
    """Packets `first` to `last`, in decoding order, of which the first is a keyframe."""

    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Index:
    """`table` lists PACKETs if the container's index can be trusted, else decoded FRAMEs."""

    timeline: Timeline
    table: NDArray[np.void]
    pixels: int
    interlaced: bool = False
    truncated: bool = False
    """Whether the file is cut short. The timeline then covers only its complete part."""

    @property
    def by_packet(self) -> bool:
        return self.table.dtype == PACKET

    @cached_property
    def keyframes(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.table["key"])

    @cached_property
    def packet_of_frame(self) -> NDArray[np.intp]:
        shown = np.flatnonzero(~self.table["hidden"])
        return shown[np.argsort(self.table["pts"][shown], kind="stable")]

    def runs(self, frames: list[int], lead: int = 0) -> list[FrameRun]:
        """The least that must be decoded to get `frames`, plus `lead` earlier keyframes."""
        packets = np.sort(self.packet_of_frame[frames])
        keys = np.searchsorted(self.keyframes, packets, side="right") - 1
        # In an open GOP, a frame shown before its keyframe also depends on the interval before.
        keys -= self.table["pts"][packets] < self.table["pts"][self.keyframes[keys]]
        firsts = self.keyframes[np.maximum(keys - lead, 0)]
        runs: list[FrameRun] = []
        for first, last in sorted(zip(firsts.tolist(), packets.tolist(), strict=True)):
            if runs and first <= runs[-1].last + 1:
                runs[-1] = FrameRun(runs[-1].first, max(last, runs[-1].last))
            else:
                runs.append(FrameRun(first, last))
        return runs

    def byte_range(self, run: FrameRun) -> tuple[int, int]:
        packets = self.table[run.first : run.last + 1]
        return int(packets["pos"].min()), int((packets["pos"] + packets["size"]).max())

    def save(self, path: Path) -> None:
        facts = [str(self.timeline.tick), self.pixels, self.interlaced, self.by_packet]
        body = io.BytesIO()
        body.write(json.dumps([*facts, len(self.timeline), self.truncated]).encode() + b"\n")
        body.write(self.timeline.ticks.astype("<i8").tobytes() + self.table.tobytes())
        files.write(path, zlib.compress(body.getvalue(), level=1))

    @classmethod
    def cached(cls, path: Path) -> "Index | None":
        """The saved index, or None if it is absent or fails zlib's checksum."""
        try:
            header, _, body = zlib.decompress(path.read_bytes()).partition(b"\n")
        except (FileNotFoundError, zlib.error):
            return None
        tick, pixels, interlaced, by_packet, frames, *truncated = json.loads(header)
        ticks = np.frombuffer(body, "<i8", frames + 1)
        table = np.frombuffer(body, PACKET if by_packet else FRAME, offset=ticks.nbytes)
        return cls(Timeline(ticks, Fraction(tick)), table, pixels, interlaced, *truncated)
