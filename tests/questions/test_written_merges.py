"""Two people's edits to written.csv merge, and nobody accepts a question that they did not see."""

import subprocess

import pytest

from clipset.project.git import set_up_drivers, write_attributes
from clipset.questions.written import Shown, WrittenFile
from tests.questions.rows import row, save

DRAFT = {"made_how": "drafted", "made_by": "some-model"}
ACCEPTED = {"review_status": "accepted", "reviewed_by": "ana"}


def rows_in(path):
    return list(WrittenFile(path).rows().values())


def merged(studio, ours, theirs, status=0):
    """Merge two edits of one draft."""
    paths = [studio.root / side for side in ("base", "ours", "theirs")]
    for path, edit in zip(paths, ({}, ours, theirs), strict=True):
        file = WrittenFile(path)
        file.add(row(**DRAFT | edit))
        file.save()
    studio.run("merge", *paths, "labels/set/written.csv", status=status)
    return paths[1]


def test_git_merges_a_file_that_both_sides_created_with_different_columns(studio):
    def git(*words):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
        subprocess.run(["git", *identity, *words], cwd=studio.root, check=True, capture_output=True)

    def commit():
        git("add", "-A")
        git("commit", "-m", "edit")

    ours, theirs = row("One?", tags={"skill": "x"}), row("Two?\nSure?", note="dark", **ACCEPTED)
    git("init", "-b", "ours")
    write_attributes(studio.root)
    set_up_drivers(studio.root)
    commit()
    git("switch", "-c", "theirs")
    save(studio, theirs)
    commit()
    git("switch", "ours")
    save(studio, ours)
    commit()
    git("merge", "theirs", "-m", "merge")
    assert rows_in(studio.workspace.written) == [ours, theirs]


@pytest.mark.parametrize(
    "edit",
    [
        {"question": "Other?"}, {"question": "WHICH?"}, {"answer": "b"}, {"options": ["a", "c"]},
        {"alternatives": ["c"]}, {"clips": [Shown(filename="take0.mp4", start="0", end="2")]},
        {"review_status": "rejected", "reviewed_by": "ben"},
        {"answer": "b", "review_status": "accepted", "reviewed_by": "ben"},
    ],
)  # fmt: skip
def test_a_review_and_an_edit_of_one_question_conflict(studio, edit):
    for sides in ((ACCEPTED, edit), (edit, ACCEPTED)):
        assert "<<<<<<< ours" in merged(studio, *sides, status=1).read_text()
        for side in ("base", "ours", "theirs"):
            (studio.root / side).unlink()


@pytest.mark.parametrize("remark", [{"tags": {"skill": "x"}}, {"note": "dark"}])
def test_a_review_and_a_remark_are_combined(studio, remark):
    assert rows_in(merged(studio, ACCEPTED, remark)) == [row(**DRAFT, **ACCEPTED, **remark)]


def test_two_people_may_accept_the_same_question(studio):
    path = merged(studio, ACCEPTED, ACCEPTED | {"reviewed_by": "ben"})
    assert rows_in(path) == [row(**DRAFT, **ACCEPTED)]
