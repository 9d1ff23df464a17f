"""Answers that are times in the clip: a span, or one moment."""

import json
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction

from .base import AnswerType, Guess, Marked, Posed
from .reading import (
    ARITHMETIC,
    CLOCK,
    CONCLUDES,
    DECIMAL,
    SECOND_THOUGHTS,
    SENTENCE_END,
    TIME,
    UNCLEAR,
    Statement,
    in_digits,
    seconds_in,
    spelt_plainly,
    surest_first,
)

Interval = tuple[Fraction, Fraction]
RIGHT_FROM = Fraction(1, 2)
RECALL_AT = ("0.3", "0.5", "0.7")
FRAMES = re.compile(r"\b(?:frames?|tiles?|images?) #?\d+(?:(?:,? and|,| to|-) ?\d+(?![\d.:]))*")
WHOLE_CLIP = re.compile(rf"\b(?:clip|video) (?:lasts|is|runs for) {TIME}|\d+-second\b")
A_TIME = re.compile(rf"(?<![\w.:]){TIME}|(?<=[a-z]:){TIME}")
SUBTITLE_COMMA = re.compile(r"(?<=\d:\d\d:\d\d),(?=\d{3}\b)")
JOINER = re.compile(
    r"[\s*\"']*(?:mark\s*)?(?:[-\u2013\u2014~,]|\u2192|to|until|till|through|and)"
    r"\s*(?:about|around|roughly|approximately|the)?[\s*\"']*"
    r"|\D{0,40}\b(?:end|stop|finish|until)\D{0,25}"
)
HAS_UNIT = re.compile(r"[:hms]")
_RANGE = rf"({TIME})(?: ?(?:-|\u2013|to|or) ?({TIME}))?"
_LABEL = r"(?:[ _](?:time|timestamp|point)\b|[*\"']* ?[:=])[^\d.]{0,60}"
LABELLED = re.compile(
    rf"\b(?:start(?:ing)?|beginning){_LABEL}{_RANGE}(?:(?!\bstart(?:ing)?[ _]time).){{0,400}}?"
    rf"\b(?:end(?:ing)?|finish|stop){_LABEL}{_RANGE}",
    re.DOTALL,
)
"""A start and an end that the reply names as such. Each may be a range."""
NEGATIVE = re.compile(r"(?:\A|[\[(,:]|\b(?:from|at|to))\s*-\s?\d")
PAST_THE_END = 1
"""How many seconds a reply may reach past the clip's end, as models round their times."""
MILLISECONDS = re.compile(
    r"(?<![\d.])(?:(\d{1,9})( ?(?:-|to) ?))?(\d{1,9}) ?(?:ms|milliseconds?)\b"
)
CLIP_NUMBER = re.compile(r"\b(?:clip|video|camera) \d+\b(?![.:]\d)")


class TimeSpan(AnswerType):
    needs_time = True
    accepts_near = True
    widget = "span"

    def label(self, typed: str, question: Posed) -> str:
        spans = spans_in(typed.casefold())
        if (
            not spans
            or 2 * len(spans) != len(A_TIME.findall(SUBTITLE_COMMA.sub(".", typed)))
            or re.search(r"[\[,] *-|^-", typed)
        ):
            raise ValueError(
                f"'{typed}' is not a span. Write [start, end] in seconds, or a list of those."
            )
        if any(end <= start for start, end in spans):
            raise ValueError(f"in '{typed}', an end is not after its start. Correct it.")
        return written(spans)

    def instruction(self, question: Posed) -> str:
        return "Answer with the start and the end, in seconds from the clip's start: START to END. "

    def target(self, question: Posed) -> str:
        start, end = spans_of(str(question.answer))[0]
        return f"{float(start)} to {float(end)}"

    def read(self, statement: Statement, question: Posed) -> str | None:
        """Of several spans, the first is the answer, unless they are offered as "this or that"."""
        if statement.line() == UNCLEAR:
            return UNCLEAR
        if statement.tagged and _is_more_than_times(statement.text):
            return None
        if labelled := _labelled_span(statement.text):
            return written([labelled]) if labelled[0] <= labelled[1] else None
        parts = statement.sentences()
        if not statement.marked:
            parts = surest_first(parts)
        whole = [statement.text] if statement.tagged or not statement.marked else []
        for text in (*parts, *whole):
            if spans := spans_in(text):
                offered = len(set(spans)) > 1 and re.search(r"\bor\b", text)
                return None if offered or spans[0][1] < spans[0][0] else written(spans[:1])
        return None

    def is_in_scale(self, value: str, question: Posed) -> bool:
        return _is_in_clip(spans_of(value)[0][1], question)

    def blind_guesses(self, known: Sequence[Posed]) -> dict[str, Guess]:
        def at_shares(start: float, end: float) -> Guess:
            return lambda q: written([(start * (q.clip_seconds or 0), end * (q.clip_seconds or 0))])

        def its_shares(question: Posed) -> Guess:
            start, end = spans_of(str(question.answer))[0]
            return at_shares(*(float(time) / (question.clip_seconds or 1) for time in (start, end)))

        def its_span(question: Posed) -> Guess:
            return lambda _: written(spans_of(str(question.answer))[:1])

        guesses = {"always naming the whole clip": at_shares(0, 1)}
        if known:
            guesses["a constant span"] = self.best_guess(its_span, known)
            guesses["a constant part of the clip"] = self.best_guess(its_shares, known)
        return guesses

    def mark(self, value: str | None, question: Posed) -> Marked:
        best = (
            Fraction(0) if value in (None, UNCLEAR) else overlap(str(value), str(question.answer))
        )
        recall = {f"recall_at:{least}": float(best >= Fraction(least)) for least in RECALL_AT}
        return Marked(best >= RIGHT_FROM, {"mean_iou": float(best), **recall})

    def in_clip(self, label: str, start: float, end: float, slack: float) -> str:
        spans = [(float(first), float(last)) for first, last in spans_of(label)]
        for first, last in spans:
            if not (start - slack <= first < end and start < last <= end + slack):
                raise ValueError(
                    f"its span, {first:g} to {last:g} s, is not inside its clip, which runs from "
                    f"{start:g} to {end:g} s of the video. Correct the span, or widen the clip."
                )
        return written((max(first, start) - start, min(last, end) - start) for first, last in spans)

    def backwards(self, label: str, seconds: float) -> str:
        spans = [(seconds - float(end), seconds - float(start)) for start, end in spans_of(label)]
        return written((max(0.0, start), end) for start, end in sorted(spans))

    def agree(self, one: str, other: str) -> bool:
        return overlap(one, other) >= RIGHT_FROM


SPAN = TimeSpan()


def written(spans: Iterable[tuple[Fraction | float, Fraction | float]]) -> str:
    return json.dumps([[round(float(time), 3) for time in span] for span in spans])


def spans_of(label: str) -> list[Interval]:
    return [
        (start, end) for start, end in json.loads(label, parse_float=Fraction, parse_int=Fraction)
    ]


def overlap(one: str, other: str) -> Fraction:
    """The best intersection over union between a span of `one` and a span of `other`."""
    return max(
        max(Fraction(0), min(b, d) - max(a, c)) / (max(b, d) - min(a, c) or 1)
        for a, b in spans_of(one)
        for c, d in spans_of(other)
    )


def _is_in_clip(time: Fraction, question: Posed) -> bool:
    return not question.clip_seconds or time <= question.clip_seconds + PAST_THE_END


def _is_more_than_times(text: str) -> bool:
    """Whether a sign or a word changes a time's value, so that the time alone would mislead."""
    plain = with_plain_times(text)
    changed = ARITHMETIC.search(re.sub(CLOCK, "0", plain)) or NEGATIVE.search(plain)
    return bool(changed or re.search(r"\d ?(?:%|per ?cent|days?\b|frames?\b)", plain))


def _labelled_span(text: str) -> Interval | None:
    """The last span whose start and end are named, unless a conclusion after it gives another."""
    text = _in_seconds(FRAMES.sub(" ", in_digits(text)))
    if not (found := list(LABELLED.finditer(text))):
        return None
    later = SENTENCE_END.split(text[found[-1].end() :])
    if any(spans_in(s) and (CONCLUDES.search(s) or SECOND_THOUGHTS.search(s)) for s in later):
        return None
    start, _, first_end, last_end = found[-1].groups()
    return Fraction(seconds_in(start)), Fraction(seconds_in(last_end or first_end))


def _in_seconds(text: str) -> str:
    def plain(found: re.Match[str]) -> str:
        first = f"{int(found[1]) / 1000}{found[2]}" if found[1] else ""
        return f"{first}{int(found[3]) / 1000} s"

    return MILLISECONDS.sub(plain, SUBTITLE_COMMA.sub(".", text))


def with_plain_times(text: str) -> str:
    """The text with its times in digits, and without frame numbers or the clip's length."""
    text = _in_seconds(re.sub("-+>", " to ", text))
    return WHOLE_CLIP.sub(" ", FRAMES.sub(" ", in_digits(re.sub("[<>]", " ", text))))


def spans_in(text: str) -> list[Interval]:
    text = with_plain_times(text)
    text = re.sub(r"\bfrom the (?:very )?(?:start|beginning)(?: of the \w+)?", "from 0", text)
    times, spans = list(A_TIME.finditer(text)), []
    while len(times) > 1:
        start = times.pop(0)
        if JOINER.fullmatch(text, start.end(), times[0].start()):
            spans.append(_interval(start[0], times.pop(0)[0]))
    return spans


def _interval(start: str, end: str) -> Interval:
    """In "1.5 to 2 minutes" the unit belongs to both times, but not in "30 to 2 minutes"."""
    first, last = Fraction(seconds_in(start)), Fraction(seconds_in(end))
    shares_unit = re.fullmatch(DECIMAL, start) and re.fullmatch(rf"{DECIMAL} ?min\w*", end)
    return (60 * first if shares_unit and 60 * first < last else first), last


class Moment(AnswerType):
    needs_time = True
    accepts_near = True
    needs_tolerance = True
    widget = "moment"

    def label(self, typed: str, question: Posed) -> str:
        time = SUBTITLE_COMMA.sub(".", typed.strip().casefold())
        if not re.fullmatch(TIME, time):
            raise ValueError(f"'{typed}' is not a moment. Write it in seconds, as 12.5 or 0:12.5.")
        return _written(seconds_in(time))

    def instruction(self, question: Posed) -> str:
        within = question.tolerance_sec
        return "Answer with one time, in seconds from the clip's start. " + (
            f"It must be right to within {within:g} s. " if within else ""
        )

    def read(self, statement: Statement, question: Posed) -> str | None:
        """A span is no moment, and neither are two times in one sentence."""
        if statement.line() == UNCLEAR:
            return UNCLEAR
        if statement.tagged and _is_more_than_times(statement.text):
            return None
        sentences = statement.sentences()
        for needs_unit in (True, False):
            for sentence in sentences if statement.marked else surest_first(sentences):
                text = with_plain_times(CLIP_NUMBER.sub(" ", sentence))
                times = [t for t in A_TIME.findall(text) if HAS_UNIT.search(t) or not needs_unit]
                if times:
                    seconds = set(map(seconds_in, times))
                    vague = spans_in(text) or re.search(
                        r"\d ?s?\w* or \d|(?<![\w ])-\d|\A-\d", text
                    )
                    return None if vague or len(seconds) > 1 else _written(seconds.pop())
        return None

    def is_in_scale(self, value: str, question: Posed) -> bool:
        return _is_in_clip(Fraction(value), question)

    def mark(self, value: str | None, question: Posed) -> Marked:
        given = value not in (None, UNCLEAR)
        return Marked(given and self.agree_on(question, str(value), str(question.answer)))

    def chance(self, question: Posed) -> float:
        """The share of the clip that lies within the tolerance."""
        if not (question.clip_seconds and question.tolerance_sec):
            return 0.0
        seconds, within = question.clip_seconds, question.tolerance_sec
        truth = float(question.answer) if question.answer else seconds / 2
        return max(0.0, min(seconds, truth + within) - max(0.0, truth - within)) / seconds

    def blind_guesses(self, known: Sequence[Posed]) -> dict[str, Guess]:
        def at_share(share: float) -> Guess:
            return lambda question: _written(share * (question.clip_seconds or 0))

        def its_time(question: Posed) -> Guess:
            return lambda _: str(question.answer)

        def its_share(question: Posed) -> Guess:
            return at_share(float(str(question.answer)) / (question.clip_seconds or 1))

        guesses = {"always naming the middle of the clip": at_share(0.5)}
        if known:
            guesses["a constant time"] = self.best_guess(its_time, known)
            guesses["a constant share of the clip"] = self.best_guess(its_share, known)
        return guesses

    def in_clip(self, label: str, start: float, end: float, slack: float) -> str:
        if not start - slack <= (time := float(label)) <= end + slack:
            raise ValueError(
                f"its moment, {time:g} s, is not inside its clip, which runs from {start:g} to "
                f"{end:g} s of the video. Correct the moment, or widen the clip."
            )
        return _written(min(max(time, start), end) - start)

    def backwards(self, label: str, seconds: float) -> str:
        return _written(max(0.0, seconds - float(label)))

    def agree_on(self, question: Posed, one: str, other: str) -> bool:
        return abs(Decimal(one) - Decimal(other)) <= Decimal(str(question.tolerance_sec or 0))


MOMENT = Moment()


def _written(seconds: Decimal | float) -> str:
    return spelt_plainly(Decimal(f"{seconds:.3f}"))
