"""The Hub's eval.yaml and its config. It supports only multiple choice about one picture."""

import base64
from pathlib import Path

import yaml
from datasets import Features, List

from clipset.answers.choice import LETTERS
from clipset.base import files
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.setup import Setup
from clipset.publish.contents import PublicRecord
from clipset.publish.features import TEXT
from clipset.publish.repeated import write_by_clip
from clipset.records import Row
from clipset.release.info import EVAL_YAML, ReleaseInfo
from clipset.release.manifest import ManifestRow
from clipset.release.questions import clip_ids_in, question_of
from clipset.release.schema import FOLDERS

EVAL_CONFIG = "eval"
SHARD = f"{FOLDERS[EVAL_CONFIG]}/test-0000.parquet"
MOST_QUESTIONS, MOST_BYTES = 1000, 100_000_000
"""Limits on the eval config, of which Inspect loads a copy of the picture for each question."""
EVAL_COLUMNS = Features(
    dict.fromkeys(("question_id", "input", "target", "picture"), TEXT) | {"choices": List(TEXT)}
)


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
