"""A prefix, such as v_, that either the videos' file names or a file's ids have, but not both."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from clipset.questions.annotations.cells import as_items

LONGEST_PREFIX = 30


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
