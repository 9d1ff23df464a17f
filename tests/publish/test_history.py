"""A published version keeps its meaning, and no withheld answer comes out by accident."""

import json
import random
import shutil

import pytest

from clipset.project.history import History
from tests.standins.server import Reply, content_of
from tests.studio import NAME, Studio

REPO = "me/set"


@pytest.fixture
def owner(studio, hub):
    studio.labelled(2).source(blur={"faces": False})
    return studio.set(hub={"repo": REPO}, media={"frames": 1})


def push(studio, *flags, status=0, **settings):
    studio.set(**settings).until()
    return studio.run("push", NAME, *flags, status=status).err


def answer(studio, *answers):
    return studio.sheet("filename,answer", *(f"take{n}.mp4,{a}" for n, a in enumerate(answers)))


def all_yes(studio):
    lines = ({"question_id": q["question_id"], "response": "yes"} for q in studio.questions())
    return studio.write("yes.jsonl", "\n".join(map(json.dumps, lines)))


def accuracy(studio, reference, replies):
    return studio.run("score", reference, replies, "--json").json()["yes"]["hands"]["accuracy"]


def test_another_repository_does_not_forget_what_was_withheld(owner):
    push(owner, withhold=["test"])
    moved = {"hub": {"repo": "me/other"}, "version": "1.1.0", "withhold": []}
    assert "--publish-withheld" in push(owner, status=1, **moved)


def test_other_questions_on_the_same_clips_do_not_hide_what_was_withheld(owner):
    owner.set(sheet=None)
    asked = {"filename": "take0", "question": "Is it red?", "answer": "yes"}
    other = asked | {"question": "Is it day?"}
    push(owner.ask(other))
    push(owner.ask(asked), version="1.1.0", withhold=["test"])
    assert "v1.1.0 withheld" in push(owner, status=1, version="1.2.0", withhold=[])


def test_a_clone_without_the_history_learns_it_from_the_tags(owner):
    push(owner, withhold=["test"])
    for folder in (owner.workspace.pushed, owner.workspace.history):
        shutil.rmtree(folder)
    assert "v1.0.0 withheld" in push(owner, status=1, version="1.1.0", withhold=[])
    assert "lacks the withheld" in owner.run("score", f"{NAME}@1.0.0", all_yes(owner), status=1).err


def test_a_withheld_answer_cannot_change_under_its_version(owner):
    push(owner, withhold=["test"])
    replies = all_yes(owner)
    answer(owner, "yes", "yes")
    assert "1 withheld answer that you have since changed" in push(owner, status=1)
    assert [accuracy(owner, r, replies) for r in (f"{NAME}@1.0.0", f"{REPO}@1.0.0")] == [0.5, 0.5]
    assert "1 withheld answer" in push(owner, status=1, version="1.0.1")
    push(owner, version="1.1.0")
    assert [accuracy(owner, f"{REPO}@{v}", replies) for v in ("1.0.0", "1.1.0")] == [0.5, 1]


def test_a_refused_push_is_no_version(owner, hub):
    push(owner)
    hub.fail("POST", "/commit/", Reply(status=402))
    push(answer(owner, "yes", "yes"), status=1, version="1.1.0")
    owner.set(version="1.2.0").until()
    assert "| 1.2.0 | 1 question relabelled |" in owner.card() and "1.1.0" not in owner.card()
    assert "no release" in owner.run("verify", f"{NAME}@1.1.0", status=1).err


def test_answers_in_a_commit_that_was_never_tagged_count_as_published(owner, hub):
    hub.fail("POST", "/tag/", Reply(status=400))
    push(owner, status=1)
    assert "an untagged commit of 1.0.0 published" in push(owner, status=1, withhold=["test"])


def test_a_version_names_what_was_published_and_not_a_rebuild(owner):
    push(owner)
    replies = all_yes(owner)
    answer(owner, "yes", "yes").until()
    assert (accuracy(owner, f"{NAME}@1.0.0", replies), accuracy(owner, NAME, replies)) == (0.5, 1)


def test_a_repository_without_a_version_lists_its_versions_and_the_card_their_reasons(owner):
    push(owner)
    push(owner, version="1.10.0", version_notes={"1.10.0": "A | <b>reason</b>."})
    assert "It has 1.0.0, 1.10.0." in owner.run("verify", REPO, status=2).err
    (line,) = (line for line in owner.card().splitlines() if line.startswith("| 1.10.0"))
    assert "reason" in line and "<b>" not in line and line.replace("\\|", "").count("|") == 3


def public_answers(hub):
    """The questions whose answer any commit of any repository shows."""
    return {
        line["question_id"]
        for repo in hub.repos.values()
        for files in repo.commits.values()
        if "questions.jsonl" in files
        for line in map(json.loads, content_of(files["questions.jsonl"].blob).splitlines())
        if line["answer"] is not None
    }


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_whatever_happens_a_version_scores_the_same_and_withheld_answers_stay_so(
    tmp_path, hub, seed
):
    chance, owner = random.Random(seed), Studio(tmp_path / "owner")
    owner.labelled(3).source(blur={"faces": False})
    owner.set(hub={"repo": REPO}, media={"frames": 0, "video": False})
    answers, splits, minor = ["yes", "no", "yes"], ["test", "test", "validation"], 0
    scores, secret, replies = {}, set(), None
    owner.set(withhold=["test"])
    for step in range(12):
        match step and chance.choice(["answer", "split", "repo", "nothing"]):
            case "answer":
                answers[chance.randrange(3)] = chance.choice(["yes", "no"])
            case "split":
                splits[chance.randrange(3)] = chance.choice(["test", "validation"])
            case "repo":
                owner.set(hub={"repo": chance.choice([REPO, "me/other"])})
        minor += chance.random() < 0.5
        rows = (f"take{n}.mp4,{answers[n]},{splits[n]}" for n in range(3))
        owner.sheet("filename,answer,split", *rows).set(version=f"1.{minor}.0").until()
        replies = replies or all_yes(owner)
        if fault := chance.choice([None, None, "/commit/", "/tag/"]):
            hub.fail("POST", fault, Reply(status=400))
        flags = [f for f in ("--publish-withheld", "--withhold-published") if chance.random() < 0.3]
        owner.run("push", NAME, *flags, status=None)
        hub.recover()

        if "--publish-withheld" in flags:
            secret -= public_answers(hub)
        assert not secret & public_answers(hub)
        tagged = {tag[1:] for repo in hub.repos.values() for tag in repo.tags}
        versions = History(owner.workspace).versions()
        assert {version.number for version in versions} == tagged
        for version in versions:
            secret |= version.answers.keys() - public_answers(hub)
            score = owner.run("score", f"{NAME}@{version.number}", replies, "--json").json()
            assert scores.setdefault(version.number, score) == score
    assert len(scores) > 1
