"""Times as people type them: 61.5, 61,5, 1:01.5 or 00:01:01.5."""

import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from clipset.media.timeline import Timeline

TIME = re.compile(
    r"(?:(?:(?P<hours>\d{1,4}):)?(?P<minutes>\d{1,6}):)?"
    r"(?P<seconds>\d{1,9}(?:[.,]\d{0,20})?|[.,]\d{1,20})(?: ?s(?:ec)?)?",
    re.ASCII | re.IGNORECASE,
)
DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
COULD_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


SCIENTIFIC = re.compile(r"\d(?:[.,]\d{1,20})?e[+-]?\d{1,2}", re.ASCII | re.IGNORECASE)
TIME_OF_DAY = re.compile(r".*\d:\d\d(:\d\d)? ?[ap]\.?m\.?|\d{4}-\d\d-\d\d[ t].*", re.IGNORECASE)
TIMECODE = re.compile(r"\d+:\d\d:\d\d[:;]\d+")
AS_TEXT = "Format the column as text, and write seconds such as 65"
A_DAY = 24 * 3600
ROUNDED_END = Fraction(1, 20)
"""How far a span may run past a video's end. Players round the length that people copy."""


class TimeReader:
    """Reads one sheet's times. Whether 1,500 is 1.5 depends on how the sheet writes the rest."""

    def __init__(self, typed: Iterable[str], delimiter: str, unit: str = "s") -> None:
        self.unit = unit
        self._known: dict[str, Fraction] = {}
        plain = [text for text in typed if not COULD_BE_THOUSANDS.fullmatch(text)]
        self._decimal_marks = {mark for mark in ".," if any(mark in text for text in plain)}
        if not self._decimal_marks:
            self._decimal_marks = {".", ","} if delimiter == ";" else {"."}

    def __call__(self, text: str) -> Fraction:
        """Seconds, or where the unit is `frame` a frame's number."""
        if text not in self._known:
            self._known[text] = self._read(text)
        return self._known[text]

    def _read(self, text: str) -> Fraction:
        value = _scientific(text) if SCIENTIFIC.fullmatch(text) else self._plain(text)
        if self.unit != "s" and (":" in text or (self.unit == "frame" and value.denominator > 1)):
            raise ValueError(f"'{text}' is no count of `{self.unit}`. Correct it, or `columns`.")
        return value / 1000 if self.unit == "ms" else value

    def _plain(self, text: str) -> Fraction:
        match = TIME.fullmatch(text)
        if TIME_OF_DAY.fullmatch(text):
            raise ValueError(
                f"'{text}' is a time of day, which a spreadsheet makes of minutes:seconds by "
                f"taking the minutes for hours. {AS_TEXT}."
            )
        if TIMECODE.fullmatch(text):
            raise ValueError(
                f"'{text}' is a timecode, whose last part counts frames. Write it as seconds."
            )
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


def _scientific(text: str) -> Fraction:
    value = Decimal(text.replace(",", "."))
    if value and int(value.as_tuple().exponent) > 0:
        raise ValueError(f"'{text}' has lost its last digits to a spreadsheet. {AS_TEXT}.")
    return Fraction(value)


def span_problem(
    typed: tuple[str, str], times: tuple[Fraction, Fraction], timeline: Timeline, video: str
) -> str | None:
    """Why a span in seconds does not fit this video, with the likeliest cause."""
    as_typed, end, room = " to ".join(typed), times[1], timeline.duration + ROUNDED_END
    span = timeline.span(*times)
    if end > room:
        if all(text.count(":") == 2 for text in typed) and end / 60 <= room:
            fix = f"A spreadsheet may have made hours of the minutes, as with 1:05. {AS_TEXT}."
        elif end <= len(timeline) and all(text.isdigit() for text in typed) and end > 1.5 * room:
            fix = "If these are frame numbers, use `start_frame` and `end_frame` in `columns`."
        elif end / 1000 <= room and end > 10 * room:
            fix = "If these are milliseconds, use `start_ms` and `end_ms` in `columns`."
        else:
            fix = "Shorten it."
        length = f"{float(timeline.duration):.3f} s"
        return f"{as_typed} runs past the end of {video}, which lasts {length}. {fix}"
    if span.end - span.start < 2 and end * A_DAY <= room and end.denominator > 1000:
        return (
            f"{as_typed} looks like fractions of a day, as a spreadsheet stores times: "
            f"{float(times[0] * A_DAY):.1f} to {float(end * A_DAY):.1f} s. Write seconds."
        )
    return f"no frame starts in {as_typed}. Widen the span." if span.start == span.end else None


def written(seconds: float) -> str:
    """Seconds as text that names the same frame again, and cannot be misread as thousands."""
    text = f"{seconds:.4f}".rstrip("0").rstrip(".")
    return text + "0" if COULD_BE_THOUSANDS.fullmatch(text) else text
