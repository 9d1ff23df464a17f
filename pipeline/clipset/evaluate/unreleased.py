"""Building a question's prompt and pictures from clips that are cut, but not yet released."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clipset.errors import SettingsError
from clipset.evaluate.examples import Example
from clipset.evaluate.prompts import Benchmark, fields_for
from clipset.evaluate.setup import Setup
from clipset.records import Question, Row, names
from clipset.release.reader import MediaBytes


@dataclass(frozen=True)
class ClipFiles:
    """A clip that has been cut."""

    folder: Path
    duration_sec: float | None
    """None for a photo or a still."""


def example_from_files(
    benchmark: Benchmark, question: Question, clips: Sequence[ClipFiles], setup: Setup
) -> Example:
    """The example that a release would give. Its `parts` are the texts and media, in order.

    `clips` follow `question.clip_ids`. The question must have its frame times and picture size,
    where its answer type needs them.
    """
    rows: list[Row] = []
    stored: MediaBytes = {}
    for clip_id, clip in zip(question.clip_ids, clips, strict=True):
        row, media = _read(clip_id, clip, setup)
        rows.append(row)
        stored |= media
    return Example.of(benchmark, rows[0], stored, question, setup, other_rows=rows[1:])


def _read(clip_id: str, clip: ClipFiles, setup: Setup) -> tuple[Row, MediaBytes]:
    """The clip's row, as far as a prompt needs it, and the media that the setup shows."""
    paths = {path.name: str(path) for path in sorted(clip.folder.iterdir())}
    row: Row = {
        "clip_id": clip_id,
        "duration_sec": clip.duration_sec,
        "video": paths.get(names.VIDEO),
        "frames": [paths[name] for name in names.frames_among(paths)],
        "filmstrip": paths.get(names.FILMSTRIP),
        "image": paths.get(names.IMAGE),
    }
    media: MediaBytes = {}
    for name in fields_for(row, setup):
        if not row[name]:
            raise SettingsError(f"The dataset has no {setup.modality}. Choose another --modality.")
        is_list = isinstance(row[name], list)
        media = {path: Path(path).read_bytes() for path in (row[name] if is_list else [row[name]])}
        sums = [hashlib.sha256(data).hexdigest() for data in media.values()]
        row[f"{name}_sha256"] = sums if is_list else sums[0]
    return row, media
