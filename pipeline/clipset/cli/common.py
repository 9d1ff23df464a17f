"""Arguments, options and ways of printing that commands share."""

import inspect
import json
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import typer

from clipset.errors import SettingsError
from clipset.evaluate.models.catalogue import DEFAULT_PROVIDER, ProviderName
from clipset.evaluate.setup import Coordinates, Options

if TYPE_CHECKING:
    from clipset.evaluate.models.server import Server
    from clipset.project import Workspace
    from clipset.records import Finding
    from clipset.release.reader import Release

Name = Annotated[str, typer.Argument(help="A dataset in params.yaml.", metavar="NAME")]
Reference = Annotated[
    str, typer.Argument(help="A dataset's name, a folder, or REPO@VERSION.", metavar="RELEASE")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", min=1, envvar="CLIPSET_JOBS", help="Worker processes [default: one a core]."
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(envvar="CLIPSET_SCHEDULER", metavar="ADDRESS", help="Work on this Dask cluster."),
]
Port = Annotated[
    int,
    typer.Option(
        min=0,
        max=65535,
        help="The page's port [default: your last, or any free one].",
        show_default=False,
    ),
]
Modality = Annotated[
    str | None,
    typer.Option(help="filmstrip, frames, tiles, video or text [default: the dataset's]."),
]
Concurrency = Annotated[int, typer.Option(min=1, max=512, help="Calls at once.")]
MaxTokens = Annotated[
    int | None, typer.Option(min=1, help="The longest reply, reasoning included.")
]
Timeout = Annotated[float, typer.Option(min=0.01, help="Seconds to wait for each reply.")]
ApiKeyVar = Annotated[
    str | None,
    typer.Option(help="The environment variable with the API key [default: the provider's]."),
]
CutOffWrong = Annotated[
    bool,
    typer.Option(help="Count a reply that was cut off or refused as wrong, not as a failed call."),
]
ReadIn = Annotated[
    Coordinates | None,
    typer.Option(help="Read points and boxes in this convention (else the run's, or xy1)."),
]
_CLEANUP = ExitStack()
"""What to stop when the command ends."""
LEVEL_COLOURS = {"fail": "red", "warn": "yellow", "unknown": "cyan", "pass": "green"}


def workspace_of(name: str) -> "Workspace":
    from clipset.project import Project

    return Project.find().workspace(name)


def release_of(reference: str) -> "Release":
    from clipset.building import releases

    return releases.release_of(reference)


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add a flag for each evaluation option. The command receives them together as `options`."""
    types = get_type_hints(Options)
    flags = {
        option.name: (
            Annotated[
                types[option.name],
                typer.Option(
                    f"--{option.name.replace('_', '-')}", help=option.metadata["description"]
                ),
            ],
            option.default,
        )
        for option in fields(Options)
    }
    return with_flags(command, "options", flags, Options.parse)


def with_flags(
    command: Callable[..., None],
    argument: str,
    flags: Mapping[str, tuple[Any, Any]],
    gather: Callable[..., object],
) -> Callable[..., None]:
    """Put flags, each with its type and default, in place of one argument. `gather` makes it."""

    @wraps(command, assigned=("__name__", "__doc__"))
    def flagged(*arguments: Any, **values: Any) -> None:
        chosen = {name: values.pop(name) for name in flags if name in values}
        shared = {name: value for name, value in chosen.items() if name in signature.parameters}
        with _CLEANUP:
            command(*arguments, **values, **shared, **{argument: gather(**chosen)})

    signature = inspect.signature(command)
    kept = [parameter for parameter in signature.parameters.values() if parameter.name != argument]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
        for name, (kind, default) in flags.items()
        if name not in signature.parameters
    ]
    vars(flagged)["__signature__"] = signature.replace(parameters=[*kept, *added])
    return flagged


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [
        list(header),
        *(["-" if cell is None else " ".join(str(cell).split()) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(
            "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
        )


def print_findings(findings: Iterable["Finding"]) -> None:
    for finding in findings:
        level = typer.style(f"{finding.level:<8}", fg=LEVEL_COLOURS[finding.level])
        typer.echo(f"{level}{finding.check:<12}{finding.message}")
        if finding.fix:
            print(textwrap.indent(finding.fix, " " * 20))


def comma_separated(values: list[str] | None) -> list[str]:
    """The values of a flag that can be repeated, or given a list with commas."""
    names = (name.strip() for listed in values or () for name in listed.split(","))
    return list(dict.fromkeys(filter(None, names)))


@dataclass(frozen=True)
class ModelOptions:
    provider: Annotated[
        ProviderName | None, typer.Option(help="The server's API [default: openai].")
    ] = None
    base_url: Annotated[
        str | None,
        typer.Option(help="Such as http://127.0.0.1:11434/v1 [default: that of --provider]."),
    ] = None
    api_key_var: ApiKeyVar = None
    same_server: Annotated[
        bool, typer.Option("--same-server", help="Go on with a run whose server has a new address.")
    ] = False
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A further field of each request."),
    ] = None
    fps: Annotated[
        float | None, typer.Option(help="Frames a second: as pictures, or from a video.")
    ] = None
    max_tokens: MaxTokens = None
    max_images: Annotated[
        int | None,
        typer.Option(min=1, help="Images that the model takes at once [default: the provider's]."),
    ] = None
    input_price: Annotated[
        float | None, typer.Option(min=0, help="The price of a million input tokens.")
    ] = None
    output_price: Annotated[
        float | None, typer.Option(min=0, help="The price of a million output tokens.")
    ] = None
    concurrency: Concurrency = 4
    timeout: Timeout = 300

    @property
    def names_a_server(self) -> bool:
        return bool(self.base_url or self.provider)

    def server(
        self, model: str, temperature: float | None = None, seed: int | None = None
    ) -> "Server":
        from clipset.evaluate.models.server import Server, parse_fields

        # Footage must not go to a vendor because an option was forgotten.
        if not self.names_a_server or self.base_url == "":
            raise SettingsError(
                "Say where the model is: --base-url for a server, or --provider for a vendor's own."
            )
        server = Server(
            model,
            self.base_url or "",
            self.api_key_var or "",
            temperature,
            self.max_tokens,
            self.concurrency,
            self.timeout,
            provider=self.provider or DEFAULT_PROVIDER,
            request_fields=parse_fields(self.settings or ()),
            fps=self.fps,
            seed=seed,
            max_images=self.max_images,
            input_price=self.input_price,
            output_price=self.output_price,
            has_moved=self.same_server,
        )
        if self.provider == "transformers":
            from clipset.evaluate.models.local import LocalServer

            if self.base_url:
                raise SettingsError(
                    "--provider transformers starts its own server. Leave out --base-url."
                )
            local = LocalServer(model)
            _CLEANUP.callback(local.stop)
            # It answers one call at a time, so others would only wait, and time out.
            server = replace(
                server,
                base_url=f"{local.url}/v1",
                api_key_var="",
                identity=local.identity,
                launch=local.launch,
                concurrency=1,
            )
        server.check()
        return server


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add a flag for each of the `ModelOptions`. The command receives them as `calling`."""
    flags = {option.name: (option.type, option.default) for option in fields(ModelOptions)}
    return with_flags(command, "calling", flags, ModelOptions)
