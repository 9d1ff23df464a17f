"""A question behaves the same whether a task or a file asks it."""

import pytest

from clipset.grading.grades import Grade
from clipset.grading.session import Grading
from clipset.questions.resolve import Claims, Settlement, resolve
from clipset.records import Claim, Label
from tests.grading.serving import read_csv
from tests.studio import NAME, OWN, TASKS, Studio

HAND = TASKS["hands"]["question"]


def claim(value, origin="unstated", rule="stated"):
    return Claim(Label(value=value, origin=origin), rule)


def settled(value, origin="human", stated_then=""):
    return Settlement(claim(value, origin, "settlement"), stated_then)


ASSUMED, SOURCE = claim("a", "assumed", "assume"), claim("s", "source", "source")
DRAWN = claim("g", "generated", "source")


@pytest.mark.parametrize(
    ("claims", "rule"),
    [
        (Claims(claim("x"), DRAWN, ASSUMED, settled("v")), "construction"),
        (Claims(claim("x"), SOURCE, ASSUMED, settled("v", stated_then="x")), "settlement"),
        (Claims(claim("edited"), SOURCE, ASSUMED, settled("v", stated_then="x")), "stated"),
        (Claims(None, None, ASSUMED, settled("v", "model")), "settlement"),
        (Claims(None, SOURCE, ASSUMED, settled("v", "model")), "source"),
        (Claims(assumed=ASSUMED), "assume"),
    ],
)  # fmt: skip
def test_the_order_of_the_rules(claims, rule):
    assert resolve(claims).rule == rule


def vote(studio, grader, answer_to):
    """`answer_to` takes a file name and a question."""
    grading = Grading.open(studio.workspace)
    graded = {
        q.question_id: answer_to(grading.prepared.entry_of[q.clip_id].filename, q)
        for q in grading.questions
    }
    grading.save(grading.grades(grader), Grade(graded))


def answers(studio):
    studio.until()
    return sorted(line["answer"] for line in studio.questions())


@pytest.fixture
def one_video(studio):
    studio.video("a.mp4")
    return studio.set(media={"frames": 1})


def test_a_task_and_a_file_get_the_same_agreement_and_shortcuts(studio, tmp_path):
    labels = {f"{side}/take{n}.mp4": "yes" if side == "lab" else "no"
              for side in ("lab", "yard") for n in range(6)}  # fmt: skip
    for name in labels:
        studio.video(name, frames=10)
    sources = {side: OWN | {"path": str(studio.root / "videos" / side)} for side in ("lab", "yard")}
    from_file = Studio(tmp_path / "from_file")
    studio.sheet("filename,answer", *(f"{name},{label}" for name, label in labels.items()))
    from_file.ask(*({"filename": n, "question": HAND, "answer": a} for n, a in labels.items()))
    figures, warnings = [], []
    for project, task in ((studio, "hands"), (from_file, "questions")):
        project.set(sources=sources, media={"frames": 0, "video": False}).until("audit")
        # A task's questions have other ids than a file's, so only their number can be compared.
        warned = [
            {"asked": len(finding.pop("questions")), **finding}
            for finding in project.findings("shortcuts", "warn")
        ]
        warnings.append(str(warned).replace(f"'{task}'", ""))
        lone = {line["clip_id"]: line["source"] for line in project.ledger()}
        for grader, side in (("ana", "lab"), ("ben", "yard")):
            vote(project, grader, lambda name, q, side=side, lone=lone:
                 "no" if (lone[q.clip_id], name) == (side, "take0.mp4") else "yes")  # fmt: skip
        found = project.run("agree", NAME, "--json", status=1).json()[task]
        figures.append([found[key] for key in ("statistic", "kappa", "interval", "confusion")])
    assert figures[0] == figures[1] and figures[0][:2] == ["cohen_kappa", pytest.approx(-1 / 11)]
    said = [text.partition("'evidence'")[0] for text in warnings]
    assert said[0] == said[1] and "source alone answers 12 of 12" in said[0]


def test_two_equal_questions_keep_two_grades(one_video):
    row = {"filename": "a", "question": "When?", "answer": "", "answer_type": "span"}
    one_video.ask(row, row).until("prepare")
    vote(one_video, "ana", lambda _, question: f"[[0.0, {question.occurrence}.0]]")
    one_video.run("agree", NAME, "--write")
    assert answers(one_video) == ["[[0.0, 1.0]]", "[[0.0, 2.0]]"]


@pytest.mark.parametrize("as_task", [True, False])
def test_a_correction_stands_until_the_votes_change(one_video, as_task):
    def state(answer):
        if as_task:
            one_video.sheet("filename,answer", f"a,{answer}")
        else:
            one_video.ask({"filename": "a", "question": "?", "options": "x|y|z", "answer": answer})

    one_video.set(tasks={"hands": {"question": "?", "choices": ["x", "y", "z"]}})
    state("")
    one_video.until("prepare")
    vote(one_video, "ana", lambda *_: "x")
    one_video.run("agree", NAME, "--write")
    assert answers(one_video) == ["x"]
    clip_id = one_video.rows()[0]["clip_id"]
    assert "settled in labels/set/answers.csv, row 2" in one_video.run("trace", clip_id).out
    state("y")
    assert "1 corrected by you" in one_video.run("agree", NAME, "--write").err
    assert answers(one_video) == ["y"] and "behind" not in str(one_video.findings("labels"))
    (reason,) = one_video.run("trace", clip_id, "--json").json()["reasons"]
    place = ("labels.csv", 2) if as_task else ("questions.jsonl", 1)
    assert (reason["rule"], reason["file"], reason["row"]) == ("stated", *place)
    vote(one_video, "ana", lambda *_: "z")
    one_video.run("agree", NAME, "--write")
    assert answers(one_video) == ["z"]


@pytest.mark.parametrize("typed", ["unclear", "Unclear", "UNCLEAR."])
def test_unclear_is_no_text_answer(one_video, typed):
    rows = [{"filename": "a", "question": f"Q{n}?", "answer": a}
            for n, a in enumerate(["mug", typed, ""])]  # fmt: skip
    one_video.ask(*rows, answer_type="text").until("prepare")
    one_video.write("labels/set/grades/ana.csv", f"filename,question,answer\na,Q2?,{typed}")
    one_video.run("agree", NAME, "--write")
    assert answers(one_video) == ["mug"] and "2 unclear questions" in one_video.card()


def test_an_option_may_be_unclear(one_video):
    row = {"filename": "a", "question": "?", "options": ["sharp", "Unclear"], "answer": "unclear"}
    assert answers(one_video.ask(row)) == ["Unclear"]


def test_a_blank_answer_changes_no_other_type_and_is_asked_about(one_video):
    def published(colour):
        rows = [("Is it?", "Yes"), ("Colour?", colour), ("Shape?", "round")]
        one_video.ask(*({"filename": "a", "question": q, "answer": a} for q, a in rows)).until()
        return next(line for line in one_video.questions() if line["question"] == "Is it?")

    assert published("red") == published("") and published("")["options"] == ["yes", "no"]
    assert "'Colour?'" in str(one_video.findings("labels", "warn"))
    assert "`answer_type`" in one_video.run("grade", NAME, "--grader", "a", status=2).err


def test_mended_wording_keeps_its_id_and_grades_only_with_first_asked(one_video):
    row = {"filename": "a", "question": "How mny?", "answer": "", "answer_type": "number"}
    one_video.ask(row, beside_tasks=True).until("prepare")
    vote(one_video, "ana", lambda _, question: "2" if question.is_own else "yes")
    one_video.run("agree", NAME, "--write")
    one_video.until()
    ids = [line["question_id"] for line in one_video.questions()]

    mended, task = row | {"question": "How many?"}, TASKS["hands"] | {"question": "A hand?"}
    one_video.set(tasks={"hands": task}).ask(mended, beside_tasks=True)
    assert "2 answers not counted" in one_video.until("audit", status=1).err
    assert "'How mny?'" in str(one_video.findings("labels", "warn"))

    one_video.set(tasks={"hands": task | {"first_asked": HAND}})
    one_video.ask(mended | {"first_asked": row["question"]}, beside_tasks=True)
    assert "not counted" not in one_video.until("audit").err
    assert answers(one_video) == ["2", "yes"]
    assert [line["question_id"] for line in one_video.questions()] == ids
    assert "mny" not in (one_video.release / "questions.jsonl").read_text()


def test_a_grade_follows_its_footage_into_a_renamed_source(one_video):
    one_video.until("prepare")
    vote(one_video, "ana", lambda *_: "yes")
    one_video.set(sources={"renamed": OWN}).until("prepare")
    one_video.run("agree", NAME, "--write")
    assert answers(one_video) == ["yes"]


def test_a_sheet_that_needs_another_encoding_says_so(one_video):
    one_video.set(tasks={"hands": {"question": "?", "choices": ["да", "нет"]}}, encoding="cp1252")
    one_video.sheet("filename,answer,note")
    (one_video.root / "labels.csv").write_bytes("filename,answer,note\na,,café".encode("cp1252"))
    one_video.until("prepare")
    vote(one_video, "ana", lambda *_: "да")
    assert "now saved as UTF-8" in one_video.run("agree", NAME, "--write").err
    assert read_csv(one_video.root / "labels.csv")[0]["answer"] == "да"


def test_the_sheet_does_not_overrule_a_drawn_label(studio):
    studio.set(sources={"drawn": {"type": "controls", "count": 1}}, media={"frames": 0})
    assert answers(studio.sheet("filename,answer", "scene_0000_hand,no")) == ["yes"]
    assert "knows by construction" in str(studio.findings("labels", "warn"))
