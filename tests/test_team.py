"""A colleague with git, a DVC remote and the key, and no footage."""

import shutil
from pathlib import Path

import pytest

from clipset.grading.grades import Grade
from clipset.grading.session import Grading
from clipset.project import Project
from tests.studio import NAME, clipset, contents, read_lines
from tests.team import clone, commit, run

WEIGHTS = Path(__file__).parents[2] / "shared/models/yunet_n_640_640.onnx"


def test_joining_without_footage(owner, tmp_path, hub, chat, request):
    address = tmp_path / "remote"
    if shutil.which("weed"):
        request.getfixturevalue("s3").mkdir(address := "s3://team")
    params, release = owner / "params.yaml", f"prepared/{NAME}/release"
    assert str(tmp_path) not in params.read_text()
    params.write_text(params.read_text() + "    hub: {repo: me/set}\n")
    run(owner, "dvc", "remote", "add", "-d", "team", address)
    clipset("build", cwd=owner)
    clipset("push", NAME, cwd=owner)
    first = contents(owner / release)
    commit(owner)
    gone = read_lines(owner / release / "manifest.jsonl")[0]["clip_id"]
    params.write_text(params.read_text().replace("1.0.0", "1.1.0") + f"    exclude: [{gone}]\n")
    clipset("build", cwd=owner)
    commit(owner)
    run(owner, "dvc", "push", "--all-commits")
    key = (owner / ".clipset/id.key").read_bytes().strip()
    assert not any(key in data for data in contents(owner / ".dvc/cache").values())
    (tmp_path / "drive").rename(tmp_path / "unplugged")

    colleague = clone(owner, "colleague")
    run(colleague, "dvc", "pull")
    assert (colleague / f"prepared/{NAME}/report.html").is_file()
    assert not clipset("verify", NAME, cwd=colleague).err
    assert "set 1.0.0: label" in clipset("trace", gone, cwd=colleague).out
    clipset(
        "eval", NAME, "--model", "m", "--base-url", chat.base_url, "--out", "runs/r", cwd=colleague
    )
    assert "Pushed" in clipset("push", NAME, cwd=colleague).out
    clipset("score", NAME, "runs/r", "--save", cwd=colleague)
    clipset("grade", NAME, "--model", "m", "--base-url", chat.base_url, cwd=colleague)
    assert "is stale" in clipset("push", NAME, cwd=colleague, status=1).err
    clipset("build", cwd=colleague)
    assert len(read_lines(colleague / release / "manifest.jsonl")) == 4

    clipset("locate", NAME, "footage", tmp_path / "unplugged/videos", cwd=colleague)
    assert "is stale" not in clipset("push", NAME, "--dry-run", cwd=colleague, status=1).err
    assert "Running stage 'prepare" not in run(colleague, "dvc", "repro")

    run(colleague, "git", "checkout", "-qf", "HEAD~1")
    run(colleague, "dvc", "pull", "--force")
    assert contents(colleague / release) == first


def test_edits_to_different_clips_merge(owner):
    for stage in ("fetch", "prepare"):
        clipset(stage, NAME, cwd=owner)
    commit(owner)
    other, sheet = clone(owner, "other"), f"labels/{NAME}/labels.csv"
    clipset("locate", NAME, "footage", owner.parents[1] / "drive/videos", cwd=other)
    edits = [
        ("take0.mp4,yes", "take0.mp4,no"),
        ("take1.mp4,no\ntake2.mp4,yes", "take1.mp4,unclear"),
    ]
    for number, (project, edit) in enumerate(zip((owner, other), edits, strict=True)):
        (project / sheet).write_text((project / sheet).read_text().replace(*edit))
        for stage in ("fetch", "prepare"):
            clipset(stage, NAME, cwd=project)
        grading = Grading.open(Project(project).workspace(NAME))
        grading.save(grading.adjudicator(), Grade({grading.questions[number].question_id: "no"}))
        commit(project)
    run(other, "git", "pull", "-q", "--no-rebase", "--no-edit")
    assert (other / sheet).read_text().split()[1:] == [
        "take0.mp4,no",
        "take1.mp4,unclear",
        "take3.mp4,no",
    ]
    assert len(Grading.open(Project(other).workspace(NAME)).adjudicator().answers) == 2

    (owner / sheet).write_text((owner / sheet).read_text().replace("take1.mp4,no", "take1.mp4,yes"))
    commit(owner)
    said = run(other, "git", "pull", "-q", "--no-rebase", "--no-edit", status=1)
    assert "'unclear' here and 'yes' there" in said and "<<<<<<<" in (other / sheet).read_text()


def share(project):
    clipset("build", cwd=project)
    commit(project)
    run(project, "dvc", "push")


@pytest.fixture
def colleague(owner, tmp_path):
    """Has pulled the owner's first build, and cannot reach the footage."""
    run(owner, "dvc", "remote", "add", "-d", "team", tmp_path / "remote")
    (owner / f"labels/{NAME}/labels.csv").write_text(
        "filename,start,end,answer\ntake0.mp4,0,1,yes\ntake1.mp4,0,1,no\ntake2.mp4,0,1,no\n"
    )
    share(owner)
    cloned = clone(owner, "colleague")
    run(cloned, "dvc", "pull")
    return cloned


def test_one_adds_a_span_while_another_without_footage_relabels(owner, colleague):
    ours, theirs = (project / f"labels/{NAME}/labels.csv" for project in (colleague, owner))
    theirs.write_text(theirs.read_text() + "take0.mp4,1,2,no\n")
    share(owner)
    ours.write_text(ours.read_text().replace("take1.mp4,0,1,no", "take1.mp4,0,1,yes"))
    share(colleague)
    run(colleague, "git", "pull", "-q", "--no-rebase", "--no-edit")
    refusal = clipset("build", cwd=colleague, status=1).err
    assert "take0.mp4 at 1 s" in refusal and "clipset build" not in refusal

    run(colleague, "dvc", "pull", "--force")
    clipset("build", cwd=colleague)
    manifest = colleague / f"prepared/{NAME}/release/manifest.jsonl"
    assert sorted(row["answer"] for row in read_lines(manifest)) == ["no", "no", "yes", "yes"]

    ours.write_text(ours.read_text().replace("take0.mp4,1,2,no\n", ""))
    clipset("build", cwd=colleague)
    assert len(read_lines(manifest)) == 3


@pytest.mark.skipif(not WEIGHTS.is_file(), reason="needs the face detector's weights")
def test_blurring_reaches_a_colleague_and_says_what_remains(owner, colleague, page):
    def shows_files():
        page.goto("about:blank")
        page.goto((colleague / f"prepared/{NAME}/report.html").as_uri())
        page.locator("#gallery figure").first.click()
        page.locator("#detail header").wait_for()
        return page.locator("#detail [src^='media/']").count() > 0

    clipset("verify", NAME, cwd=colleague)
    assert shows_files()
    params, blur = owner / "params.yaml", f"        blur: {{faces: true, model: {WEIGHTS}}}\n"
    params.write_text(params.read_text() + blur)
    assert "earlier builds are not" in clipset("build", cwd=owner).err
    share(owner)
    run(colleague, "git", "pull", "-q")
    run(colleague, "dvc", "pull")
    assert not shows_files()
    assert "earlier builds are not" in clipset("verify", NAME, cwd=colleague).err
    assert shows_files()
    assert "earlier builds" not in clipset("build", cwd=colleague).err
