"""How a prompt names the clips of a question that has several, and says which is which."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple


class Showing(NamedTuple):
    """How one clip is shown."""

    medium: Literal["image", "video"]
    number: int
    description: str
    """It completes the sentence "Clip 1 is ..."."""


def clip_name(place: int) -> str:
    """The name of the clip at this place of `clip_ids`."""
    return f"Clip {place + 1}"


def introduce(showings: Sequence[Showing]) -> str:
    """Say which media show which clip, so that the text is clear also without headings."""
    lines, before = [f"This question is about {len(showings)} clips."], Counter[str]()
    for place, (medium, number, description) in enumerate(showings):
        first, last = before[medium] + 1, before[medium] + number
        where = f"{medium} {first}" if number == 1 else f"{medium}s {first} to {last}"
        lines.append(f"{clip_name(place)} ({where}) is {description}.")
        before[medium] = last
    return "\n".join(lines)


def introduce_unseen(clips: int) -> str:
    *names, last = map(clip_name, range(clips))
    return (
        f"This question is about {', '.join(names)} and {last}, which you cannot see. "
        "Make your best guess."
    )
