"""The numbers and times in a reply: in digits, in words, or as a range."""

import re
from collections.abc import Iterator
from decimal import Decimal

SMALL = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen",
    "nineteen",
)  # fmt: skip
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
VALUES = {word: n for n, word in enumerate(SMALL)} | {w: 10 * n for n, w in enumerate(TENS, 2)}
SCALES = {"dozen": 12, "hundred": 100, "thousand": 1000}
ADVERBS = {"once": 1, "twice": 2, "thrice": 3}

_BELOW_100 = rf"(?:(?:{'|'.join(TENS)})[ -](?:{'|'.join(SMALL[1:10])})|{'|'.join(VALUES)})\b"
_SCALE = rf"(?:{'|'.join(SCALES)})\b"
SPELT = re.compile(
    rf"\b(?P<whole>(?:(?:a|{_BELOW_100})(?:[ -]{_SCALE})+(?: and(?= {_BELOW_100}))? ?)+"
    rf"(?:{_BELOW_100})?|{_BELOW_100})(?: point(?P<tenths>(?: (?:{'|'.join(SMALL[:10])})\b)+))?"
)
NUMBER = re.compile(r"(?P<low>\d{1,3})[-\u2013](?P<high>\d{1,3})\b|(?P<digits>-?\d{1,9}(?:\.\d+)?)")
DECIMAL = r"(?:\d{1,12}(?:\.\d{1,20})?|\.\d{1,20})"
SECONDS = r" ?(?:seconds?|secs?|s)\b"
CLOCK = r"\d{1,3}(?::\d\d){1,2}(?:\.\d{1,9})?"
TIME = (
    rf"(?:{CLOCK}|{DECIMAL} ?(?:minutes?|mins?|m(?= ?\d))(?:,? ?(?:and )?{DECIMAL}{SECONDS})?"
    rf"|{DECIMAL})(?:{SECONDS})?"
)


def in_digits(text: str) -> str:
    """Write the number words of a lower-case text in digits: "two and a half" becomes 2.5."""
    text = SPELT.sub(_digits, text)
    text = re.sub(r"(?<=\d) and a half\b", ".5", text)
    return re.sub(r"\bhalf an?\b", "0.5", text)


def _digits(spelt: re.Match[str]) -> str:
    total = part = 0
    for word in re.findall(r"\w+", spelt["whole"]):
        if word == "thousand":
            total, part = total + 1000 * (part or 1), 0
        else:
            part = (part or 1) * SCALES[word] if word in SCALES else part + VALUES.get(word, 0)
    tenths = "".join(str(VALUES[word]) for word in (spelt["tenths"] or "").split())
    digits = f"{total + part}.{tenths}" if tenths else str(total + part)
    return f"{digits} " if spelt[0].endswith(" ") else digits


def numbers_in(text: str) -> Iterator[str]:
    for number in NUMBER.finditer(in_digits(text)):
        if number["digits"]:
            yield re.sub(r"^0+(?=\d)", "", number["digits"])
        else:
            low, high = sorted(map(int, number.group("low", "high")))
            yield from map(str, range(low, high + 1))


def seconds_in(time: str) -> Decimal:
    """The number of seconds in a text that matches `TIME`."""
    parts = [Decimal(part) for part in re.findall(DECIMAL, time)]
    if ":" not in time and "m" in time:
        parts = [*parts, Decimal(0)][:2]
    return sum((part * 60**place for place, part in enumerate(reversed(parts))), Decimal(0))


def spelt_plainly(number: Decimal) -> str:
    """One spelling for each value: 7 for 07.0."""
    return f"{number.normalize() + 0:f}" if number else "0"
