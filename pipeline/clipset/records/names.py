"""The names of the files in a clip's folder."""

from collections.abc import Iterable

VIDEO = "video.mp4"
FILMSTRIP = "filmstrip.jpg"
IMAGE = "image.png"
PATTERN = r"(video\.mp4|filmstrip\.jpg|image\.png|frame_\d{3}\.jpg)"


def frame_name(position: int) -> str:
    return f"frame_{position:03d}.jpg"


def frames_among(files: Iterable[str]) -> list[str]:
    return sorted(name for name in files if name.startswith("frame_"))
