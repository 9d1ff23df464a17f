"""`clipset eval`: running a model on a release."""

from dataclasses import dataclass
from pathlib import Path

from clipset.base.text import slug
from clipset.evaluate.calls import Tally
from clipset.evaluate.examples import Selection
from clipset.evaluate.figures import Scores
from clipset.evaluate.models.media import check_media
from clipset.evaluate.models.server import Server
from clipset.evaluate.options import Options
from clipset.evaluate.runner import fields_of, run
from clipset.release.reader import Release
from clipset.results.runs import score_files


@dataclass(frozen=True)
class Evaluation:
    replies: Path
    calls: Tally
    scores: Scores
    """The scores of the replies. Empty if no call succeeded."""


def evaluate_model(
    release: Release,
    server: Server,
    options: Options,
    *,
    repeats: int = 1,
    ablate: bool = False,
    out: Path | None = None,
    cut_off_wrong: bool = False,
) -> Evaluation:
    selection = Selection(release, options)
    check_media(server, selection.examples())
    ablations = selection.ablations() if ablate else []
    name = f"{server.file_stem}-t{server.temperature:g}.jsonl"
    out = out or Path("runs", slug(release.info.name), name)
    calls = run(
        selection.examples(ablations),
        selection.calls(ablations),
        server,
        out,
        repeats,
        seed=options.seed,
        cut_off_wrong=cut_off_wrong,
        samples=selection.samples(),
        plan=(fields_of(selection.benchmark, *call) for call in selection.planned(ablations)),
    )
    replied = calls.answered or calls.resumed
    scores = score_files(release, [out], question=options.question) if replied else {}
    return Evaluation(out, calls, scores)
