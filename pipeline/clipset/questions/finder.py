"""Which video a typed name means."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from clipset.base.text import fold, nfc, some, suggest
from clipset.questions.cells import as_items
from clipset.records import Video

SUGGESTIONS = 25
"""The most spelling suggestions for one sheet. Each is slow, as it looks at every video's name."""
UNREAD_PICTURES = (".avif", ".bmp", ".heic", ".tif", ".tiff", ".webp")
ABSOLUTE = re.compile(r"[/~]|\w+:/")
LONGEST_PREFIX = 30


class NoSuchVideo(ValueError):
    pass


class Finder:
    """Finds a video by its name in its source, or by the end of its path, in any letter case."""

    def __init__(self, videos: Iterable[Video]) -> None:
        self._exact: dict[str, list[Video]] = defaultdict(list)
        self._loose: dict[str, list[Video]] = defaultdict(list)
        self._whole: dict[str, list[Video]] = defaultdict(list)
        self._suggestions = 0
        self._shared_folder = ""
        self._folder_of: dict[tuple[str, str], str] = {}
        for video in videos:
            self._exact[video.name].append(video)
            self._whole[fold(video.name)].append(video)
            for spelling in set(_spellings(video)):
                self._loose[spelling].append(video)

    def expect(self, typed: Iterable[str]) -> None:
        """Note the folder that all of a sheet's names start with. It may be another machine's."""
        folders = [fold(_slashed(name)).lstrip("/").rpartition("/")[0] for name in typed if name]
        self._shared_folder = posixpath.commonpath(folders or [""]) + "/"

    def has(self, typed: str) -> bool:
        return any(candidates for _, candidates in self._candidates(typed))

    def matching(self, pattern: str) -> list[Video]:
        """The videos of an episode, or those whose name fits a pattern such as `day1/*`."""
        wanted = fold(_slashed(pattern))
        return [
            video
            for videos in self._exact.values()
            for video in videos
            for names in [(video.name, video.recording) if video.episode else (video.name,)]
            if any(
                fnmatchcase(fold(f"{at}{n}"), wanted)
                for n in names
                for at in ("", f"{video.source}/")
            )
        ]

    def find(self, typed: str, source: str = "") -> Video:
        name = _slashed(typed)
        for folder, candidates in self._candidates(typed):
            matches = [video for video in candidates if source in ("", video.source)]
            if len(matches) == 1:
                if folder and self._folder_of.setdefault(matches[0].key, folder) != folder:
                    raise ValueError(
                        f"'{typed}' would be {matches[0].name}, as would a name in the folder "
                        f"'{self._folder_of[matches[0].key]}'. Correct one."
                    )
                return matches[0]
            if matches:
                listed = some(f"{video.name} in '{video.source}'" for video in matches)
                several = len({video.source for video in matches}) > 1
                fix = "Add a `source` column" if several else "Write the folder too"
                raise ValueError(f"'{typed}' could be {listed}. {fix}.")
        raise NoSuchVideo(f"there is no video '{typed}'.{self._hint(name)}")

    def _candidates(self, typed: str) -> Iterator[tuple[str, list[Video]]]:
        """Lists of matching videos, the best first, each with the folder cut off `typed`."""
        name = _slashed(typed)
        yield "", self._exact.get(nfc(typed), [])
        yield "", self._exact.get(name, [])
        yield "", self._loose.get(fold(name).strip("/"), [])
        parts = fold(name).split("/")
        for cut in range(1, len(parts)):
            shared = self._shared_folder.startswith("/".join(parts[:cut]) + "/")
            if (ABSOLUTE.match(name) or shared) and ".." not in parts:
                yield parts[cut - 1], self._whole.get("/".join(parts[cut:]), [])

    def _hint(self, name: str) -> str:
        if any(video.stills for video in self._loose.get(fold(name).strip("/") + "/", [])):
            return " If it is a folder of frames, set `images: frames` on its source."
        if name.lower().endswith(UNREAD_PICTURES):
            return " Photos must be JPEG or PNG. Convert it."
        self._suggestions += 1
        if namesakes := self._loose.get(fold(name).rpartition("/")[2]):
            return f" Did you mean '{namesakes[0].name}'?"
        near = self._suggestions <= SUGGESTIONS and (
            suggest(name, self._exact, by=_without_suffix)
            or suggest(name, self._exact, by=lambda path: _without_suffix(path).rpartition("/")[2])
        )
        return near or " Correct the name, or remove it."


def _slashed(typed: str) -> str:
    return nfc(typed).replace("\\", "/").removeprefix("./")


def _without_suffix(name: str) -> str:
    """The name without .mp4 or the like, which would make any two names look alike."""
    return fold(name.rpartition(".")[0] or name)


def _spellings(video: Video) -> Iterator[str]:
    own_path = video.episode is None and video.path.endswith(video.name.rpartition("/")[2])
    for full in (f"{video.source}/{video.name}", *([video.path] if own_path else [])):
        parts = fold(full).strip("/").split("/")
        for start in range(len(parts)):
            ending = "/".join(parts[start:])
            yield ending
            if "." in parts[-1] and not video.episode:
                yield ending.rpartition(".")[0]
            if video.stills and start < len(parts) - 1:
                yield "/".join(parts[start:-1]) + "/"


def with_prefix(name: str, prefix: str, is_video: Callable[[str], bool]) -> str:
    """The spelling of `name` that names a video: as it is, with the prefix, or without it."""
    spellings = (name, prefix + name, name.removeprefix(prefix)) if prefix and name else ()
    return next(filter(is_video, spellings), name)


def prefix_between(ids: Iterable[str], file_names: Iterable[str]) -> str | None:
    """The prefix by which the most ids differ from a file name."""
    ids = [name for cell in ids for name in as_items(cell)]  # A cell may list several clips.
    typed, stored = ({PurePosixPath(name).stem for name in names} for names in (ids, file_names))
    found = Counter(
        name[:length]
        for longer, shorter in ((stored, typed), (typed, stored))
        for name in sorted(longer)
        for length in range(1, min(len(name), LONGEST_PREFIX))
        if name[length:] in shorter and not name[length - 1 : length + 1].isdigit()
    )
    return found.most_common(1)[0][0] if found else None
