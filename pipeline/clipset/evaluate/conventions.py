"""Which convention a run's points and boxes are read in, and whether another fits better."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from statistics import fmean

from clipset.answers import type_of
from clipset.answers.coordinates import CONVENTIONS
from clipset.base.text import count
from clipset.evaluate.marking import Mark, MarkedRun
from clipset.evaluate.options import DEFAULT_COORDINATES
from clipset.evaluate.predictions import Prediction
from clipset.records import Question

FAR_HIGHER, TIMES_HIGHER = 0.15, 1.5
"""Another convention is named if it adds this much accuracy, and multiplies it by this much."""


def read_in(prediction: Prediction, coordinates: str | None) -> Prediction:
    """The reply, to be read in `coordinates`. Without them, it keeps the convention it records."""
    asked = prediction.as_asked.coordinates
    read = coordinates or prediction.coordinates or DEFAULT_COORDINATES
    return prediction.model_copy(
        update={"coordinates": read, "asked_coordinates": None if asked == read else asked}
    )


def conventions_in_doubt(questions: Iterable[Question], runs: list[MarkedRun]) -> Iterator[str]:
    """A warning for each run that would score far higher in another convention."""
    places = {q.question_id: q for q in questions if type_of(q).needs_frame}
    for run in (run for run in runs if run.saw_clip):
        answered = [(places[key], marks) for key, marks in run.marks.items() if key in places]
        if not answered:
            continue
        accuracy = {
            name: fmean(_share_right(replace(q, coordinates=name), marks) for q, marks in answered)
            for name in CONVENTIONS
        }
        used = run.setup.coordinates or DEFAULT_COORDINATES
        best = max(accuracy, key=accuracy.__getitem__)
        # Among several questions, one more right answer could be luck.
        least_gain = max(FAR_HIGHER, min(1.0, 1.5 / len(answered)))
        if accuracy[best] >= max(accuracy[used] + least_gain, accuracy[used] * TIMES_HIGHER):
            yield (
                f"{run.model} scores {accuracy[used]:.0%} on {count(len(answered), 'question')} "
                f"about a point or a box, read as {used}. Read as {best}, it would score "
                f"{accuracy[best]:.0%}. Nothing was switched. If the model uses that convention, "
                f"run `clipset eval` or `clipset score` again with --coordinates {best}."
            )


def _share_right(question: Question, marks: list[Mark]) -> float:
    kind = type_of(question)
    values = (kind.parse(str(mark.prediction.response), question).value for mark in marks)
    return fmean(kind.mark(value, question).right for value in values)
