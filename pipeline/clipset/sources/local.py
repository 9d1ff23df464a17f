"""A folder of videos, photos and folders of frames, searched recursively."""

from collections import defaultdict
from fractions import Fraction
from pathlib import Path
from typing import Literal

from clipset.base.console import notice
from clipset.base.text import natural_order, some
from clipset.errors import ClipsetError
from clipset.records import Origin, Video
from clipset.records.settings.fields import Patterns, Rate, Text
from clipset.sources.base import Source
from clipset.sources.context import SourceContext, is_photo, without_thumbnails


class LocalSource(Source):
    """Videos and photos in a folder."""

    type: Literal["local"]
    path: Text
    """The folder, with its subfolders. A relative path starts at the project."""
    files: Patterns = ["**"]
    """Names or patterns. `day1/*` leaves out subfolders, unlike `day1/**` and `*.mp4`."""
    images: Literal["photos", "frames"] = "photos"
    """With `frames`, each folder of pictures is one video, with `2.jpg` before `10.jpg`."""
    fps: Rate = Fraction(10)
    """The rate of a folder of frames, or of a bare stream that states none."""

    def list_videos(self, context: SourceContext) -> list[Video]:
        return list_videos(context, self)

    def watched(self, names: list[str]) -> list[str]:
        return without_thumbnails(names)

    @property
    def stream_rate(self) -> Fraction | None:
        # A folder of frames has a default rate, but a bare stream takes only a stated one.
        return self.fps if "fps" in self.model_fields_set else None


def list_videos(context: SourceContext, source: LocalSource) -> list[Video]:
    folder = context.folder(source.path)
    unreadable: list[str] = []
    found = list(context.workspace.project.user_files(folder, unreadable.append))
    if unreadable:
        notice(f"Source '{context.name}': no permission to read {some(unreadable)}. Passed over.")
    names = context.select(found, source.files)
    origin = Origin()
    videos = []
    frames = defaultdict(list)
    for name in names:
        _refuse_undecodable(folder, name)
        if source.images == "frames" and is_photo(name):
            parent, _, frame = name.rpartition("/")
            frames[parent].append(frame)
        else:
            videos.append(context.file_video(name, folder / name, origin))
    for parent, stills in frames.items():
        video = context.file_video(parent or folder.name, folder / parent, origin)
        ordered = tuple(sorted(stills, key=natural_order))
        videos.append(video.model_copy(update={"stills": ordered, "still_rate": source.fps}))
    return videos


def _refuse_undecodable(folder: Path, name: str) -> None:
    try:
        name.encode()
    except UnicodeEncodeError:
        raise ClipsetError(f"The name of {name!a} in {folder} is not UTF-8. Rename it.") from None
