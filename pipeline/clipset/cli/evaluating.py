"""Running models on a release, and scoring them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clipset.cli.common import ApiKeyVar, AsJson, Concurrency, Modality, Reference, release_of
from clipset.errors import ClipsetError
from clipset.text import count

if TYPE_CHECKING:
    from clipset.evaluate.runner import Tally

commands = typer.Typer()

Question = Annotated[str | None, typer.Option(help="What to ask about a bare manifest.")]


@commands.command("eval")
def evaluate(
    release: Reference,
    model: Annotated[str, typer.Option(help="As the server names it.")],
    base_url: Annotated[str, typer.Option(help="Such as http://127.0.0.1:11434/v1.")],
    repeats: Annotated[int, typer.Option(min=1, max=100)] = 1,
    temperature: Annotated[float, typer.Option(min=0)] = 0,
    ablate: Annotated[
        bool, typer.Option("--ablate", help="Add text-only, single-frame and shuffled runs.")
    ] = False,
    task: Annotated[
        list[str] | None, typer.Option(help="One, several, or all [default: the first].")
    ] = None,
    split: Annotated[str, typer.Option(help="A split, or all.")] = "test",
    modality: Modality = None,
    max_examples: Annotated[
        int | None, typer.Option(help="A sample of so many, chosen by --seed.")
    ] = None,
    seed: int = 0,
    min_difficulty: float | None = None,
    max_difficulty: float | None = None,
    include_context: Annotated[bool, typer.Option("--include-context")] = False,
    require_explanation: Annotated[bool, typer.Option("--require-explanation")] = False,
    format_reward_weight: Annotated[
        float, typer.Option(help="Also report accuracy plus this share of format compliance.")
    ] = 0,
    question: Question = None,
    max_tokens: Annotated[int | None, typer.Option(min=1)] = None,
    concurrency: Concurrency = 4,
    api_key_var: ApiKeyVar = "OPENAI_API_KEY",
    out: Annotated[
        Path | None, typer.Option(help="Replies go here [default: under runs/].")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a model behind any OpenAI-compatible server. Run it again to resume."""
    from clipset.cli.scoreboard import print_scores
    from clipset.evaluate.examples import Selection
    from clipset.evaluate.options import Options
    from clipset.evaluate.runner import Server, run
    from clipset.stages.evaluating import score_files, slug

    options = Options.parse(
        task=",".join(task) if task else None,
        split=split,
        modality=modality,
        max_examples=max_examples,
        seed=seed,
        min_difficulty=min_difficulty,
        max_difficulty=max_difficulty,
        include_context=include_context,
        require_explanation=require_explanation,
        format_reward_weight=format_reward_weight,
        question=question,
    )
    opened = release_of(release)
    selection = Selection(opened, options)
    ablations = selection.ablations() if ablate else []
    out = out or Path("runs", slug(opened.info.name), f"{slug(model)}-t{temperature:g}.jsonl")
    server = Server(model, base_url, api_key_var, temperature, max_tokens, concurrency)
    tally = run(
        selection.examples(ablations), len(selection) * (1 + len(ablations)), server, out, repeats
    )
    if tally.answered or tally.resumed:
        print_scores(score_files(opened, [out], question=question), as_json, format_reward_weight)
    report_calls(tally, f"The replies are in {out}.")


def report_calls(tally: "Tally", where: str) -> None:
    typer.echo(
        f"{count(tally.answered, 'call')} answered, {tally.resumed:,} resumed, "
        f"{tally.failed:,} failed; {count(tally.tokens, 'token')}. {where}",
        err=True,
    )
    if tally.failed:
        raise ClipsetError(
            f"{count(tally.failed, 'call')} failed ({tally.last_error}). "
            "Check the server, --base-url and --model, then run the command again to retry them."
        )


@commands.command()
def score(
    release: Reference,
    replies: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="JSON lines, or verifiers' traces.")
    ],
    save: Annotated[
        bool, typer.Option("--save", help="Keep the results for the next build.")
    ] = False,
    question: Question = None,
    as_json: AsJson = False,
) -> None:
    """Score models' replies against a release."""
    from clipset.cli.scoreboard import print_scores
    from clipset.stages.evaluating import score_files

    opened = release_of(release)
    scores = score_files(opened, replies, save=save, question=question)
    print_scores(scores, as_json)
    each = [one for tasks in scores.values() for one in tasks.values()]
    if not any(one.n for one in each):
        raise ClipsetError(
            "The answers are withheld. Send the replies to the owner, to score in the project."
            if any(one.withheld for one in each)
            else "No reply could be scored. Check that they were made on this release."
        )
    if save:
        typer.echo(
            f"Saved in scores/{opened.info.name}. Next: clipset build {opened.info.name}", err=True
        )


@commands.command()
def env(release: Reference, to: Annotated[Path, typer.Option(help="A new folder.")]) -> None:
    """Write an installable verifiers environment, pinned to a release."""
    from clipset.evaluate.environment import write_environment
    from clipset.stages.evaluating import pinned_reference

    opened = release_of(release)
    reference = pinned_reference(opened, release)
    name = write_environment(opened, reference, to)
    print(f"Wrote {name}, pinned to {reference}. {to / 'README.md'} has the command to run it.")
