"""Finding where a reply states its answer, and the numbers and times in it."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise, takewhile
from typing import NamedTuple

_THOUGHT = r"(?:seed:|mm:)?(?:think|thinking|thought|reasoning|scratchpad)"
OPENS_THOUGHT = (
    rf"<{_THOUGHT}>|\[think\]|\u25c1think\u25b7|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|<\|channel\|?>(?:analysis|thought)"
)
CLOSES_THOUGHT = (
    rf"</{_THOUGHT}>|\[/think\]|\u25c1/think\u25b7|<\|(?:end_of_thought|end_thinking)\|>"
    r"|<\|channel\|>final<\|message\|>|<channel\|>|assistantfinal"
)
THINKING = re.compile(rf"(?:{OPENS_THOUGHT}).*?(?:{CLOSES_THOUGHT}|\Z)", re.DOTALL | re.I)
CONTROL_TOKEN = re.compile(r"<\|\w+\|>|</s>|<end_of_turn>")
TAG = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL | re.I)
BOX = re.compile(
    r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}|<\|begin_of_box\|>(.*?)<\|end_of_box\|>"
    r"|<answer>([^<\n]+)\s*\Z",
    re.I,
)
LATEX = re.compile(r"\\(?:text\w*|math\w+)\{([^{}]*)\}|\\[,;!()\[\] ]")
MARKER = re.compile(
    r"(?<!\bmy first )(?<!\bmy initial )(?<!\bwrong )(?<!\bincorrect )(?<!\btempting )"
    r"\b(?:answer|(?:best|correct|final|right|my) (?:option|choice|guess))"
    r"(?:[*_\"']*\s?[:=]|[*_]*(?= *\n)|"
    r"(?: (?:to|for|given|based on|here)(?: (?!is\b|that\b|we\b)[\w'-]+){0,7}?)?"
    r" (?:is|(?:would|must|should|will) be)\b(?! not\b|n't)[*_]*:?)"
    r"|\bI(?:'ll|'d| will| would)? (?:choose|pick|select|go with)\b|答案[是为]?:?|选项[是为]?",
    re.I,
)
LIST_GLUE = re.compile(
    r"(?:[\s,;/|&*•\"'`()\[\]_-]|\b(?:or|and|vs|maybe|perhaps|possibly|nor)\b"
    r"|\b(?:\d{1,2}|[a-h])[.)])*",
    re.I,
)
SENTENCE_END = re.compile(r"(?<=[.!?])[*_\"')]*\s+|\n")
SECOND_THOUGHTS = re.compile(
    r"\b(?:actually|wait|correction|on (?:second|closer|reflection)|looking (?:again|closer))\b",
    re.I,
)
CONCLUDES = re.compile(
    r"\b(?:therefore|thus|hence|overall,|in (?:conclusion|summary)|I(?: would|'d) say)"
    r"|\A\W*so\b|[,;] so\b(?=(?:\W+\w+){0,4}\W*\Z)",
    re.I,
)
GOES_ON = re.compile(r"\W*(?:then|next|but|however)\b", re.I)
GIVES_UP = re.compile(
    r"\b(?:unclear|(?:can ?not|can't|unable to|(?:im|not )possible to|hard to) (?:be )?(?:tell|say"
    r"|determined?))\b",
    re.I,
)
DECORATION = " \t\r\n*_`\"'.!,;:()[]{}<>$\u201c\u201d\u3002"
BULLET = re.compile(r"\s*[-*•] ")
ASIDE = re.compile(r"(?<=[\w*]) +\([^()]*[a-z][^()]*\)")
EXPLANATION_WORDS = 3
MARKERS_TRIED = 5
UNCLEAR = "unclear"
READER = 2
"""The revision of the rule that reads replies. Raise it if any reply is now read differently."""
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
SECONDS_IN = {"h": 3600, "m": 60, "s": 1}
_HOURS, _MINUTES = r" ?(?:hours?|hrs?|h(?= ?\d|\b))", r" ?(?:minutes?|mins?|m(?= ?\d))"
_THEN = rf",? ?(?:and )?{DECIMAL}"
TIME = (
    rf"(?:{CLOCK}|{DECIMAL}{_HOURS}(?:{_THEN}(?:{_MINUTES}|m\b))?(?:{_THEN}{SECONDS})?"
    rf"|{DECIMAL}{_MINUTES}(?:{_THEN}{SECONDS})?|{DECIMAL})(?:{SECONDS})?"
)
LARGE = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "dozen": 12}
POWER = re.compile(r"(?<=\d)(?=[\u00b2\u00b3\u00b9\u2070-\u207b])")
ARITHMETIC = re.compile(
    r"\d[\s)}]*[\^\u00d7*/\u2044+\u00b1:x][\s({]*-?\d|[<>\u2264\u2265\u221a\u03c0\u00b1]|\d ?[kb]\b"
    r"|\\(?:d?frac|sqrt|pi|times)|\b(?:squared|cubed|sqrt|root|pi|plus|minus|half|halves|quarters?"
    r"|thirds?|(?:four|fif|six|eigh|ten|hundred)ths?|dozens|hundreds|thousands|millions|trillions?"
    r"|lakhs?|crores?)\b"
)
"""What changes a number's value, and is not worked out. A tag that holds it is unreadable."""


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


class Statement(NamedTuple):
    """The part of a reply that holds its answer."""

    text: str
    """The statement in lower case. `cased` has it as it was written."""
    tagged: bool = False
    marked: bool = False
    """Whether the answer comes first, as it does in a tag or after "the answer is"."""
    cased: str = ""

    @classmethod
    def of(cls, text: str, *, tagged: bool = False, marked: bool = False) -> "Statement":
        return cls(text.casefold(), tagged, marked or tagged, text)

    def line(self) -> str:
        """The line with the answer: all of a tag, the first after a marker, or else the last."""
        lines = [line for line in self.text.splitlines() if line.strip(DECORATION)] or [""]
        if self.marked and not self.tagged:
            lines = list(takewhile(BULLET.match, lines)) or lines[:1]
        line = " ".join(lines if self.marked else lines[-1:])
        return (
            UNCLEAR if re.search(rf"\b{UNCLEAR}\b", line) else ASIDE.sub("", line).strip(DECORATION)
        )

    def sentences(self) -> list[str]:
        """The sentences that may hold the answer. After a marker, that is only the first."""
        found = [
            sentence for sentence in SENTENCE_END.split(self.text) if sentence.strip(DECORATION)
        ]
        return found[:1] if self.marked and not self.tagged else found


def statements_in(reply: str) -> Iterator[Statement]:
    """Yield the parts of a reply that may hold its answer, the most reliable first.

    If the reply has an answer tag, no other part is yielded. A box may hold a mere formula, so a
    stated answer is tried too: first if it follows the box, and otherwise second.
    """
    text = spoken(reply)
    for pattern in (TAG, BOX):
        if found := list(pattern.finditer(text)):
            inside = [
                LATEX.sub(lambda m: m[1] or " ", match[match.lastindex or 0])
                for match in found[-2:]
            ]
            offers_several = any(
                fold(inside[0]) != fold(inside[1])
                and "\n" not in text[left.end() : right.start()]
                and LIST_GLUE.fullmatch(text[left.end() : right.start()].replace("$", ""))
                for left, right in pairwise(found[-2:])
            )
            may_be_formula = pattern is BOX and not offers_several
            if may_be_formula:
                yield from _marked(text[found[-1].end() :])
            yield Statement.of("" if offers_several else inside[-1], tagged=True)
            if may_be_formula:
                yield from _marked(text[: found[-1].start()])
            return
    yield from _marked(text)
    yield Statement.of(CONTROL_TOKEN.sub(" ", text))


def _marked(text: str) -> Iterator[Statement]:
    """What follows each marker, such as "the answer is", from the last to the first."""
    text = CONTROL_TOKEN.sub(" ", text)
    for marker in reversed(list(MARKER.finditer(text))[-MARKERS_TRIED:]):
        yield Statement.of(text[marker.end() :].strip(" \t\r\n*_"), marked=True)


def surest_first(sentences: list[str]) -> list[str]:
    """Conclusions and corrections from the last, then the opening sentence, then from the last."""
    rest = sentences[::-1]
    final = [text for text in rest if CONCLUDES.search(text) or SECOND_THOUGHTS.search(text)]
    goes_on = any(GOES_ON.match(text) for text in sentences[1:])
    return [*final, *([] if goes_on else sentences[:1]), *rest]


def tags_in(reply: str) -> int:
    return len(TAG.findall(spoken(reply)))


def is_explained(reply: str) -> bool:
    return len(TAG.sub(" ", spoken(reply)).split()) >= EXPLANATION_WORDS


def spoken(reply: str) -> str:
    """The reply without its reasoning, and with plain forms of its characters."""
    # Without the caret, a plain form of 10\u00b2 would be 102.
    text = unicodedata.normalize("NFKC", POWER.sub("^", reply))
    text = text.replace("\u2019", "'").replace("\u2212", "-")
    return without_reasoning(text)


def without_reasoning(reply: str) -> str:
    """The reply without its reasoning, whose opening tag may have been part of the prompt."""
    return re.split(CLOSES_THOUGHT, THINKING.sub(" ", reply), flags=re.I)[-1]


def in_digits(text: str) -> str:
    """Write the number words of a lower-case text in digits: "two and a half" becomes 2.5."""
    text = re.sub(rf"({DECIMAL}) ?({'|'.join(LARGE)})\b", _multiplied, text)
    text = re.sub(r"(?<=\d) and a half\b", ".5", SPELT.sub(_digits, text))
    text = re.sub(r"\ba (?=[mb]illion\b)", "1 ", text)
    text = re.sub(rf"({DECIMAL}) ?([mb]illion)\b", _multiplied, text)
    text = re.sub(r"(?<!\d )\b(?:minus|negative) (?=\d)", "-", text)
    return re.sub(r"\bhalf an?\b", "0.5", text)


def _multiplied(found: re.Match[str]) -> str:
    return spelt_plainly(Decimal(found[1]) * LARGE[found[2]])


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
    if ":" not in time:
        units = re.findall(rf"({DECIMAL}) ?([hms]?)", time)
        return sum((Decimal(part) * SECONDS_IN[unit or "s"] for part, unit in units), Decimal(0))
    parts = [Decimal(part) for part in re.findall(DECIMAL, time)]
    return sum((part * 60**place for place, part in enumerate(reversed(parts))), Decimal(0))


def spelt_plainly(number: Decimal) -> str:
    """One spelling for each value: 7 for 07.0."""
    return f"{number.normalize() + 0:f}" if number else "0"
