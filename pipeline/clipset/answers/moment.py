"""One time in the clip. It is right within the question's tolerance."""

import re
from collections.abc import Sequence
from decimal import Decimal

from .base import AnswerType, Guess, Marked, Posed
from .numerals import TIME, seconds_in, spelt_plainly
from .reading import UNCLEAR, Statement, surest_first
from .span import A_TIME, SUBTITLE_COMMA, spans_in, with_plain_times

HAS_UNIT = re.compile(r"[:ms]")
MILLISECONDS = re.compile(r"(\d{1,9}) ?(?:ms|milliseconds?)\b")
CLIP_NUMBER = re.compile(r"\b(?:clip|video|camera) \d+\b(?![.:]\d)")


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
        sentences = statement.sentences()
        for needs_unit in (True, False):
            for sentence in sentences if statement.marked else surest_first(sentences):
                text = MILLISECONDS.sub(lambda found: f"{int(found[1]) / 1000} s", sentence)
                text = with_plain_times(CLIP_NUMBER.sub(" ", text))
                times = [t for t in A_TIME.findall(text) if HAS_UNIT.search(t) or not needs_unit]
                if times:
                    seconds = set(map(seconds_in, times))
                    vague = spans_in(text) or re.search(
                        r"\d ?s?\w* or \d|(?<![\w ])-\d|\A-\d", text
                    )
                    return None if vague or len(seconds) > 1 else _written(seconds.pop())
        return None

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
