"""A project that version 0.3.0 graded, judged, vetted and pushed opens whole."""

import json

import pytest

from tests.history import FORMAT_3, extract
from tests.lived_in import REPORTS, command_line, live_in
from tests.studio import NAME, contents


def lost(new, old, path=""):
    """The values of the JSON `old` that `new` lacks. It may have gained keys."""
    if "/ablations/" in path and path.endswith("/interval"):
        return []  # Where it contradicted the paired test, it has moved.
    if isinstance(old, dict) and isinstance(new, dict):
        return [f for key in old for f in lost(new.get(key, "gone"), old[key], f"{path}/{key}")]
    if isinstance(old, list) and len(new) == len(old):
        return [f for ours, theirs in zip(new, old, strict=True) for f in lost(ours, theirs, path)]
    return [] if new == pytest.approx(old) else [(path, old, new)]


def test_its_ids_labels_grades_verdicts_and_runs_are_the_same(studio, hub, chat, tmp_path):
    with command_line(extract(FORMAT_3, "pipeline", tmp_path), studio.root) as earlier:
        live_in(studio, earlier, chat)
        reports = {command: json.loads(earlier(*command)) for command in REPORTS}
    rows, questions, sheets = studio.rows(), studio.questions(), contents(studio.root / "labels")
    chat.requests.clear()

    for _ in ("as it was stored", "after a build"):
        for command, report in reports.items():
            assert lost(studio.run(*command).json(), report) == [], command
        studio.until()
    assert (studio.rows(), studio.questions()) == (rows, questions)
    now = contents(studio.root / "labels")
    assert all(now[name] == sheets[name] for name in sheets if name.endswith(".csv"))

    server = ("--base-url", chat.base_url)
    studio.run(
        "eval", NAME, "--task", "all", "--model", "a", "--ablate", "--out", "a.jsonl", *server
    )
    studio.run("judge", NAME, "a.jsonl", "b.jsonl", "--model", "judge", *server)
    studio.run("vet", NAME, "--model", "a", "--tests", "blind", *server)
    assert not chat.requests
    saved = set(contents(studio.root / "scores"))
    studio.run("score", NAME, "a.jsonl", "b.jsonl", "--save")
    assert set(contents(studio.root / "scores")) == saved

    studio.set(version="1.0.1").until()
    assert "Pushed" in studio.run("push", NAME).out
    assert "set 1.0.0" in studio.run("trace", rows[0]["clip_id"]).out
