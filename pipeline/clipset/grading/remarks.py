"""Flags and notes: what a grader says of a question or a clip, beside their answer."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

from clipset.config import Dataset

Flag = Literal["unanswerable", "ambiguous", "broken"]
FLAGS: tuple[Flag, ...] = get_args(Flag)
DISMISSED = "dismissed"
"""A reviewer's `flag` among the rulings: they have read the remarks, and the question stays."""
WHOLE_CLIP = ""
"""Stands in for a step, where a remark is about the clip and not about one of its questions."""


class Remark(NamedTuple):
    grader: str
    flag: str = ""
    note: str = ""

    @property
    def unsigned(self) -> str:
        """What an adjudicator reads, who must not know whose remark it is."""
        return " ".join(filter(None, [self.flag and f"Flagged as {self.flag}.", self.note]))

    def __str__(self) -> str:
        flagged = f" ({self.flag})" if self.flag else ""
        return f"{self.grader}{flagged}: {self.note}" if self.note else self.grader + flagged


def flag_column(dataset: Dataset, step: str = WHOLE_CLIP) -> str:
    """The column for a task's flag. A clip's and a question's flag are in their own rows."""
    return _free(dataset, f"{step}_flag" if step in dataset.tasks else "flag")


def note_column(dataset: Dataset, step: str) -> str:
    """The column for a note. As with `answer`, the plain name is the first task's."""
    is_later_task = step in dataset.tasks and step != dataset.first_task
    return _free(dataset, f"{step}_note") if is_later_task else "note"


def notes_in(dataset: Dataset, cells: Mapping[str, str]) -> set[str]:
    return {cells.get(note_column(dataset, step), "") for step in (WHOLE_CLIP, *dataset.tasks)}


def _free(dataset: Dataset, column: str) -> str:
    return f"grader_{column}" if column in (*dataset.tasks, *dataset.context) else column
