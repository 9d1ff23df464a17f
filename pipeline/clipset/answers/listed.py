"""A list of a question's options: all of them in order, or those that apply."""

import json
import math
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import combinations

from .base import AnswerType, Guess, Marked, Posed
from .choice import LETTERS, lettered_list, mentions_in
from .reading import CONCLUDES, DECORATION, SECOND_THOUGHTS, UNCLEAR, Statement, fold

ARROW = re.compile(r"[-=]*>|[\u2192\u21d2\u27f6]|\\(?:to|\w*arrow)\b")
GLUE = re.compile(
    r"\b(?:and|then|first|second|third|next|last|finally|followed by|before|both|only"
    r"|options?)\b|\b\d{1,2}[.)]|[\W_]",
    re.I,
)
LETTER_A = re.compile(r"\bA(?= (?:happen\w*|occur\w*|applies|comes|then|before|after|first)\b)")
"""An "A" that could be taken for the article, but is an option's letter."""
HEDGES = re.compile(r"\b(?:or|maybe|perhaps|possibly)\b", re.I)
DENIES = re.compile(
    r"\b(?:not|no|never|neither|nor|cannot|incorrect|wrong|false|absent)\b|n't|[\u2717\u274c]", re.I
)
OPTION = "\ufffc"
"""Stands for the mention of an option, so that the option's own words are not taken for prose."""
CLAUSE_END = re.compile(
    rf"[;\n]|[.!?]\s|\b(?:but|while|whereas)\b|(?:,| and) (?=not\b)"
    rf"|(?<=[a-z])(?:,? and|,) (?={OPTION})"
)
SENTENCE_END = re.compile(r"(?<=\w\w[.!?])\s|(?<=[^\n] [A-Z]\.) (?=[A-Z])")
"""The full stop after a letter that opens its line is a label, and ends no sentence."""
TURNS_ORDER = re.compile(
    rf"\b(?:after(?! that)|preceded|follows|not|before th(?:at|is)|earlier|revers\w+|backwards?)\b"
    rf"|(?:\A|[.,] )\s*before {OPTION}|\b(?:last|ends)\b.*{OPTION}.*{OPTION}"
    rf"|{OPTION}.*{OPTION}.*\b(?:first(?! to)|starts|begins)\b",
    re.I,
)


class Listed(AnswerType):
    lists_options = True

    @abstractmethod
    def value_of(self, named: list[str], question: Posed) -> str | None:
        """The label for these options, or None if they are not an answer."""

    @abstractmethod
    def meant(self, named: list[str], prose: str) -> list[str]:
        """The named options that a passage gives as its answer. `prose` has OPTION for each."""

    def read(self, statement: Statement, question: Posed) -> str | None:
        options = tuple(question.options or ())
        for passage in _passages(statement, options):
            named = _letters(passage, options)
            if not named:
                named, prose = _mentioned(passage, options)
                if named and HEDGES.search(prose):
                    return None
                named = self.meant(named, prose)
            if value := self.value_of(named, question):
                return value
        return UNCLEAR if statement.line() == UNCLEAR else None

    def target(self, question: Posed) -> str:
        return ", ".join(LETTERS[place] for place in self.places(question))

    def places(self, question: Posed) -> list[int]:
        """The true answer, as places in the list of options."""
        options = list(question.options or ())
        return [options.index(item) for item in _items(question.answer)]

    def its_letters(self, known: Posed) -> Guess:
        """The guess that gives every question the letters that answer this one."""
        places = self.places(known)

        def guess(question: Posed) -> str:
            options = question.options or ()
            return _written([options[place] for place in places if place < len(options)])

        return guess


class Order(Listed):
    widget = "order"

    def label(self, typed: str, question: Posed) -> str:
        items = _typed_options(typed, question)
        if missing := [option for option in question.options or () if option not in items]:
            raise ValueError(f"its order leaves out '{missing[0]}'. List every option once.")
        return _written(items)

    def instruction(self, question: Posed) -> str:
        listed = lettered_list(question.options or ())
        return f"{listed}\nAnswer with the letters of all options in order, separated by commas. "

    def value_of(self, named: list[str], question: Posed) -> str | None:
        return _written(named) if sorted(named) == sorted(question.options or "?") else None

    def meant(self, named: list[str], prose: str) -> list[str]:
        """Words such as "after" may turn the order in which options are named, so none is read."""
        return [] if TURNS_ORDER.search(prose) else named

    def mark(self, value: str | None, question: Posed) -> Marked:
        truth, given = json.loads(str(question.answer)), _items(value)
        pairs = set(combinations(truth, 2))
        kept = len(pairs.intersection(combinations(given, 2))) / len(pairs)
        return Marked(given == truth, {"pairwise_order": kept})

    def chance(self, question: Posed) -> float:
        return 1 / math.factorial(len(question.options or ()))

    def blind_guesses(self, known: Sequence[Posed]) -> dict[str, Guess]:
        guesses: dict[str, Guess] = {
            "keeping the published order": _all_options,
            "reversing the published order": lambda q: _written(list(q.options or ())[::-1]),
        }
        if known:
            guesses["a constant order of letters"] = self.best_guess(self.its_letters, known)
        return guesses


class Several(Listed):
    widget = "several"

    def label(self, typed: str, question: Posed) -> str:
        return _written(sorted(_typed_options(typed, question)))

    def instruction(self, question: Posed) -> str:
        listed = lettered_list(question.options or ())
        return (
            f"{listed}\nAnswer with the letter of every option that applies, separated by commas. "
        )

    def value_of(self, named: list[str], question: Posed) -> str | None:
        return _written(sorted(set(named))) if named else None

    def meant(self, named: list[str], prose: str) -> list[str]:
        """Leave out the options in a clause that denies something."""
        if re.search(r"\b(?:except|all but|apart from|other than)\b", prose, re.I):
            return []
        clauses = CLAUSE_END.split(prose)
        denied = [bool(DENIES.search(text)) for text in clauses for _ in range(text.count(OPTION))]
        return [option for option, is_denied in zip(named, denied, strict=True) if not is_denied]

    def mark(self, value: str | None, question: Posed) -> Marked:
        truth, given = set(json.loads(str(question.answer))), set(_items(value))
        return Marked(given == truth, {"f1": 2 * len(given & truth) / (len(given) + len(truth))})

    def chance(self, question: Posed) -> float:
        return 1 / (2.0 ** len(question.options or "?") - 1)

    def places(self, question: Posed) -> list[int]:
        return sorted(super().places(question))

    def blind_guesses(self, known: Sequence[Posed]) -> dict[str, Guess]:
        guesses: dict[str, Guess] = {"ticking everything": _all_options}
        if known:
            guesses["a constant set of letters"] = self.best_guess(self.its_letters, known)
        return guesses

    def agree(self, one: str, other: str) -> bool:
        return set(_items(one)) == set(_items(other))


ORDER, SEVERAL = Order(), Several()


def _written(items: list[str]) -> str:
    return json.dumps(items, ensure_ascii=False)


def _all_options(question: Posed) -> str:
    return _written(list(question.options or ()))


def _items(value: str | None) -> list[str]:
    return [] if value in (None, UNCLEAR) else list(json.loads(str(value)))


def _typed_options(typed: str, question: Posed) -> list[str]:
    """The options in a JSON list, or in a text that separates them by `|`, `;` or `,`."""
    spellings = {fold(option): option for option in question.options or ()}
    try:
        items = json.loads(typed)
    except (ValueError, RecursionError):
        items = None
    if not isinstance(items, list):
        separator = next((mark for mark in "|;," if mark in typed), "|")
        items = [typed] if fold(typed) in spellings else typed.split(separator)
    if not items:
        raise ValueError("its list is empty. Name an option, or add one such as 'none of these'.")
    for item in items:
        if fold(str(item)) not in spellings:
            raise ValueError(f"'{str(item).strip()}' is not one of its options.")
    named = [spellings[fold(str(item))] for item in items]
    if len(set(named)) < len(named):
        raise ValueError(f"'{typed}' names an option twice. Name each one once.")
    return named


def _passages(statement: Statement, options: tuple[str, ...]) -> Iterator[str]:
    """The parts of a statement that may hold the list, the most reliable first."""
    text = ARROW.sub(" , ", statement.cased or statement.text).replace(OPTION, " ")
    if statement.marked:
        first = SENTENCE_END.split(re.split(r"\n\s*\n| because ", text)[0])[0]
        yield from [first] if _letters(first, options) else []
        yield text if statement.tagged else text.split("\n\n")[0]
        return
    yield from [text] if _letters(text, options) else []
    parts = (part for line in text.splitlines() for part in SENTENCE_END.split(line))
    sentences = [part for part in parts if part.strip(DECORATION)]
    for sentence in reversed(sentences):
        if turn := [*CONCLUDES.finditer(sentence), *SECOND_THOUGHTS.finditer(sentence)]:
            yield sentence[max(found.end() for found in turn) :]
    for sentence in sentences[-1:] + sentences[:1]:
        stated = re.split(r":|\b(?:is|are)\b", sentence)[-1]
        if len(_letters(stated, options)) > 1 or _letters(sentence, options):
            yield stated
    yield text


def _letters(passage: str, options: tuple[str, ...]) -> list[str]:
    """The options of a passage that has only letters, such as "B, A, C" or "BAC"."""
    by_letter = dict(zip(LETTERS, options, strict=False))
    words = GLUE.sub(" ", passage).split()
    if len(words) == 1 and words[0].isupper() and fold(words[0]) not in map(fold, options):
        words = list(words[0])
    named = [by_letter.get(word.upper(), "") for word in words]
    return named if all(named) else []


def _mentioned(passage: str, options: tuple[str, ...]) -> tuple[list[str], str]:
    """The options that a passage names, and the passage with OPTION in the place of each."""
    passage = LETTER_A.sub("(A)", passage)
    named, prose, reached = [], "", 0
    for mention in mentions_in(passage, options, lettered=True):
        if mention.option is None:  # A letter stands with another letter's text.
            return [], passage
        if mention.option in options:
            named.append(mention.option)
            prose += passage[reached : mention.start] + OPTION
            reached = mention.end
    return named, prose + passage[reached:]
