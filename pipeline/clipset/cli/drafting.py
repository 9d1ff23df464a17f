"""Having a model draft questions."""

from pathlib import Path
from typing import Annotated

import typer

from clipset.base import text
from clipset.cli.common import (
    AsJson,
    Jobs,
    Modality,
    Name,
    print_json,
    workspace_of,
)
from clipset.cli.models import ModelOptions, with_model_options
from clipset.errors import ClipsetError

commands = typer.Typer()


@commands.command()
@with_model_options
def draft(
    name: Name,
    model: Annotated[str, typer.Option(help="The model's name on the server.")],
    count: Annotated[
        int | None,
        typer.Option(min=1, help="How many drafts this model should have made, in all runs."),
    ] = None,
    rewrite: Annotated[
        bool, typer.Option("--rewrite", help="Rewrite the questions that `vet` has flagged.")
    ] = False,
    brief: Annotated[
        str | None, typer.Option(help="What to ask about [default: what happens in the clip].")
    ] = None,
    brief_file: Annotated[Path | None, typer.Option(help="A text file with the brief.")] = None,
    modality: Modality = None,
    seed: Annotated[int, typer.Option(help="Chooses the order of clips, and of options.")] = 0,
    temperature: Annotated[float, typer.Option(min=0)] = 0.7,
    jobs: Jobs = None,
    as_json: AsJson = False,
    *,
    calling: ModelOptions,
) -> None:
    """Have a vision model propose questions, which wait for review. Run it again to resume."""
    from clipset.authoring.draft.draft import brief_from, draft_questions

    workspace = workspace_of(name)
    server = calling.server(model, temperature, seed)
    words = brief_from(brief, brief_file, workspace.dataset.encoding)
    done = draft_questions(workspace, server, count, words, modality, seed, jobs, rewrite)
    path = workspace.project.relative(workspace.written)
    if as_json:
        counts = {"drafted": done.drafted, "earlier": done.earlier, "clips": len(done.clip_ids)}
        print_json(
            counts
            | {
                "unusable": done.unusable,
                "tokens": done.calls.tokens,
                "reasoning_tokens": done.calls.reasoning_tokens,
                "cost": done.calls.cost,
                "file": path,
            }
        )
    elif count and done.earlier >= count:
        print(f"{path} already has {text.count(done.earlier, 'draft')} by {model}.")
        print("For more, raise --count.")
    else:
        earlier = f", after {done.earlier:,} earlier" if done.earlier else ""
        print(
            f"Added {text.count(done.drafted, 'draft')} about "
            f"{text.count(len(done.clip_ids), 'clip')} to {path}{earlier}; "
            f"{done.calls.spending}."
        )
        for fault, times in done.unusable.most_common():
            print(f"  {text.count(times, 'reply', 'replies')} not used: {fault}")
    if done.drafted + done.earlier:
        if workspace.dataset.questions and workspace.dataset.questions.publish_drafts:
            typer.echo("With `publish_drafts`, the next build releases them unreviewed.", err=True)
        typer.echo(f"To review them: clipset write {name} --author YOUR_NAME", err=True)
        if rewrite:
            typer.echo(
                "Then build, and run `clipset vet` again on those that you accepted.", err=True
            )
    if done.stopped_because:
        raise ClipsetError(done.stopped_because)
