"""`clipset vet`, with scripted servers as the models."""

import csv
import json
import random
import re
import shutil
import zlib

import pytest
from PIL import Image

from clipset.grading import review
from clipset.grading.grades import Grade
from clipset.grading.page import assign
from clipset.grading.session import Grading
from clipset.questions.written import WrittenFile
from tests.standins.chat import parts_of
from tests.standins.server import Reply
from tests.studio import NAME, Studio, contents

COLOURS = ["red", "green", "blue", "white"]
BLIND = ("--tests", "blind")


def row(n, **fields):
    asked = {"question": f"What is thing {n}?", "options": COLOURS, "answer": COLOURS[n % 4]}
    return {"filename": "ab"[n % 2], **asked, **fields}


def number_in(request):
    return int(re.search(r"thing (\d+)", parts_of(request, "text"))[1])


def letter_of(request, option):
    return re.search(rf"^([A-D])\. {option}$", parts_of(request, "text"), re.M)[1]


def by_hash(request):
    return random.Random(zlib.crc32(parts_of(request, "text").encode())).choice("ABCD")


def knowing(numbers, guess=lambda request: "A"):
    def script(request):
        n = number_in(request)
        return letter_of(request, COLOURS[n % 4]) if n in numbers else guess(request)

    return script


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLIPSET_ID_KEY", "the key of the tests")
        studio = Studio(tmp_path_factory.mktemp("vet") / "project")
        studio.video("a.mp4")
        studio.video("b.mp4")
        studio.ask(*map(row, range(8))).set(jobs=1).until()
    return studio


@pytest.fixture
def project(built, tmp_path, monkeypatch):
    monkeypatch.setenv("CLIPSET_ID_KEY", "the key of the tests")
    studio = Studio(tmp_path / "copy")
    shutil.copytree(built.root, studio.root, dirs_exist_ok=True)
    studio.set(**built.settings).until()
    return studio


@pytest.fixture
def vet(project, chat):
    def run(*flags, model="guesser", status=0):
        server = ("--model", model, "--base-url", chat.base_url) if model else ()
        return project.run("vet", NAME, *server, "--json", *flags, status=status).json()

    return run


def numbers(found):
    return [int(re.search(r"\d+", item["question"])[0]) for item in found]


def tags(project):
    return {numbers([line])[0]: line.get("vetting") for line in project.questions()}


def queue(project):
    return {numbers([{"question": i.text}])[0]: i for i in review.review_items(project.workspace)}


def run_of(project, model, answers):
    """A file of replies that are right, apart from `answers`."""
    lines = [
        {
            "model": model,
            "question_id": line["question_id"],
            "response": answers.get(n, COLOURS[n % 4]),
        }
        for line in project.questions()
        for n in numbers([line])
    ]
    return project.write(f"{model}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))


@pytest.mark.parametrize("guessing", ["at random", "by the prompt's hash", "always A"])
def test_the_goal(project, chat, vet, guessing):
    total, rng, calls = 200, random.Random(0), []
    guess = {"at random": lambda _: rng.choice("ABCD"), "always A": lambda _: "A"}
    known = set(range(0, total, 5))
    script = knowing(known, guess.get(guessing, by_hash))
    chat.script = lambda request: calls.append(1) or script(request)
    project.ask(*map(row, range(total))).until("prepare")
    found = vet(*BLIND, "--concurrency", 1)
    flagged = set(numbers(found["blind"]))
    print(guessing, len(flagged & known), len(flagged - known), len(calls) / total)
    assert len(flagged & known) >= 0.95 * len(known)
    assert len(flagged - known) <= 0.05 * (total - len(known))
    assert len(calls) <= 3 * total
    assert found["tests"]["blind"]["luck"] == pytest.approx(1 / 4**4)


def test_the_answer_moves_until_the_first_miss_and_a_failed_call_is_no_evidence(chat, vet):
    letters = {n: [] for n in range(8)}

    def script(request):
        n = number_in(request)
        assert not parts_of(request, "image_url")
        letters[n].append(letter_of(request, COLOURS[n % 4]))
        return knowing({1, 2})(request)

    chat.script = script
    complete = chat.complete
    chat.complete = lambda request: (
        Reply(b"{}", status=400)
        if number_in(request) == 2 and len(letters[2]) == 3
        else complete(request)
    )
    found = vet(*BLIND, status=1)
    assert (numbers(found["blind"]), found["tests"]["blind"]["tested"]) == ([1], 7)
    chat.complete = complete
    assert sorted(numbers(vet(*BLIND)["blind"])) == [1, 2]
    assert sorted(letters[1]) == sorted(letters[2]) == list("ABCD")
    assert [len(letters[n]) for n in (0, 3, 4, 5)] == [2, 1, 2, 1]


@pytest.mark.parametrize(
    ("asked", "reply", "models"),
    [
        ({"options": ["red", "green"], "answer": "red"}, "red", 3),
        ({"options": None, "answer": "7", "answer_type": "number"}, "7", 2),
    ],
)
def test_with_too_few_orders_it_takes_more_models(project, chat, vet, asked, reply, models):
    counts = [row(n, options=None, answer=str(n), answer_type="number") for n in range(10, 40)]
    project.ask(row(0, **asked), *counts).until("prepare")
    chat.script = lambda request: f"<answer>{reply}</answer>"
    for model in range(1, models):
        found = vet(*BLIND, model=f"m{model}")
        assert (found["blind"], numbers(found["tests"]["blind"]["undecided"])) == ([], [0])
    assert "Cannot decide" in project.run("vet", NAME).out
    assert numbers(vet(*BLIND, model="last")["blind"]) == [0]


def test_a_common_count_and_a_favourite_answer_are_not_knowledge(project, chat, vet):
    counts = [row(n, options=None, answer="2", answer_type="number") for n in range(9)]
    alike = [row(n, question="Which colour?", start=n / 10, end=2) for n in range(8)]
    project.ask(*counts, *alike).until("prepare")
    chat.script = lambda request: "red" if "colour" in parts_of(request, "text") else "2"
    for model in ("one", "two"):
        found = vet("--tests", "blind,one-frame", model=model)
        assert found["blind"] == found["one_frame"] == []


def test_a_single_picture_is_tested_only_blind(project, chat, vet):
    Image.effect_noise((64, 48), 60).convert("RGB").save(project.root / "videos" / "c.jpg")
    project.ask(row(0), row(1, filename="c.jpg")).until("prepare")
    chat.script = knowing({0, 1})
    found = vet()
    assert sorted(numbers(found["blind"])) == [0, 1]
    assert numbers(found["one_frame"]) == numbers(found["shuffled"]) == [0]


def test_suspects_are_ranked_graded_blind_and_never_relabelled(project, vet):
    votes = {0: "blue blue blue blue", 1: "red red red green", 2: "red red blue blue"}
    votes |= {3: "red green blue unclear"}
    runs = [
        run_of(project, f"m{m}", {n: given.split()[m] for n, given in votes.items()})
        for m in range(4)
    ]
    assert vet(runs[0], model=None)["suspect"] == []
    found = vet(*runs, model=None)["suspect"]
    assert (numbers(found), [s["margin"] for s in found]) == ([0, 1], [4, 2])
    project.run("score", NAME, *runs, "--save")
    project.until()
    assert "2 questions" in project.findings("vetting")[0]["message"]
    assert not project.findings("regrade")
    assert all(q["answer"] == COLOURS[numbers([q])[0] % 4] for q in project.questions())
    assert "&#39;blue&#39; has 4 votes" in (project.prepared / "report.html").read_text()

    grading = Grading.open(project.workspace)
    review.dismiss(grading, queue(project)[1])
    assigned = assign(grading, "ana", suspects=True)
    assert list(assigned.questions) == [found[0]["question_id"]]
    grading.save(grades := assigned.grades, Grade({found[0]["question_id"]: "blue"}))
    grading.write([grades])
    project.until()
    assert queue(project) == {}
    assert project.findings("regrade") == project.findings("vetting") == []


def test_findings_lapse_with_the_question_the_answer_or_the_clip(project, chat, vet):
    chat.script = knowing(range(4))
    vet(*BLIND)
    assert queue(project)[0].reasons == [
        "Answered blind: guesser: right in all 4 orders; luck 0.39%"
    ]
    reworded = row(0, question="Name thing 0.", first_asked="What is thing 0?")
    project.ask(reworded, row(1, answer="red"), row(2, start=1, end=2), row(3)).until("prepare")
    assert list(queue(project)) == [3]


def test_tags_scores_and_drops_name_the_filter_model(project, chat, vet):
    chat.script, before = knowing({1, 2}), contents(project.release)
    vet(*BLIND, model="/home/ana/guesser")
    project.until()
    assert contents(project.release) == before
    assert "2 questions as answered blind" in project.findings("vetting")[0]["message"]
    runs = [run_of(project, model, {3: "red"}) for model in ("guesser", "other")]
    assert "vet NAME --write" in project.run("score", NAME, *runs, "--without", "all", status=1).err

    vet("--write", model=None)
    project.run("score", NAME, *runs, "--save")
    project.until()
    assert tags(project) == dict.fromkeys(range(8), "unflagged") | {1: "blind", 2: "blind"}
    assert "vetted with guesser (blind). Some" in project.card()
    assert "| guesser‡ |" in project.card()
    scores = project.run("score", NAME, *runs, "--without", "blind", "--json").json()
    own, other = scores["guesser"]["questions"], scores["other"]["questions"]
    assert (own["n"], own["missing"], own["vetted"], other["vetted"]) == (6, [], ["blind"], [])

    assert vet("--drop", "blind", model=None) == {"dropped": 2}
    vet(model=None)
    project.until()
    assert sorted(tags(project)) == [0, 3, 4, 5, 6, 7]
    assert "2 were dropped, flagged by vetting as answered blind" in project.card()
    assert "vetted with guesser" in project.card()
    assert vet("--restore", model=None) == {"restored": 2}
    project.until()
    assert tags(project)[1] == "blind"


def test_a_withheld_question_is_tagged_only_for_its_owner(project, chat, vet):
    rows = [row(n, split="test" if n % 2 else "validation") for n in range(8)]
    project.ask(*rows).set(withhold=["test"]).until("prepare")
    chat.script = knowing({1, 2})
    vet(*BLIND, "--write")
    project.until()
    assert [tags(project)[n] for n in (1, 2, 3)] == [None, "blind", None]
    scores = project.run("score", NAME, run_of(project, "m", {}), "--without", "all", "--json")
    assert scores.json()["m"]["questions"]["n"] == 6
    before = contents(project.release)
    project.ask(rows[0], rows[1] | {"answer": "red"}, *rows[2:]).until()
    assert contents(project.release) == before


def test_a_rewrite_waits_replaces_the_old_question_and_is_vetted(project, chat, vet):
    rows = [row(n, split="test" if n % 2 else "validation", group="ab"[n % 2]) for n in range(8)]
    project.ask(*rows).set(withhold=["validation"]).until("prepare")
    chat.script = knowing({2})
    vet(*BLIND)
    new = {"question": "What is thing 2?", "options": ["blue", "navy", "teal"], "answer": "blue"}
    replies, prompts = iter([json.dumps(rows[2]), json.dumps(new)]), []
    chat.script = lambda request: prompts.append(parts_of(request, "text")) or next(replies)
    command = ("draft", NAME, "--rewrite", "--model", "m", "--base-url", chat.base_url, "--json")
    assert [project.run(*command).json()["drafted"] for _ in range(2)] == [1, 0]
    assert "without seeing any picture" in prompts[0]
    assert "asked already" in prompts[1]
    draft = review.review_items(project.workspace)[-1]
    assert "replaces: What is thing 2?" in draft.reasons[1]

    def released():
        project.until()
        (line,) = (line for line in project.questions() if numbers([line]) == [2])
        assert line["answer"] is None
        assert len({line["group"] for line in project.questions()}) == 2
        return sorted(line["options"])

    assert released() == sorted(COLOURS)
    file = WrittenFile(project.workspace.written)
    accepted = {"review_status": "accepted", "reviewed_by": "ana"}
    file.replace(draft.handle, file.rows()[draft.handle].model_copy(update=accepted))
    file.save()
    assert released() == new["options"]
    assert "1 was replaced by a rewrite" in project.card()
    assert "vetted with guesser" in project.card()
    asked = []
    chat.script = lambda request: asked.append(number_in(request)) or "navy"
    assert (vet(*BLIND)["blind"], asked, queue(project)) == ([], [2], {})


def test_the_sheet_survives_a_spreadsheet_and_names_a_bad_cell(project, chat, vet):
    chat.script = knowing({1, 2})
    vet(*BLIND)
    path = project.workspace.vetted
    header, first, second = csv.reader(path.read_text("utf-8-sig").splitlines())
    for typed, status in (("TRUE", 0), ("maybe", 1)):
        first[header.index("kept")] = typed
        with path.open("w", encoding="utf-16", newline="") as file:
            csv.writer(file, delimiter=";").writerows([header, second, [], first])
        if status:
            assert "row 4: `kept`" in project.run("vet", NAME, status=1).err
        else:
            vet(model=None)
            assert len(queue(project)) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--tests", "blnd"), "blind"),
        (("--model", "m"), "--base-url"),
        (("--drop", "all", "--write"), "alone"),
        (("--modality", "text"), "--tests blind"),
    ],
)
def test_wrong_usage(project, flags, message):
    assert message in project.run("vet", NAME, *flags, status=2).err


def test_a_takedown_of_a_suspect_question_marks_no_model(project, chat, vet):
    chat.script = knowing({1})
    vet(*BLIND, model="guesser")
    project.set(exclude=["b.mp4"]).until()
    assert len(project.questions()) == 4 and "vetted with" not in project.card()
