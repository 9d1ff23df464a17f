"""Scoring replies with a release's own copy of this folder: python -m scoring replies.jsonl"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from . import samples


def scores(replies: Path) -> dict[str, Any]:
    """The figures of each model on each task and split that it has begun."""
    known = Path(__file__).with_name("samples.jsonl").read_bytes().splitlines()
    by_id = {sample["id"]: sample for sample in map(json.loads, known)}
    marks: dict[Any, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    for number, line in enumerate(replies.read_bytes().splitlines(), 1):
        try:
            reply = json.loads(line) if line.strip() else {}
            if reply.get("response") is not None:
                sample = by_id[reply["question_id"]]
                name = reply.get("model", replies.stem), sample["task"], sample["split"]
                marks[name][sample["id"]].append(samples.marks(sample, reply["response"]))
        except (ValueError, KeyError, TypeError, AttributeError):
            sys.exit(
                f"Error: {replies}, line {number}: it needs a `response`, and the `question_id` "
                "of a question whose answer this release publishes."
            )
    found: dict[str, Any] = defaultdict(dict)
    for (model, task, split), marked in marks.items():
        means = (
            ({name: fmean(mark[name] for mark in own) for name in own[0]}, by_id[key]["pair"])
            for key, own in marked.items()
        )
        total = sum((s["task"], s["split"]) == (task, split) for s in by_id.values())
        counts = {"n": len(marked), "total": total, "partial": len(marked) < total}
        found[model][f"{task}, {split}"] = counts | samples.summary(means)
    return found


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_file():
        sys.exit("Error: name one file of replies, as in: python -m scoring replies.jsonl")
    print(json.dumps(scores(Path(sys.argv[1])), indent=2))
