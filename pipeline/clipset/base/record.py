"""What every record can do: be saved whole, and be read back."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from clipset.base import files
from clipset.errors import ClipsetError


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True)

    def save(self, path: Path) -> None:
        files.write(path, self.model_dump_json(indent=1) + "\n")

    @classmethod
    def cached(cls, path: Path) -> Self | None:
        """The record in `path`, or None if it is absent or damaged and must be made again."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    @classmethod
    def save_lines(cls, path: Path, records: Iterable[Self]) -> None:
        files.write(path, "".join(record.model_dump_json() + "\n" for record in records))

    @classmethod
    def read_lines(cls, path: Path) -> list[Self]:
        try:
            with path.open("rb") as lines:
                return [cls.model_validate_json(line) for line in lines]
        except ValidationError:
            raise ClipsetError(f"{path} is damaged. Run `clipset build` to remake it.") from None
