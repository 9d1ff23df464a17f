"""Which video a typed name means."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from clipset.records import Video
from clipset.text import fold, nfc, some, suggest

SUGGESTIONS = 25
"""Each one compares against every name, so a sheet that is wrong throughout gets only so many."""
UNREAD_PICTURES = (".avif", ".bmp", ".heic", ".tif", ".tiff", ".webp")


class NoSuchVideo(ValueError):
    pass


class Finder:
    """Takes the name within its source, or else the end of its path, in any case."""

    def __init__(self, videos: Iterable[Video]) -> None:
        self._exact: dict[str, list[Video]] = defaultdict(list)
        self._loose: dict[str, list[Video]] = defaultdict(list)
        self._suggestions = 0
        for video in videos:
            self._exact[video.name].append(video)
            for spelling in set(_spellings(video)):
                self._loose[spelling].append(video)

    def find(self, typed: str, source: str = "") -> Video:
        name = nfc(typed).replace("\\", "/").removeprefix("./")
        for candidates in (
            self._exact.get(nfc(typed), []),
            self._exact.get(name, []),
            self._loose.get(fold(name).strip("/"), []),
        ):
            matches = [video for video in candidates if source in ("", video.source)]
            if len(matches) == 1:
                return matches[0]
            if matches:
                listed = some(f"{video.name} in '{video.source}'" for video in matches)
                several = len({video.source for video in matches}) > 1
                fix = "Add a `source` column" if several else "Write the folder too"
                raise ValueError(f"'{typed}' could be {listed}. {fix}.")
        raise NoSuchVideo(f"there is no video '{typed}'.{self._hint(name)}")

    def _hint(self, name: str) -> str:
        if any(video.stills for video in self._loose.get(fold(name).strip("/") + "/", [])):
            return " If it is a folder of frames, set `images: frames` on its source."
        if name.lower().endswith(UNREAD_PICTURES):
            return " Photos must be JPEG or PNG. Convert it."
        self._suggestions += 1
        near = self._suggestions <= SUGGESTIONS and suggest(name, self._exact, by=_without_suffix)
        return near or " Correct the name, or remove it."


def _without_suffix(name: str) -> str:
    """A shared .mp4 does not make two names alike."""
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
