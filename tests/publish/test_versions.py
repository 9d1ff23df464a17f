"""The card lists what changed in each pushed version."""

import shutil

from tests.studio import NAME, contents


def sheet(studio, public, withheld, *more):
    rows = [f"take0.mp4,{public},validation", f"take1.mp4,{withheld},test", *more]
    return studio.sheet("filename,answer,split", *rows)


def listed(studio):
    return studio.card().partition("## Versions")[2].partition("\n## ")[0]


def test_changes_are_listed_alike_in_a_clone_and_never_for_withheld_answers(studio, hub):
    studio.labelled(3).set(hub={"repo": "me/set"}, withhold=["test"], media={"frames": 1})
    sheet(studio, "yes", "no").until()
    studio.run("push", NAME)
    assert not listed(studio)

    added = "take2.mp4,yes,validation"
    sheet(studio, "no", "no", added).set(version="1.1.0").until()
    assert "| 1.1.0 | 1 clip added, 1 question added, 1 question relabelled |" in listed(studio)
    assert "does not list" not in studio.run("push", NAME).err

    studio.set(version="1.1.1").until()  # Never pushed, so never listed.
    sheet(studio, "no", "yes", added).set(version="1.2.0").until()
    versions = [line.split(" | ")[:2] for line in listed(studio).splitlines() if "| 1." in line]
    assert [version for version, _ in versions] == ["| 1.2.0", "| 1.1.0", "| 1.0.0"]
    assert versions[0][1].startswith("no change")

    built = contents(studio.release)
    shutil.rmtree(studio.workspace.pushed)
    shutil.rmtree(studio.workspace.history)
    studio.run("pack", NAME)
    assert contents(studio.release) == built

    assert "dvc pull" in sheet(studio, "yes", "yes", added).until().err
    assert not listed(studio)
    assert "does not list" in studio.run("push", NAME, "--dry-run").err


def test_answers_that_become_public_are_not_called_relabelled(studio, hub):
    studio.labelled(2).set(hub={"repo": "me/set"}, withhold=["test"], media={"frames": 1})
    sheet(studio, "yes", "no").until()
    studio.run("push", NAME)
    sheet(studio, "yes", "yes").set(version="2.0.0", withhold=[]).until()
    assert "| 2.0.0 | 1 answer now published |" in listed(studio)
