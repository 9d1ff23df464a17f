"""One of a question's options."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

from .base import AnswerType, Posed
from .reading import DECORATION, LIST_GLUE, UNCLEAR, Statement, fold


class Choice(AnswerType):
    def instruction(self, question: Posed) -> str:
        return f"Choose one of: {', '.join(question.options or ())}. "

    def read(self, statement: Statement, question: Posed) -> str | None:
        return _choice(statement.text, (*(question.options or ()), UNCLEAR), first=statement.marked)

    def chance(self, question: Posed) -> float:
        return 1 / len(question.options or "?")


CHOICE = Choice()
DENIAL = re.compile(r"(?:\bnot|n['\u2019]t|\brather than|\binstead of)[ *_\"']+(?:an? )?\Z")


# "no gloves" and "a dog" name no choice; "no because" and "a is right" do.
BEFORE_NOUN = re.compile(
    r" +(?!(?:and|as|based|because|but|for|given|i|in|is|it|or|since|so|that|the|there|they"
    r"|this|was|wait)\b)[^\W\d_]"
)


COMPARISON = re.compile(r"[<>\u2264\u2265]=? *\d")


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
