"""Lets a module, class or function that has moved answer to its old name."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from clipset.compat.moved import GONE_PACKAGES, MOVED

_MODULES = {f"clipset.{old}": f"clipset.{new}" for old, new in MOVED.items() if ":" not in old}
_PACKAGES = {f"clipset.{package}" for package in GONE_PACKAGES}
_NAMES: dict[str, dict[str, str]] = defaultdict(dict)
for _old, _new in MOVED.items():
    _module, _, _name = f"clipset.{_old}".partition(":")
    if _name:
        _NAMES[_MODULES.get(_module, _module)][_name] = _new


class _Alias(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(_MODULES[self.name])


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = self._old_name

    def _old_name(self, name: str) -> object:
        if name not in _NAMES[self.name]:
            raise AttributeError(f"module '{self.name}' has no attribute '{name}'")
        home, _, new_name = _NAMES[self.name][name].partition(":")
        return getattr(import_module(f"clipset.{home}"), new_name or name)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in _MODULES:
            return ModuleSpec(name, _Alias(name, ""))
        if name in _PACKAGES:
            return ModuleSpec(name, None, is_package=True)
        spec = PathFinder.find_spec(name, path) if name in _NAMES else None
        if spec and spec.origin:
            spec.loader = _WithOldNames(name, spec.origin)
        return spec


def answer_to_old_names() -> None:
    sys.meta_path.insert(0, _Finder())
