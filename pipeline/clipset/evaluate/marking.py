"""Matching replies with rows, and marking them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from clipset.errors import ClipsetError
from clipset.evaluate.answers import Parsed
from clipset.evaluate.options import Setup
from clipset.evaluate.predictions import Prediction
from clipset.evaluate.prompts import Exam
from clipset.records import Row
from clipset.text import suggest


@dataclass(frozen=True)
class Mark:
    prediction: Prediction
    parsed: Parsed
    right: bool


@dataclass
class Paper:
    """One model's replies on one task, in one setup."""

    model: str
    task: str
    setup: Setup
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    """By clip, one for each repeat."""
    failed: int = 0
    unknown: set[str] = field(default_factory=set)
    repeated: set[str] = field(default_factory=set)
    not_comparable: set[str] = field(default_factory=set)
    withheld: set[str] = field(default_factory=set)

    def scores(self) -> dict[str, float]:
        return {
            clip: sum(mark.right for mark in marks) / len(marks)
            for clip, marks in self.marks.items()
        }

    @property
    def sighted(self) -> bool:
        """Whether the model saw the clip as it is."""
        return not (self.setup.ablation or self.setup.is_blind)


def mark(exam: Exam, rows: list[Row], predictions: Iterable[Prediction]) -> list[Paper]:
    by_id = {row["clip_id"]: row for row in rows}
    by_place = {(row["split"], row.get("index")): row for row in rows}
    papers: dict[tuple[str, str, Setup], Paper] = {}
    replies: dict[tuple[str, str, Setup], dict[str, list[Prediction]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for prediction in predictions:
        task, setup = prediction.task or next(iter(exam.tasks)), prediction.setup
        if task not in exam.tasks:
            raise ClipsetError(
                f"A reply by {prediction.model} is for the task '{task}', which the release lacks."
                f"{suggest(task, exam.tasks)} It has {', '.join(exam.tasks)}."
            )
        key = (prediction.model, task, setup)
        paper = papers.setdefault(key, Paper(*key))
        row = (
            by_id.get(prediction.clip_id)
            if prediction.clip_id
            else by_place.get((prediction.split, prediction.index))
        )
        if row is None:
            paper.unknown.add(prediction.clip_id or f"{prediction.split}/{prediction.index}")
            continue
        media, prompt = exam.digests(row, task, setup)
        if prediction.media_digest not in (None, media) or prediction.prompt_digest not in (
            None,
            prompt,
        ):
            paper.not_comparable.add(row["clip_id"])
        elif row.get(task) is None:
            paper.withheld.add(row["clip_id"])
        else:
            placed = {
                "clip_id": row["clip_id"],
                "task": task,
                "media_digest": media,
                "prompt_digest": prompt,
            }
            replies[key][row["clip_id"]].append(prediction.model_copy(update=placed))

    for key, paper in papers.items():
        for clip_id, given in sorted(replies[key].items()):
            _mark_clip(exam, paper, by_id[clip_id], given)
        counts = Counter(map(len, paper.marks.values()))
        usual = max(counts, key=lambda repeats: (counts[repeats], -repeats), default=0)
        paper.repeated |= {
            clip
            for clip, marks in paper.marks.items()
            if len(marks) > usual and marks[-1].prediction.repeat is None
        }
        paper.not_comparable -= paper.marks.keys()
    return list(papers.values())


def _mark_clip(exam: Exam, paper: Paper, row: Row, given: list[Prediction]) -> None:
    """A numbered repeat counts once: its last reply, and a failure only if none succeeded."""
    answered: dict[object, Prediction] = {}
    failed = set()
    for position, prediction in enumerate(given):
        repeat = ("line", position) if prediction.repeat is None else prediction.repeat
        if prediction.failed:
            failed.add(repeat)
            continue
        if repeat in answered:
            paper.repeated.add(row["clip_id"])
        answered[repeat] = prediction
    paper.failed += len(failed - answered.keys())
    for prediction in answered.values():
        parsed = exam.parse(str(prediction.response), row, paper.task, paper.setup)
        paper.marks.setdefault(row["clip_id"], []).append(
            Mark(prediction, parsed, parsed.value == row[paper.task])
        )
