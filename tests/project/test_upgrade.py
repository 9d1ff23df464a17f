"""A project that an earlier release made still opens whole, with the same ids.

The earlier release is taken from this repository's history, and really builds the project.
"""

import json
import os
import shutil
import subprocess
import sys

import av
import pytest

from tests.history import extract
from tests.standins.hub import Hub
from tests.standins.server import Storage
from tests.studio import NAME, Studio, clipset, contents, read_lines

FORMAT_1 = "ef88169"
REPO = "me/set"
SHEET = (
    "filename,start,end,answer,credit,note",
    "take0.mp4,0,1,yes,Zoë Müller,kept private by the lab",
    "take0.mp4,1.5,2.5,no,,",
    "take1.mp4,,,no,,",
    "take2.mp4,,,,,",
    "take3.mp4,,,yes,,",
)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """The project's folder, its settings, its repository on the Hub, and its scores."""
    home = tmp_path_factory.mktemp("earlier")
    if int(av.__version__.partition(".")[0]) > 18:
        pytest.skip(f"needs the PyAV that the commit {FORMAT_1} ran on")
    extract(FORMAT_1, "pipeline", home)
    studio = Studio(home / "project")
    with Storage() as storage, Hub(storage) as hub:
        variables = {"PYTHONPATH": str(home / "pipeline"), "HF_ENDPOINT": hub.url, "HF_TOKEN": "t"}

        def run(*commands):
            script = (
                "import clipset.cli, json, sys; assert clipset.__version__ == '0.1.0'\n"
                "for command in json.loads(sys.argv[1]):\n"
                "    try: clipset.cli.main(command.split())\n"
                "    except SystemExit as stop: assert not stop.code, command"
            )
            done = subprocess.run(
                [sys.executable, "-c", script, json.dumps(commands)],
                cwd=studio.root,
                env=os.environ | variables,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        for name in ("day1/take0.mp4", "take1.mp4", "take2.mp4", "take3.mp4"):
            studio.video(name)
        studio.sheet(*SHEET).set(hub={"repo": REPO}, exclude=["take3.mp4"], jobs=1)
        (studio.root / "labels.csv").write_bytes("\r\n".join(SHEET).encode("cp1252"))
        for grader in ("ana", "ben"):
            studio.write(f"labels/set/grades/{grader}.csv", "filename,answer\ntake2.mp4,yes\n")
        build = [f"{stage} set" for stage in ("fetch", "prepare", "audit", "pack")]
        run(*build[:2], "agree set --write --min-kappa 0", *build)
        replies = [
            {"clip_id": row["clip_id"], "model": "m", "modality": "filmstrip", "response": "yes"}
            for row in studio.rows()
        ]
        studio.write("replies.jsonl", "".join(json.dumps(reply) + "\n" for reply in replies))
        run("score set replies.jsonl --save", *build, "push set", "env me/set@1.0.0 --to ../env")
        scores = json.loads(run("score set replies.jsonl --json"))
    return studio, hub.repos[REPO], scores


@pytest.fixture
def project(earlier, hub, tmp_path):
    made, repo, _ = earlier
    studio = Studio(tmp_path / "project")
    shutil.copytree(made.root, studio.root, dirs_exist_ok=True)
    studio.settings = dict(made.settings)
    hub.repos[REPO] = type(repo)(repo.private, dict(repo.commits), dict(repo.tags), repo.head)
    return studio


def test_its_release_verifies_loads_and_scores_as_it_did(earlier, project):
    import clipset as library

    _, _, before = earlier
    for release in (NAME, f"{REPO}@1.0.0"):
        project.run("verify", release)
        now = project.run("score", release, "replies.jsonl", "--json").json()
        assert {key: now["m"]["hands"][key] for key in ("n", "accuracy", "wilson", "recall")} == {
            key: before["m"]["hands"][key] for key in ("n", "accuracy", "wilson", "recall")
        }
    assert len(library.load(f"{REPO}@1.0.0")) == 4
    assert (
        "day1/take0.mp4" in project.run("trace", project.by_file()["day1/take0.mp4"]["clip_id"]).out
    )


def test_a_rebuild_cuts_nothing_keeps_every_row_and_pushes(project, hub):
    rows, written = project.rows(), contents(project.root / "scores")
    sheet = (project.root / "labels.csv").read_bytes()
    project.set(version="1.0.1")
    assert "(0 cut, 4 cached)" in project.until("prepare").out
    project.until()
    assert project.rows() == rows
    assert {row["difficulty"] for row in rows} == {0, 1}
    assert "Zoë Müller" in project.card()
    assert "2 people agreed" in project.card()
    assert (contents(project.root / "scores"), (project.root / "labels.csv").read_bytes()) == (
        written,
        sheet,
    )
    assert "0 added, 0 removed, 0 relabelled, 0 re-encoded." in project.run("push", NAME).err
    assert list(hub.repos[REPO].tags) == ["v1.0.0", "v1.0.1"]


def test_what_changed_before_the_upgrade_is_noticed(project):
    project.video("take1.mp4", first=7)
    assert "The footage of take1.mp4 has changed" in project.until("fetch").err


def test_a_clone_without_the_key_stops_and_with_it_has_the_same_ids(project):
    rows, key = project.rows(), (project.root / ".clipset/id.key").read_text()
    for private in (".clipset", "raw", "prepared"):
        shutil.rmtree(project.root / private)
    assert "has had an id key" in project.run("fetch", NAME, status=2).err
    assert not (project.root / ".clipset/id.key").exists()
    project.write(".clipset/id.key", "made in silence by the earlier release")
    assert "is not the id key" in project.run("fetch", NAME, status=2).err
    project.write(".clipset/id.key", key)
    project.until()
    assert project.rows() == rows
    assert read_lines(project.root / "labels/set/bindings.lock")


def test_its_verifiers_environment_still_loads(earlier, project, monkeypatch):
    monkeypatch.syspath_prepend(earlier[0].root.parent / "env")
    module = pytest.importorskip("clipset_set")
    tasks = list(module.Pinned(module.Config()).load())
    assert sorted(task.data.answer for task in tasks) == ["no", "no", "yes", "yes"]


def test_its_release_exports(project, tmp_path):
    project.run("export", NAME, "--to", tmp_path / "out")
    clipset("verify", "out", cwd=tmp_path)
