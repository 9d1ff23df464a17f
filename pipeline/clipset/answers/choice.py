"""One of a question's options, named by its text or by its letter."""

import re
import string
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from .base import AnswerType, Posed
from .reading import (
    DECORATION,
    LIST_GLUE,
    SECOND_THOUGHTS,
    SENTENCE_END,
    UNCLEAR,
    Statement,
    fold,
)

LETTERS = string.ascii_uppercase


class Choice(AnswerType):
    def label(self, typed: str, question: Posed) -> str:
        options = question.options or ()
        for option in (typed, *options):
            if option in options and fold(option) == fold(typed):
                return option
        raise ValueError(f"'{typed}' is not one of its options.")

    def instruction(self, question: Posed) -> str:
        options = question.options or ()
        if not question.lettered:
            return f"Choose one of: {', '.join(options)}. "
        listed = "".join(f"{LETTERS[n]}. {option}\n" for n, option in enumerate(options))
        return f"{listed}\nAnswer with the letter of one option. "

    def read(self, statement: Statement, question: Posed) -> str | None:
        options = tuple(question.options or ())
        text = statement.cased or statement.text
        return _whole(text, options, question.lettered) or _meant(
            statement, _mentions(text, options, question.lettered)
        )

    def chance(self, question: Posed) -> float:
        options = question.options or "?"
        return max(1, options.count(str(question.answer))) / len(options)

    def class_of(self, question: Posed) -> str | None:
        if question.lettered and question.options and question.answer in question.options:
            return LETTERS[question.options.index(question.answer)]
        return question.answer


CHOICE = Choice()

DENIAL = re.compile(
    r"(?:\bnot|n't|\brather than|\binstead of|\bneither|\bnor|\bunlike|\brul(?:es?|ing) out"
    r"|\beliminat\w+)(?: be)?[ *_\"'(]+(?:(?:an?|option|choice) [*(]*)?\Z",
    re.I,
)
REJECTION = re.compile(
    r"[ *_\"')]*(?:\([^()]*\) *)?(?:(?:is|are|seems|would be) (?:\w+ly |also )?"
    r"(?:wrong|incorrect|false|unlikely|not\b|ruled out)|(?:isn't|doesn't|does not|can't|cannot)"
    r"\b|[-:\u2013\u2014] *(?:wrong|incorrect|no\b(?! \w)))",
    re.I,
)
APPROVAL = re.compile(
    r"[ *_\"')]*(?:\([^()]*\) *)?(?:(?:is|seems) (?:the )?(?:\w+ly )?(?:correct|right|best|answer)"
    r"\b(?! (?:of|hand))|(?:fits|matches) best|[-:\u2013\u2014] *correct)",
    re.I,
)
# "no gloves" and "a dog" name no choice; "no because" and "A is right" do.
BEFORE_NOUN = re.compile(
    r" +(?!(?:and|as|based|because|but|for|given|i|in|is|it|or|since|so|that|the|there|they|this"
    r"|was|wait|seems|fits|matches|would|does|doesn't|isn't|cannot|which|best|here)\b)[^\W\d_]",
    re.I,
)
COMPARISON = re.compile(r"[<>\u2264\u2265]=? *\d")
LETTER = re.compile(
    r"(?<![A-Za-z0-9'/-])([A-Z])(?![A-Za-z0-9'-])|(?<=[A-Z]/)([A-Z])\b"
    r"|(?:(?<=\()|(?<=[Oo]ption )|(?<=[Cc]hoice ))([a-z])\b|\A[\s*]*([a-z])(?=[.):,]| because| or )"
    r"|(?<= or )([a-z])\W*\Z"
)
AFTER_LETTER = re.compile(r"[.):\]*]*[ \t]*[-\u2013\u2014:(]?[ \t*\"']*")
STANDS_ALONE = re.compile(r"[*_\"')\]]*(?:[.,:;!)]|[ \t]*(?:\n|[-\u2013\u2014(]|because\b))")


class _Mention(NamedTuple):
    option: str | None
    """None for a letter that is followed by another letter's text."""
    start: int
    end: int
    weak: bool = False
    """Whether it counts only if nothing else does, like the "No" of "No hand is visible"."""


def _whole(text: str, options: tuple[str, ...], lettered: bool) -> str | None:
    """The option that is all of `text`. "A" is read as a letter, even if an option is "A"."""
    bare = text if COMPARISON.search(text) else text.strip(DECORATION)
    by_letter = dict(zip(LETTERS, options, strict=False)) if lettered else {}
    if bare in by_letter:
        return by_letter[bare]
    spellings = {fold(_plain(option)): option for option in (UNCLEAR, *options)}
    for typed in (fold(text), "".join(text.casefold().split()), fold(bare)):
        if typed in spellings:
            return spellings[typed]
    return by_letter.get(bare.upper())


def _meant(statement: Statement, mentions: list[_Mention]) -> str | None:
    """The option that a reply gives as its answer. Denied and merely listed ones do not count."""
    text = statement.cased or statement.text
    if not mentions:
        return None
    gaps = [text[left.end : right.start] for left, right in pairwise(mentions)]
    around = text[: mentions[0].start] + "".join(gaps) + text[mentions[-1].end :]
    if len({mention.option for mention in mentions}) > 1 and not re.search(r"[^\W_]", around):
        return None
    listed = {
        mention
        for gap, pair in zip(gaps, pairwise(mentions), strict=True)
        if pair[0].option != pair[1].option
        and LIST_GLUE.fullmatch(gap)
        and not (re.search(r";|\n\s*\n", gap) and re.match(r" \w", text[pair[1].end :][:2]))
        for mention in pair
    }
    kept = [mention for mention in mentions if not _is_denied(text, mention)]
    kept = [mention for mention in kept if not mention.weak or mention.start == 0] or kept
    if statement.marked:
        near = kept and (statement.tagged or not SENTENCE_END.search(text[: kept[0].start]))
        return kept[0].option if near and kept[0] not in listed else None
    kept = [mention for mention in kept if mention not in listed]
    if approved := [mention for mention in kept if APPROVAL.match(text, mention.end)]:
        return approved[-1].option
    if kept and _opens(text, kept[0], mentions):
        return kept[0].option
    kept = [mention for mention in kept if not mention.weak] or kept
    return kept[-1].option if kept else None


def _opens(text: str, first: _Mention, mentions: list[_Mention]) -> bool:
    """Whether the reply starts with its answer, keeps it, and does not go through the options."""
    return bool(
        not text[: first.start].strip(DECORATION + "#")
        and STANDS_ALONE.match(text, first.end)
        and not SECOND_THOUGHTS.search(text)
        and not any(
            other.option != first.option
            and re.search(r"\n[\s*(-]*\Z", text[max(0, other.start - 8) : other.start])
            and not _is_denied(text, other)
            and STANDS_ALONE.match(text, other.end)
            for other in mentions
        )
    )


def _is_denied(text: str, mention: _Mention) -> bool:
    before = text[max(0, mention.start - 30) : mention.start]
    return bool(DENIAL.search(before) or REJECTION.match(text, mention.end))


def _mentions(text: str, options: tuple[str, ...], lettered: bool) -> list[_Mention]:
    """The mentions of options in `text`, in order. A letter with its text is one mention."""
    # If options have letters, an option of one character counts only as the whole reply.
    wordy = tuple(option for option in (*options, UNCLEAR) if len(option) > 1 or not lettered)
    if not lettered and all(len(option) == 1 and option.isupper() for option in options):
        letters, wordy = {option: option for option in options}, (UNCLEAR,)
    else:
        letters = dict(zip(LETTERS, options, strict=False)) if lettered else {}
    by_text = {mention.start: mention for mention in _texts(text, wordy)}
    covered = {at for mention in by_text.values() for at in range(mention.start, mention.end)}
    found = []
    for letter in _letters(text, letters):
        if letter.start in covered:
            continue
        glue = AFTER_LETTER.match(text, letter.end)
        following = by_text.get(glue.end()) if glue else None
        if following and following.option == letter.option:
            letter = letter._replace(end=by_text.pop(following.start).end)
        elif following and not text[following.end :].strip(DECORATION):
            letter = _Mention(None, letter.start, by_text.pop(following.start).end)
        found.append(letter)
    return sorted([*found, *by_text.values()], key=lambda mention: mention.start)


def _letters(text: str, options: dict[str, str]) -> Iterator[_Mention]:
    for match in LETTER.finditer(text) if options else ():
        start, end = match.span(match.lastindex or 0)
        letter, before = text[start:end].upper(), text[max(0, start - 8) : start]
        opens_sentence = re.search(r"(?:\A|[.!?:\n])[\s*\"'-]*\Z", before)
        is_word = (letter == "A" and opens_sentence and BEFORE_NOUN.match(text, end)) or (
            letter == "I" and re.match(r" [a-z]", text[end : end + 2])
        )
        if letter in options and not is_word:
            yield _Mention(options[letter], start, end)


def _texts(text: str, options: tuple[str, ...]) -> Iterator[_Mention]:
    # Compiling a pattern for each question would cost more than all the rest of reading.
    folded = text.casefold()
    present = tuple(option for option in options if _words(option.casefold())[0] in folded)
    for match in _pattern(present).finditer(text) if present else ():
        (start, end), matched = match.span(), match[0].casefold()
        if _is_part_of_number(text[max(0, start - 4) : start], matched, text[end : end + 2]):
            continue
        before_noun = matched in ("no", "a") and bool(BEFORE_NOUN.match(text, end))
        if not (before_noun and matched == "a"):
            yield _Mention(present[int(str(match.lastgroup)[1:])], start, end, before_noun)


def _is_part_of_number(before: str, mention: str, after: str) -> bool:
    signed = re.search(r"(?:-|\d[.:]|[<>\u2264\u2265]=? *)\Z", before) and mention[0].isdigit()
    return bool(signed or (mention[-1].isdigit() and re.match(r"[.:]\d", after)))


@lru_cache(maxsize=1024)
def _pattern(options: tuple[str, ...]) -> re.Pattern[str]:
    # The longest first, so that "very high" is not read as "high".
    alternatives = "|".join(
        f"(?P<c{n}>" + r"[\s_-]+".join(map(re.escape, _words(option))) + ")"
        for n, option in sorted(enumerate(options), key=lambda pair: -len(pair[1]))
    )
    return re.compile(rf"(?<![^\W_])(?<!\w-)(?:{alternatives})(?![^\W_]|-\w)", re.I)


def _words(option: str) -> list[str]:
    return re.split(r"(?<=\w)[\s_-]+(?=\w)", _plain(option).rstrip(".") or option)


def _plain(option: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", option).replace("\u2019", "'").split())
