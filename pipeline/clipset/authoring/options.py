"""Keeping a choice's options from giving its answer away."""

import re
from collections.abc import Sequence

from clipset.base import files
from clipset.evaluate.prompts import NAMES_LETTERS, POSITIONAL

NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
MUCH_LONGER, FEWEST_LETTERS = 1.5, 8
"""An answer stands out if it differs from every other option by this ratio and this length."""


def in_fair_order(options: Sequence[str], *seed: object) -> list[str]:
    """The options in an order that does not depend on the order in which they were typed.

    Options that differ only by a number are counted up. One such as "none of the above" comes
    last. If one names others by their letters, none moves.
    """
    if any(map(NAMES_LETTERS.search, options)):
        return list(options)
    last = [option for option in options if POSITIONAL.search(option)]
    free = [option for option in options if option not in last]
    if len({NUMBER.sub("0", option) for option in free}) == 1:
        return sorted(free, key=lambda option: list(map(float, NUMBER.findall(option)))) + last
    return sorted(free, key=lambda option: files.digest(seed, option)) + last


def length_warnings(options: Sequence[str], answer: str) -> list[str]:
    others = [len(option) for option in options if option and option != answer]
    if not (answer and answer in options and others):
        return []
    for word, short, long in (
        ("longer", max(others), len(answer)),
        ("shorter", len(answer), min(others)),
    ):
        if long >= max(short * MUCH_LONGER, short + FEWEST_LETTERS):
            return [
                f"The answer is much {word} than the other options, so it can be guessed. "
                "Give them a similar length."
            ]
    return []
