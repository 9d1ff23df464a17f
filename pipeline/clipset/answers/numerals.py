"""The numbers in a reply: in digits, in words, or as a range."""

import re
from collections.abc import Iterator

SMALL = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen",
    "nineteen",
)  # fmt: skip
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
VALUES = {word: n for n, word in enumerate(SMALL)} | {w: 10 * n for n, w in enumerate(TENS, 2)}
NUMBER = re.compile(
    r"(?P<low>\d{1,3})[-\u2013](?P<high>\d{1,3})\b"
    r"|(?P<digits>-?\d{1,9}(?:\.\d+)?)"
    rf"|\b(?P<words>(?:{'|'.join(TENS)})[ -](?:{'|'.join(SMALL[1:10])})|{'|'.join(VALUES)})\b"
)


def numbers_in(text: str) -> Iterator[str]:
    for number in NUMBER.finditer(text):
        if number["digits"]:
            yield re.sub(r"^0+(?=\d)", "", number["digits"])
        elif number["words"]:
            yield str(sum(VALUES[word] for word in re.split("[ -]", number["words"])))
        else:
            low, high = sorted(map(int, number.group("low", "high")))
            yield from map(str, range(low, high + 1))
