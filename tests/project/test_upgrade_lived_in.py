"""A project that version 0.3.0 graded, judged, vetted and pushed opens whole."""

import json

from tests.history import FORMAT_3, extract
from tests.lived_in import REPORTS, command_line, live_in
from tests.studio import NAME, contents


def has_all_of(new, old):
    """Whether the JSON `new` has every value of `old`. It may have gained keys."""
    if isinstance(old, dict):
        return all(key in new and has_all_of(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(has_all_of, new, old))
    return new == old


def test_its_ids_labels_grades_verdicts_and_runs_are_the_same(studio, hub, chat, tmp_path):
    with command_line(extract(FORMAT_3, "pipeline", tmp_path), studio.root) as earlier:
        live_in(studio, earlier, chat)
        reports = {command: json.loads(earlier(*command)) for command in REPORTS}
    rows, questions, sheets = studio.rows(), studio.questions(), contents(studio.root / "labels")
    chat.requests.clear()

    for _ in ("as it was stored", "after a build"):
        for command, report in reports.items():
            assert has_all_of(studio.run(*command).json(), report), command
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
