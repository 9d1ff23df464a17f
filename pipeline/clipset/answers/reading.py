"""The one answer parser: <answer> tags, else the last "answer:" marker, else the final choice."""

import re
import unicodedata
from itertools import pairwise, takewhile
from typing import NamedTuple

THINKING = re.compile(r"<think>.*?(</think>|\Z)", re.DOTALL)
TAG = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL)
MARKER = re.compile(r"\banswer[*_\"']*\s?:")
LIST_GLUE = re.compile(r"(?:[\s,;/|&*•\"'`()\[\]_-]|\b(?:or|and|vs)\b|\b(?:\d{1,2}|[a-h])[.)])*")
DECORATION = " \t\n*_`\"'.!,;:()[]{}<>$"
BULLET = re.compile(r"\s*[-*•] ")
ASIDE = re.compile(r"(?<=[\w*]) +\([^()]*[a-z][^()]*\)")
EXPLANATION_WORDS = 3


UNCLEAR = "unclear"


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


class Statement(NamedTuple):
    """The part of a reply that holds its answer."""

    text: str
    tagged: bool = False
    marked: bool = False

    def line(self) -> str:
        """Outside tags, only one line counts: the first after a marker, else the last."""
        lines = [line for line in self.text.splitlines() if line.strip(DECORATION)] or [""]
        if self.marked and not self.tagged:
            lines = list(takewhile(BULLET.match, lines)) or lines[:1]
        line = " ".join(lines if self.marked else lines[-1:])
        return (
            UNCLEAR if re.search(rf"\b{UNCLEAR}\b", line) else ASIDE.sub("", line).strip(DECORATION)
        )


def statement_in(reply: str) -> tuple[Statement, int]:
    text = _spoken(reply)
    if tags := list(TAG.finditer(text)):
        offers_several = any(
            fold(one[1]) != fold(other[1]) and LIST_GLUE.fullmatch(text, one.end(), other.start())
            for one, other in pairwise(tags[-2:])
        )
        return Statement("" if offers_several else tags[-1][1], True, True), len(tags)
    if markers := list(MARKER.finditer(text)):
        return Statement(text[markers[-1].end() :].strip(" \t\r\n*_"), marked=True), 0
    return Statement(text), 0


def is_explained(reply: str) -> bool:
    return len(TAG.sub(" ", _spoken(reply)).split()) >= EXPLANATION_WORDS


def _spoken(reply: str) -> str:
    return THINKING.sub(" ", unicodedata.normalize("NFKC", reply).casefold())
