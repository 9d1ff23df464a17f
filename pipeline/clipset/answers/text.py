"""Answers that are text: a few words, or a code of letters and digits."""

import re
import unicodedata

from .base import AnswerType, Marked, Posed
from .reading import ASIDE, GIVES_UP, UNCLEAR, Statement, in_digits

ARTICLES = ("a", "an", "the")
# "a" is an article only before a word. In "a, b, c", "a then b" and "plan a" it is a name.
ARTICLE = re.compile(
    rf"(?<![^\W_])(?!a(?! +[\"*]*\w)|a +(?:[b-z]|and|or|then|to|before|after|is)(?![\w-]))"
    rf"(?:{'|'.join(ARTICLES)})(?![^\W_])"
)
WORD = re.compile(r"(?:(?<!\w)-)?\d+(?:[.:]\d+)*%?|[^\W_]+(?:\+\+|#)?")
PREAMBLE = re.compile(r"\A(?:it|this|that|they)(?: is| are| was|'s|'re) ")
YES_OR_NO = re.compile(
    r"\W*(yes|no)[*_]*(?:[,.;:!]| [-\u2013\u2014])(?!\W*(?:or |and )?(?:yes|no)\W*\Z)"
)
REASON = re.compile(r",? (?:because|since)\b.*|, (?:as|which)\b.*")


class Text(AnswerType):
    def label(self, typed: str, question: Posed) -> str:
        if not normalised(typed):
            raise ValueError(f"'{typed}' has no letter or digit, so no reply could match it.")
        return typed

    def instruction(self, question: Posed) -> str:
        return "Answer in a word or a short phrase. "

    def read(self, statement: Statement, question: Posed) -> str | None:
        """The first reading of the reply that is an accepted answer, or else the shortest form."""
        sentences = statement.sentences()
        if not sentences:
            return None
        stated = statement.text if statement.tagged else sentences[0]
        barest = PREAMBLE.sub("", REASON.sub("", ASIDE.sub("", stated)).strip())
        readings = [statement.text, statement.line(), stated, barest]
        accepted = _accepted(question)
        for reading in map(normalised, readings):
            if reading in accepted:
                return reading
        if GIVES_UP.search(stated):
            return UNCLEAR
        if accepted & {"yes", "no"} and (opening := YES_OR_NO.match(stated)):
            return opening[1]
        return normalised(barest) or None

    def mark(self, value: str | None, question: Posed) -> Marked:
        return Marked(value in _accepted(question))

    def agree(self, one: str, other: str) -> bool:
        return normalised(one) == normalised(other)


TEXT = Text()


def normalised(text: str) -> str:
    """The text in lower case, without punctuation or articles, and with numbers in digits."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    plain = in_digits(re.sub(r"['\u2019]", "", plain))
    return " ".join(WORD.findall(ARTICLE.sub(" ", plain)) or WORD.findall(plain))


def _accepted(question: Posed) -> set[str]:
    return {normalised(answer) for answer in (question.answer, *question.alternatives) if answer}


class Code(AnswerType):
    def read(self, statement: Statement, question: Posed) -> str | None:
        line = statement.line()
        if line == UNCLEAR:
            return UNCLEAR
        words = re.findall(r"[^\W_]+", line)
        whole = statement.marked or all(len(word) == 1 for word in words)
        return ("".join(words) if whole else words[-1]).upper() or None


CODE = Code()
