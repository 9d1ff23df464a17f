"""Times as people type them: 61.5, 61,5, 1:01.5 or 00:01:01.5."""

import re
from collections.abc import Iterable
from fractions import Fraction

TIME = re.compile(
    r"(?:(?:(?P<hours>\d{1,4}):)?(?P<minutes>\d{1,6}):)?"
    r"(?P<seconds>\d{1,9}(?:[.,]\d{0,20})?|[.,]\d{1,20})(?: ?s(?:ec)?)?",
    re.ASCII | re.IGNORECASE,
)
COULD_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


class TimeReader:
    """Reads one sheet's times. Whether 1,500 is 1.5 depends on how the sheet writes the rest."""

    def __init__(self, typed: Iterable[str], delimiter: str) -> None:
        plain = [text for text in typed if not COULD_BE_THOUSANDS.fullmatch(text)]
        self._decimal_marks = {mark for mark in ".," if any(mark in text for text in plain)}
        if not self._decimal_marks:
            self._decimal_marks = {".", ","} if delimiter == ";" else {"."}

    def __call__(self, text: str) -> Fraction:
        match = TIME.fullmatch(text)
        if not match:
            raise ValueError(f"'{text}' is not a time. Write 61.5, 1:01.5 or 00:01:01.5.")
        if (doubt := COULD_BE_THOUSANDS.fullmatch(text)) and doubt[1] not in self._decimal_marks:
            whole, part = text.split(doubt[1])
            raise ValueError(
                f"'{text}' is ambiguous, as '{doubt[1]}' may mark thousands. "
                f"Write {whole}{part}, or {whole}.{part}0 if it is a decimal mark."
            )
        seconds = Fraction("0" + match["seconds"].replace(",", ".").rstrip("."))
        minutes = int(match["minutes"] or 0)
        if (match["minutes"] and seconds >= 60) or (match["hours"] and minutes >= 60):
            raise ValueError(f"'{text}' has 60 or more after a colon. Write minutes:seconds.")
        return int(match["hours"] or 0) * 3600 + minutes * 60 + seconds


def written(seconds: float) -> str:
    """Near enough to name the same frame again, and never in the form of a thousand."""
    text = f"{seconds:.4f}".rstrip("0").rstrip(".")
    return text + "0" if COULD_BE_THOUSANDS.fullmatch(text) else text
