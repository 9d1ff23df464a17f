"""Videos shaped like the real sources: a panning texture with grain, and the frame number."""

from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from PIL import Image

from clipset.records import Span
from tests.videos import BITS, write_video


@dataclass(frozen=True)
class Shape:
    name: str
    size: tuple[int, int]
    rate: int
    frames: int
    codec: str
    options: dict[str, str]
    spans: tuple[Span, ...]
    is_hdr: bool = False

    def file(self, folder: Path) -> Path:
        path = folder / f"{self.name}.mp4"
        if not path.exists():
            unfinished = path.with_stem("unfinished")
            scene = _Scene(self.size)
            write_video(
                unfinished,
                self.frames,
                self.rate,
                codec=self.codec,
                options=self.options,
                size=self.size,
                pictures=scene.frame,
                **({"pixel_format": "yuv420p10le"} if self.is_hdr else {}),
            )
            unfinished.rename(path)
        return path


AV1 = {"preset": "10", "g": "2"}
HLG = "colorprim=bt2020:transfer=arib-std-b67:colormatrix=bt2020nc"
SHAPES = (
    Shape(
        "DROID",
        (320, 180),
        15,
        3600,
        "libsvtav1",
        AV1 | {"crf": "14"},
        tuple(Span(n, n + 60) for n in range(121, 3600, 300)),
    ),
    Shape("aloha", (640, 480), 50, 800, "libsvtav1", AV1 | {"crf": "24"}, (Span(201, 601),)),
    Shape(
        "drone",
        (3840, 2160),
        30,
        210,
        "libx264",
        {"g": "30", "b": "60M", "preset": "veryfast"},
        (Span(52, 172),),
    ),
    Shape(
        "phone",
        (1920, 1080),
        30,
        210,
        "libx265",
        {"b": "9M", "x265-params": f"log-level=none:keyint=30:{HLG}"},
        (Span(52, 172),),
        is_hdr=True,
    ),
)


class _Scene:
    def __init__(self, size: tuple[int, int]) -> None:
        self.width, self.height = size
        rng = np.random.default_rng(0)
        layers = (
            np.asarray(
                Image.fromarray(rng.standard_normal((cells, 2 * cells), np.float32)).resize(
                    size, Image.BICUBIC
                )
            )
            * 40
            / cells**0.4
            for cells in (4, 16, 64, 256, 1024)
            if cells < self.height
        )
        self.texture = (128 + sum(layers)).clip(30, 220).astype(np.uint8)
        self.grain = rng.integers(0, 7, (self.height + 97, self.width), np.uint8)

    def frame(self, number: int) -> av.VideoFrame:
        shift, height = number * max(1, self.width // 640), self.height
        luma = np.roll(self.texture, shift, axis=1) + self.grain[number * 31 % 97 :][:height]
        bits = (number >> (np.arange(self.width) * BITS // self.width)) & 1
        luma[height // 10 : height // 6] = bits * 200 + 25
        colour = np.roll(self.texture[::2, ::2], shift // 2, axis=1) // 4 + 96
        planes = np.concatenate([luma.ravel(), colour.ravel(), (255 - colour).ravel()])
        return av.VideoFrame.from_ndarray(planes.reshape(-1, self.width), format="yuv420p")
