"""A folder of videos, photos and folders of frames, searched recursively."""

import re
from collections import defaultdict
from pathlib import Path

from clipset.config import LocalSource
from clipset.console import notice
from clipset.errors import ClipsetError
from clipset.records import Origin, Video
from clipset.sources.place import Place, is_photo
from clipset.text import nfc, some


def list_videos(place: Place, source: LocalSource) -> list[Video]:
    folder = place.folder(source.path)
    unreadable: list[str] = []
    found = list(place.workspace.project.user_files(folder, unreadable.append))
    if unreadable:
        notice(f"Source '{place.name}': no permission to read {some(unreadable)}. Passed over.")
    names = place.select(found, source.files)
    origin = Origin()
    videos = []
    frames = defaultdict(list)
    for name in names:
        _refuse_undecodable(folder, name)
        if source.images == "frames" and is_photo(name):
            parent, _, frame = name.rpartition("/")
            frames[parent].append(frame)
        else:
            videos.append(place.file_video(name, folder / name, origin))
    for parent, stills in frames.items():
        video = place.file_video(parent or folder.name, folder / parent, origin)
        ordered = tuple(sorted(stills, key=natural_order))
        videos.append(video.model_copy(update={"stills": ordered, "still_rate": source.fps}))
    return videos


def natural_order(name: str) -> list[str | int]:
    """Puts frame2 before frame10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", nfc(name)))]


def _refuse_undecodable(folder: Path, name: str) -> None:
    try:
        name.encode()
    except UnicodeEncodeError:
        raise ClipsetError(f"The name of {name!a} in {folder} is not UTF-8. Rename it.") from None
