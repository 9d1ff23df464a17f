"""Further fields of a request, as they are given with `--set KEY=VALUE`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from clipset.errors import SettingsError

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
