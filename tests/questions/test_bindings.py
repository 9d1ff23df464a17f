"""A label or a withdrawal never lands on other footage."""

import shutil
from itertools import product

import pytest

from clipset.grading.grades import Grade, place_of
from clipset.grading.session import Grading
from clipset.questions.decisions import clip_key, save_dropped
from clipset.records import LedgerEntry
from tests.studio import NAME, OWN, TASKS


def swap(studio, one, other):
    a, b, spare = (studio.root / "videos" / name for name in (one, other, "spare"))
    a.rename(spare), b.rename(a), spare.rename(b)


def as_a_clone(studio):
    for built in ("raw", "prepared"):
        shutil.rmtree(studio.root / built)


def test_a_namesake_does_not_release_a_withdrawn_video(studio):
    studio.source(assume={"hands": "no"}).set(exclude=["x.mp4"])
    studio.video("day1/x.mp4"), studio.video("y.mp4")
    studio.until()
    as_a_clone(studio)
    studio.video("x.mp4")
    assert "would release day1/x.mp4" in studio.until("fetch", status=2).err
    studio.set(exclude=["day1/x.mp4"]).until()
    assert set(studio.by_file()) == {"x.mp4", "y.mp4"}


@pytest.mark.parametrize("by_id", [False, True])
def test_withdrawn_footage_does_not_come_back_under_another_name(studio, by_id):
    studio.labelled(3).until()
    entry = studio.by_file()["take0.mp4"]["clip_id"] if by_id else "take0.mp4"
    studio.set(exclude=[entry]).until()
    swap(studio, "take0.mp4", "take1.mp4")
    assert "is now in take1.mp4" in studio.until("fetch", status=2).err


def test_the_original_of_an_excluded_copy_stays_once_it_is_accepted(studio):
    studio.labelled(2).set(exclude=["copy.mp4"])
    shutil.copy(studio.root / "videos/take0.mp4", studio.root / "videos/copy.mp4")
    studio.run("accept", NAME, "take0.mp4")
    studio.until()
    studio.set(title="Again").until()
    assert len(studio.rows()) == 2


def test_a_row_does_not_move_to_a_new_namesake(studio):
    studio.video("day1/x.mp4")
    studio.sheet("filename,answer", "x.mp4,yes").until()
    as_a_clone(studio)
    studio.video("x.mp4")
    assert "row 2: 'x.mp4' meant day1/x.mp4" in studio.until("fetch", status=1).err
    studio.sheet("filename,answer", "day1/x.mp4,yes", "x.mp4,no").until()
    assert {name: row["answer"] for name, row in studio.by_file().items()} == {
        "day1/x.mp4": "yes",
        "x.mp4": "no",
    }


def test_swapped_files_lose_their_labels_until_someone_decides(studio):
    studio.labelled(4).until()
    as_a_clone(studio)
    swap(studio, "take0.mp4", "take1.mp4")
    for _ in range(2):
        studio.set(title=f"Try {_}").until()
        assert set(studio.by_file()) == {"take2.mp4", "take3.mp4"}
        assert "take0.mp4, take1.mp4 has changed" in studio.findings("labels")[0]["message"]
    studio.run("accept", NAME, "take1.mp4")
    studio.sheet("filename,answer", "take0.mp4,no", "take1.mp4,no").until()
    assert {name: row["answer"] for name, row in studio.by_file().items()} == {
        "take0.mp4": "no",
        "take1.mp4": "no",
    }


def test_putting_the_file_back_restores_its_label(studio):
    studio.labelled(2).until()
    studio.video("take0.mp4", first=9)
    studio.until()
    assert len(studio.rows()) == 1
    studio.video("take0.mp4")
    studio.until()
    assert len(studio.rows()) == 2


def test_a_label_that_only_the_audit_saw_is_bound_too(studio):
    studio.labelled(2).sheet("filename,answer", "take1.mp4,no").until()
    studio.sheet("filename,answer", "take1.mp4,no", "take0.mp4,yes").run("audit", NAME)
    studio.video("take0.mp4", first=9)
    assert "take0.mp4 has changed" in studio.until("fetch").err


def test_grading_again_confirms_the_same_label(studio):
    studio.labelled(2).set(label_origin="human").until()
    studio.video("take0.mp4", first=9)
    studio.until("prepare")
    studio.write("labels/set/grades/ana.csv", "filename,answer\ntake0.mp4,yes\n")
    studio.run("agree", NAME, "--write")
    studio.until()
    assert studio.by_file()["take0.mp4"]["answer"] == "yes"


def test_only_what_was_published_counts_as_withdrawn(studio, hub):
    studio.labelled(3).set(exclude=["take0.mp4"], hub={"repo": "me/set"}).until()
    assert "Left out of this release: 1 excluded." in studio.card()
    studio.run("push", NAME)
    studio.set(exclude=["take0.mp4", "take1.mp4"], version="1.1.0").until()
    assert "Left out of this release: 1 excluded, 1 withdrawn." in studio.card()


def rename_source(studio):
    studio.set(sources={"renamed": OWN})


def rename_task(studio):
    studio.set(tasks={"seen": TASKS["hands"]})


def rename_choices(studio):
    studio.set(tasks={"hands": TASKS["hands"] | {"choices": ["present", "no"]}})
    studio.sheet("filename,answer", "take0.mp4,present", "take1.mp4,no")


def rename_file(studio):
    (studio.root / "videos/take0.mp4").rename(studio.root / "videos/new.mp4")
    studio.sheet("filename,answer", "new.mp4,yes", "take1.mp4,no")


def narrow_span(studio):
    studio.sheet("filename,start,end,answer", "take0.mp4,0,2,yes", "take1.mp4,,,no")


def take_row_out_and_put_it_back(studio):
    studio.sheet("filename,answer", "take1.mp4,no").until("fetch")
    studio.sheet("filename,answer", "take0.mp4,yes", "take1.mp4,no")


@pytest.mark.parametrize(
    ("edit", "built_between"),
    [
        *product([rename_source, rename_task, rename_choices, narrow_span], [True, False]),
        (rename_file, True),
        (take_row_out_and_put_it_back, True),
    ],
)
def test_no_edit_but_accept_frees_a_label_of_replaced_footage(studio, edit, built_between):
    studio.labelled(2).until("fetch")
    studio.video("take0.mp4", first=9)
    if built_between:
        studio.until("fetch")
    edit(studio)
    assert "has changed since it was labelled" in studio.until("fetch").err
    studio.until()
    assert set(studio.by_file()) == {"take1.mp4"}
    studio.run("accept", NAME)
    assert "2 labelled" in studio.set(title="Accepted").until("fetch").out


def test_rewording_does_not_free_an_answer_but_correcting_it_does(studio):
    studio.video("a.mp4")
    asked = {"filename": "a.mp4", "question": "How many?", "answer": 2}
    studio.ask(asked).until("fetch")
    studio.video("a.mp4", first=9)
    reworded = asked | {"question": "How many cups?"}
    assert "0 labelled" in studio.ask(reworded).until("fetch").out
    assert "1 labelled" in studio.ask(reworded | {"answer": 3}).until("fetch").out


def test_a_drop_follows_its_footage_or_is_reported(studio):
    studio.labelled(3).until()
    entry = next(LedgerEntry(**line) for line in studio.ledger() if "take0" in line["filename"])
    row = place_of(entry) | {"reason": "a shortcut", "key": clip_key(entry.footage, entry)}
    save_dropped(studio.workspace.dropped, [row])
    rename_source(studio)
    studio.until()
    assert set(studio.by_file()) == {"take1.mp4", "take2.mp4"}
    studio.video("take0.mp4", first=9)
    studio.until()
    assert any("no longer drop" in found["message"] for found in studio.findings("labels", "warn"))


def test_accept_brings_back_the_grades_of_the_named_video(studio):
    studio.video("a.mp4"), studio.video("b.mp4"), studio.video("c.mp4")
    asked = {"filename": "a.mp4", "question": "Which?", "options": ["x", "y"], "answer": ""}
    studio.ask(asked, beside_tasks=True).until("prepare")
    grading = Grading.open(studio.workspace)
    graded = {q.question_id: "yes" if q.task == "hands" else "y" for q in grading.to_grade()}
    grading.save(grading.grades("ana"), Grade(graded))
    studio.run("agree", NAME, "--write")
    studio.video("a.mp4", first=9), studio.video("b.mp4", first=9)
    studio.until()
    studio.run("accept", NAME, "a.mp4")
    studio.until()
    assert set(studio.by_file()) == {"a.mp4", "c.mp4"}
    assert sorted(line["answer"] for line in studio.questions()) == ["y", "yes", "yes"]
    kept = Grading.open(studio.workspace).grades("ana").answers
    assert sorted(kept) == sorted(line["question_id"] for line in studio.questions())


@pytest.mark.parametrize("builds_between", [False, True])
def test_accept_keeps_out_what_was_dropped_or_rewritten(studio, builds_between):
    studio.video("a.mp4"), studio.set(tasks={})
    head = "filename,question,answer,made_how,review_status,rewrite_of"
    rows = [head, *(f"a.mp4,{word}?,1,written,," for word in ("Kept", "Dropped", "Old"))]
    studio.write("labels/set/written.csv", "\n".join(rows))
    studio.until("prepare")
    grading = Grading.open(studio.workspace)
    (entry,) = grading.prepared.entries
    keys = {q.question: q.grade_keys(entry.footage)[0] for q in grading.questions}
    studio.write("labels/set/dropped.csv", f"filename,reason,key\na.mp4,why,{keys['Dropped?']}\n")
    rows.append(f"a.mp4,New?,1,drafted,accepted,{keys['Old?']}")
    studio.write("labels/set/written.csv", "\n".join(rows))
    studio.until()
    studio.video("a.mp4", seed=99)
    if builds_between:
        studio.until("audit", status=1)
    studio.run("accept", NAME)
    studio.until()
    assert {line["question"] for line in studio.questions()} == {"Kept?", "New?"}


OPEN = {"question": "Is it open?", "choices": ["yes", "no"]}
CLOSED = OPEN | {"question": "Is it closed?"}


@pytest.mark.parametrize(
    "tasks", [{"door": CLOSED}, {"shut": CLOSED}, {"shut": CLOSED, "door": OPEN}]
)
@pytest.mark.parametrize("has_lock", [True, False])
def test_labels_do_not_pass_to_another_question_until_it_is_accepted(studio, tasks, has_lock):
    studio.labelled().set(tasks={"door": OPEN}).until()
    if not has_lock:
        studio.workspace.wordings.unlink()
    studio.sheet("filename,answer,door", "take0.mp4,yes,yes", "take1.mp4,no,no").set(tasks=tasks)
    for _ in range(2):
        assert "clipset accept set" in studio.until("audit", status=1).out
    studio.run("accept", NAME)
    studio.until()


def test_a_mended_wording_and_a_renamed_task_keep_their_labels(studio):
    studio.labelled().set(tasks={"door": OPEN}).until()
    studio.set(tasks={"gate": OPEN}).until()
    studio.set(tasks={"gate": CLOSED | {"first_asked": OPEN["question"]}}).until()
    assert len(studio.rows()) == 2
