"""The folder that keeps judges' verdicts, and people's grades of the same replies."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import ValidationError

from clipset.base import files
from clipset.base.text import slug
from clipset.errors import ClipsetError
from clipset.evaluate.judge.cases import Job
from clipset.records import Record

FOLDER = "verdicts"
LINES = ".ndjson"
"""The files are JSON lines. They do not end in .jsonl, which would make them pass for replies."""
Line = TypeVar("Line", bound=Record)


class Judge(Record):
    name: str
    prompts: dict[Job, str]
    variant: str = ""
    """Tells apart the verdicts of one model with another provider or other `--set` values."""

    @property
    def prompt_digest(self) -> str:
        return files.digest(self.prompts)[:8]


class Verdict(Record):
    case: str
    verdict: str
    response: str | None = None
    """All that the judge said. It is left out where it could tell a withheld answer."""


class SpotCheck(Record):
    """A person's grade of a reply, given without seeing the judge's verdict."""

    case: str
    right: bool


@dataclass(frozen=True)
class VerdictFolder:
    path: Path
    secret: str = ""
    """What the keys of the cases are made with."""

    @property
    def current(self) -> Path:
        """The file that says which judge was run last. Only its verdicts are scored."""
        return self.path / "judge.json"

    def judge(self) -> Judge | None:
        try:
            return Judge.model_validate_json(self.current.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValidationError:
            raise ClipsetError(
                f"{self.current} is damaged. Delete it, and run `clipset judge` again. "
                "The verdicts are kept."
            ) from None

    def choose(self, judge: Judge) -> None:
        judge.save(self.current)

    def verdicts_file(self, judge: Judge) -> Path:
        words = [slug(judge.name), judge.variant, files.digest(judge.name, judge.prompts)[:8]]
        return self.path / ("-".join(filter(None, words)) + LINES)

    def grades_file(self, grader: str) -> Path:
        return self.path / "people" / f"{grader}{LINES}"

    def verdicts(self, judge: Judge) -> dict[str, str]:
        return {line.case: line.verdict for line in _read(self.verdicts_file(judge), Verdict)}

    def grades(self) -> dict[str, dict[str, bool]]:
        """Whether a reply is right, by grader and then by case."""
        return {
            path.stem: {line.case: line.right for line in _read(path, SpotCheck)}
            for path in sorted(self.path.glob(f"people/[!.]*{LINES}"))
        }

    @contextmanager
    def locked(self, path: Path) -> Iterator[None]:
        """Be the only one who writes to `path`, which is a file of this folder."""
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write(self.path / ".gitignore", "*.lock\n")
        try:
            with FileLock(path.with_name(f".{path.name}.lock"), timeout=0):
                yield
        except Timeout:
            raise ClipsetError(f"Another run is writing {path}. Wait for it to end.") from None


@dataclass(frozen=True)
class Verdicts:
    """What one judge said, and what people said, by the key of the case."""

    judge: Judge
    secret: str
    given: dict[str, str]
    grades: dict[str, dict[str, bool]]

    @classmethod
    def read(cls, folders: Sequence[VerdictFolder]) -> "Verdicts | None":
        """The verdicts of the first folder's judge. Two judges are never mixed in one score."""
        judge = next(filter(None, (folder.judge() for folder in folders)), None)
        if not judge:
            return None
        found = cls(judge, folders[0].secret, {}, {})
        for folder in folders:
            found.given.update(folder.verdicts(judge))
            for grader, grades in folder.grades().items():
                found.grades.setdefault(grader, {}).update(grades)
        return found


def append(path: Path, record: Record) -> None:
    with path.open("a", encoding="utf-8") as file:
        print(record.model_dump_json(exclude_none=True), file=file)


def _read(path: Path, kind: type[Line]) -> Iterator[Line]:
    lines = path.read_bytes().splitlines(keepends=True) if path.is_file() else []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield kind.model_validate_json(line.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError:
            # A last line with no newline is being written, or was left by a killed run.
            if line.endswith(b"\n"):
                raise ClipsetError(
                    f"{path}, line {number} is damaged. Remove the line, and its reply is asked "
                    "about again."
                ) from None
