"""release.json: what a release is, and the SHA-256 of every other file in it."""

from pathlib import Path

from pydantic import ValidationError

from clipset import files
from clipset.config import Media, Task
from clipset.errors import ClipsetError
from clipset.records import Generator, Record

FORMAT = 1
INFO = "release.json"
MANIFEST = "manifest.jsonl"


class ReleaseInfo(Record):
    format: int = FORMAT
    name: str
    version: str
    title: str
    use: str
    tasks: dict[str, Task]
    context: list[str]
    media: Media
    license: str
    licenses: list[str]
    """Every licence whose duties apply to some row."""
    canary: str
    key_fingerprint: str
    tools: dict[str, str]
    generator: Generator | None = None
    files: dict[str, str] = {}

    @classmethod
    def read(cls, path: Path) -> "ReleaseInfo":
        fields = files.read_cached_json(path)
        if isinstance(written := fields.get("format"), int) and written > FORMAT:
            raise ClipsetError(
                f"{path} has format {written}, which is newer than this clipset. Upgrade it."
            )
        try:
            return cls.model_validate(fields)
        except ValidationError:
            raise ClipsetError(
                f"{path} is damaged, or is not clipset's. Get the release again."
            ) from None


def version_key(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))
