"""Things that are known by name: clipset's own, and other packages' through entry points."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import TypeVar

from clipset.errors import ClipsetError

Registered = TypeVar("Registered")


class Registry(Mapping[str, Registered]):
    """Nothing is imported until it is asked for. A plug-in cannot replace a built-in."""

    def __init__(self, group: str, built_in: Mapping[str, str]) -> None:
        self._group = group
        self.built_in = {name: EntryPoint(name, path, group) for name, path in built_in.items()}
        self._loaded: dict[str, Registered] = {}

    def __getitem__(self, name: str) -> Registered:
        if name not in self._loaded:
            entry = self.built_in.get(name) or self._all[name]
            try:
                self._loaded[name] = entry.load()
            except Exception as error:
                if name in self.built_in:
                    raise
                raise ClipsetError(
                    f"The plug-in '{name}' ({entry.value}) cannot be loaded: {error!r}. "
                    "Mend or uninstall its package."
                ) from error
        return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    @cached_property
    def _all(self) -> dict[str, EntryPoint]:
        installed = sorted(entry_points(group=self._group), key=lambda entry: entry.name)
        return self.built_in | {
            entry.name: entry for entry in installed if entry.name not in self.built_in
        }
