"""Sampled frames and filmstrips, as JPEGs that hold pixels and nothing else."""

import io

from av import VideoFrame
from PIL import Image

from clipset.media.geometry import Size
from clipset.media.picture import SCALER, Chain

JPEG_QUALITY = 88


class Developer:
    """Turns the pictures of one canvas into Pillow images of `size`."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self._chain: Chain | None = None

    def __call__(self, picture: VideoFrame) -> Image.Image:
        if self._chain is None:
            scale = f"{self._size[0]}:{self._size[1]}:flags={SCALER}+full_chroma_int"
            self._chain = Chain(picture, [("scale", scale), ("format", "rgb24")])
        plane = self._chain(picture).planes[0]
        return Image.frombytes("RGB", self._size, memoryview(plane), "raw", "RGB", plane.line_size)


def jpeg(image: Image.Image) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=JPEG_QUALITY)
    return encoded.getvalue()
