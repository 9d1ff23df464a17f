"""What is known of each provider without loading its SDK: address, key and limits on media."""

from dataclasses import dataclass
from typing import Literal

ProviderName = Literal["openai", "openai-responses", "anthropic", "gemini", "transformers"]
DEFAULT_PROVIDER: ProviderName = "openai"


@dataclass(frozen=True)
class Limits:
    """The most that one request may hold. None means that no limit is known."""

    videos: int | None = None
    images: int | None = None
    megabytes: int | None = None
    sides: tuple[tuple[int, int], ...] = ()
    """Pairs of a number of images, and the longest side allowed from that number on."""


@dataclass(frozen=True)
class Vendor:
    name: str
    url: str
    key_var: str
    limits: Limits
    """What it takes through OpenAI's chat API."""


OPENAI = Vendor(
    "OpenAI",
    "https://api.openai.com/v1",
    "OPENAI_API_KEY",
    Limits(videos=0, images=1500, megabytes=512),
)
ANTHROPIC = Vendor(
    "Anthropic",
    "https://api.anthropic.com",
    "ANTHROPIC_API_KEY",
    Limits(videos=0, images=100, megabytes=32, sides=((1, 8000), (21, 2000))),
)
GOOGLE = Vendor(
    "Google",
    "https://generativelanguage.googleapis.com",
    "GEMINI_API_KEY",
    Limits(videos=0, images=3600, megabytes=100),
)
OPENROUTER = Vendor("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", Limits())
VENDORS = (OPENAI, ANTHROPIC, GOOGLE, OPENROUTER)


@dataclass(frozen=True)
class Provider:
    """An API. Servers other than its vendor's may speak it too."""

    api: str
    """The module and class that speak it."""
    vendor: Vendor
    limits: Limits | None
    """None if they depend on whose server it is."""
    temperature: float | None = 0.0
    max_tokens: int | None = None
    """These two are sent if the user states none. None leaves the choice to the model."""


PROVIDERS: dict[str, Provider] = {
    "openai": Provider("clipset.evaluate.models.openai:OpenAIChat", OPENAI, None),
    "openai-responses": Provider(
        "clipset.evaluate.models.openai:OpenAIResponses", OPENAI, OPENAI.limits
    ),
    "transformers": Provider("clipset.evaluate.models.openai:TransformersChat", OPENAI, Limits()),
    "anthropic": Provider(
        "clipset.evaluate.models.anthropic:Anthropic", ANTHROPIC, ANTHROPIC.limits, max_tokens=8192
    ),
    "gemini": Provider(
        "clipset.evaluate.models.gemini:Gemini",
        GOOGLE,
        Limits(videos=10, images=3600, megabytes=100),
        temperature=None,  # Gemini 3 may loop below its own temperature.
    ),
}
