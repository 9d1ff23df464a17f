"""The configs with a row for each question: `examples`, and the one for the Hub's eval.yaml.

The Hub's eval.yaml supports only multiple choice about one picture.
"""

import base64
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml
from datasets import Features, List

from clipset.answers.choice import LETTERS
from clipset.base import files
from clipset.evaluate.prompts import Benchmark, fields_for
from clipset.evaluate.setup import Setup
from clipset.publish import shards
from clipset.publish.gate import PublicRecord
from clipset.publish.shards import TEXT, example_features, write_by_clip
from clipset.records import Row
from clipset.release.examples import CONFIG, fields_of, modality_of
from clipset.release.info import EVAL_YAML, ReleaseInfo
from clipset.release.manifest import FOLDERS, ManifestRow
from clipset.release.questions import clip_ids_in, question_of

EVAL_CONFIG = "eval"
SHARD = f"{FOLDERS[EVAL_CONFIG]}/test-0000.parquet"
MOST_QUESTIONS, MOST_BYTES = 1000, 100_000_000
"""Limits on the eval config, of which Inspect loads a copy of the picture for each question."""
EVAL_COLUMNS = Features(
    dict.fromkeys(("question_id", "input", "target", "picture"), TEXT) | {"choices": List(TEXT)}
)


class Examples:
    def __init__(self, info: ReleaseInfo, contents: PublicRecord, root: Path) -> None:
        """Media are read from `root`."""
        self._info, self._lines, self._root = info, contents.questions, root
        self._row_of = {row.clip_id: row for row in contents.rows}
        self._benchmark, self._setup = Benchmark.of(info), Setup(modality=modality_of(info))

    def shards(self) -> Iterator[shards.Shard]:
        """The config's shards. Which one holds a question depends on no label and no result."""
        by_split: dict[str, shards.Weighed] = defaultdict(list)
        counted: set[str] = set()
        for line in sorted(self._lines, key=clip_ids_in):
            first_shown = set(clip_ids_in(line)) - counted
            counted |= first_shown
            weight = sum(shards.size_of(self._media(clip), self._root) for clip in first_shown)
            by_split[line["split"]].append((line, weight))
        for name, members in shards.by_ranges(CONFIG, by_split):
            lines = [line for line, _ in members]
            yield shards.Shard(name, len(lines), self._recipe(lines), partial(self._write, lines))

    def _recipe(self, lines: list[Row]) -> str:
        media = [self._media(clip_id) for line in lines for clip_id in clip_ids_in(line)]
        texts = list(map(self._texts, lines))
        return files.digest(texts, media, self._setup.modality, self._benchmark.grid)

    def _write(self, lines: list[Row], path: Path) -> None:
        def example(line: Row, pictures: list[bytes]) -> Row:
            images = [{"bytes": picture, "path": None} for picture in pictures]
            return self._texts(line) | {"images": images}

        write_by_clip(path, example_features(self._info), lines, self._pictures, example)

    def _texts(self, line: Row) -> Row:
        rows = [self._row_of[clip_id] for clip_id in clip_ids_in(line)]
        prompt = self._benchmark.prompt(question_of(line, self._info), rows, self._setup)
        return fields_of(line, self._info) | {"prompt": prompt}

    def _media(self, clip_id: str) -> list[tuple[str, str | None]]:
        row = self._row_of[clip_id]
        return list(row.media(fields_for(row, self._setup)))

    def _pictures(self, clip_id: str) -> list[bytes]:
        stored = shards.read_media(self._media(clip_id), self._root)
        shown = self._benchmark.media(self._row_of[clip_id], stored, self._setup)
        return [picture for _, picture in shown]


def suited(info: ReleaseInfo, contents: PublicRecord, root: Path) -> list[Row]:
    """The questions that a model is asked by default, if eval.yaml can express them all."""
    if info.modality not in (None, "filmstrip"):
        return []
    others = list(info.tasks)[1:]
    lines = [q for q in contents.questions if q["split"] == "test" and q["task"] not in others]
    if len(lines) > MOST_QUESTIONS or not all(map(_is_expressible, lines)):
        return []
    strips = {row.clip_id: root / row.filmstrip for row in contents.rows if row.filmstrip}
    return lines if sum(strips[q["clip_id"]].stat().st_size for q in lines) <= MOST_BYTES else []


def _is_expressible(line: Row) -> bool:
    """Whether the question shows one clip, and its answer is one of its lettered options."""
    options = line["options"] or ()
    return (
        1 < len(options) <= len(LETTERS)
        and line["answer"] in options
        and len(clip_ids_in(line)) == 1
    )


def _subjects(rows: list[ManifestRow]) -> str:
    return " and ".join(sorted({"photos" if row.is_photo else "video clips" for row in rows}))


def write_eval(
    info: ReleaseInfo, lines: list[Row], rows: list[ManifestRow], root: Path, folder: Path
) -> None:
    row_of, benchmark = {row.clip_id: row for row in rows}, Benchmark.of(info)

    def filmstrip(clip_id: str) -> list[bytes]:
        return [(root / row_of[clip_id]["filmstrip"]).read_bytes()]

    def sample(line: Row, pictures: list[bytes]) -> Row:
        row, question = row_of[line["clip_id"]], question_of(line, info)
        shown = benchmark.introduction(row, Setup(modality="filmstrip"))
        rules = f"\n\nRules: {question.rules}" if question.rules else ""
        picture = base64.b64encode(pictures[0]).decode()
        return {
            "question_id": question.question_id,
            "input": "\n\n".join(filter(None, [shown, question.question + rules])),
            "target": LETTERS[line["options"].index(question.answer)],
            "picture": f"data:image/jpeg;base64,{picture}",
            "choices": line["options"],
        }

    (folder / SHARD).parent.mkdir()
    write_by_clip(folder / SHARD, EVAL_COLUMNS, lines, filmstrip, sample)
    fields = {"input": "input", "target": "target", "choices": "choices", "input_image": "picture"}
    task = {
        "id": "filmstrip",
        "config": EVAL_CONFIG,
        "split": "test",
        "field_spec": fields | {"metadata": ["question_id"]},
        "solvers": [{"name": "multiple_choice"}],
        "scorers": [{"name": "choice"}],
    }
    about = f"Multiple-choice questions about {_subjects(rows)}, version {info.version}."
    described = {
        "name": info.title,
        "description": about,
        "evaluation_framework": "inspect-ai",
        "tasks": [task],
    }
    files.write(folder / EVAL_YAML, yaml.safe_dump(described, sort_keys=False, allow_unicode=True))
