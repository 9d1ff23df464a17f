"""`clipset table`: from files of replies, and the project's grades, to a results table."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import count, fold, shows_withheld, some
from clipset.building.releases import owner_of
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.judge import Verdicts
from clipset.evaluate.marking import MarkedRun, conventions_in_doubt, off_scale
from clipset.evaluate.published import published_runs
from clipset.evaluate.run import public_name, titles
from clipset.evaluate.table import ResultsTable
from clipset.evaluate.table.building import Vote, results_table
from clipset.grading.grades import grade_files
from clipset.grading.session import Grading
from clipset.project import Workspace
from clipset.questions.decisions import VOTER_JOINER, AnswerSheet
from clipset.questions.resolve import Asked
from clipset.records import Question
from clipset.release.reader import Release
from clipset.results.runs import mark_files, verdict_folders

FIGURE_FORMATS = ("pdf", "svg", "png")
MOST_PANELS = 60


class PeopleVotes(NamedTuple):
    independent: list[Vote]
    left_out: int
    """How many votes had, or may have had, a part in the label that would mark them."""


def people_votes(grading: Grading, released: Iterable[Question]) -> PeopleVotes:
    """People's votes on the questions of a release, except those that helped to make a label."""
    prepared, graders = grading.prepared, grading.graders()
    everyone = {fold(grader.name) for grader in graders}
    settlements, merged = AnswerSheet(grading.workspace.graded_answers), _merged_rows(grading)

    def makers(asked: Asked) -> set[str]:
        footage = prepared.entry_of[asked.question.clip_id].footage
        if row := settlements.get(footage, asked.question):
            named = set(map(fold, row.get("voters", "").split(VOTER_JOINER)))
            # With no names, or the name of a sheet that is gone, it could have been anyone.
            return named if named <= everyone else everyone
        stated = asked.claims.stated
        is_merged = stated and stated.path == grading.workspace.sheet and stated.row in merged
        return everyone if is_merged and asked.question.label_origin != "generated" else set()

    votes, left_out = [], 0
    for question in released:
        asked = prepared.asked.get(question.question_id)
        # If the label has changed since the release, it is unknown who made the released one.
        if not asked or asked.question.answer != question.answer:
            continue
        involved = makers(asked)
        for grader in graders:
            if (answer := grader.vote(question.question_id)) and not grader.is_model:
                if fold(grader.name) in involved:
                    left_out += 1
                else:
                    votes.append(Vote(grader.name, question.question_id, answer))
    return PeopleVotes(votes, left_out)


def _merged_rows(grading: Grading) -> set[int]:
    """The rows of the sheet that `agree --write` has filled. Once, it kept no other record."""
    return {
        row.number for row in grading.prepared.planner.sheet.rows if row.cells.get("graded_footage")
    }


def table_of_files(
    release: Release,
    paths: Sequence[Path],
    *,
    question: str | None = None,
    coordinates: str | None = None,
    cut_off_wrong: bool = True,
    with_published: bool = False,
    **choices: Any,
) -> ResultsTable:
    """`choices` are passed to `results_table`."""
    workspace = owner_of(release)
    benchmark, runs = mark_files(release, workspace, paths, question, coordinates, cut_off_wrong)
    questions = benchmark.questions(release.rows)
    _tell_of_unscored(runs)
    for warning in (*off_scale(questions, runs), *conventions_in_doubt(questions, runs)):
        notice(warning)
    if with_published:
        if not (published := published_runs(release, {public_name(run.model) for run in runs})):
            raise ClipsetError(
                "--with-published: this release carries no runs. Leave the flag out."
            )
        begun = {(q.task, q.split) for q in questions for run in runs if q.question_id in run.marks}
        asked = {q.question_id for q in questions if (q.task, q.split) in begun}
        runs += [run.on(asked) for run in published]
    table = results_table(
        benchmark,
        release.rows,
        runs,
        verdicts=Verdicts.read(list(verdict_folders(workspace, paths))),
        people=_people(workspace, questions) if workspace else (),
        **choices,
    )
    hidden = {asked.split for asked in release.questions if asked.answer is None}
    if workspace and (splits := sorted(hidden.intersection(table.splits))):
        notice(shows_withheld(splits, "These results"))
    if partial := [row.model for row in table.rows if row.partial and not choices.get("common")]:
        notice(
            f"Not every question was answered by {some(partial)}. Finish the runs, or add "
            "--common to keep only the questions that every model answered."
        )
    return table


def _tell_of_unscored(runs: list[MarkedRun]) -> None:
    title = titles((run.run for run in runs), public=True)
    for run in runs:
        if run.repeated:
            repeated = count(len(run.repeated), "question")
            notice(f"{title[run.run]} answered {repeated} more often than others. All count.")
        reasons = {
            "failed": run.failed.total(),
            "not in this release": len(run.unknown),
            "made on other pictures or prompts": run.outdated,
            "with withheld answers": len(run.withheld),
        }
        if unscored := [f"{number:,} {reason}" for reason, number in reasons.items() if number]:
            notice(f"Replies of {title[run.run]} on {run.task} left out: {', '.join(unscored)}.")


def _people(workspace: Workspace, questions: list[Question]) -> list[Vote]:
    if not grade_files(workspace.grades):
        return []
    try:
        votes = people_votes(Grading.open(workspace), questions)
    except ClipsetError as error:
        notice(f"People have no row, as their grades cannot be read. {error}")
        return []
    if votes.left_out:
        notice(
            f"Not scored for people: {count(votes.left_out, 'grade')} that helped to settle a "
            "label. To measure people, have someone else grade, and leave that person out of "
            "`clipset agree --graders ... --write`."
        )
    return votes.independent


def figure_format(path: Path) -> str:
    if (suffix := path.suffix.lower().removeprefix(".")) not in FIGURE_FORMATS:
        raise SettingsError(f"--figure: {path} must end in .pdf, .svg or .png.")
    return suffix


def save_figure(table: ResultsTable, path: Path) -> None:
    from clipset.evaluate.table.figure import as_figure

    if len(table.columns) > MOST_PANELS:
        raise SettingsError(
            f"--figure: the table has {len(table.columns):,} columns, and a figure holds at most "
            f"{MOST_PANELS}. Give --by a tag with fewer values."
        )
    files.write(path, as_figure(table, figure_format(path)))
