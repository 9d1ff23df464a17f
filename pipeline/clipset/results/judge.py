"""`clipset judge`: a judge model's verdicts, and a person's grades of a sample of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from clipset.base.console import notice
from clipset.base.text import shows_withheld
from clipset.building.releases import owner_of
from clipset.errors import AnswersWithheld, ClipsetError, SettingsError
from clipset.evaluate.judge import (
    Case,
    SpotCheck,
    VerdictFolder,
    Verdicts,
    append,
    ask_judge,
    cases_of,
)
from clipset.evaluate.models.server import Server
from clipset.evaluate.runner import Tally, mend_last_line
from clipset.evaluate.statistics import Scope
from clipset.grading.session import GRADER_NAME
from clipset.release.reader import Release
from clipset.results.runs import mark_files, verdict_folders


@dataclass(frozen=True)
class JudgeQueue:
    """The replies that need a judge, by the folder that keeps their verdicts."""

    cases: dict[VerdictFolder, dict[str, Case]]
    withheld_splits: list[str]

    @classmethod
    def of(
        cls,
        release: Release,
        paths: Sequence[Path],
        question: str | None = None,
        coordinates: str | None = None,
    ) -> "JudgeQueue":
        workspace, cases, runs = owner_of(release), {}, []
        for folder, replies in verdict_folders(workspace, paths).items():
            benchmark, marked = mark_files(release, workspace, replies, question, coordinates)
            cases[folder] = cases_of(marked, Scope(benchmark.listed), folder.secret)
            runs += marked
        if not any(run.marks for run in runs):
            if any(run.withheld for run in runs):
                raise AnswersWithheld
            raise ClipsetError(
                "No reply could be judged. Check that they were made on this release."
            )
        hidden = {asked.split for asked in release.questions if asked.answer is None}
        splits = {case.question.split for found in cases.values() for case in found.values()}
        return cls(cases, sorted(hidden & splits))

    def judge(self, server: Server) -> Tally:
        server.check()
        if self.withheld_splits:
            notice(
                f"The judge is told the withheld answers ({', '.join(self.withheld_splits)}) of "
                "the text questions that it judges."
            )
        tally = Tally()
        for folder, cases in self.cases.items():
            if not tally.stopped:
                ask_judge(cases, server, folder, tally, self.withheld_splits)
        return tally

    def grade(self, grader: str, size: int, ask: Callable[[Case, int, int], bool | None]) -> None:
        """Have a person grade a sample of the judged replies. Each grade is saved at once.

        `ask` is given a case, its number and the sample's size. It returns None to skip the case.
        """
        if not GRADER_NAME.fullmatch(grader) or grader.startswith("model-"):
            raise SettingsError(
                f"--grader: '{grader}' is not a person's name. Use letters, digits, - and _, and "
                "do not start with `model-`."
            )
        folders, verdicts = list(self.cases), Verdicts.read(list(self.cases))
        cases = {key: case for found in self.cases.values() for key, case in found.items()}
        # Keys are hashes, so the first ones are a random sample, and the same for every grader.
        sample = sorted(cases.keys() & verdicts.given.keys())[:size] if verdicts else []
        if not (verdicts and sample):
            raise ClipsetError(
                "These replies have no verdicts to check. Run the command with --model and "
                "--base-url first."
            )
        if self.withheld_splits:
            notice(shows_withheld(self.withheld_splits, "These questions"))
        path = folders[0].grades_file(grader)
        with folders[0].locked(path):
            if path.exists():
                mend_last_line(path)
            for number, key in enumerate(sample, 1):
                if key in verdicts.grades.get(grader, ()):
                    continue
                if (right := ask(cases[key], number, len(sample))) is not None:
                    append(path, SpotCheck(case=key, right=right))
