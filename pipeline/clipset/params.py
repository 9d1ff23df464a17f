"""Reading params.yaml, with errors that name the key and the line."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from clipset import limits
from clipset.config import NAME_PATTERN, ControlsSource, Dataset, PuzzlesSource
from clipset.errors import SettingsError, problem_list
from clipset.records import SHEET_COLUMNS, SPAN_COLUMNS
from clipset.text import fold, suggest

KeyPath = tuple[str | int, ...]
Problem = tuple[KeyPath, str]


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
            problems += _contradictions(datasets[name], settings)
        except ValidationError as error:
            problems += map(_explain, error.errors())
        document.problems += [(("datasets", name, *keys), text) for keys, text in problems]
    if document.problems:
        raise SettingsError(problem_list(path.name, document.located_problems()))
    return datasets


def wrong_setting(path: Path, keys: KeyPath, problem: str) -> SettingsError:
    """For what proves wrong only later, such as a camera that the dataset lacks."""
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
        # A key with nothing after it is as good as absent.
        return {key: value for key, value in (inherited | own).items() if value is not None}

    def located_problems(self) -> list[str]:
        located = []
        for keys, text in self.problems:
            known = next(keys[:n] for n in range(len(keys), -1, -1) if keys[:n] in self.lines)
            located.append((self.lines[known], ".".join(map(str, keys)), text))
        return [f"line {line}, {key}: {text}" for line, key, text in sorted(located)]


def _explain(error: ErrorDetails) -> Problem:
    keys = tuple(key for key in error["loc"] if key != "[key]")
    source_type = None
    if keys[:1] == ("sources",) and len(keys) > 2:
        source_type, keys = str(keys[2]), keys[:2] + keys[3:]
    context = error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            known = _keys_beside(keys, source_type)
            hint = suggest(str(keys[-1]), known) or f" The keys here are {', '.join(known)}."
            return keys, f"unknown key.{hint}"
        case "missing":
            return keys, "this key is required. Add it."
        case "union_tag_not_found":
            return (*keys, "type"), "this key is required. Add it, such as type: local."
        case "union_tag_invalid":
            types = re.findall(r"\w+", context["expected_tags"])
            hint = suggest(context["tag"], types) or f" The types are {', '.join(types)}."
            return (*keys, "type"), f"unknown source type '{context['tag']}'.{hint}"
        case "value_error":
            return keys, str(context["error"])
        case "model_type" | "dict_type" | "model_attributes_type":
            return keys, "expected keys with values here, such as {key: value}."
    given = f", not '{error['input']}'" if isinstance(error["input"], str) else ""
    return keys, f"{error['msg'].replace('Input', 'the value')}{given}."


def _keys_beside(keys: KeyPath, source_type: str | None) -> list[str]:
    model: type[BaseModel] = Dataset
    for key in keys[:-1]:
        if field := model.model_fields.get(str(key)):
            options = list(_models_in(field.annotation))
            typed = [
                option
                for option in options
                if "type" in option.model_fields
                and source_type in get_args(option.model_fields["type"].annotation)
            ]
            model = (typed or options or [model])[0]
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _contradictions(dataset: Dataset, typed: dict[str, Any]) -> Iterator[Problem]:
    """What is wrong only in view of another key."""
    for name, source in dataset.sources.items():
        if isinstance(source, PuzzlesSource):
            return _puzzle_contradictions(typed, name, source)
    return _footage_contradictions(dataset)


def _puzzle_contradictions(
    typed: dict[str, Any], name: str, source: PuzzlesSource
) -> Iterator[Problem]:
    if len(typed["sources"]) > 1:
        yield ("sources", name), "puzzles bring their own task. Give them a dataset of their own."
        return
    needless = "puzzles bring their own task, answers and pictures. Remove this key."
    for key in typed.keys() & {"tasks", "sheet", "columns", "label_origin", "context", "media"}:
        yield (key,), needless
    for key in source.model_fields_set & {"window", "crop", "assume"}:
        yield ("sources", name, key), needless
    for split in set(source.withhold).difference(source.counts):
        yield ("sources", name, "withhold"), f"`counts` has no {split} puzzles. Correct one."


def _column_contradictions(columns: dict[str, str], ours: list[str]) -> Iterator[Problem]:
    taken: dict[str, str] = {}
    for column, heading in columns.items():
        if column not in ours:
            hint = suggest(column, ours) or f" The keys here are {', '.join(ours)}."
            yield ("columns", column), f"clipset has no such column; the sheet's goes second.{hint}"
        elif heading and taken.setdefault(fold(heading), column) != column:
            yield ("columns", column), f"'{heading}' is already `{taken[fold(heading)]}`. Keep one."
    starts = [column for column in ("start", "start_ms", "start_frame") if column in columns]
    ends = [column for column in ("end", "end_ms", "end_frame", "duration") if column in columns]
    units = {column.partition("_")[2] for column in (*starts, *ends) if column != "duration"}
    if len(starts) > 1 or len(ends) > 1 or len(units) > 1 or (any(units) and not (starts and ends)):
        yield ("columns",), "a span takes one start and one end, in one unit. Correct them."


def _footage_contradictions(dataset: Dataset) -> Iterator[Problem]:
    tasks = dataset.tasks
    for name, asked in tasks.items():
        if len(asked.choices) < 2:
            yield ("tasks", name, "choices"), "a task needs two choices or more. Add them."
    for column in dataset.context:
        if column in tasks:
            yield ("context",), f"'{column}' is a task, and would give away its answer. Remove it."
    ours = [*SHEET_COLUMNS, *SPAN_COLUMNS, *tasks, *dataset.context]
    yield from _column_contradictions(dataset.columns, ours)
    for name, source in dataset.sources.items():
        for task, label in source.assume.items():
            keys = ("sources", name, "assume", task)
            if task not in tasks:
                yield keys, f"there is no such task.{suggest(task, tasks)}"
            elif tasks[task].choice(label) is None:
                yield keys, f"'{label}' is not a choice. Use {', '.join(tasks[task].choices)}."
        if isinstance(source, ControlsSource):
            answered = tasks.get(source.task or dataset.first_task)
            if not (answered and answered.choice("yes") and answered.choice("no")):
                yield (
                    ("sources", name, "task"),
                    "controls answer whether a hand or gripper is visible. "
                    "Name a task whose choices are yes and no.",
                )
