"""Writing questions at a page."""

from typing import Annotated

import typer

from clipset.cli.common import Jobs, Name, Port, workspace_of

commands = typer.Typer()


@commands.command()
def write(
    name: Name,
    author: Annotated[str, typer.Option(help="Your name, as you grade. It stays private.")],
    port: Port = 0,
    jobs: Jobs = None,
) -> None:
    """Write and review questions in your browser. You can also mark clips there."""
    from clipset.authoring.write.write import write

    workspace = workspace_of(name)
    saved_in = (
        f"Each change is saved to {workspace.project.relative(workspace.written)}. Ctrl-C stops."
    )
    write(
        workspace,
        workspace.pool(jobs),
        author,
        port,
        lambda address: print(address, saved_in, sep="\n", flush=True),
    )
