"""clipset.lock: what a clone must know of the project's past. It holds no secret."""

from pathlib import Path

from clipset.base import files
from clipset.errors import SettingsError
from clipset.records import Record


class ProjectLock(Record):
    format: int = 1
    key_fingerprint: str | None = None
    first_packed: dict[str, str] = {}
    """The day when each version was first packed, by NAME@VERSION."""

    @classmethod
    def read(cls, path: Path) -> "ProjectLock":
        if lock := cls.cached(path) if path.exists() else cls():
            return lock
        raise SettingsError(f"{path.name} is damaged. Restore it from git.")

    def save(self, path: Path) -> None:
        files.write(path, self.model_dump_json(indent=2) + "\n", durable=True)
