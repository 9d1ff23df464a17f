"""Comparing and wording text."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """The form in which typed text is compared: one case, one accent form, single spaces."""
    return " ".join(nfc(text).casefold().split())


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can hold and UTF-8 cannot, with "?"."""
    return text.encode(errors="replace").decode()


def suggest(word: str, options: Iterable[str], by: Callable[[str], str] = fold) -> str:
    """A sentence to append that offers the nearest option, or nothing if none is near."""
    by_folded = {by(option): option for option in options}
    nearest = difflib.get_close_matches(by(word), by_folded, n=1, cutoff=0.5)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Iterable[str], most: int = 5) -> str:
    listed = list(names)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def natural_key(text: str) -> list[tuple[str, int]]:
    """A key for sorting that puts `tier 2` before `tier 10`."""
    return [(words, int(digits or -1)) for words, digits in re.findall(r"(\D*)(\d{0,18})", text)]


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.1f} MB"


def slug(model: str) -> str:
    return re.sub(r"[^\w.-]+", "-", model).strip("-.")[:80] or "model"


def shows_withheld(splits: Iterable[str], what: str) -> str:
    """The warning on a private output. `what` is in the plural."""
    return f"{what} show withheld answers ({', '.join(splits)}). Keep them private."
