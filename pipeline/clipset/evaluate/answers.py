"""The one answer parser: <answer> tags, else the last "answer:" marker, else the final choice."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, takewhile

from clipset.evaluate.numerals import numbers_in
from clipset.records import UNCLEAR, Form
from clipset.text import fold

THINKING = re.compile(r"<think>.*?(</think>|\Z)", re.DOTALL)
TAG = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL)
MARKER = re.compile(r"\banswer[*_\"']*\s?:")
LIST_GLUE = re.compile(r"(?:[\s,;/|&*•\"'`()\[\]_-]|\b(?:or|and|vs)\b|\b(?:\d{1,2}|[a-h])[.)])*")
DECORATION = " \t\n*_`\"'.!,;:()[]{}<>$"
DENIAL = re.compile(r"(?:\bnot|n['\u2019]t|\brather than|\binstead of)[ *_\"']+(?:an? )?\Z")
# "no gloves" and "a dog" name no choice; "no because" and "a is right" do.
BEFORE_NOUN = re.compile(
    r" +(?!(?:and|as|based|because|but|for|given|i|in|is|it|or|since|so|that|the|there|they"
    r"|this|was|wait)\b)[^\W\d_]"
)
COMPARISON = re.compile(r"[<>\u2264\u2265]=? *\d")
BULLET = re.compile(r"\s*[-*•] ")
ASIDE = re.compile(r"(?<=[\w*]) +\([^()]*[a-z][^()]*\)")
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
    bare = text if COMPARISON.search(text) else text.strip(DECORATION)
    for typed in (fold(text), "".join(text.split()), fold(bare)):
        if typed in spellings:
            return spellings[typed]
    mentions = _meant(list(pattern.finditer(text)))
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


def _meant(mentions: list[re.Match[str]]) -> list[re.Match[str]]:
    """Without choices that are denied, or are only a word of the sentence."""
    stated, determiners = [], []
    for mention in mentions:
        text, start, end = mention.string, *mention.span()
        before = text[max(0, start - 20) : start]
        if DENIAL.search(before) or _is_part_of_number(before, mention[0], text[end : end + 2]):
            continue
        if mention[0] not in ("no", "a") or not BEFORE_NOUN.match(text, end):
            stated.append(mention)
        elif mention[0] == "no":
            determiners.append(mention)
    # With nothing else to go by, "No hand is visible" means no.
    return stated or determiners


def _is_part_of_number(before: str, mention: str, after: str) -> bool:
    signed = re.search(r"(?:-|\d\.|[<>\u2264\u2265]=? *)\Z", before) and mention[0].isdigit()
    return bool(signed or (mention[-1].isdigit() and re.match(r"\.\d", after)))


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
    if first and not whole:
        lines = list(takewhile(BULLET.match, lines)) or lines[:1]
    line = " ".join(lines if first else lines[-1:])
    if re.search(rf"\b{UNCLEAR}\b", line):
        return UNCLEAR
    line = ASIDE.sub("", line).strip(DECORATION)
    if form == "code":
        code = re.sub(r"[\W_]", "", line)
        spaced = all(len(word) == 1 for word in re.findall(r"\w+", line))
        words = re.findall(r"[^\W_]+", line)
        return (code if first or spaced else words[-1]).upper() or None
    numbers = sorted(set(numbers_in(line)), key=float)
    return ",".join(numbers) if len(numbers) == 1 or (numbers and form == "numbers") else None
