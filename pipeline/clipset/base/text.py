"""Comparing and wording text, and keeping it plain in Markdown."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable

FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
SPECIAL = re.compile(
    r"[\\`*\[\]<>|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#=+-]|(?<=^\d)[.)](?= )"
)


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """The form in which typed text is compared: one case, one accent form, single spaces."""
    return " ".join(nfc(text).casefold().split())


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can hold and UTF-8 cannot, with "?"."""
    return text.encode(errors="replace").decode()


def as_text(cell: str) -> str:
    """Spreadsheets take a leading apostrophe to mean text. The reader takes it off again."""
    return "'" + cell if FORMULA_START.match(cell) else cell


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


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts frame2 before frame10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", nfc(name)))]


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.1f} MB"


def slug(model: str) -> str:
    return re.sub(r"[^\w.-]+", "-", model).strip("-.")[:80] or "model"


def shows_withheld(splits: Iterable[str], what: str) -> str:
    """The warning on a private output. `what` is in the plural."""
    return f"{what} show withheld answers ({', '.join(splits)}). Keep them private."


def one_line(text: str) -> str:
    """The text on one line, without control characters, which could steer a terminal."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


class Verbatim(str):
    """Markdown that a template inserts without escaping it."""


def escaped(value: object) -> str:
    if isinstance(value, Verbatim):
        return value
    return SPECIAL.sub(r"\\\g<0>", " ".join(str(value).split()))
