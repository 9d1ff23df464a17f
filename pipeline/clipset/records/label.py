"""The true answer to a question, and who gave it."""

from typing import Literal

from clipset.records.record import Record

LabelOrigin = Literal["human", "model", "source", "generated", "assumed", "unstated"]
UNCLEAR, UNSETTLED = "unclear", "unsettled"
PROVISIONAL_ORIGINS = ("assumed", "model")


class Label(Record):
    value: str
    origin: LabelOrigin

    @property
    def withholds(self) -> bool:
        """Whether it keeps its clip out of the release."""
        return self.value in (UNCLEAR, UNSETTLED)
