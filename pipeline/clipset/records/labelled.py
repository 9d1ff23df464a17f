"""A clip on its way into a release."""

from dataclasses import dataclass

from clipset.records.clip import LedgerEntry
from clipset.records.label import Label
from clipset.records.terms import Terms
from clipset.records.video import Video


@dataclass(frozen=True)
class LabelledClip:
    """A prepared clip that has every label, and so goes into the release."""

    entry: LedgerEntry
    video: Video
    labels: dict[str, Label]
    context: dict[str, str]
    terms: Terms

    @property
    def clip_id(self) -> str:
        return self.entry.clip_id

    @property
    def split(self) -> str:
        return self.video.own_question.split if self.video.own_question else "test"
