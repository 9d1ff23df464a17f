"""Changing a withheld answer changes no published byte, and private outputs say what they show."""

import json

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from clipset.publish.gate import SAFE_QUESTION_FIELDS
from tests.studio import NAME, OWN, Studio, contents

CLIPS = 4
ANSWERS = {
    "Which?": ["cup", "pen", "key"],
    "Is it?": ["yes", "no"],
    "How many?": ["1", "2", "2.5"],
    "When?": [[0, 1], [1, 2.5], [[0, 1], [2, 3]]],
    "What?": ["mug", ["red", "crimson"], "a long scarf"],
    "Point.": [[0, 0, 0.2, 0.2], [[0.5, 0.5], [0.9, 0.5], [0.7, 1]]],
    "Box.": [[0, 0, 0.2, 0.2], [0.1, 0.1, 0.9, 1]],
    "Order.": [["cut", "stir", "pour"], ["pour", "cut", "stir"], ["stir", "cut", "pour"]],
    "Several.": [["cup"], ["key", "pen"], ["cup", "key", "pen"]],
    "Moment.": [0, 1.5, 2.9],
    "Which clip?": ["Clip 1", "Clip 2"],
}
LABELS = st.fixed_dictionaries(
    {name: st.sampled_from(answers) for name, answers in ANSWERS.items()}
    | {"hands": st.sampled_from(["", "yes", "no"]), "origin": st.sampled_from(["human", "model"])}
    | {"vote": st.sampled_from(["yes", "no"])}
)


def further_cells(name, answer, number):
    """As people do, this lists the options of an order or a set with the right ones first."""
    match name:
        case "Which?":
            return {"options": ANSWERS[name]}
        case "Point." | "Box.":
            return {"answer_type": name[:-1].lower(), "at": 1}
        case "Order.":
            return {"answer_type": "order", "options": answer}
        case "Several.":
            wrong = [option for option in ("cup", "key", "pen") if option not in answer]
            return {"answer_type": "several", "options": [*answer, *wrong]}
        case "Moment.":
            return {"answer_type": "moment", "tolerance": 0.5}
        case "Which clip?":
            return {"options": ANSWERS[name], "filename": [f"take{number}", f"take{number ^ 1}"]}
    return {}


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("withheld"))
    for number in range(CLIPS + 1):
        studio.video(f"take{number}.mp4")
    studio.source(assume={"hands": "no"}).set(withhold=["test"], media={"frames": 1})
    return studio, []


# Each example is a whole build, so shrinking a failure would take minutes.
@settings(max_examples=12, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
@given(st.lists(LABELS, min_size=CLIPS, max_size=CLIPS))
def test_no_published_byte_follows_a_withheld_answer(footage, labels):
    studio, releases = footage
    sheet = [f"take{n},{clip['hands']},{clip['origin']}," for n, clip in enumerate(labels)]
    studio.sheet("filename,answer,label_origin,split", *sheet, f"take{CLIPS},yes,human,train")
    votes = "".join(f"take{n},{clip['vote']}\n" for n, clip in enumerate(labels))
    studio.write("labels/set/grades/ana.csv", f"filename,answer\n{votes}take{CLIPS},yes")
    studio.write("labels/set/grades/ben.csv", f"filename,answer\ntake0,no\ntake{CLIPS},yes")
    rows = [
        {"filename": f"take{n}", "question": name, "answer": clip[name]}
        | {"label_origin": clip["origin"], "pair": f"{n // 2}{name}"}
        | further_cells(name, clip[name], n)
        for n, clip in enumerate(labels)
        for name in ANSWERS
    ]
    studio.ask(*rows, beside_tasks=True).until()
    releases.append(contents(studio.release))
    assert releases[-1]["README.md"].decode() == releases[0]["README.md"].decode()
    assert releases[-1] == releases[0]
    assert len(json.loads(studio.workspace.withheld.read_text())) == CLIPS * (len(ANSWERS) + 1)


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("scored")).set(withhold=["test"], media={"frames": 1})
    for number in range(CLIPS + 1):
        studio.video(f"take{number}.mp4")
    return studio, []


@settings(max_examples=5, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
@given(st.permutations(["yes"] * 5 + ["no"] * 3))
def test_only_the_totals_of_models_follow_withheld_answers(scored, answers):
    """Each run gives one reply throughout, so every order of the answers leaves it one total."""
    studio, releases = scored
    rows = [
        {
            "filename": f"take{n // 2}",
            "question": f"Is it {n}?",
            "answer": answer,
            "kind": "ab"[n < 3],
        }
        for n, answer in enumerate(answers)
    ]
    public = {"filename": f"take{CLIPS}", "question": "Open?", "answer": "no", "split": "train"}
    studio.ask(*rows, public, tags=["kind"])
    if not releases:
        studio.until()
        runs = [("m", None, "yes"), ("m", "text_only", "no"), ("other", None, "no")]
        lines = (
            json.dumps({"question_id": q["question_id"], "model": m, "ablation": a, "response": r})
            for q in studio.questions()
            for m, a, r in runs
        )
        studio.run("score", NAME, studio.write("r.jsonl", "\n".join(lines)), "--save")
    studio.until()
    releases.append(contents(studio.release))
    assert "text_only | 37.5% | 62.5% |" in studio.card()
    assert "The model replied" not in studio.card()
    assert releases[-1]["README.md"].decode() == releases[0]["README.md"].decode()
    assert releases[-1] == releases[0]


def test_a_sources_own_withheld_labels_leave_no_trace(studio):
    studio.labelled(1).until("prepare")
    frame = studio.medium(studio.ledger()[0], "frame_000.jpg").read_bytes()
    (studio.root / "videos/a.jpg").write_bytes(frame)
    studio.set(sources={"own": OWN | {"type": "corpus"}}, sheet=None, withhold=["test"])
    releases = []
    for answer in ("yes", "no"):
        row = {"clip_id": "a", "frames": ["a.jpg", "a.jpg"], "answer": answer}
        studio.write("videos/manifest.jsonl", json.dumps(row))
        studio.until()
        releases.append(contents(studio.release))
    assert releases[0] == releases[1]


def test_the_gate_copies_nothing_that_follows_the_answer():
    secret = {"answer", "alternatives", "label_origin", "difficulty", "unstable", "first_asked"}
    assert secret.isdisjoint(SAFE_QUESTION_FIELDS)


@pytest.mark.parametrize("kind", ["motion", "controls"])
def test_a_withheld_set_cannot_be_drawn_again_without_the_key(studio, tmp_path, monkeypatch, kind):
    def pictures(project, withhold):
        project.set(sources={"drawn": {"type": kind, "count": 1}}, withhold=withhold)
        project.set(media={"frames": 0, "video": False}).until("prepare")
        return {line["files"]["filmstrip.jpg"] for line in project.ledger()}

    withheld = pictures(studio, ["test"])
    monkeypatch.setenv("CLIPSET_ID_KEY", "a stranger's key")
    for withhold in (["test"], []):
        assert withheld.isdisjoint(pictures(Studio(tmp_path / f"other{len(withhold)}"), withhold))


def test_a_model_on_withheld_answers_shows_only_its_total(studio):
    studio.labelled(3).set(withhold=["test"]).until()
    replies = ({"clip_id": r["clip_id"], "model": "m", "response": "yes"} for r in studio.rows())
    path = studio.write("replies.jsonl", "\n".join(map(json.dumps, replies)))
    assert "show withheld answers (test)" in studio.run("score", NAME, path, "--save").err
    assert "show withheld answers" in studio.until("audit").err
    studio.until()
    assert studio.card().count("66.7%") == 1 and "yes 100.0%" not in studio.card()
    assert "withheld answers" in json.loads(studio.workspace.findings.read_text())["private"]
    assert "shows the withheld answers of test" in studio.workspace.report.read_text()
    traced = studio.run("trace", studio.by_file()["take0.mp4"]["clip_id"])
    assert "now 'yes'" in traced.out and "show withheld answers" in traced.err


def test_push_guards_the_line_between_withheld_and_published(studio, hub):
    def push(version, *flags, status=0, **settings):
        studio.set(version=version, **settings).until()
        return studio.run("push", NAME, *flags, status=status).err

    studio.labelled(3).set(hub={"repo": "me/set"})
    push("1.0.0", withhold=["test"])
    push("1.1.0", exclude=["take0.mp4"])
    renamed = {"sources": {"renamed": OWN}, "exclude": [], "withhold": []}
    refusal = push("1.2.0", status=1, **renamed)
    assert "answers to 3 questions on clips that v1.0.0, v1.1.0 withheld" in refusal
    assert "v1.2.0" not in hub.repos["me/set"].tags
    push("1.2.0", "--publish-withheld")
    assert "withheld" not in push("1.3.0")
    assert "3 answers that v1.3.0 published" in push("1.4.0", withhold=["test"], status=1)
    push("1.4.0", "--withhold-published")
    assert "were published in v1.2.0, v1.3.0" in studio.card()
    assert "only the" not in studio.card().lower().replace("only the total", "")
