"""The questions that a build would release, with their answers and their media."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from clipset.errors import SettingsError
from clipset.evaluate.examples import Example, default_modality, typical_row
from clipset.evaluate.options import Options
from clipset.evaluate.prompts import Benchmark, fields_for
from clipset.evaluate.setup import Setup
from clipset.grading.session import Grading
from clipset.outputs import sharing
from clipset.packing.rows import manifest_row
from clipset.planning.labelling import labelled_clips, questions_of
from clipset.planning.planner import read_plan, replan
from clipset.project import Workspace
from clipset.records import LedgerEntry, Question, Row
from clipset.release.manifest import media_of


@dataclass(frozen=True)
class Subject:
    """It is read from the prepared clips, so the labels are today's even if the release is old."""

    grading: Grading
    benchmark: Benchmark
    questions: list[Question]
    rows: list[Row]

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        dataset = workspace.dataset
        with workspace.locked():
            sharing.require(workspace, "prepare")
            planner = replan(workspace, plan := read_plan(workspace))
            entries = LedgerEntry.read_lines(workspace.ledger)
        grading = Grading(workspace, planner, entries)
        items = labelled_clips(workspace, plan, entries, planner.annotations)
        rows = [manifest_row(item, dataset, canary="") for item in items]
        questions = questions_of(items, planner.timeline_of)
        return cls(grading, Benchmark.of(dataset, questions), questions, rows)

    @cached_property
    def _row_of(self) -> dict[str, Row]:
        return {row["clip_id"]: row for row in self.rows}

    def rows_of(self, question: Question) -> Sequence[Row]:
        return [self._row_of[clip_id] for clip_id in question.clip_ids]

    def setup(self, options: Options) -> Setup:
        """How `eval` would show the clips."""
        workspace, typical = self.grading.workspace, typical_row(self.rows)
        default = default_modality(workspace.dataset.modality, typical, options)
        setup = Setup(
            modality=options.modality or default,
            max_frames=options.frames,
            coordinates=options.coordinates if self.benchmark.has_places else None,
        )
        if lacking := [field for field in fields_for(typical, setup) if not typical.get(field)]:
            raise SettingsError(f"{workspace.name} has no {lacking[0]}. Choose another --modality.")
        return setup

    def digests(self, question: Question, setup: Setup) -> tuple[str, str]:
        first, *others = self.rows_of(question)
        return self.benchmark.digests(first, question, setup, others)

    def example(self, question: Question, setup: Setup) -> Example:
        first, *others = rows = self.rows_of(question)
        stored = {
            path: (self.grading.workspace.prepared / path).read_bytes()
            for row in rows
            for path, _ in media_of(row, fields_for(row, setup))
        }
        return Example.of(self.benchmark, first, stored, question, setup, other_rows=others)
