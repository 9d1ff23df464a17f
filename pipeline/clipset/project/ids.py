"""Opaque, stable ids, which hide names and order from anyone who lacks the key.

clipset.lock records which key made them. It holds no secret.
"""

import hmac
import json
import os
import secrets
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock

from clipset.base import files
from clipset.base.text import fold, nfc
from clipset.errors import SettingsError
from clipset.records import Record, Span

KEY_VARIABLE = "CLIPSET_ID_KEY"


@dataclass(frozen=True)
class Ids:
    key: str = field(repr=False)

    @staticmethod
    def is_available(key_file: Path) -> bool:
        return bool(os.environ.get(KEY_VARIABLE, "").strip()) or key_file.exists()

    @classmethod
    def load(cls, key_file: Path) -> "Ids":
        """Use the key in the environment, else the one in `key_file`, made on first use."""
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            return cls(key)
        if not key_file.exists():
            _create_key(key_file)
        if key := key_file.read_bytes().decode("utf-8-sig", errors="replace").strip():
            return cls(key)
        raise SettingsError(
            f"{key_file} is empty. Restore it, or delete it and run `clipset key --replace`."
        )

    def clip(self, source: str, video: str, span: Span, variant: Sequence[str] = ()) -> str:
        return "c" + self._sign("clip", source, nfc(video), *span, *variant).hex()[:16]

    def group(self, source: str, recording: str) -> str:
        return "g" + self._sign("group", source, nfc(recording)).hex()[:16]

    def named(self, kind: Literal["group", "pair"], name: str) -> str:
        """The id of a group or pair that a sheet names. Its source and letter case do not count."""
        return kind[0] + self._sign("named", kind, fold(name)).hex()[:16]

    def luck(self, name: str) -> float:
        """A number from 0 up to 1 that decides a group's split. Any change here moves clips."""
        return int.from_bytes(self._sign("split", nfc(name))[:6]) / 2**48

    def canary(self, dataset: str) -> str:
        return f"clipset-canary:{uuid.UUID(bytes=self._sign('canary', dataset)[:16], version=4)}"

    def seed(self, dataset: str, source: str, split: str) -> bytes:
        """A split's secret seed. Anyone who has it can draw the puzzles and read their answers."""
        return self._sign("seed", dataset, source, split)

    def scene(self, digest: str) -> str:
        """An id of a puzzle's scene. Without the key, it cannot be used to test a guessed
        answer.
        """
        return "s" + self._sign("scene", digest).hex()[:24]

    def grader_token(self, dataset: str, grader: str) -> str:
        """Ties a returned file to its grader, so that nobody can send grades as another."""
        return self._sign("grader", dataset, fold(grader)).hex()[:24]

    def verdict_secret(self) -> str:
        """What a judge's verdicts are named with, so that they tell no answer without the key."""
        return self._sign("verdicts").hex()

    def fingerprint(self) -> str:
        """A short value that tells two keys apart and reveals neither."""
        return self._sign("fingerprint").hex()[:16]

    def _sign(self, *parts: str | int) -> bytes:
        # JSON keeps ("ab", "c") apart from ("a", "bc"). Any change here changes every id.
        return hmac.digest(self.key.encode(), json.dumps(parts).encode(), "sha256")


def _create_key(key_file: Path) -> None:
    key_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.write(key_file.parent / ".gitignore", "*\n")
    with FileLock(key_file.with_suffix(".lock")):
        if not key_file.exists():
            files.write(key_file, secrets.token_hex(32) + "\n", durable=True)
            key_file.chmod(0o600)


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
