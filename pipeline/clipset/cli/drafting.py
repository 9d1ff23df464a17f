"""Having a model draft questions."""

from pathlib import Path
from typing import Annotated

import typer

from clipset.base import text
from clipset.cli.common import (
    ApiKeyVar,
    AsJson,
    Concurrency,
    Jobs,
    MaxTokens,
    Modality,
    Name,
    Timeout,
    print_json,
    workspace_of,
)
from clipset.errors import ClipsetError

commands = typer.Typer()


@commands.command()
def draft(
    name: Name,
    count: Annotated[
        int, typer.Option(min=1, help="How many drafts this model should have made, in all runs.")
    ],
    model: Annotated[str, typer.Option(help="The model's name on the server.")],
    base_url: Annotated[str, typer.Option(help="Such as http://127.0.0.1:11434/v1.")],
    brief: Annotated[
        str | None, typer.Option(help="What to ask about [default: what happens in the clip].")
    ] = None,
    brief_file: Annotated[Path | None, typer.Option(help="A text file with the brief.")] = None,
    modality: Modality = None,
    seed: Annotated[int, typer.Option(help="Chooses the order of clips, and of options.")] = 0,
    temperature: Annotated[float, typer.Option(min=0)] = 0.7,
    max_tokens: MaxTokens = None,
    concurrency: Concurrency = 4,
    api_key_var: ApiKeyVar = "OPENAI_API_KEY",
    timeout: Timeout = 300,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Have a vision model propose questions, which wait for review. Run it again to resume."""
    from clipset.commands.draft import brief_from, draft_questions
    from clipset.evaluate.chat import Server

    workspace = workspace_of(name)
    server = Server(model, base_url, api_key_var, temperature, max_tokens, concurrency, timeout)
    words = brief_from(brief, brief_file, workspace.dataset.encoding)
    done = draft_questions(workspace, server, count, words, modality, seed, jobs)
    path = workspace.project.relative(workspace.written)
    if as_json:
        counts = {"drafted": done.drafted, "earlier": done.earlier, "clips": len(done.clip_ids)}
        print_json(counts | {"unusable": done.unusable, "tokens": done.calls.tokens, "file": path})
    elif done.earlier >= count:
        print(f"{path} already has {text.count(done.earlier, 'draft')} by {model}.")
        print("For more, raise --count.")
    else:
        earlier = f", after {done.earlier:,} earlier" if done.earlier else ""
        print(
            f"Added {text.count(done.drafted, 'draft')} about "
            f"{text.count(len(done.clip_ids), 'clip')} to {path}{earlier}; "
            f"{text.count(done.calls.tokens, 'token')}."
        )
        for fault, times in done.unusable.most_common():
            print(f"  {text.count(times, 'reply', 'replies')} not used: {fault}")
    if done.drafted + done.earlier:
        if workspace.dataset.questions and workspace.dataset.questions.publish_drafts:
            typer.echo("With `publish_drafts`, the next build releases them unreviewed.", err=True)
        typer.echo(f"To review them: clipset write {name} --author YOUR_NAME", err=True)
    if done.stopped_because:
        raise ClipsetError(done.stopped_because)
