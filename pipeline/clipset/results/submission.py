"""`clipset verify --replies` and `clipset score --totals`: the two sides of a held-out split."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clipset.building.releases import owner_of
from clipset.errors import ClipsetError, problem_list
from clipset.evaluate.examples import benchmark_of
from clipset.evaluate.marking import mark
from clipset.evaluate.submission import Submission, Total, read_submission, total_of
from clipset.release.reader import Release
from clipset.results.runs import read_replies, with_withheld_answers


def check_replies(
    release: Release,
    paths: Sequence[Path],
    coordinates: str | None = None,
    cut_off_wrong: bool = False,
) -> Submission:
    benchmark = benchmark_of(release)
    replies = read_replies(benchmark, paths, coordinates, cut_off_wrong)
    return read_submission(benchmark, release.rows, replies)


def score_total(
    release: Release,
    paths: Sequence[Path],
    coordinates: str | None = None,
    cut_off_wrong: bool = False,
) -> Total:
    """The rounded accuracy of a complete submission. No judge is used, and nothing is saved."""
    submission = check_replies(release, paths, coordinates, cut_off_wrong)
    if faults := [f"{f.message} {f.fix}" for f in submission.findings() if f.level == "fail"]:
        raise ClipsetError(problem_list("The submission", faults))
    if submission.required == 1:
        raise ClipsetError("The total of one question would tell its answer. Withhold more.")
    benchmark = benchmark_of(release)
    if any(question.answer is None for question in release.questions):
        if not (workspace := owner_of(release)):
            raise ClipsetError(
                "The answers are withheld. Send the replies to the owner, to score in the project."
            )
        benchmark = replace(benchmark, listed=with_withheld_answers(workspace, release))
    runs = mark(benchmark, release.rows, submission.replies)
    right = [marks[0].right for run in runs for marks in run.marks.values()]
    if len(right) < submission.required:
        raise ClipsetError(
            f"This project lacks some answers of version {release.info.version}. "
            "Run `dvc pull`, or score in the clone that pushed it."
        )
    return total_of(right)
