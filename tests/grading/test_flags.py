"""Flags and notes reach the owner, and never a release. The names stand for people."""

import pytest

from clipset.grading.grades import Grade
from clipset.grading.remarks import WHOLE_CLIP
from clipset.grading.review import dismiss, drop, review_items
from clipset.grading.session import Grading
from tests.grading.test_grading import MOOD, read_csv
from tests.labels.test_written import row, save
from tests.studio import NAME, TASKS, contents

DRAFT = {"made_how": "drafted", "made_by": "some-model"}


@pytest.fixture
def asked(studio):
    """One clip, with two questions by ana and a draft."""
    studio.video("take0.mp4")
    studio.set(tasks={}, media={"frames": 2})
    save(studio, row("One?"), row("Two?"), row("Draft?", **DRAFT))
    studio.until("prepare")
    return studio


def sheet(studio, name, *rows):
    lines = ["filename,question,answer,flag,note", *(f"take0,{cells}" for cells in rows)]
    studio.write(f"labels/set/grades/{name}.csv", "\n".join(lines))


def queue(studio):
    return [(item.kind, item.text, *item.reasons) for item in review_items(studio.workspace)]


def test_the_queue_lists_flags_notes_and_drafts_even_while_the_dataset_is_stale(asked):
    sheet(asked, "ben", "One?,a,,dark", "Two?,,Ambiguous,which cup?", ",,broken,")
    sheet(asked, "cy", "Two?,b,unanswerable,")
    asked.video("take1.mp4")
    save(asked, row("New?", clips=[{"filename": "take1.mp4"}]))
    assert queue(asked) == [
        ("flag", "", "ben (broken)"),
        ("flag", "Two?", "ben (ambiguous): which cup?", "cy (unanswerable)"),
        ("note", "One?", "ben: dark"),
        ("draft", "Draft?", "Drafted by some-model"),
    ]
    assert [bool(item.handle) for item in review_items(asked.workspace)] == [0, 1, 1, 1]


def test_a_decision_clears_an_item_until_someone_says_more(asked):
    sheet(asked, "ben", "One?,a,broken,", "Two?,,ambiguous,a private remark")
    one, two, _ = sorted(review_items(asked.workspace), key=lambda i: (i.kind != "flag", i.text))
    grading = Grading.of_prepared(asked.workspace)
    dismiss(grading, one), drop(grading, two)
    assert [text for _, text, *_ in queue(asked)] == ["Draft?"]
    asked.until()
    assert [line["question"] for line in asked.questions()] == ["One?"]
    assert "1 was rejected in review." in asked.card()
    sheet(asked, "cy", "One?,,,it is broken")
    assert queue(asked)[0] == ("flag", "One?", "ben (broken)", "cy: it is broken")


def test_each_task_has_its_own_flag_and_note_even_one_called_flag(studio):
    studio.video("take0.mp4")
    studio.set(tasks=TASKS | {"flag": MOOD["mood"]}, media={"frames": 2}).until("prepare")
    studio.write("labels/set/grades/a.csv", "filename,hands,note\ntake0.mp4,yes,an old note")
    grading = Grading.open(studio.workspace)
    (entry,) = grading.gradable.entries
    flags = {"flag": "ambiguous", WHOLE_CLIP: "broken"}
    grading.save(grading.grades("a"), [(entry, Grade({"flag": "calm"}, flags=flags))])
    grading.save(grading.grades("a"), [(entry, Grade(notes={"flag": "=asleep"}))])
    saved = grading.grades("a").of_clip[entry.clip_id]
    assert (saved.answers, saved.flags) == ({"hands": "yes", "flag": "calm"}, flags)
    assert saved.notes == {"hands": "an old note", "flag": "=asleep"}
    assert read_csv(studio.workspace.grades / "a.csv")[-1]["grader_flag"] == "broken"
    grading.save(grading.grades("a"), [(entry, Grade(flags=dict.fromkeys(flags, "")))])
    assert [kind for kind, *_ in queue(studio)] == ["note", "note"]
