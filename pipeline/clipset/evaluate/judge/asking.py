"""Asking a judge for the verdicts that a folder lacks."""

from collections.abc import Collection, Mapping

from clipset.base.console import progress
from clipset.evaluate.calls import Tally, ask_all, mend_last_line
from clipset.evaluate.judge.cases import PROMPTS, Case
from clipset.evaluate.judge.verdicts import Judge, Verdict, VerdictFolder, append
from clipset.evaluate.models.client import Outcome
from clipset.evaluate.models.server import Server


def ask_judge(
    cases: Mapping[str, Case],
    server: Server,
    folder: VerdictFolder,
    tally: Tally,
    withheld_splits: Collection[str],
) -> None:
    """Save each verdict as it comes. A call that fails saves nothing, so it is made again."""
    judge = Judge(name=server.model, prompts=PROMPTS, variant=server.variant)
    path = folder.verdicts_file(judge)
    with folder.locked(path):
        if path.exists():
            mend_last_line(path)
        # In the order of their keys, the lines do not show which reply each is about.
        due = sorted(cases.keys() - folder.verdicts(judge).keys())
        tally.resumed += len(cases) - len(due)

        def adopt_judge() -> None:
            judge.save(path.with_suffix(".json"))
            folder.choose(judge)

        def keep(key: str, outcome: Outcome) -> str | None:
            advance(1)
            if error := outcome.get("error"):
                return str(error)
            case, response = cases[key], outcome["response"]
            if (verdict := case.verdict_in(response)) is None:
                return f"the judge gave no single verdict; its reply ends {response[-60:]!r}"
            adopt_judge()
            is_secret = case.question.split in withheld_splits
            append(
                path, Verdict(case=key, verdict=verdict, response=None if is_secret else response)
            )
            return None

        # A judge that never answers, such as a mistyped one, must not displace one that did.
        if len(due) < len(cases) or not due or not folder.judge():
            adopt_judge()
        with progress("Judging", len(due)) as advance:
            ask_all(((cases[key], key) for key in due), server, keep, tally)
