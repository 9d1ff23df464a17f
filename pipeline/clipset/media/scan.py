"""One small decode of a stretch of video: its cuts, its black and frozen frames, and thumbnails."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from clipset.base import files
from clipset.media.decode import read_frames
from clipset.media.footage import Footage
from clipset.media.index import Index
from clipset.media.timeline import Timeline
from clipset.records import Span

REVISION = 1
SIZE, THUMBNAIL_SIDE = (128, 72), 24
SAMPLES_A_SECOND = 4
BLACK_LEVEL = 20
CONTEXT = 3
"""Frames on either side that the cut detector needs."""
CUT, BLACK, REPEAT = 1, 2, 4
FROZEN_DIFFERENCE = 0.02
"""A frame whose mean change is below this is frozen. A camera's noise alone changes more."""


class Scan(NamedTuple):
    flags: NDArray[np.uint8]
    """The CUT, BLACK and REPEAT bits of each frame. CUT is on the first frame after a cut."""
    sampled: NDArray[np.int64]
    thumbnails: NDArray[np.uint8]

    def save(self, path: Path) -> None:
        with files.replacing(path) as temporary:
            np.savez(temporary, **self._asdict())

    @classmethod
    def read(cls, path: Path) -> "Scan":
        with np.load(path) as saved:
            return cls(**saved)


def sample_frames(timeline: Timeline, span: Span, rate: float) -> list[int]:
    """The first frame of each 1/`rate` of a second."""
    ticks = timeline.ticks[span.start : span.end] - timeline.ticks[0]
    _, firsts = np.unique(np.floor(ticks * float(timeline.tick) * rate + 1e-6), return_index=True)
    return list((span.start + firsts).tolist())


def scan(footage: Footage, index: Index, span: Span, within: Span) -> Scan:
    """Scan the frames of `span`. `within` is the whole video, which may be a part of its file."""
    import cv2
    from scenedetect import AdaptiveDetector, FrameTimecode

    cv2.setNumThreads(1)
    detector, scaler = AdaptiveDetector(min_scene_len=1), VideoReformatter()
    frames = range(max(within.start, span.start - CONTEXT), min(within.end, span.end + CONTEXT))
    sampled = sample_frames(index.timeline, span, SAMPLES_A_SECOND)
    wanted, flags, thumbnails = set(sampled), np.zeros(len(frames), np.uint8), []
    before = None
    for number, frame, _ in read_frames(footage, index, list(frames)):
        picture = scaler.reformat(
            frame, *SIZE, "bgr24", interpolation="FAST_BILINEAR", threads=1
        ).to_ndarray()
        place = number - frames.start
        # The detector judges a frame by its neighbours, so a video's ends are repeated for it.
        first_step = 0 if place == 0 else CONTEXT
        last_step = 2 * CONTEXT if number == frames[-1] else CONTEXT
        for step in range(first_step, last_step + 1):
            for cut in detector.process_frame(FrameTimecode(place + step, 30.0), picture):
                flags[cut.frame_num - CONTEXT] |= CUT
        if np.count_nonzero(picture[::4, ::4] >= BLACK_LEVEL) < 0.02 * picture[::4, ::4].size:
            flags[place] |= BLACK
        if (
            before is not None
            and cv2.norm(picture, before, cv2.NORM_L1) < FROZEN_DIFFERENCE * picture.size
        ):
            flags[place] |= REPEAT
        if number in wanted:
            thumbnails.append(
                cv2.resize(picture, (THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)
            )
        before = picture
    own = flags[span.start - frames.start : span.end - frames.start]
    return Scan(own, np.array(sampled) - within.start, np.array(thumbnails))
