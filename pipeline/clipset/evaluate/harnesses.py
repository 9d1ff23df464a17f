"""Tasks for Inspect and lmms-eval. Each holds its media and a copy of the marking code."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Literal, cast

from clipset import __version__, answers
from clipset.answers import samples, type_of
from clipset.base import files
from clipset.base.console import notice
from clipset.errors import ClipsetError
from clipset.evaluate.environment import module_name, render, task_folder
from clipset.evaluate.examples import Example, Selection, default_modality, typical_row
from clipset.evaluate.prompts import as_shown
from clipset.evaluate.runner import asked
from clipset.evaluate.setup import Modality, Options
from clipset.records import Row
from clipset.release.reader import Release

Harness = Literal["inspect", "lmms-eval"]
MARKING = "clipset_marking"
SUFFIXES = {"image/jpeg": ".jpg", "image/png": ".png", "video/mp4": ".mp4"}


def write_task(release: Release, harness: Harness, target: Path, options: Options) -> list[str]:
    """Write the harness's tasks, one for each modality, and return their names."""
    name, row = module_name(release), typical_row(release.rows)
    offered: list[Modality] = ["frames", "filmstrip", "video"]
    offered = [modality for modality in offered if row.get(modality)] or ["filmstrip"]
    if options.modality or options.frames:
        offered = [cast(Modality, Selection(release, options).setup.modality)]
    else:  # The first is the default, which must be the one that `eval` takes.
        default = default_modality(release.info.modality, row, options)
        offered = list(dict.fromkeys([default, *offered]))
    with task_folder(target, release, harness) as folder:
        sums, metrics = {}, {"accuracy": None}
        for modality in offered:
            selection = Selection(release, replace(options, modality=modality))
            written = [_sample(example, folder, options.seed) for example in selection.examples()]
            files.write_jsonl(path := folder / f"samples-{modality}.jsonl", written)
            sums[modality] = files.checksum(path)
            if harness == "lmms-eval":
                # lmms-eval loads through Arrow, which would guess the types of other fields.
                index = (
                    {
                        "id": sample["id"],
                        "modality": modality,
                        "group": sample["group"],
                        "target": json.dumps(sample["posed"]["answer"]),
                    }
                    for sample in written
                )
                files.write_jsonl(folder / f"index-{modality}.jsonl", index)
        if any(sample["posed"]["answer"] is None for sample in written):
            notice(
                "Withheld answers score 0 in the harness. The dataset's owner can score its logs."
            )
        metrics |= dict.fromkeys(
            samples.summary((samples.marks(sample, ""), sample["pair"]) for sample in written)
        )
        values = {
            "info": release.info,
            "name": name,
            "sums": sums,
            "metrics": list(metrics),
            "version": __version__,
        }
        for modality in sums if harness == "lmms-eval" else ():
            text = render("lmms-eval/task.yaml", values | {"modality": modality})
            files.write(folder / f"{name}_{modality}.yaml", text)
        for page in ("README.md", "task.py" if harness == "inspect" else "utils.py"):
            files.write(folder / page, render(f"{harness}/{page}", values))
        for module in Path(answers.__file__).parent.glob("*.py"):
            # The real __init__ imports clipset to find plug-ins, so its copy is empty.
            files.write(
                folder / MARKING / module.name,
                b"" if module.stem == "__init__" else module.read_bytes(),
            )
    return [f"{name}_{modality}" for modality in sums]


def _sample(example: Example, folder: Path, seed: int) -> Row:
    question = as_shown(example.question, example.setup)
    kind = type(getattr(type_of(question), "form", type_of(question)))
    package, _, module = kind.__module__.rpartition(".")
    if package != answers.__name__:
        raise ClipsetError(
            f"The answer type '{question.answer_type}' is a plug-in, which a task that runs "
            "without clipset cannot mark. Use `clipset eval`, or --for verifiers."
        )
    media = {
        f"media/{hashlib.sha256(data).hexdigest()}{SUFFIXES[mime]}": data
        for mime, data in example.media
    }
    for name in (name for name in media if not (folder / name).exists()):
        files.write(folder / name, media[name])
    return {
        "id": question.question_id,
        "prompt": example.prompt,
        "media": [name for _, data in example.media for name in media if media[name] == data],
        "headings": [example.headings.get(place) for place in range(len(example.media))],
        "marker": f"{module}:{kind.__name__}",
        "posed": example.posed,
        "pair": question.pair,
        "group": question.group,
        "asked": asked(example) | {"seed": seed},
    }
