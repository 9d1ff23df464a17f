"""Running a model on a small release."""

import json

from tests.studio import NAME


def replies(studio, model, *answers, name=None):
    """Each of `answers` is one clip's replies, in the order of the files: yes, no, yes, no."""
    ids = [row["clip_id"] for _, row in sorted(studio.by_file().items())]
    lines = [
        {"clip_id": clip, "model": model, "task": "hands", "response": one}
        for clip, given in zip(ids, answers, strict=False)
        for one in given
    ]
    return studio.write(
        name or f"{model}.jsonl", "".join(json.dumps(line) + "\n" for line in lines)
    )


def evaluate(studio, chat, *options, status=0):
    return studio.run(
        "eval",
        NAME,
        "--model",
        "script",
        "--base-url",
        chat.base_url,
        "--out",
        "out.jsonl",
        *options,
        status=status,
    )
