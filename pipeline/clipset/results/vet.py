"""`clipset vet`: finding suspect labels, and questions that need no pictures or no time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from clipset.base.console import notice
from clipset.base.text import count, shows_withheld, some
from clipset.building.prepared import PreparedDataset
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.examples import setup_for
from clipset.evaluate.marking import MarkedRun, mark, read_in
from clipset.evaluate.models.server import Server
from clipset.evaluate.predictions import read_predictions
from clipset.evaluate.run import public_name
from clipset.evaluate.runner import Tally
from clipset.evaluate.setup import Ablation, Options
from clipset.grading import review
from clipset.grading.review import flagged_questions, record, row_for
from clipset.project import Workspace
from clipset.questions.decisions import VETTED, Vetted, read_dropped
from clipset.records import Question
from clipset.records.finding import FAULT_WORDS, TAG, TESTS, Fault
from clipset.results.difficulty import Ballot, ballots
from clipset.results.summary import saved_runs
from clipset.results.vetting import Replies, Trial, TrialOutcome, series_of, verdicts_on

ABLATIONS: dict[Fault, Ablation] = {
    "blind": "text_only",
    "one_frame": "single_frame",
    "shuffled": "shuffled_frames",
}


@dataclass(frozen=True)
class Vetting:
    """What one run of `vet` has found, with the strongest evidence first."""

    ballots: list[Ballot]
    verdicts: dict[Fault, list[TrialOutcome]]
    calls: Tally | None

    @property
    def suspects(self) -> list[Ballot]:
        return [ballot for ballot in self.ballots if ballot.is_suspect]


def vet(
    workspace: Workspace,
    runs: Sequence[Path] = (),
    server: Server | None = None,
    tests: Sequence[Fault] = TESTS,
    options: Options = Options(split="all"),  # noqa: B008 (it is frozen)
    *,
    write: bool = False,
) -> Vetting:
    """Ask `server` what is still due, judge all saved replies, and save the findings."""
    if server:
        server.check()
    prepared = PreparedDataset.open(workspace)
    questions = [q for q in prepared.questions if options.split in ("all", q.split)]
    if not questions:
        raise ClipsetError(
            f"{workspace.name} has no labelled question to vet. Check its labels, and --split."
        )
    if write and any(TAG in question.tags for question in prepared.questions):
        raise SettingsError(f"--write needs the tag '{TAG}', which your questions use. Rename it.")
    marked = _marked(prepared, runs)
    trials = _trials(prepared, questions, tests, options)
    with workspace.project.lock(f"{workspace.name}-vetting"):
        replies = Replies(prepared, workspace.runs / "vetting")
        every = [trial for each in trials.values() for trial in each]
        every.sort(key=lambda trial: trial.question.clip_id)  # So that a clip is decoded once.
        calls = replies.ask(server, every) if server else None
        done = Vetting(
            ballots=ballots(questions, marked),
            verdicts={test: verdicts_on(each, replies) for test, each in trials.items()},
            calls=calls,
        )
        record(workspace, list(_rows(prepared, done)), _tested(prepared, done), write)
    if splits := sorted({q.split for q in questions}.intersection(workspace.dataset.withheld)):
        notice(shows_withheld(splits, "These findings"))
    return done


def _marked(prepared: PreparedDataset, paths: Sequence[Path]) -> list[MarkedRun]:
    """The runs in `paths`, and those that `score --save` has kept."""
    benchmark, given = prepared.benchmark, []
    for path in paths:
        replies = read_predictions(path)
        if benchmark.has_places:
            replies = [read_in(reply, None) for reply in replies]
        runs = mark(benchmark, prepared.rows, replies)
        if not any(run.marks for run in runs):
            raise ClipsetError(
                f"No reply in {path} fits a question as it is now. Check that the run was made on "
                "this dataset, with today's clips and wording."
            )
        given += runs
    return [*given, *saved_runs(prepared.workspace, prepared.rows, benchmark)]


def _trials(
    prepared: PreparedDataset, questions: list[Question], tests: Sequence[Fault], options: Options
) -> dict[Fault, list[Trial]]:
    setup = setup_for(prepared.benchmark, prepared.rows, prepared.dataset.modality, options)
    if setup.is_blind and list(tests) != ["blind"]:
        raise SettingsError("Only --tests blind works without pictures. Choose another --modality.")
    series = series_of(questions)
    # A single picture has only one frame and no order, so it cannot fail those two tests.
    moving = [q for q in questions if not all(row.is_one_picture for row in prepared.rows_of(q))]
    trials = {}
    for test in tests:
        ablated = setup.model_copy(update={"ablation": ABLATIONS[test]})
        due = questions if test == "blind" else moving
        trials[test] = [Trial(test, series[q.question_id], ablated) for q in due]
    return trials


def _rows(prepared: PreparedDataset, done: Vetting) -> Iterator[Vetted]:
    for ballot in done.suspects:
        evidence = (
            f"'{ballot.rival}' has {ballot.rival_votes:.3g} votes, and the label "
            f"{ballot.label_votes:.3g}, from {count(len(ballot.models), 'model')}"
        )
        yield row_for(prepared, ballot.question, "suspect", evidence, ballot.models)
    for test, verdicts in done.verdicts.items():
        for verdict in (verdict for verdict in verdicts if verdict.outcome == "flagged"):
            tries = len(verdict.trial.series.tries)
            evidence = (
                f"{some(map(public_name, verdict.passed))}: right"
                f"{f' in all {tries} orders' if tries > 1 else ''}; luck {verdict.luck:.2%}"
            )
            yield row_for(prepared, verdict.trial.question, test, evidence, verdict.models)


def _tested(prepared: PreparedDataset, done: Vetting) -> set[tuple[str, str]]:
    tested: list[tuple[Question, str]] = [(ballot.question, "suspect") for ballot in done.ballots]
    tested += [(v.trial.question, test) for test, each in done.verdicts.items() for v in each]
    return {(prepared.key_of(q), fault) for q, fault in tested}


def drop_flagged(workspace: Workspace, faults: Sequence[Fault]) -> int:
    """Add the questions with these open findings to dropped.csv. Return how many rows that made."""
    prepared, rows = PreparedDataset.open(workspace), []
    for entry, question, findings in flagged_questions(prepared):
        if found := [row.finding for row in findings if row.finding in faults]:
            reason = f"{VETTED}{FAULT_WORDS[found[0]]}"
            rows.append(review.drop_row(prepared, entry, question) | {"reason": reason})
    if rows:
        review.add_drops(workspace, rows)
    return len({row["key"] for row in rows})


def restore_dropped(workspace: Workspace) -> int:
    """Take back `drop_flagged`, and return how many rows that removed."""
    rows = read_dropped(workspace.dropped)
    if keys := [key for key, row in rows.items() if row.get("reason", "").startswith(VETTED)]:
        review.undrop(workspace, *keys)
    return len(keys)
