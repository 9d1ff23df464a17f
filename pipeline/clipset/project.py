"""Every path in a project."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from clipset import files
from clipset.config import Dataset
from clipset.console import notice
from clipset.errors import SettingsError
from clipset.ids import Ids
from clipset.params import read_params, wrong_setting
from clipset.text import suggest
from clipset.workers import Pool


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.params = self.root / "params.yaml"
        self.pins = self.root / "sources.lock"
        self.private = self.root / ".clipset"
        self.key_file = self.private / "id.key"
        self.pushed = self.private / "pushed"

    @classmethod
    def find(cls) -> "Project":
        """The project that holds the working directory."""
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (folder / "params.yaml").is_file():
                return cls(folder)
        raise SettingsError(
            f"There is no params.yaml in {Path.cwd()} or above it. "
            "Change to a project's folder, or make one with `clipset init DIR`."
        )

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        return read_params(self.params)

    @cached_property
    def ids(self) -> Ids:
        return Ids.load(self.key_file)

    def workspace(self, name: str) -> "Workspace":
        if name not in self.datasets:
            hint = suggest(name, self.datasets) or f" It has {', '.join(self.datasets)}."
            raise SettingsError(f"params.yaml has no dataset '{name}'.{hint}")
        return Workspace(self, name)

    def resolve(self, typed: str) -> Path:
        """A path as it stands in params or in a record."""
        return self.root / os.path.expanduser(typed)

    def relative(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def user_files(self, folder: Path) -> Iterator[str]:
        """The files below a source's folder, but never clipset's own output."""
        built = [self.root / name for name in ("raw", "prepared")]
        return files.walk(folder, skip=frozenset(map(str, built)))

    @contextmanager
    def lock(self, name: str, *, quietly: bool = False) -> Iterator[None]:
        """Wait for other runs. The system frees the lock when its holder dies."""
        (self.private / "locks").mkdir(parents=True, exist_ok=True)
        files.write(self.private / ".gitignore", "*\n")
        lock = FileLock(self.private / "locks" / f"{name}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not quietly:
                notice(f"Waiting for another run that is working on {name}...")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()


class Workspace:
    """One dataset of a project: its settings and its files."""

    def __init__(self, project: Project, name: str) -> None:
        self.project = project
        self.name = name
        self.dataset = project.datasets[name]
        root = project.root

        self.default_sheet = root / "labels" / name / "labels.csv"
        self.grades = root / "labels" / name / "grades"
        self.settled = root / "labels" / name / "adjudicated.csv"
        self.scores = root / "scores" / name
        self.runs = root / "runs" / name
        self.pushed = project.pushed / name

        self.raw = root / "raw" / name
        self.downloads = self.raw / "sources"
        self.listings = self.raw / "listings"
        self.indexes = self.raw / "indexes"
        self.checksums = self.raw / "checksums.json"
        self.plan = self.raw / "plan.json"
        self.fingerprints = self.raw / "inputs"

        self.prepared = root / "prepared" / name
        self.media = self.prepared / "media"
        self.cuts = self.prepared / "cache" / "cuts"
        self.inspections = self.prepared / "cache" / "inspections.jsonl"
        self.shards = self.prepared / "cache" / "shards.json"
        self.stamps = self.prepared / "cache" / "stamps"
        self.ledger = self.prepared / "ledger.jsonl"
        self.rejected = self.prepared / "rejected.csv"
        self.audited = self.prepared / "audited.json"
        self.report = self.prepared / "report.html"
        self.release = self.prepared / "release"
        self.receipt = self.prepared / "receipt.json"

        self.cards = root / "cards" / name
        self.about = self.cards / "about.md"
        self.audit = self.cards / "audit.json"
        self.metrics = self.cards / "metrics.json"
        self.card = self.cards / "README.md"

    @property
    def sheet(self) -> Path | None:
        if self.dataset.sheet:
            return self.project.resolve(self.dataset.sheet)
        usable = self.default_sheet.exists() and not self.dataset.puzzles
        return self.default_sheet if usable else None

    def wrong_setting(self, keys: tuple[str, ...], problem: str) -> SettingsError:
        return wrong_setting(self.project.params, ("datasets", self.name, *keys), problem)

    def pool(self, jobs: int | None = None, scheduler: str | None = None) -> Pool:
        dataset = self.dataset
        return Pool(jobs or dataset.jobs, scheduler or dataset.scheduler, dataset.timeout)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Take the dataset for one stage, and clear what a killed run left."""
        with self.project.lock(self.name):
            for folder in (self.raw, self.indexes, self.fingerprints, self.prepared, self.cards):
                for leftover in folder.glob(f"{files.UNFINISHED}*"):
                    files.remove(leftover)
            yield
