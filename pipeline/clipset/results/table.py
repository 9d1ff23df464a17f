"""`clipset table`: from files of replies, and the project's grades, to a results table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import count, shows_withheld, some
from clipset.building.releases import owner_of
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.conventions import conventions_in_doubt
from clipset.evaluate.judge.verdicts import Verdicts
from clipset.evaluate.marking import MarkedRun
from clipset.evaluate.predictions import public_names
from clipset.evaluate.table.building import results_table
from clipset.evaluate.table.entries import Vote
from clipset.evaluate.table.model import ResultsTable
from clipset.grading.grades import grade_files
from clipset.grading.session import Grading
from clipset.project import Workspace
from clipset.records import Question
from clipset.release.reader import Release
from clipset.results.people import people_votes
from clipset.results.runs import mark_files, verdict_folders

FIGURE_FORMATS = ("pdf", "svg", "png")
MOST_PANELS = 60


def table_of_files(
    release: Release,
    paths: Sequence[Path],
    *,
    question: str | None = None,
    coordinates: str | None = None,
    cut_off_wrong: bool = False,
    **choices: Any,
) -> ResultsTable:
    """`choices` are passed to `results_table`."""
    workspace = owner_of(release)
    benchmark, runs = mark_files(release, workspace, paths, question, coordinates, cut_off_wrong)
    questions = benchmark.questions(release.rows)
    names = public_names({run.model for run in runs})
    runs = [replace(run, model=names[run.model]) for run in runs]
    _tell_of_unscored(runs)
    for warning in conventions_in_doubt(questions, runs) if benchmark.has_places else ():
        notice(warning)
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
    for run in runs:
        reasons = {
            "failed": run.failed,
            "not in this release": len(run.unknown),
            "made on other pictures or prompts": len(run.not_comparable),
            "with withheld answers": len(run.withheld),
        }
        if unscored := [f"{number:,} {reason}" for reason, number in reasons.items() if number]:
            notice(f"Replies of {run.model} on {run.task} left out: {', '.join(unscored)}.")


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
