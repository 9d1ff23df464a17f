"""sources.lock: the revision at which each remote source stays until `fetch --update`."""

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
        """The pin, unless params now asks for another repository, revision or DOI."""
        entry = self.all().get(source, {})
        return entry.get("pinned") if entry.get("asked") == asked else None

    def set(self, source: str, asked: Pin, pin: Pin) -> Pin:
        with self._project.lock("sources.lock"):
            datasets = self._read()
            datasets.setdefault(self._dataset, {})[source] = {"asked": asked, "pinned": pin}
            text = json.dumps({"format": FORMAT, "datasets": datasets}, indent=2, sort_keys=True)
            files.write(self._project.pins, text + "\n", durable=True)
        return self.all()[source]["pinned"]  # type: ignore[no-any-return]

    def _read(self) -> dict[str, dict[str, Pin]]:
        path = self._project.pins
        try:
            return dict(json.loads(path.read_bytes())["datasets"]) if path.exists() else {}
        except (ValueError, KeyError, TypeError):
            raise SettingsError(
                f"{path.name} is damaged. Restore it from git, "
                "or delete it to pin every source anew."
            ) from None
