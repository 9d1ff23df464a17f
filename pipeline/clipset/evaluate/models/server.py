"""Which model is called, where, and with which settings and further fields."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from clipset.base import files
from clipset.base.text import slug, suggest
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.models import Request, has_video
from clipset.evaluate.models.catalogue import (
    DEFAULT_PROVIDER,
    PROVIDERS,
    VENDORS,
    Limits,
    Vendor,
)

Fields = dict[str, Any]
TAKEN = {
    "model": "Use --model.",
    "temperature": "Use --temperature, where the command has it.",
    "seed": "Use --seed, where the command has it.",
    "max(completion|output)?tokens": "Use --max-tokens.",
    "n|candidatecount": "Only one reply to a call is read. Use --repeats.",
    "messages|input|contents": "It holds the question.",
    "stream|background": "Replies are read whole.",
    "apikey|authorization": "The fields are saved with the replies. Use --api-key-var.",
}
"""The fields that cannot be set, in lower case and without underscores, each with advice."""
SHORTEST_SECRET = 8
"""A shorter key is a placeholder, such as `none`, and may stand in any text by chance."""


def parse_fields(settings: Iterable[str]) -> Fields:
    """A dot in a key nests it. A value is JSON if it parses as JSON, and otherwise text."""
    fields: Fields = {}
    for setting in settings:
        key, equals, text = (piece.strip() for piece in setting.partition("="))
        if not (equals and text and all(key.split("."))):
            raise SettingsError(
                f"--set {key}: write KEY=VALUE, such as --set reasoning_effort=low."
            )
        value = _value(key, text)
        for name in reversed(key.split(".")):
            value = {name: value}
        fields = merged(fields, value)
    return fields


def _value(key: str, text: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except ValueError:
        if text.startswith(("{", "[")):
            raise SettingsError(
                f"--set {key}: the value is not valid JSON. Put the setting in single quotes, so "
                "that the shell keeps its double quotes."
            ) from None
        return text
    return value


def merged(fields: Mapping[str, Any], more: Mapping[str, Any]) -> Fields:
    both = dict(fields)
    for name, value in more.items():
        nested = isinstance(value, dict) and isinstance(both.get(name), dict)
        both[name] = merged(both[name], value) if nested else value
    return both


def flattened(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its dotted key, in the order of the keys."""
    for name, value in sorted(fields.items()):
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def check_fields(fields: Mapping[str, Any]) -> None:
    for key, _ in flattened(fields):
        plain = re.sub("[_-]", "", key.lower()).removeprefix("generationconfig.")
        for pattern, advice in TAKEN.items():
            if re.fullmatch(pattern, plain.partition(".")[0]):
                raise SettingsError(f"--set cannot change `{key}`. {advice}")


def variant_of(provider: str | None, fps: float | None, request_fields: Fields) -> str:
    """A short name that tells apart runs of one model. Empty if all three have their defaults."""
    words = [
        provider != DEFAULT_PROVIDER and provider,
        fps and f"{fps:g}fps",
        request_fields and files.digest(json.dumps(request_fields, sort_keys=True))[:6],
    ]
    return "-".join(str(word) for word in words if word)


@dataclass(frozen=True)
class Server:
    model: str
    base_url: str = ""
    """If empty, the address of the provider's vendor."""
    api_key_var: str = ""
    """If empty, the usual variable of the vendor that owns the host. Other hosts get no key."""
    temperature: float | None = None
    """If None, the provider's usual one."""
    max_tokens: int | None = None
    concurrency: int = 4
    timeout: float = 300
    provider: str = DEFAULT_PROVIDER
    request_fields: Fields = field(default_factory=dict, hash=False)
    """Further fields for the body of each request."""
    fps: float | None = None
    """How many frames of each second of a video the model is to see."""
    seed: int | None = None
    max_images: int | None = None
    """The most images in a request, in place of the provider's usual limit."""
    input_price: float | None = None
    output_price: float | None = None
    """The prices are for a million tokens."""
    identity: str = ""
    """What replies record of the server. If empty, its vendor's name or a digest of its address."""
    launch: Callable[[], None] | None = None
    """Starts the server, unless it is running. It is called only once a call is due."""
    has_moved: bool = False
    """Whether the user says that this is the server of the earlier replies, at a new address."""

    def __post_init__(self) -> None:
        if self.provider not in PROVIDERS:
            raise SettingsError(
                f"There is no provider `{self.provider}`.{suggest(self.provider, PROVIDERS)}"
            )
        usual = PROVIDERS[self.provider].vendor
        object.__setattr__(self, "base_url", self.base_url or usual.url)
        if self.vendor and not self.api_key_var:
            object.__setattr__(self, "api_key_var", self.vendor.key_var)
        for name in ("temperature", "max_tokens"):
            if getattr(self, name) is None:
                object.__setattr__(self, name, getattr(PROVIDERS[self.provider], name))
        if not self.identity:
            address = self.base_url.lower().rstrip("/").replace("//localhost", "//127.0.0.1")
            identity = self.vendor.name if self.vendor else files.digest(address)[:8]
            object.__setattr__(self, "identity", identity)

    def continuing(self, earlier: Iterable[str | None], path: Path) -> "Server":
        """This server, checked against the `identity` of those that gave the replies in `path`."""
        known = set(filter(None, earlier))
        if not known or self.identity in known:
            return self
        if self.has_moved:
            return replace(self, identity=min(known))
        raise ClipsetError(
            f"{path} holds replies of {self.model} from another server or checkpoint, so nothing "
            "was asked. If it is the same one at a new address, add --same-server. Otherwise move "
            "that file away or, where the command has it, name another with --out."
        )

    def as_stored(self, has_replies: Callable[["Server"], bool]) -> "Server":
        """This server, or the one with format 3's defaults for Gemini, if that has replies."""
        if self.provider != "gemini" or has_replies(self):
            return self
        earlier = replace(self, temperature=self.temperature or 0.0, fps=self.fps or 1)
        return earlier if has_replies(earlier) else self

    @property
    def recorded(self) -> Fields:
        """The fields by which a reply says who was called, and how."""
        names = ("model", "provider", "request_fields", "fps", "temperature")
        return {name: getattr(self, name) for name in names} | {"server": self.identity}

    @property
    def host(self) -> str:
        """Empty if `base_url` is not a URL."""
        try:
            url = urlsplit(self.base_url)
            is_sound = url.scheme in ("http", "https") and url.port != 0
        except ValueError:
            return ""
        return (url.hostname or "").rstrip(".") if is_sound else ""

    @property
    def vendor(self) -> Vendor | None:
        """The vendor that owns the host, if it is a known one."""
        return next((one for one in VENDORS if urlsplit(one.url).hostname == self.host), None)

    @property
    def key(self) -> str:
        return os.environ.get(self.api_key_var, "").strip()

    @property
    def limits(self) -> Limits:
        limits = PROVIDERS[self.provider].limits or (self.vendor and self.vendor.limits) or Limits()
        return replace(limits, images=self.max_images or limits.images)

    @property
    def variant(self) -> str:
        return variant_of(self.provider, self.fps, self.request_fields)

    @property
    def file_stem(self) -> str:
        return "-".join(filter(None, [slug(self.model), self.variant]))

    def fps_for(self, request: Request) -> float | None:
        """None if the request has no video, or if the server chooses the rate."""
        return self.fps if has_video(request) else None

    def cost_of(self, input_tokens: int | None, output_tokens: int | None) -> float | None:
        if self.input_price is None or self.output_price is None or not input_tokens:
            return None
        return (input_tokens * self.input_price + (output_tokens or 0) * self.output_price) / 1e6

    def without_key(self, text: str) -> str:
        return text.replace(self.key, "[key]") if len(self.key) >= SHORTEST_SECRET else text

    def check(self) -> None:
        if not self.host:
            raise SettingsError(
                f"--base-url: '{self.base_url}' is not a URL. "
                "Write it as http://127.0.0.1:11434/v1."
            )
        if not self.model.strip():
            raise SettingsError("--model is empty. Give the model's name on the server.")
        if (self.input_price is None) != (self.output_price is None):
            raise SettingsError("Give both --input-price and --output-price, or neither.")
        if self.fps is not None and not 0 < self.fps <= 24 and self.provider == "gemini":
            raise SettingsError("--fps: Gemini takes a rate above 0 and up to 24.")
        if self.fps is not None and not 0 < self.fps < float("inf"):
            raise SettingsError("--fps must be a number above 0.")
        check_fields(self.request_fields)
        self._check_key()

    def _check_key(self) -> None:
        name, owner = self.api_key_var, self.vendor
        if owner and urlsplit(self.base_url).scheme != "https":
            raise SettingsError(
                f"--base-url: over http, others could read your key. Write {owner.url}."
            )
        if name and not name.isidentifier():
            raise SettingsError("--api-key-var takes the name of a variable, not the key itself.")
        if owner and any(name == other.key_var for other in VENDORS if other is not owner):
            raise SettingsError(
                f"{name} is for another provider, so it is not sent to {self.host}. "
                f"Put the key in {owner.key_var}, and leave out --api-key-var."
            )
        if owner and not self.key:
            raise SettingsError(
                f"{self.host} needs a key. Set {name}, or name another variable with --api-key-var."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise SettingsError(f"{name} holds a character that no key has. Copy the key again.")
        if self.without_key(fields := json.dumps(self.request_fields)) != fields:
            raise SettingsError(
                f"--set holds the key in {name}, and its values are saved with the replies. "
                "Leave that setting out."
            )
