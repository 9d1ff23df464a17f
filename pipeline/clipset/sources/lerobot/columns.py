"""Episodes, windows and labels from the values that a robot recorded beside its video."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from clipset.base import files
from clipset.base.text import some, suggest
from clipset.errors import ClipsetError
from clipset.records import Video
from clipset.sources.context import SourceContext
from clipset.sources.lerobot import Condition, LerobotSource, stretches
from clipset.sources.lerobot.metadata import Metadata

TASK, TASK_INDEX = "task", "task_index"


class Columns:
    def __init__(
        self,
        context: SourceContext,
        source: LerobotSource,
        metadata: Metadata,
        hold: Callable[[str], Path],
        wrong: Callable[[str, str], ClipsetError] | None = None,
    ) -> None:
        """`hold` gives a table's file, downloading it if need be.

        `wrong` makes the error for a key and its problem, if the tests do not come from params.
        """
        self._wrong = wrong or context.wrong
        self._context, self._source, self._metadata, self._hold = context, source, metadata, hold
        self._table = lru_cache(maxsize=4)(self._read)

    def keeps(self, episode: int) -> bool:
        return all(
            any(self.holds("where", expression, episode)) for expression in self._source.where
        )

    def describe(self, video: Video, episode: int) -> Video:
        """Add the episode's values to the video. They stay in `cells` until they are checked."""
        source, cells, holding = self._source, {}, {}
        for name, expression in source.fields.items():
            condition = Condition.of(expression)
            values = self.values("fields", condition, episode)
            if condition.by_clip:
                holding[name] = tuple(stretches(self.holds("fields", expression, episode)))
            elif condition.test or isinstance(values[-1], bool):
                cells[name] = str(any(self.holds("fields", expression, episode))).lower()
            elif values[-1] is not None:
                cells[name] = (
                    f"{values[-1]:.7g}" if isinstance(values[-1], float) else str(values[-1])
                )
        moments = None
        if source.around and source.window:
            starts = [
                start
                for start, _ in stretches(self.holds("around", source.around, episode))
                if start
            ]
            limited = "per_video" in source.window.model_fields_set
            moments = tuple(starts[: source.window.per_video if limited else None])
        return video.model_copy(update={"cells": cells, "holding": holding, "moments": moments})

    def tasks(self, episode: int) -> list[str]:
        """The episode's instructions. Some datasets give only each one's number."""
        metadata = self._metadata
        if listed := (row := metadata.episodes[episode]).get("tasks"):
            return [listed] if isinstance(listed, str) else list(listed)
        if row.get(TASK_INDEX) is None and TASK_INDEX not in metadata.features:
            return []
        numbers = row.get(TASK_INDEX)
        if numbers is None:
            numbers = self.values("fields", Condition.of(TASK_INDEX), episode)
        try:
            listed = numbers if isinstance(numbers, list) else [numbers]
            return [self._task_names[int(number)] for number in dict.fromkeys(listed)]
        except (OSError, ValueError, LookupError, TypeError):
            raise ClipsetError(
                f"Source '{self._context.name}': episode {episode} has only a `task_index`, and "
                "meta/tasks does not name it. Restore the dataset's meta/ folder."
            ) from None

    @cached_property
    def _task_names(self) -> dict[int, str]:
        if (path := self._hold("meta/tasks.jsonl")).exists():
            return {int(row[TASK_INDEX]): row[TASK] for row in files.read_jsonl(path)}
        table = pd.read_parquet(self._hold("meta/tasks.parquet"))
        names = table.get(TASK, table.index)
        return dict(zip(table[TASK_INDEX].tolist(), map(str, names), strict=True))

    def holds(self, key: str, expression: str, episode: int) -> list[bool]:
        condition = Condition.of(expression)
        try:
            return condition.holds(self.values(key, condition, episode))
        except (ValueError, TypeError):
            problem = f"'{condition.column}' holds numbers. Compare it with a number."
            raise self._wrong(key, problem) from None

    def values(self, key: str, condition: Condition, episode: int) -> list[Any]:
        """The value of the condition's column in each frame of the episode."""
        metadata, column = self._metadata, condition.column
        episode_row = metadata.episodes[episode]
        if column == TASK and TASK not in metadata.features:
            if not (tasks := self.tasks(episode)) and not any(map(self.tasks, metadata.episodes)):
                raise self._wrong(key, "the episodes list no tasks. Use another column.")
            return ["; ".join(tasks)] * max(1, episode_row["length"])
        if column in episode_row and column not in metadata.features:
            return [episode_row[column]] * max(1, episode_row["length"])
        if column not in metadata.features:
            known = [
                TASK,
                *(
                    name
                    for name, feature in metadata.features.items()
                    if feature["dtype"] != "video"
                ),
            ]
            problem = f"no column '{column}'.{suggest(column, known)} It has {some(known, 20)}."
            raise self._wrong(key, problem)
        values = self._table(metadata.table_of(episode), column).get(episode, [])
        if len(values) != episode_row["length"] or not values:
            raise ClipsetError(
                f"Source '{self._context.name}': episode {episode} has {episode_row['length']} "
                f"frames, but its table has {len(values)} rows. Leave the episode out."
            )
        if not isinstance(values[0], list):
            return values
        place = self._place(key, condition, len(values[0]))
        return [vector[place] for vector in values]

    def _place(self, key: str, condition: Condition, width: int) -> int:
        names = _in_order(self._metadata.features[condition.column].get("names") or [])
        places = {str(n): n for n in range(-width, width)}
        if len(names) == width:
            places |= {name: n for n, name in enumerate(names) if names.count(name) == 1}
        if (part := condition.part or ("0" if width == 1 else "")) not in places:
            named = f", or one of {some(names, 20)}" if len(names) == width else ""
            problem = (
                f"'{condition.column}' has {width} values. Name one in brackets: 0 to "
                f"{width - 1}{named}."
            )
            raise self._wrong(key, problem)
        return places[part]

    def _read(self, name: str, column: str) -> dict[int, list[Any]]:
        try:
            wanted = list(dict.fromkeys(["episode_index", "frame_index", column]))
            table = pd.read_parquet(self._hold(name), columns=wanted, dtype_backend="pyarrow")
        except (OSError, ValueError, KeyError):
            raise ClipsetError(
                f"Source '{self._context.name}': '{column}' cannot be read from {name}. Restore "
                "the dataset's data/ folder."
            ) from None
        episodes = table.sort_values("frame_index").groupby("episode_index")[column]
        return {
            int(str(n)): [None if v is pd.NA else v for v in values.tolist()]
            for n, values in episodes
        }


def _in_order(names: Any) -> list[str]:
    """The names of a vector's values: from a list, from groups of them, or from their places."""
    if not isinstance(names, dict | list):
        return [str(names)]
    if isinstance(names, dict) and all(isinstance(place, int) for place in names.values()):
        return sorted(names, key=names.__getitem__)
    if isinstance(names, dict) and all(map(str.isdigit, names)):
        names = [names[place] for place in sorted(names, key=int)]
    groups = names.values() if isinstance(names, dict) else names
    return [name for group in groups for name in _in_order(group)]
