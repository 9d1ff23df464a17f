"""A clip on its way into a release."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from clipset.records.clip import LedgerEntry
from clipset.records.label import Label
from clipset.records.question import Question
from clipset.records.terms import Terms
from clipset.records.video import Video


@dataclass(frozen=True)
class LabelledClip:
    """A prepared clip with a label for every task, or with answered questions of its own."""

    entry: LedgerEntry
    video: Video
    labels: dict[str, Label]
    context: dict[str, str]
    terms: Terms
    group: str = ""
    split: str = "test"
    tags: Mapping[str, str] = field(default_factory=dict)
    asked: Sequence[Question] = ()
    """Every released question about this clip: those of the tasks, then the others."""

    @property
    def clip_id(self) -> str:
        return self.entry.clip_id

    @property
    def questions(self) -> list[Question]:
        """The questions that were written for this clip."""
        return [question for question in self.asked if question.task not in self.labels]
