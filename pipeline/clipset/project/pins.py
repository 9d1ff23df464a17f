"""sources.lock: the revision at which each remote source stays until `fetch --update`.

It also keeps the identities of tar members, which must be the same in every clone.
"""

import json
from typing import Any

from clipset.base import files
from clipset.errors import SettingsError
from clipset.project.paths import Workspace

FORMAT = 1
Pin = dict[str, Any]


class Pins:
    def __init__(self, workspace: Workspace) -> None:
        self._project = workspace.project
        self._dataset = workspace.name

    def all(self) -> dict[str, Pin]:
        return self._read().get(self._dataset, {})

    def get(self, source: str, asked: Pin) -> Pin | None:
        """The source's pin, or None if params now asks for another repository, revision or DOI."""
        entry = self.all().get(source, {})
        return entry.get("pinned") if entry.get("asked") == asked else None

    def set(self, source: str, asked: Pin, pin: Pin) -> Pin:
        with self._project.lock("sources.lock"):
            datasets = self._read()
            datasets.setdefault(self._dataset, {})[source] = {"asked": asked, "pinned": pin}
            self._write(datasets, self._read("members"))
        return self.all()[source]["pinned"]  # type: ignore[no-any-return]

    def members(self) -> dict[str, str]:
        """The identity of each tar member, keyed by its content and by each position that it
        had.
        """
        return self._read("members").get(self._dataset, {})

    def add_members(self, identities: dict[str, str]) -> None:
        with self._project.lock("sources.lock"):
            members = self._read("members")
            members.setdefault(self._dataset, {}).update(identities)
            self._write(self._read(), members)

    def _write(self, datasets: dict[str, Any], members: dict[str, Any]) -> None:
        lock = {"format": FORMAT, "datasets": datasets} | ({"members": members} if members else {})
        text = json.dumps(lock, indent=2, sort_keys=True)
        files.write(self._project.pins, text + "\n", durable=True)

    def _read(self, part: str = "datasets") -> dict[str, dict[str, Any]]:
        path = self._project.pins
        try:
            return (
                dict(({"members": {}} | json.loads(path.read_bytes()))[part])
                if path.exists()
                else {}
            )
        except (ValueError, KeyError, TypeError):
            raise SettingsError(
                f"{path.name} is damaged. Restore it from git, "
                "or delete it to pin every source anew."
            ) from None
