"""The questions, labels and other cells that belong to one clip."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from clipset.questions.resolve import DROPPED, FLAGGED, INCOMPLETE, UNLABELLED, UNREVIEWED, Asked
from clipset.records import UNCLEAR, UNSETTLED, Label, Question


@dataclass
class Annotation:
    asked: dict[str, Asked] = field(default_factory=dict)
    """Every question about the clip, answered or not, by its id. The tasks come first."""
    shown_by: list[Asked] = field(default_factory=list)
    """The questions that show this clip after another."""
    cells: dict[str, str] = field(default_factory=dict)
    """The context columns, `license`, `credit`, `group` and `split`."""
    outdated: bool = False
    """Whether a label is not used, because it was given to other pictures."""
    dropped: dict[str, str] = field(default_factory=dict)
    """Why a repair took out the clip or one of its questions, by that id."""
    is_dropped: bool = False
    overruled: dict[str, str] = field(default_factory=dict)
    """What the sheet said before grades were merged into it, by task."""

    @property
    def of_tasks(self) -> list[Asked]:
        return [asked for asked in self.asked.values() if not asked.question.is_own]

    @property
    def for_tasks(self) -> bool:
        """False for a clip that is cut only for questions that were written for it."""
        return bool(self.of_tasks)

    @property
    def labels(self) -> dict[str, Label]:
        """The label of each task that has one."""
        return {asked.question.task: asked.winner.label for asked in self.of_tasks if asked.winner}

    @property
    def questions(self) -> list[Question]:
        """The questions that were written for this clip, answered or not."""
        return [asked.question for asked in self.asked.values() if asked.question.is_own]

    @property
    def obstacles(self) -> dict[str, str]:
        """Why some of `questions` stay out of the release, by their id."""
        return {
            question_id: asked.obstacle
            for question_id, asked in self.asked.items()
            if asked.obstacle and asked.question.is_own
        }

    @property
    def obstacle(self) -> str:
        """Why the tasks are not asked of this clip in the release."""
        unresolved = (
            a.obstacle for a in self.of_tasks if a.obstacle in (UNCLEAR, UNSETTLED, FLAGGED)
        )
        return DROPPED if self.is_dropped else min(unresolved, default=UNLABELLED)

    def released(self) -> list[Question]:
        """The questions that go into the release. The tasks go together, or not at all."""
        has_every_label = not any(asked.obstacle for asked in self.of_tasks)
        return [
            asked.question
            for asked in self.asked.values()
            if not asked.obstacle and (asked.question.is_own or has_every_label)
        ]

    def is_released(self) -> bool:
        return bool(self.released()) or any(not asked.obstacle for asked in self.shown_by)

    def is_ungraded(self) -> bool:
        is_decided = self.released() or self.dropped or self.obstacle in (UNCLEAR, FLAGGED)
        return bool(self.asked) and not is_decided


def waiting_drafts(annotations: Iterable[Annotation]) -> list[Question]:
    """The drafts that stay out of the release until a person accepts them."""
    all_asked = (asked for annotation in annotations for asked in annotation.asked.values())
    return [asked.question for asked in all_asked if asked.obstacle == UNREVIEWED]


def hold_back_incomplete(annotations: Mapping[str, Annotation], prepared: Collection[str]) -> None:
    """Keep out each question that shows a clip which could not be cut."""
    for annotation in annotations.values():
        for asked in annotation.shown_by:
            if not all(clip_id in prepared for clip_id in asked.question.clip_ids):
                asked.obstacle = INCOMPLETE
