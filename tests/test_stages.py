"""One process runs every stage, and what it hands from one to the next must not go stale."""

import shutil

import pytest

from clipset.project import Project
from clipset.project.paths import STARTER
from clipset.publish.gate import Contents
from clipset.stages import build
from tests.studio import NAME


def test_a_label_edited_while_clips_are_cut_is_the_one_released(project):
    def edit(workspace, stage, result):
        if stage == "prepare":
            project.write("labels.csv", "filename,answer\ntake0.mp4,no\ntake1.mp4,yes\n")

    build(Project(project.labelled(2).root), NAME, report=edit)
    answers = {name: row["answer"] for name, row in project.by_file().items()}
    assert answers == {"take0.mp4": "no", "take1.mp4": "yes"}


@pytest.mark.parametrize(
    "damage",
    [lambda whole: whole[:-5], lambda whole: b"".join(whole.splitlines(True)[:-1])],
    ids=["cut in a line", "one line fewer"],
)
def test_a_damaged_hand_over_to_pack_is_made_again(project, damage):
    project.labelled(2).until()
    asked, path = project.questions(), project.workspace.audited
    assert Contents.cached(path).questions == asked
    path.write_bytes(damage(path.read_bytes()))
    (project.release / "questions.jsonl").unlink()
    project.run("build", NAME)
    assert project.questions() == asked


def test_another_pipeline_below_the_project_is_left_alone(project):
    project.labelled(2)
    for name in ("dvc.yaml", "params.yaml"):
        project.write(f"older/{name}", (project.root / name).read_text())
    project.run("build", NAME)
    assert f"pack@{NAME}" in (project.root / "dvc.lock").read_text()
    assert not (project.root / "older/dvc.lock").exists()


def test_dvc_does_not_see_the_starter_of_a_clipset_installed_in_the_project(project):
    from dvc.repo import Repo

    shutil.copytree(STARTER, project.root / "venv/clipset/starter")
    with Repo(str(project.labelled(2).root)) as repo:
        assert {stage.path for stage in repo.index.stages} == {str(project.root / "dvc.yaml")}
