"""The one answer parser: <answer> tags, else the last "answer:" marker, else the final choice."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from clipset.records import UNCLEAR, Form
from clipset.text import fold

THINKING = re.compile(r"<think>.*?(</think>|\Z)", re.DOTALL)
TAG = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL)
MARKER = re.compile(r"\banswer[*_\"']*\s?:")
LIST_GLUE = re.compile(r"(?:[\s,;/|&*•\"'`()\[\]_-]|\b(?:or|and|vs)\b|\b(?:\d{1,2}|[a-h])[.)])*")
DECORATION = " \t\n*_`\"'.!,;:()[]{}<>$"
NUMBER_WORDS = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen",
    "nineteen", "twenty",
)  # fmt: skip
EXPLANATION_WORDS = 3


@dataclass(frozen=True)
class Parsed:
    value: str | None
    """The answer in the answer sheet's spelling, `unclear`, or None if the reply gives none."""
    well_formed: bool

    @property
    def abstained(self) -> bool:
        return self.value == UNCLEAR


def parse(
    reply: str, choices: Sequence[str] = (), form: Form = "choice", *, explained: bool = False
) -> Parsed:
    """A well-formed reply has one readable tag, and with `explained` some words outside it."""
    text = THINKING.sub(" ", unicodedata.normalize("NFKC", reply).casefold())
    options = (*choices, UNCLEAR)
    tags = list(TAG.finditer(text))
    stated = None
    if tags:
        offers_several = any(
            fold(one[1]) != fold(other[1]) and LIST_GLUE.fullmatch(text, one.end(), other.start())
            for one, other in pairwise(tags[-2:])
        )
        stated = "" if offers_several else tags[-1][1]
    elif markers := list(MARKER.finditer(text)):
        stated = text[markers[-1].end() :].strip(" \t\r\n*_")

    if form != "choice":
        value = _open_answer(
            text if stated is None else stated, form, whole=bool(tags), first=stated is not None
        )
    elif stated is None:
        value = _choice(text, options, first=False)
    else:
        value = _choice(stated, options, first=True)
    reasoned = not explained or len(TAG.sub(" ", text).split()) >= EXPLANATION_WORDS
    return Parsed(value, well_formed=len(tags) == 1 and value is not None and reasoned)


def _choice(text: str, options: tuple[str, ...], *, first: bool) -> str | None:
    """The first or last choice that is named, where naming it in a list does not count."""
    pattern, spellings = _patterns(options)
    for typed in (fold(text), fold(text.strip(DECORATION))):
        if typed in spellings:
            return spellings[typed]
    mentions = list(pattern.finditer(text))
    named = [options[int(str(mention.lastgroup)[1:])] for mention in mentions]
    if len(set(named)) > 1 and not re.search(r"[^\W_]", pattern.sub("", text)):
        return None
    listed = set()
    for position, (one, other) in enumerate(pairwise(mentions)):
        if named[position] != named[position + 1] and LIST_GLUE.fullmatch(
            text, one.end(), other.start()
        ):
            listed |= {position, position + 1}
    if first:
        return named[0] if named and 0 not in listed else None
    return next((named[n] for n in reversed(range(len(named))) if n not in listed), None)


@cache
def _patterns(options: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    spellings = {fold(unicodedata.normalize("NFKC", option)): option for option in options}
    # The longest first, so that "very high" is not read as "high".
    alternatives = (
        f"(?P<c{options.index(spellings[spelt])}>"
        + r"[\s_-]+".join(map(re.escape, re.split(r"(?<=\w)[\s_-]+(?=\w)", spelt)))
        + ")"
        for spelt in sorted(spellings, key=len, reverse=True)
    )
    return re.compile(rf"(?<![^\W_])(?<!\w-)(?:{'|'.join(alternatives)})(?![^\W_]|-\w)"), spellings


def _open_answer(text: str, form: Form, *, whole: bool, first: bool) -> str | None:
    """Outside tags, only one line counts: the first after a marker, else the last."""
    lines = [line for line in text.splitlines() if line.strip(DECORATION)] or [""]
    line = (" ".join(lines) if whole else lines[0 if first else -1]).strip(DECORATION)
    if re.search(rf"\b{UNCLEAR}\b", line):
        return UNCLEAR
    if form == "code":
        code = re.sub(r"[\W_]", "", line)
        spaced = all(len(word) == 1 for word in re.findall(r"\w+", line))
        words = re.findall(r"[^\W_]+", line)
        return (code if first or spaced else words[-1]).upper() or None
    words = re.findall(r"-?\d{1,9}(?:\.\d+)?|[a-z]+", line)
    numbers = [
        str(NUMBER_WORDS.index(w)) if w in NUMBER_WORDS else w.lstrip("0") or "0"
        for w in words
        if w in NUMBER_WORDS or not w.isalpha()
    ]
    if form == "numbers":
        return ",".join(sorted(set(numbers), key=float)) or None
    return numbers[0] if len(set(numbers)) == 1 else None
