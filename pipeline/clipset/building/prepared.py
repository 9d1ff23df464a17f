"""A dataset's cut clips, with the questions and labels that its sheets give them today."""

from collections.abc import Iterable
from functools import cached_property
from typing import Self

from clipset.building import sharing
from clipset.building.planner import Planner, plan_on_held, read_plan, replan
from clipset.building.rows import joined, manifest_row, media_row, posed, with_groups_joined
from clipset.evaluate.examples import Example
from clipset.evaluate.frames import FrameCache
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.setup import Setup
from clipset.project import Workspace
from clipset.questions.resolve import hold_back_incomplete
from clipset.records import LabelledClip, LedgerEntry, Plan, Question, Video
from clipset.release.manifest import ManifestRow


class PreparedDataset:
    """What the audit, grading, vetting and a preview all start from."""

    def __init__(self, workspace: Workspace, plan: Plan, planner: Planner) -> None:
        self.workspace, self.dataset = workspace, workspace.dataset
        self.plan, self.planner, self.annotations = plan, planner, planner.annotations
        self.ledger = LedgerEntry.read_lines(workspace.ledger)
        self.entry_of = {e.clip_id: e for e in self.ledger if e.clip_id in self.annotations}
        """The clips that are cut, and that the sheets still ask for."""
        hold_back_incomplete(self.annotations, self.entry_of)
        self.asked = {
            question_id: asked
            for clip_id in self.entry_of
            for question_id, asked in self.annotations[clip_id].asked.items()
        }
        """Every question on those clips, released or not, by its id."""
        self._frames = FrameCache()

    @classmethod
    def open(cls, workspace: Workspace) -> Self:
        """Refuse unless the clips are the ones that today's sheets ask for."""
        with workspace.locked():
            sharing.require(workspace, "prepare")
            return cls(workspace, plan := read_plan(workspace), replan(workspace, plan))

    @classmethod
    def even_if_stale(cls, workspace: Workspace, videos: list[Video] | None = None) -> Self:
        """`videos` are the sources' videos, if some were added since the last `fetch`."""
        plan = read_plan(workspace)
        return cls(workspace, plan, plan_on_held(workspace, plan, videos, is_prepared=True))

    @property
    def entries(self) -> list[LedgerEntry]:
        return list(self.entry_of.values())

    def clips_of(self, question: Question) -> list[LedgerEntry]:
        return [self.entry_of[clip_id] for clip_id in question.clip_ids]

    def key_of(self, question: Question) -> str:
        """The key under which the question's grades and settlement are stored."""
        return question.grade_keys(self.entry_of[question.clip_id].footage)[0]

    def posed(self, question: Question) -> Question:
        """The question with the times and the picture size that a release gives it."""
        return posed(question, self.entry_of, self.planner.timeline_of)

    def labelled(self, entries: Iterable[LedgerEntry]) -> list[LabelledClip]:
        return joined(self.workspace, self.plan, entries, self.annotations)

    @cached_property
    def items(self) -> list[LabelledClip]:
        """The clips that go into the release."""
        released = (e for e in self.entries if self.annotations[e.clip_id].is_released())
        return with_groups_joined(self.labelled(released))

    @cached_property
    def questions(self) -> list[Question]:
        """The questions that go into the release, with their withheld answers."""
        return [self.posed(question) for item in self.items for question in item.asked]

    @cached_property
    def rows(self) -> list[ManifestRow]:
        canary = self.workspace.project.ids.canary(self.workspace.name)
        return [manifest_row(item, self.dataset, canary) for item in self.items]

    @cached_property
    def benchmark(self) -> Benchmark:
        return Benchmark.of(self.dataset, self.questions)

    def rows_of(self, question: Question) -> list[ManifestRow]:
        return [self._media_rows[clip_id] for clip_id in question.clip_ids]

    def example(self, question: Question, setup: Setup) -> Example:
        rows = self.rows_of(question)
        return Example.on_disk(self.benchmark, question, rows, setup, cache=self._frames)

    @cached_property
    def _media_rows(self) -> dict[str, ManifestRow]:
        return {c: media_row(entry, self.workspace.media / c) for c, entry in self.entry_of.items()}
