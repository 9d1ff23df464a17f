"""A project that starts from footage alone."""

from itertools import pairwise

import pytest

from clipset.authoring.clips import clips_in
from clipset.building.footage import Library
from clipset.questions.written import Shown
from tests.questions.rows import row, save
from tests.studio import NAME, clipset

DRAFT = {"made_how": "drafted", "made_by": "some-model"}


@pytest.fixture
def bare(studio):
    studio.video("take0.mp4", 60)
    studio.video("take1.mp4", 60)
    return studio.set(tasks={}, jobs=1)


def offered(studio):
    clips = clips_in(Library(studio.workspace, studio.workspace.pool()))
    return [(clip.filename, *clip.span) for clip in clips]


def find(studio, *options):
    return studio.run("find", NAME, "--seconds", 1, "--json", *options).json()["added"]


def test_init_with_only_videos_makes_no_task_and_names_the_next_steps(bare):
    said = bare.run("init", "new", "--videos", "videos").out
    assert all(f"clipset {step} new" in said for step in ("find", "write", "draft", "derive"))
    assert "tasks:" not in (bare.root / "new" / "params.yaml").read_text()
    said = clipset("find", "new", "--seconds", 1, "--jobs", 1, cwd=bare.root / "new").out
    assert "clipset write new" in said and "clipset grade" not in said


@pytest.mark.parametrize(
    "command",
    [
        "fetch", "prepare", "audit", "pack", "push --dry-run", "grade --grader ana", "agree",
        "repair", "verify", "preview --out p.png", "score replies.jsonl",
    ],
)  # fmt: skip
def test_a_command_that_needs_questions_says_how_to_make_them(bare, command):
    name, *options = command.split()
    assert "has no questions yet" in bare.run(name, NAME, *options, status=1).err


def test_rejected_drafts_are_no_questions(bare):
    save(bare, row(**DRAFT, review_status="rejected"))
    assert "has no questions yet" in bare.run("fetch", NAME, status=1).err
    planned = bare.run("plan", NAME, "--json")
    assert "has no questions yet" in planned.err
    assert (planned.json()["videos"], planned.json()["clips"]) == (2, 0)


def test_with_only_drafts_the_audit_asks_for_a_review(bare):
    save(bare, row(**DRAFT))
    assert "clipset write set" in bare.run("plan", NAME).err
    bare.until("audit", status=1)
    (finding,) = bare.findings("labels")
    assert "No draft has been accepted" in finding["message"]
    assert "publish_drafts" in bare.findings("drafts", "warn")[0]["fix"]


def test_find_never_offers_a_span_twice(bare):
    save(bare, row(), row(clips=[Shown(filename="take1.mp4")]))
    found = find(bare, "--count", 2)
    found += find(bare, "--count", 2, "--motion")
    found += find(bare, "--count", 2, "--like", found[0]["clip_id"])
    assert len(found) == 6
    found += find(bare, "--count", 50)
    spans = [(clip["filename"], clip["start_frame"], clip["end_frame"]) for clip in found]
    spans = sorted([*spans, ("take0.mp4", 0, 10)])
    assert all(a[0] != b[0] or a[2] <= b[1] for a, b in pairwise(spans))
    assert find(bare) == []
    assert offered(bare) == sorted([*spans, ("take1.mp4", 0, 60)])
    bare.until("prepare")
    assert len(bare.ledger()) == 2
    assert "has no task" in bare.run("find", NAME, "--contrast", "yes", status=2).err


def test_the_first_question_does_not_hide_the_other_videos(bare):
    save(bare, row())
    assert offered(bare) == [("take0.mp4", 0, 10), ("take0.mp4", 0, 60), ("take1.mp4", 0, 60)]
    bare.set(exclude=["take1.mp4"]).source(window={"seconds": 2, "per_video": 1})
    assert offered(bare) == [("take0.mp4", 0, 10), ("take0.mp4", 20, 40)]


def test_an_answer_stays_with_the_footage_that_it_was_written_for(bare):
    save(bare, row(), row("Other?", clips=[Shown(source="own", filename="take1.mp4")]))
    bare.run("fetch", NAME)
    written, videos = bare.workspace.written, bare.root / "videos"

    (videos / "take0.mp4").rename(videos / "new.mp4")
    assert "written.csv" in bare.run("fetch", NAME, status=1).err
    bare.set(sources={"lab": bare.settings["sources"]["own"]})
    assert "new name in this file's `source` column" in bare.run("fetch", NAME, status=1).err
    written.write_text(written.read_text().replace("take0", "new").replace("own,", "lab,"))
    assert "has changed" not in bare.run("fetch", NAME).err

    bare.video("new.mp4", 60, seed=1)
    assert "new.mp4 has changed" in bare.run("fetch", NAME).err
    assert bare.run("plan", NAME, "--json").json()["labelled"] == 1
    bare.run("accept", NAME)
    assert bare.run("plan", NAME, "--json").json()["labelled"] == 2
