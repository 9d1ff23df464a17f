"""Tasks for other harnesses. Each holds its media, its credits and a copy of the marking code."""

import hashlib
import json
from dataclasses import fields, replace
from pathlib import Path
from typing import Literal, cast

from clipset import __version__, answers
from clipset.answers import Posed, samples, type_of
from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import some
from clipset.errors import SettingsError
from clipset.evaluate.environment import module_name, render, task_folder
from clipset.evaluate.examples import Example, Selection, typical_row
from clipset.evaluate.prompts import as_shown
from clipset.evaluate.runner import asked
from clipset.evaluate.setup import Modality, Options
from clipset.records import Question, Row
from clipset.release.reader import Release

Harness = Literal["verifiers", "inspect", "lmms-eval"]
PROGRAMS = {"verifiers": "pyproject.toml", "inspect": "task.py", "lmms-eval": "utils.py"}
MARKING = "clipset_marking"
CREDITS = ("ATTRIBUTION.md", "LICENSES/")
VERIFIERS_TASK = Path(__file__).with_name("verifiers_task.py")
SUFFIXES = {"image/jpeg": ".jpg", "image/png": ".png", "video/mp4": ".mp4"}


def write_task(release: Release, harness: Harness, target: Path, options: Options) -> list[str]:
    """Write the harness's tasks, one for each modality, and return their names."""
    name, usual = module_name(release), Selection(release, options)
    is_package = harness == "verifiers"
    if is_package:  # Its tasks are chosen when it runs.
        options = replace(options, task=options.task or ["all"])
    with task_folder(target, release, harness) as folder:
        home, sums = folder / name if is_package else folder, {}
        for modality in _modalities(
            release, harness, options, cast(Modality, usual.setup.modality)
        ):
            examples = Selection(release, replace(options, modality=modality)).examples()
            written = [_written(example, home, options.seed) for example in examples]
            files.write_jsonl(path := home / f"samples-{modality}.jsonl", written)
            sums[modality] = files.checksum(path)
            if harness == "lmms-eval":
                _write_index(folder, modality, written)
        _tell_of_limits(written, harness)
        marked = ((samples.marks(sample, ""), sample["pair"]) for sample in written)
        values = {
            "info": release.info,
            "name": name,
            "sums": sums,
            "metrics": list(dict.fromkeys(["accuracy", *samples.summary(marked)])),
            "version": __version__,
            "options": options,
            "tasks": list(dict.fromkeys(question.task for question in usual.questions)),
        }
        for modality in sums if harness == "lmms-eval" else ():
            text = render("lmms-eval/task.yaml", values | {"modality": modality})
            files.write(folder / f"{name}_{modality}.yaml", text)
        for page in ("README.md", PROGRAMS[harness]):
            files.write(folder / page, render(f"{harness}/{page}", values))
        for credit in (n for n in release.info.files if n.startswith(CREDITS)):
            files.write(files.inside(home, credit), release.file(credit).read_bytes())
        copy_marking_code(home / ("answers" if is_package else MARKING))
        if is_package:
            files.write(home / "__init__.py", render("verifiers/module.py", values))
            files.write(home / "evaluate" / VERIFIERS_TASK.name, VERIFIERS_TASK.read_bytes())
    return [name.replace("_", "-")] if is_package else [f"{name}_{modality}" for modality in sums]


def copy_marking_code(folder: Path) -> None:
    for module in Path(answers.__file__).parent.glob("*.py"):
        # The real __init__ imports clipset to find plug-ins, so its copy is empty.
        files.write(folder / module.name, b"" if module.stem == "__init__" else module.read_bytes())


def markable(question: Question) -> Row:
    """All that the copied marking code needs of a question."""
    kind = type(getattr(type_of(question), "form", type_of(question)))
    package, _, module = kind.__module__.rpartition(".")
    return {
        "id": question.question_id,
        "marker": f"{module}:{kind.__name__}" if package == answers.__name__ else None,
        "posed": {part.name: getattr(question, part.name) for part in fields(Posed)},
    } | {name: getattr(question, name) for name in ("task", "split", "pair")}


def _modalities(
    release: Release, harness: Harness, options: Options, usual: Modality
) -> list[Modality]:
    """The modalities to write. The first is the default, which is the one that `eval` takes."""
    offered, row = [usual], typical_row(release.rows)
    if not (options.modality or options.frames or options.fps):
        offered += [name for name in ("frames", "filmstrip", "video") if row.get(name)]
        if harness == "verifiers":
            offered += ["tiles", "text"] if row.filmstrip else ["text"]
    if not (offered := [name for name in offered if (name, harness) != ("video", "verifiers")]):
        raise SettingsError(
            "verifiers takes no video. Use `clipset eval --modality video`, or another modality."
        )
    return list(dict.fromkeys(offered))


def _write_index(folder: Path, modality: str, written: list[Row]) -> None:
    """lmms-eval loads through Arrow, which would guess the types of a sample's other fields."""
    index = (
        {"id": sample["id"], "modality": modality, "group": sample["group"]}
        | {"target": json.dumps(sample["posed"]["answer"])}
        for sample in written
    )
    files.write_jsonl(folder / f"index-{modality}.jsonl", index)


def _tell_of_limits(written: list[Row], harness: Harness) -> None:
    if any(sample["posed"]["answer"] is None for sample in written):
        notice("Withheld answers score 0 in the harness. The dataset's owner can score its logs.")
    if kinds := {sample["posed"]["answer_type"] for sample in written if not sample["marker"]}:
        notice(
            f"The answer type {some(sorted(kinds))} is a plug-in, so {harness} must run where "
            "clipset and that plug-in are installed."
        )


def _written(example: Example, folder: Path, seed: int) -> Row:
    sample, media = sample_of(example, seed)
    for name in (name for name in media if not (folder / name).exists()):
        files.write(folder / name, media[name])
    return sample


def sample_of(example: Example, seed: int) -> tuple[Row, dict[str, bytes]]:
    """An example as plain JSON, and its media by the names that it has there."""
    question = as_shown(example.question, example.setup)
    names = [f"media/{hashlib.sha256(d).hexdigest()}{SUFFIXES[mime]}" for mime, d in example.media]
    sample = markable(question) | {
        "prompt": example.prompt,
        "media": names,
        "headings": [example.headings.get(place) for place in range(len(names))],
        "group": question.group,
        "difficulty": question.difficulty,
        "lot": [question.pair or question.key, question.task],
        "asked": asked(example) | {"seed": seed},
    }
    return sample, {name: data for name, (_, data) in zip(names, example.media, strict=True)}
