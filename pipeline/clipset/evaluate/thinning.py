"""Choosing which pictures a question shows, if it may show only some."""

from collections.abc import Sequence
from typing import TypeVar

from clipset.evaluate.setup import Setup
from clipset.release.manifest import ManifestRow

Item = TypeVar("Item")


def thinned(items: list[Item], most: int | None) -> list[Item]:
    """The items at the centres of `most` equal parts of the list, or all if there are no more."""
    if most is None or len(items) <= most:
        return items
    return [items[(2 * part + 1) * len(items) // (2 * most)] for part in range(most)]


def for_each_clip(setup: Setup, rows: Sequence[ManifestRow]) -> Setup:
    """The setup for each of a question's clips, with that clip's share of `max_frames`.

    A photo, or the frame of a point or a box, always stays. The videos share the rest equally.
    """
    stills = sum(row.is_one_picture for row in rows)
    if setup.max_frames is None or len(rows) in (1, stills):
        return setup
    share = (setup.max_frames - stills) // (len(rows) - stills)
    return setup.model_copy(update={"max_frames": max(1, share)})
