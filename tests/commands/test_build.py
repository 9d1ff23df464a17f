"""One process runs every stage, and what it hands from one to the next must not go stale."""

import pytest

from clipset.commands.build import build
from clipset.packing.contents import Contents
from clipset.project import Project
from tests.studio import NAME, clipset


@pytest.fixture
def project(studio, tmp_path):
    clipset("init", "starter", cwd=tmp_path)
    for name in ("dvc.yaml", ".dvc", ".git"):
        (tmp_path / "starter" / name).rename(studio.root / name)
    return studio.labelled(2)


def test_a_label_edited_while_clips_are_cut_is_the_one_released(project):
    def edit(workspace, stage, result):
        if stage == "prepare":
            project.write("labels.csv", "filename,answer\ntake0.mp4,no\ntake1.mp4,yes\n")

    build(Project(project.root), NAME, report=edit)
    answers = {name: row["answer"] for name, row in project.by_file().items()}
    assert answers == {"take0.mp4": "no", "take1.mp4": "yes"}


@pytest.mark.parametrize("keep", [-5, "one line fewer"])
def test_a_damaged_hand_over_to_pack_is_made_again(project, keep):
    project.until()
    asked, path = project.questions(), project.workspace.audited
    assert Contents.cached(path).questions == asked
    whole = path.read_bytes()
    path.write_bytes(whole[:keep] if keep == -5 else b"".join(whole.splitlines(True)[:-1]))
    (project.release / "questions.jsonl").unlink()
    project.run("build", NAME)
    assert project.questions() == asked
