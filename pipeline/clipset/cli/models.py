"""The options of every command that calls a model."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated

import typer

from clipset.cli.common import ApiKeyVar, Concurrency, MaxTokens, Timeout, with_flags
from clipset.errors import SettingsError
from clipset.evaluate.models.catalogue import DEFAULT_PROVIDER, ProviderName

if TYPE_CHECKING:
    from clipset.evaluate.models.server import Server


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
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A further field of each request."),
    ] = None
    fps: Annotated[
        float | None, typer.Option(help="Frames a second at which the model samples a video.")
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

    def server(self, model: str, temperature: float = 0, seed: int | None = None) -> "Server":
        from clipset.evaluate.models.fields import parse_fields
        from clipset.evaluate.models.server import Server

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
        )
        server.check()
        return server


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add a flag for each of the `ModelOptions`. The command receives them as `calling`."""
    flags = {option.name: (option.type, option.default) for option in fields(ModelOptions)}
    return with_flags(command, "calling", flags, ModelOptions)
