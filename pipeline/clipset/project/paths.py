"""Every path in a project."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import suggest
from clipset.base.workers import Pool
from clipset.errors import SettingsError, WrongKey
from clipset.project.git import set_up_drivers
from clipset.project.ids import KEY_VARIABLE, Ids, ProjectLock
from clipset.records import CLIP_ID
from clipset.records.settings import Dataset
from clipset.records.settings.dataset import Questions
from clipset.records.settings.params import read_params, wrong_setting

RESTORE_KEY = (
    f"Restore .clipset/id.key, or set {KEY_VARIABLE} to it. With another key every clip id "
    "changes, and saved results and excluded ids no longer apply; to do that on purpose, run "
    "`clipset key --replace`."
)
STARTER = Path(__file__).with_name("starter")
WORKFLOW = ".github/workflows/clipset.yml"


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.params = self.root / "params.yaml"
        self.pipeline = self.root / "dvc.yaml"
        self.pins = self.root / "sources.lock"
        self.lock_file = self.root / "clipset.lock"
        self.private = self.root / ".clipset"
        self.key_file = self.private / "id.key"
        self.pushed = self.private / "pushed"
        self.locations_file = self.private / "locations.json"
        self.dvc_cache = self.root / ".dvc" / "cache"
        self.packed = self.private / "packed-releases.txt"
        self.cached_builds = self.private / "cached-builds.json"

    @classmethod
    def find(cls, start: str | Path | None = None) -> "Project":
        """The project that holds `start`, or else the working directory."""
        start = Path(start or ".").resolve()
        for folder in (start, *start.parents):
            if (folder / "params.yaml").is_file():
                set_up_drivers(folder)
                return cls(folder)
        raise SettingsError(
            f"There is no params.yaml in {start} or above it. "
            "Change to a project's folder, or make one with `clipset init DIR`."
        )

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        """The settings of each dataset. One with a written.csv has `questions`, if only empty."""
        return {
            name: dataset.model_copy(update={"questions": dataset.questions or Questions()})
            if self.written_file(name).exists()
            else dataset
            for name, dataset in read_params(self.params).items()
        }

    def written_file(self, name: str) -> Path:
        return self.root / "labels" / name / "written.csv"

    @cached_property
    def ids(self) -> Ids:
        """The maker of ids. A changed key is refused, because it would change every id."""
        recorded = ProjectLock.read(self.lock_file).key_fingerprint
        if not Ids.is_available(self.key_file) and (recorded or self._was_built()):
            raise WrongKey(f"This project has had an id key, and it is not here. {RESTORE_KEY}")
        ids = Ids.load(self.key_file)
        if recorded == ids.fingerprint():
            return ids
        if not recorded and self._cards_match_key(ids):
            self._update_lock(key_fingerprint=ids.fingerprint())
        elif os.environ.get(KEY_VARIABLE) and not self._refers_to_ids():
            notice(f"{KEY_VARIABLE} is not the key that this project has had. {RESTORE_KEY}")
        else:
            where = KEY_VARIABLE if os.environ.get(KEY_VARIABLE) else self.relative(self.key_file)
            raise WrongKey(f"{where} is not the id key that this project has had. {RESTORE_KEY}")
        return ids

    def replace_key(self) -> Ids:
        """Accept the current key as the project's key, or make a new one if there is none."""
        self.ids = Ids.load(self.key_file)
        self._update_lock(key_fingerprint=self.ids.fingerprint())
        return self.ids

    def first_packed(self, name: str, version: str) -> str:
        """The day when this version was first packed. It is saved, so a rebuild is identical."""
        with self.lock("clipset.lock", quietly=True):
            lock, key = ProjectLock.read(self.lock_file), f"{name}@{version}"
            days = lock.first_packed | {key: lock.first_packed.get(key, date.today().isoformat())}
            lock.model_copy(update={"first_packed": days}).save(self.lock_file)
        return days[key]

    def _update_lock(self, **fields: object) -> None:
        with self.lock("clipset.lock", quietly=True):
            ProjectLock.read(self.lock_file).model_copy(update=fields).save(self.lock_file)

    def _was_built(self) -> bool:
        """Whether an earlier build left files. Version 0.1 recorded no fingerprint of the key."""
        traces = ("dvc.lock", "cards/*/audit.json", "scores/*/*", "raw/*/plan.json")
        return self.pushed.exists() or any(any(self.root.glob(trace)) for trace in traces)

    def _cards_match_key(self, ids: Ids) -> bool:
        """Whether the cards were made with this key. A card's canary text comes from the key."""
        cards = {
            path.parent.name: path.read_bytes() for path in self.root.glob("cards/*/README.md")
        }
        signed = {name: card for name, card in cards.items() if b"clipset-canary:" in card}
        return not signed or any(ids.canary(name).encode() in signed[name] for name in signed)

    def _refers_to_ids(self) -> bool:
        excluded = (entry for dataset in self.datasets.values() for entry in dataset.exclude)
        return any(self.root.glob("scores/*/*")) or any(map(CLIP_ID.fullmatch, excluded))

    def workspace(self, name: str) -> "Workspace":
        if name not in self.datasets:
            hint = suggest(name, self.datasets) or f" It has {', '.join(self.datasets)}."
            raise SettingsError(f"params.yaml has no dataset '{name}'.{hint}")
        return Workspace(self, name)

    def resolve(self, typed: str) -> Path:
        """The place on this machine of a path that is written in params or in a record."""
        for name, folder in self._locations.items():
            if PurePosixPath(typed).is_relative_to(name):
                return folder / PurePosixPath(typed).relative_to(name)
        return self.root / os.path.expanduser(typed)

    def locate(self, typed: str, folder: Path) -> None:
        """Record that the path `typed` in params means `folder` on this machine."""
        self._locations[PurePosixPath(typed).as_posix()] = folder.resolve()
        files.write(self.private / ".gitignore", "*\n")
        files.write_json(
            self.locations_file, {name: str(folder) for name, folder in self._locations.items()}
        )

    @cached_property
    def _locations(self) -> dict[str, Path]:
        return {
            name: Path(folder)
            for name, folder in files.read_cached_json(self.locations_file).items()
        }

    def relative(self, path: Path) -> str:
        """The path as records store it, which is the same on every machine."""
        for name, folder in self._locations.items():
            in_project = self.root.is_relative_to(folder) and path.is_relative_to(self.root)
            if path.is_relative_to(folder) and not in_project:
                return PurePosixPath(name, path.relative_to(folder)).as_posix()
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def user_files(
        self, folder: Path, on_unreadable: Callable[[str], object] = lambda _: None
    ) -> Iterator[str]:
        """The files below a source's folder, but never clipset's own output."""
        built = [self.root / name for name in ("raw", "prepared")]
        built += [self.root / "cards" / name for name in self.datasets]
        return files.walk(folder, frozenset(map(str, built)), on_unreadable)

    @contextmanager
    def lock(self, name: str, *, quietly: bool = False) -> Iterator[None]:
        """Hold the lock `name`, waiting for other runs. It is freed if its holder dies."""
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
        self.written = project.written_file(name)
        self.grades = root / "labels" / name / "grades"
        self.settled = root / "labels" / name / "adjudicated.csv"
        self.bindings = root / "labels" / name / "bindings.lock"
        self.wordings = root / "labels" / name / "wordings.lock"
        self.graded_answers = root / "labels" / name / "answers.csv"
        self.dropped = root / "labels" / name / "dropped.csv"
        self.vetted = root / "labels" / name / "vetted.csv"
        self.scores = root / "scores" / name
        self.verdicts = self.scores / "verdicts"
        self.runs = root / "runs" / name
        self.pushed = project.pushed / name

        self.raw = root / "raw" / name
        self.downloads = self.raw / "sources"
        self.listings = self.raw / "listings"
        self.indexes = self.raw / "indexes"
        self.scans = self.raw / "scans"
        self.checksums = self.raw / "checksums.json"
        self.plan = self.raw / "plan.json"
        self.fingerprints = self.raw / "inputs"

        self.prepared = root / "prepared" / name
        self.media = self.prepared / "media"
        self.cuts = self.prepared / "cache" / "cuts"
        self.inspections = self.prepared / "cache" / "inspections.jsonl"
        self.looks = self.prepared / "cache" / "looks"
        self.probes = self.prepared / "cache" / "probes"
        self.copies = self.prepared / "cache" / "copies.json"
        self.shards = self.prepared / "cache" / "shards.json"
        self.stamps = self.prepared / "cache" / "stamps"
        self.ledger = self.prepared / "ledger.jsonl"
        self.bundles = self.prepared / "bundles"
        self.made_from = self.bundles / "made-from.json"
        self.packed_from = self.prepared / "packed-from.json"
        self.history = self.prepared / "history"
        self.withheld = self.prepared / "withheld.json"
        self.rejected = self.prepared / "rejected.csv"
        self.audited = self.prepared / "audited.jsonl"
        self.findings = self.prepared / "findings.json"
        self.report = self.prepared / "report.html"
        self.release = self.prepared / "release"
        self.receipt = self.prepared / "receipt.json"

        self.cards = root / "cards" / name
        self.about = self.cards / "about.md"
        self.audit = self.cards / "audit.json"
        self.metrics = self.cards / "metrics.json"
        self.commits = self.cards / "commits.json"
        self.versions = self.cards / "versions.json"
        self.card = self.cards / "README.md"

    @property
    def sheet(self) -> Path | None:
        if self.dataset.sheet:
            return self.project.resolve(self.dataset.sheet)
        usable = self.default_sheet.exists() and not self.dataset.question_source
        return self.default_sheet if usable else None

    @property
    def questions(self) -> Path | None:
        """The annotation file that the user brought."""
        typed = self.dataset.questions and self.dataset.questions.file
        path = self.project.resolve(typed) if typed else None
        return None if path == self.written else path

    def require_footage(self, command: str) -> None:
        """Refuse a command that makes no sense for generated puzzles."""
        if source := self.dataset.question_source:
            raise SettingsError(
                f"{self.name} generates its own questions, and their answers are known by "
                f"construction. So it has no footage for `{command}`. To look at the "
                f"{source.noun}s, run `clipset preview {self.name} --out FILE.png`."
            )

    def wrong_setting(self, keys: tuple[str, ...], problem: str) -> SettingsError:
        return wrong_setting(self.project.params, ("datasets", self.name, *keys), problem)

    def pool(self, jobs: int | None = None, scheduler: str | None = None) -> Pool:
        dataset = self.dataset
        return Pool(jobs or dataset.jobs, scheduler or dataset.scheduler, dataset.timeout)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the dataset for one stage, and delete the unfinished files of a killed run."""
        with self.project.lock(self.name):
            for folder in (self.raw, self.indexes, self.fingerprints, self.prepared, self.cards):
                for leftover in folder.glob(f"{files.UNFINISHED}*"):
                    files.remove(leftover)
            yield
