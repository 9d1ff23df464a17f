"""Reading params.yaml, with errors that name the key and the line."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from clipset.base import limits
from clipset.base.text import suggest
from clipset.errors import SettingsError, problem_list
from clipset.records.settings.dataset import Dataset, contradictions
from clipset.records.settings.fields import NAME_PATTERN, KeyPath, Problem
from clipset.records.settings.source import source_type


def read_params(path: Path) -> dict[str, Dataset]:
    document = _Document(path)
    listed = document.value.get("datasets") if isinstance(document.value, dict) else None
    if not isinstance(listed, dict) or not listed:
        raise SettingsError(
            f"{path.name}, line 1: no datasets found. The file needs a `datasets:` key, "
            "with each dataset under its name."
        )
    datasets = {}
    for name, settings in listed.items():
        problems: list[Problem] = []
        if not re.fullmatch(NAME_PATTERN, name):
            problems.append(((), "a dataset's name takes lower-case letters, digits, - and _."))
        try:
            datasets[name] = Dataset.model_validate(settings)
            problems += contradictions(datasets[name])
        except ValidationError as error:
            problems += (_explain(details, settings) for details in error.errors())
        document.problems += [(("datasets", name, *keys), text) for keys, text in problems]
    if document.problems:
        raise SettingsError(problem_list(path.name, document.located_problems()))
    return datasets


def wrong_setting(path: Path, keys: KeyPath, problem: str) -> SettingsError:
    """The error for a setting that proves wrong later, such as a camera that the data lacks."""
    document = _Document(path)
    document.problems = [(keys, problem)]
    return SettingsError(problem_list(path.name, document.located_problems()))


class _Document:
    """YAML whose scalars all stay text, so that 1.10, 007 and `no` reach the models as typed."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self.lines: dict[KeyPath, int] = {(): 1}
        self.problems: list[Problem] = []
        try:
            root = yaml.compose(path.read_bytes().decode("utf-8-sig"), Loader=yaml.SafeLoader)
            self.value = self._convert(root, ()) if root else None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise SettingsError(f"{self.name}, line {line}: not UTF-8. Save it as UTF-8.") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise SettingsError(
                f"{self.name}, line {line}: not valid YAML ({error.problem}). Indent with spaces, "
                "and put quotes around text that holds : # * , or ?"
            ) from None
        except (yaml.YAMLError, RecursionError) as error:
            raise SettingsError(f"{self.name} is not valid YAML: {error}") from None

    def _convert(self, node: yaml.Node, keys: KeyPath) -> Any:
        self.lines.setdefault(keys, node.start_mark.line + 1)
        if len(self.lines) > limits.PARAMS_VALUES:
            raise SettingsError(
                f"{self.name} holds over {limits.PARAMS_VALUES:,} values. Use globs, or a sheet."
            )
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*keys, n)) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys)
        if node.tag.endswith(":timestamp"):
            self.problems.append((keys, f'DVC cannot read a bare date. Write "{node.value}".'))
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode, keys: KeyPath) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = str(key_node.value)
            if key_node.tag.endswith(":merge"):
                merged = self._convert(value_node, keys)
                for parent in merged if isinstance(merged, list) else [merged]:
                    inherited = (parent if isinstance(parent, dict) else {}) | inherited
                continue
            self.lines[*keys, key] = key_node.start_mark.line + 1
            if key in own:
                self.problems.append(((*keys, key), "this key appears twice. Remove one."))
            if keys == ("datasets",) and not key_node.tag.endswith(":str"):
                self.problems.append(((*keys, key), f'DVC misreads this name. Write "{key}".'))
            own[key] = self._convert(value_node, (*keys, key))
        # A key without a value counts as absent.
        return {key: value for key, value in (inherited | own).items() if value is not None}

    def located_problems(self) -> list[str]:
        located = []
        for keys, text in self.problems:
            known = next(keys[:n] for n in range(len(keys), -1, -1) if keys[:n] in self.lines)
            located.append((self.lines[known], ".".join(map(str, keys)), text))
        return [f"line {line}, {key}: {text}" for line, key, text in sorted(located)]


def _explain(error: ErrorDetails, settings: Any) -> Problem:
    keys = tuple(key for key in error["loc"] if key != "[key]")
    context = error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            known = _keys_beside(keys, settings)
            hint = suggest(str(keys[-1]), known) or f" The keys here are {', '.join(known)}."
            return keys, f"unknown key.{hint}"
        case "missing":
            return keys, "this key is required. Add it."
        case "source_type":
            return (*keys, "type"), context["problem"]
        case "value_error":
            return keys, str(context["error"])
        case "model_type" | "dict_type" | "model_attributes_type":
            return keys, "expected keys with values here, such as {key: value}."
    given = f", not '{error['input']}'" if isinstance(error["input"], str) else ""
    return keys, f"{error['msg'].replace('Input', 'the value')}{given}."


def _keys_beside(keys: KeyPath, settings: Any) -> list[str]:
    model: type[BaseModel] = Dataset
    if keys[0] == "sources":
        model, keys = source_type(settings["sources"][keys[1]]) or model, keys[2:]
    for key in keys[:-1]:
        if field := model.model_fields.get(str(key)):
            model = next(_models_in(field.annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
