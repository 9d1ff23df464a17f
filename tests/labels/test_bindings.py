"""A label or a withdrawal never lands on other footage."""

import shutil

import pytest

from tests.studio import NAME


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


def test_excluding_a_copy_leaves_its_original(studio):
    studio.labelled(2).set(exclude=["copy.mp4"])
    shutil.copy(studio.root / "videos/take0.mp4", studio.root / "videos/copy.mp4")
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
