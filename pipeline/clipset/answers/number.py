"""One number, or a set of them."""

import re
from decimal import Decimal
from fractions import Fraction

from .base import AnswerType, Marked, Posed
from .reading import (
    ADVERBS,
    ARITHMETIC,
    ASIDE,
    CLOCK,
    CONCLUDES,
    DECIMAL,
    DECORATION,
    SECOND_THOUGHTS,
    SECONDS,
    TIME,
    UNCLEAR,
    Statement,
    in_digits,
    numbers_in,
    seconds_in,
    spelt_plainly,
)

TOLERANCES = [Fraction(percent, 100) for percent in range(5, 55, 5)]
TYPED = re.compile(rf"[-+]?{DECIMAL}(?:e[-+]?\d\d?)?", re.I | re.ASCII)
QUANTITY = re.compile(rf"(?:(?<![\w.])-)?(?<![a-z\d.]){DECIMAL}(?![\d.]*(?:st|nd|rd|th|d)\b)")
PRONOUN = re.compile(
    r"\b(?:no|the|this|that|each|which|another|other|the \w+|(?!a total)an? \w+) one\b(?! hundred)"
    r"|\bone (?:of|another|by one|at a time|after)\b|\bat once\b|\bonce (?:the|it|more|again)\b"
)
MOST_TIMES_LISTED = 50
"""A limit that keeps the search fast when a reply repeats a list of times without end."""
NOT_A_COUNT = re.compile(
    rf"\b(?:at|from|between|after|until|by|t ?=) ?(?:about |around |the )?(?:{TIME}"
    rf"(?:,? ?(?:,|and|to|-|\u2013) ?(?:at )?)){{0,{MOST_TIMES_LISTED}}}"
    rf"(?:{CLOCK}|{DECIMAL}[ -]?(?:seconds?|secs?|s)\b)"
    rf"|{CLOCK}|{DECIMAL}-(?:second|minute|frame)\b|\d+ ?[x\u00d7] ?\d+ grid"
    rf"|\b(?:in|over|during|across) (?:the |these |all |this )?{DECIMAL}(?:{SECONDS}| frames)"
    r"|\b(?:frames?|tiles?|images?|steps?) #?\d+(?:(?:,? and|,| to|-) ?\d+)*"
    rf"|\bnot {DECIMAL}|^\s*\d+[.)] "
)
TOTAL = re.compile(
    rf"(?:\btotal\b[^\d.]{{0,25}}|= ?\**|\b(?:making|makes|so) )(-?{DECIMAL})"
    rf"|(-?{DECIMAL})[^\d.,]{{0,20}}\b(?:in total|altogether|in all)\b"
)
RANGE = re.compile(
    rf"{DECIMAL},? ?(?:-|\u2013|/|to|or(?: maybe| perhaps)?) ?{DECIMAL}"
    rf"|between {DECIMAL} and|(?:more|less|fewer) than|at least|at most"
)
BOUND = re.compile(
    rf"\b(?:than(?: or equal to)?|at (?:least|most)|above|below|exceed\w*)"
    rf" \$?-?{DECIMAL}"
    rf"|\bthe {DECIMAL}[ -](?:[ck]?m|\w*met(?:re|er)|foot|inch|kg) (?=[a-z])"
)
"""A number that says which things are counted, as in "3 stay for more than 5 seconds"."""
STATED = re.compile(
    rf"\b(?:there (?:is|are|were|was)|i count(?:ed)?) (?:only |exactly )?\**(-?{DECIMAL})"
    rf"|\b(?:number|count) of\b[^.]{{0,150}}? (?:is|was):? \**(-?{DECIMAL})"
    rf"|({DECIMAL})\** times\b"
)
NOTHING = re.compile(r"\b(?:none|never)\b|\bthere (?:is|are|were) no\b|\Ano \w")


class Number(AnswerType):
    def label(self, typed: str, question: Posed) -> str:
        if not TYPED.fullmatch(typed):
            raise ValueError(f"'{typed}' is not a number. Write it as 12 or 1.5.")
        return spelt_plainly(Decimal(typed))

    def instruction(self, question: Posed) -> str:
        return "Answer with one number. "

    def read(self, statement: Statement, question: Posed) -> str | None:
        sentences = statement.sentences()
        if statement.tagged and TYPED.fullmatch(bare := statement.text.strip()):
            return self.label(bare, question)
        if not sentences or statement.line() == UNCLEAR:
            return UNCLEAR if sentences else None
        counted = [_counted(sentence) for sentence in sentences]
        if statement.tagged and ARITHMETIC.search(" ".join(counted).rpartition("=")[2]):
            return None
        opening = re.match(
            rf"[\s*]*(-?{DECIMAL})(?: times)?\**(?:[.,:!]\**(?!\d)|\s*\Z| -)", counted[0]
        )
        if opening and not (SECOND_THOUGHTS.search(statement.text) or _is_list(statement.text)):
            counted = [
                counted[0]
                if re.match(r" ?\d|or ", counted[0][opening.end() :].lstrip())
                else opening[1]
            ]
        with_numbers = [sentence for sentence in counted if QUANTITY.search(sentence)]
        if not with_numbers:
            return _without_count(" ".join(sentences))
        if statement.marked:
            totals = [sentence for sentence in with_numbers if TOTAL.search(sentence)]
            return _single((totals or with_numbers)[0], first=True)
        return _concluded(with_numbers, changes_mind=bool(SECOND_THOUGHTS.search(statement.text)))

    def mark(self, value: str | None, question: Posed) -> Marked:
        """Mark by equality, and add mean relative accuracy. If the truth is 0, only 0 is near."""
        if value in (None, UNCLEAR):
            return Marked(False, {"mra": 0.0})
        truth = Fraction(str(question.answer))
        error = abs(Fraction(str(value)) - truth)
        met = sum(error <= tolerance * abs(truth) for tolerance in TOLERANCES)
        return Marked(not error, {"mra": met / len(TOLERANCES)})


def _counted(sentence: str) -> str:
    """The sentence with its numbers in digits, and without times and frame numbers."""
    text = in_digits(PRONOUN.sub(" ", sentence))
    text = re.sub(rf"\b(?:{'|'.join(ADVERBS)})\b", lambda word: str(ADVERBS[word[0]]), text)
    text = re.sub(r"(?<![\d,])\d{1,3}(?:,\d{3})+(?![\d,])", lambda n: n[0].replace(",", ""), text)
    return NOT_A_COUNT.sub(" ", ASIDE.sub("", text))


def _is_list(text: str) -> bool:
    return len(re.findall(r"^\s*\d+[.)] ", text, re.MULTILINE)) > 1


def _concluded(sentences: list[str], changes_mind: bool) -> str | None:
    """The last total or conclusion, or else the count that is stated, or else the only number."""
    conclusions = [text for text in sentences if TOTAL.search(text) or CONCLUDES.search(text)]
    if conclusions or changes_mind:
        return _single((sentences if changes_mind else conclusions)[-1], first=False)
    stated = [text for text in sentences if STATED.search(text)]
    counts = {_single(text, first=False) for text in stated or sentences}
    if stated:
        counts.discard(None)
    return counts.pop() if len(counts) == 1 else None


def _single(text: str, first: bool) -> str | None:
    if QUANTITY.search(unbounded := BOUND.sub(" ", text)):
        text = unbounded
    # What stands before an equals sign is working, whose minus sign is not a range.
    text = re.sub(r"\A.*(?== ?\**-?\d)", "", text)
    numbers = [spelt_plainly(Decimal(digits)) for digits in QUANTITY.findall(text)]
    if RANGE.search(text) or BOUND.search(text):
        return None
    if totals := TOTAL.findall(text):
        return spelt_plainly(Decimal("".join(totals[-1])))
    if len(bold := re.findall(rf"\*\*(-?{DECIMAL})[^*\d]*\*\*", text)) == 1:
        return spelt_plainly(Decimal(bold[0]))
    if len(stated := STATED.findall(text)) == 1 and not re.search(r"\b(?:and|but|plus) \d", text):
        return spelt_plainly(Decimal("".join(stated[0])))
    explained = re.match(r"[^\d]*[\d.]+[^\d]*?(?::|,? (?:because|since|as)\b| - |, [a-z])", text)
    return (
        numbers[0]
        if len(set(numbers)) == 1 or (explained and (first or ":" in explained[0]))
        else None
    )


def _without_count(text: str) -> str | None:
    """Read a reply that has no count: a clock time alone gives seconds, and "none" gives 0."""
    if re.fullmatch(CLOCK, text.strip(DECORATION)):
        return spelt_plainly(seconds_in(text.strip(DECORATION)))
    return "0" if NOTHING.search(text) else None


class Numbers(AnswerType):
    def read(self, statement: Statement, question: Posed) -> str | None:
        line = statement.line()
        return (
            UNCLEAR
            if line == UNCLEAR
            else ",".join(sorted(set(numbers_in(line)), key=float)) or None
        )

    def mark(self, value: str | None, question: Posed) -> Marked:
        chosen = {number for number in (value or "").split(",") if number.isdigit()}
        wanted = set(str(question.answer).split(","))
        f1 = 2 * len(chosen & wanted) / (len(chosen) + len(wanted))
        metrics = {"selection_f1": f1, "over_selection": float(bool(chosen - wanted))}
        return Marked(value == question.answer, metrics)


NUMBER, NUMBERS = Number(), Numbers()
