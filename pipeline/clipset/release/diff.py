"""What changed between two releases."""

from dataclasses import dataclass

from pydantic import Field

from clipset.base import files
from clipset.base.text import count, some
from clipset.records import OWN_TASK, Question, Record
from clipset.release.info import ReleaseInfo
from clipset.release.manifest import ManifestRow
from clipset.release.reader import Release


@dataclass(frozen=True)
class Unwritten:
    """The records of a release whose files are not written yet."""

    info: ReleaseInfo
    rows: list[ManifestRow]
    questions: list[Question]


Comparable = Release | Unwritten


class Relabelling(Record):
    clip_id: str
    task: str
    old: str | None
    new: str | None
    question_id: str | None = Field(default=None, exclude_if=lambda named: not named)


class Diff(Record):
    added: list[str]
    removed: list[str]
    relabelled: list[Relabelling]
    reencoded: list[str]
    reworded: list[str] = Field(default=[], exclude_if=lambda tasks: not tasks)
    """The tasks whose question, choices, rules or context changed."""
    questions_added: list[str] = Field(default=[], exclude_if=lambda ids: not ids)
    questions_removed: list[str] = Field(default=[], exclude_if=lambda ids: not ids)
    """A reworded question is in both lists, unless `first_asked` keeps its id."""
    moved: list[str] = Field(default=[], exclude_if=lambda ids: not ids)
    """The clips whose split or group changed."""

    @property
    def alters_scores(self) -> bool:
        return any(vars(self).values())

    def summary(self) -> str:
        relabelled = len({change.question_id or change.clip_id for change in self.relabelled})
        parts = [
            f"{len(self.added)} added, {len(self.removed)} removed, "
            f"{relabelled} relabelled, {len(self.reencoded)} re-encoded",
            self.reworded and f"{some(self.reworded)} reworded",
            self.moved and f"{len(self.moved)} moved to another split or group",
            self.questions_added and f"{count(len(self.questions_added), 'question')} added",
            self.questions_removed and f"{count(len(self.questions_removed), 'question')} removed",
        ]
        return ", ".join(str(part) for part in parts if part)


def diff_of(old: Comparable, new: Comparable) -> Diff:
    before, after = ({row.clip_id: row for row in release.rows} for release in (old, new))
    shared = sorted(before.keys() & after.keys())
    tasks = list(new.info.tasks | old.info.tasks)
    context = old.info.context != new.info.context or any(
        before[clip][column] != after[clip][column]
        for clip in shared
        for column in new.info.context
    )
    reworded = [t for t in tasks if context or old.info.tasks.get(t) != new.info.tasks.get(t)]
    asked, now_asked = ({q.question_id: q for q in r.questions if q.is_own} for r in (old, new))
    kept = [(asked[key], now_asked[key]) for key in sorted(asked.keys() & now_asked.keys())]
    if any(context or _wording(earlier) != _wording(later) for earlier, later in kept):
        reworded.append(OWN_TASK)
    same_key = old.info.key_fingerprint == new.info.key_fingerprint
    places = ("split", "group") if same_key else ("split",)
    if list(old.info.tasks)[:1] != list(new.info.tasks)[:1]:
        tasks = list(dict.fromkeys([*tasks, "answer"]))
    return Diff(
        reworded=reworded,
        questions_added=sorted(now_asked.keys() - asked.keys()),
        questions_removed=sorted(asked.keys() - now_asked.keys()),
        moved=[clip for clip in shared if any(before[clip][p] != after[clip][p] for p in places)],
        added=sorted(after.keys() - before.keys()),
        removed=sorted(before.keys() - after.keys()),
        relabelled=[
            Relabelling(
                clip_id=clip, task=task, old=before[clip].get(task), new=after[clip].get(task)
            )
            for clip in shared
            for task in tasks
            if before[clip].get(task) != after[clip].get(task)
        ]
        + [
            Relabelling(
                clip_id=earlier.clip_id,
                task=OWN_TASK,
                old=earlier.answer,
                new=later.answer,
                question_id=earlier.question_id,
            )
            for earlier, later in kept
            if (earlier.answer, earlier.alternatives) != (later.answer, later.alternatives)
        ],
        reencoded=[clip for clip in shared if _sums(before[clip]) != _sums(after[clip])],
    )


def content_digest(release: Comparable) -> str:
    """A digest of the clips, questions and published answers.

    Prose, credits, saved results and the version number do not change it.
    """
    info = release.info
    clips = [
        [row.clip_id, row.split, row.group, _sums(row), [row[c] for c in info.context]]
        for row in release.rows
    ]
    questions = [
        [q.question_id, q.clip_ids, _wording(q), q.answer, q.alternatives]
        for q in release.questions
    ]
    return files.digest(info.context, clips, questions)


def _wording(question: Question) -> tuple[object, ...]:
    parts = ("question", "options", "answer_type", "rules", "pair", "tolerance_sec")
    return tuple(getattr(question, part) for part in parts)


def _sums(row: ManifestRow) -> list[str | None]:
    return [sha256 for _, sha256 in row.media()]
