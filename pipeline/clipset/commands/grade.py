"""`clipset grade`: by a person at the page, or by a model."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from clipset.base.text import slug
from clipset.building.grading import Grading
from clipset.errors import SettingsError
from clipset.evaluate.examples import Example
from clipset.evaluate.predictions import Prediction, read_predictions
from clipset.evaluate.prompts import Benchmark, fields_for
from clipset.evaluate.setup import Setup
from clipset.labels.grading.grades import Grade, Grades
from clipset.packing.rows import media_fields
from clipset.records import LedgerEntry
from clipset.release.manifest import media_of

if TYPE_CHECKING:
    from clipset.evaluate.runner import Server, Tally


def assign(
    grading: Grading,
    grader: str | None,
    *,
    is_model: bool = False,
    adjudicating: list[str] | None = None,
    unlabelled: bool = False,
    limit: int | None = None,
) -> tuple[Grades, list[tuple[LedgerEntry, list[str]]]]:
    """Where a grader's answers go, and their clips. `adjudicating` names graders; [] means all."""
    if adjudicating is None:
        grades = grading.grades(str(grader), is_model=is_model)
        return grades, grading.to_grade(unlabelled=unlabelled, limit=limit)
    is_model = is_model or bool(grader and grading.grades(grader).is_model)
    disputes = grading.disputes(grading.agreement(grading.graders(adjudicating)))
    return grading.adjudicator(is_model=is_model), disputes


def label_by_model(
    grading: Grading, server: "Server", setup: Setup
) -> tuple["Tally", Counter[str]]:
    """Ask about the clips that lack a label, and merge the answers as provisional model labels."""
    from clipset.evaluate.runner import asked, run

    if setup.is_blind:
        raise SettingsError(
            "A model cannot label clips that it does not see. Choose another --modality."
        )
    workspace, benchmark = grading.workspace, Benchmark.of(grading.workspace.dataset)
    due = [(entry, task) for task in benchmark.tasks for entry in grading.lacking_labels(task)]
    rows = {entry.clip_id: {"clip_id": entry.clip_id} | media_fields(entry) for entry, _ in due}

    def examples() -> Iterator[Example]:
        for entry, task in due:
            row = rows[entry.clip_id]
            fields = fields_for(row, setup)
            if not all(row[field] for field in fields):
                raise SettingsError(
                    f"{workspace.name} has no {setup.modality}. Choose another --modality."
                )
            stored = {
                path: (workspace.prepared / path).read_bytes() for path, _ in media_of(row, fields)
            }
            example = Example.of(benchmark, row, stored, task, setup)
            current[entry.clip_id, task] = Prediction(**asked(example), model=server.model)
            yield example

    current: dict[tuple[str | None, str | None], Prediction] = {}
    out = workspace.runs / f"labels-{slug(server.model)}.jsonl"
    tally = run(examples(), len(due), server, out)

    answers: dict[str, dict[str, str]] = defaultdict(dict)
    for reply in read_predictions(out):
        call = current.get((reply.clip_id, reply.task))
        if (
            call
            and not reply.failed
            and (call.media_digest, call.prompt_digest) == (reply.media_digest, reply.prompt_digest)
        ):
            clip_id, task = str(reply.clip_id), str(reply.task)
            if value := benchmark.parse(str(reply.response), rows[clip_id], task, setup).value:
                answers[clip_id][task] = value
    if not answers:
        return tally, Counter()
    grades = grading.grades(f"model-{slug(server.model)}"[:64], is_model=True)
    grading.save(
        grades,
        [(e, Grade(answers[e.clip_id])) for e in grading.gradable.entries if e.clip_id in answers],
    )
    return tally, grading.write([grades])
