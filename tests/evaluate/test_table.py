"""`clipset table`, on a small release with twelve questions about six videos."""

import csv
import io
import json
import re
import shutil
import string
import subprocess
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from clipset.evaluate.examples import benchmark_of
from clipset.evaluate.marking import mark
from clipset.evaluate.predictions import read_predictions
from clipset.evaluate.table.building import results_table
from clipset.evaluate.table.formats import as_markdown
from clipset.release.info import Filter, Making
from clipset.release.reader import Release
from tests.evaluate.running import replies as replies_to_task
from tests.studio import NAME, Studio

HOSTILE = [
    string.punctuation.replace("/", "").replace("\\", ""),
    "[7b] first",
    "*star* <b>x &amp; $x^$",
    "=1+1",
    "模型 \N{ROBOT FACE} Zoë Čapek\x07",
    "two\nlines\r\n\n--- a|b",
]
TAG_VALUES = ["\\end{table} 50% | [x]", "*数, [y]"]


def questions():
    return [
        {
            "filename": f"take{n // 2}.mp4",
            "question": f"Is thing {n} there?",
            "answer": "no" if n % 3 == 0 else "yes",
            "skill": "rare" if n < 2 else "usual",
            "level": str(9 + n % 2),
            "odd": TAG_VALUES[n % 2],
        }
        for n in range(12)
    ]


def built(root, rows):
    studio = Studio(root)
    for n in range(6):
        studio.video(f"take{n}.mp4", frames=10)
    studio.ask(*rows, tags=["skill", "level", "odd"]).set(jobs=1).until()
    return studio


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return built(tmp_path_factory.mktemp("table"), questions())


def in_order(studio):
    return sorted(studio.questions(), key=lambda asked: int(asked["question"].split()[2]))


def run(studio, model, marks, **fields):
    """In `marks`, 1 is a right reply, 0 a wrong one, ? an unreadable one and - none."""
    lines = [
        {"question_id": asked["question_id"], "model": model, "response": reply, **fields}
        for asked, mark in zip(in_order(studio), marks, strict=False)
        for other in ["no" if asked["answer"] == "yes" else "yes"]
        if (reply := {"1": asked["answer"], "0": other, "?": "Hm."}.get(mark))
    ]
    name = f"run{len(list(studio.root.glob('run*')))}.jsonl"
    return studio.write(name, "".join(json.dumps(line) + "\n" for line in lines))


def table(studio, *arguments):
    found = studio.run("table", NAME, *arguments, "--json").json()
    return found, {row["model"]: row for row in found["rows"] + found["references"]}


def test_rows_agree_with_score_and_groups_are_the_unit(project):
    runs = [run(project, "weak", "0" * 11 + "1"), run(project, "strong", "1" * 12)]
    found, rows = table(project, *runs)
    assert list(rows) == ["strong", "weak", "Best constant answer", "Chance"]
    scored = project.run("score", NAME, *runs, "--json").json()["weak"]["questions"]
    assert [rows["weak"][name] for name in ("n", "accuracy", "interval")] == [
        scored[name] for name in ("n", "accuracy", "clustered")
    ]
    assert (rows["strong"]["rank"], rows["weak"]["rank"]) == ([1, 1], [2, 2])
    (pair,) = found["pairs"]
    assert (pair["models"], pair["differ"]) == (["strong", "weak"], True)
    assert pair["p"] == pytest.approx(2 / 2**6)
    assert rows["Best constant answer"]["accuracy"] == pytest.approx(8 / 12)


def test_a_mean_over_a_tag_and_crossed_tags(project):
    replies = run(project, "m", "00" + "1" * 10)
    found, rows = table(project, replies, "--mean-over", "skill", "--by", "skill:level")
    assert rows["m"]["accuracy"] == pytest.approx(0.5)
    assert rows["Best constant answer"]["accuracy"] == pytest.approx((1 / 2 + 7 / 10) / 2)
    assert [(*column["tags"].values(), column["n"]) for column in found["columns"]] == [
        ("rare", "9", 1),
        ("rare", "10", 1),
        ("usual", "9", 5),
        ("usual", "10", 5),
    ]
    assert [cell["accuracy"] for cell in rows["m"]["cells"].values()] == [0, 0, 1, 1]
    assert (
        "over the values of skill" in project.run("table", NAME, replies, "--mean-over=skill").out
    )


def test_partial_figures_say_so_and_baselines_follow_their_questions(project):
    whole, part = run(project, "whole", "110" * 4), run(project, "part", "1111")
    printed = project.run("table", NAME, whole, part, "--by", "skill").out
    assert "100.0% (partial: 4 of 12)" in printed
    assert "| 100.0% | 100.0% (partial: 2 of 10) |" in printed
    assert printed.index("| whole") < printed.index("| part")
    assert "On the 4 questions of part, the constant answer scores 50.0%" in printed
    for arguments in ([part], [whole, part, "--common"]):
        _, rows = table(project, *arguments)
        assert {(row["n"], row["partial"]) for row in rows.values()} == {(4, True)}


def test_setups_variants_and_blind_runs_have_rows_of_their_own(project):
    runs = [
        run(project, "/home/me/m.gguf", "1" * 12, modality="frames"),
        run(project, "/home/me/m.gguf", "1" * 12, modality="filmstrip"),
        run(project, "/home/me/m.gguf", "1100", modality="frames", ablation="text_only"),
        run(project, "/home/me/m.gguf", "10" * 6, modality="frames", ablation="shuffled_options"),
        run(project, "v", "0" * 12, request_fields={"effort": "low"}),
        run(project, "v", "0" * 12, request_fields={"effort": "high"}),
    ]
    found, rows = table(project, *runs)
    assert (len(found["rows"]), len(found["pairs"])) == (4, 6)
    blind = rows["m.gguf [frames, text_only]"]
    assert (blind["kind"], blind["rank"], blind["full_run"]) == ("blind", None, "m.gguf [frames]")
    assert (blind["gap"]["n"], blind["gap"]["gap"]) == (4, 0.5)
    assert len(table(project, *runs, "--show", "ablations")[1]) == len(rows) + 1
    assert "no difference can be significant" in project.run("table", NAME, *runs).out


def test_drafters_and_filter_models_are_marked_and_flagged_questions_can_go(project):
    release, ids = Release(project.release), [q["question_id"] for q in in_order(project)]
    benchmark = replace(
        benchmark_of(release, None),
        listed=[
            replace(q, tags={"vetting": "blind" if q.question_id in ids[:2] else "unflagged"})
            for q in release.questions
        ],
        authorship=[Making.model_construct(model="org/writer", question_ids=ids[:5])],
        filters=[Filter(model="sieve", tests=["blind"]), Filter(model="absent", tests=["blind"])],
    )
    paths = [run(project, "writer", "1" * 12, request_fields={"effort": n}) for n in (1, 2)]
    paths.append(run(project, "sieve", "00" + "1" * 10))
    runs = mark(benchmark, release.rows, [p for path in paths for p in read_predictions(path)])
    found = results_table(benchmark, release.rows, runs, without=["blind"])
    assert [(row.drafted, row.vetted) for row in found.rows] == [(0, ["blind"]), (3, []), (3, [])]
    assert {(row.n, row.partial, row.accuracy) for row in found.rows} == {(10, False, 1)}
    printed = as_markdown(found)
    assert "| sieve\N{DOUBLE DAGGER} |" in printed
    assert "filtered with sieve, absent." in printed


def test_extras_are_means_for_a_reply(project):
    used = {"seconds": 1.5, "input_tokens": 1200, "output_tokens": 7, "cost": 0.002}
    printed = project.run("table", NAME, run(project, "m", "111?" * 3, **used), "--show=all").out
    assert "| Unread | Recall of A | Recall of B | Seconds |" in printed
    assert re.search(r"\| 0.0% \| 25.0% \|( [\d.]+% \|){2} 1.50 \| 1,200 \| 7 \| \\\$2.00", printed)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--by", "skill:levle"], 2, "--by: there is no tag 'levle'"),
        (["--mean-over", "skil"], 2, "--mean-over: there is no tag 'skil'"),
        (["--show", "price"], 2, "--show: there is no 'price'"),
        (["--split", "ood"], 2, "no split 'ood'"),
        (["--figure", "plot.doc"], 2, "must end in .pdf"),
        (["--judged"], 1, "no verdicts are saved"),
        (["--without", "blind"], 1, "has the tag `vetting`"),
    ],
)
def test_wrong_choices_are_explained(project, arguments, status, message):
    replies = run(project, "m", "1")
    assert message in project.run("table", NAME, replies, *arguments, status=status).err


@pytest.fixture(scope="module")
def hostile(project):
    return ["table", NAME, *(run(project, name, "110" * 4) for name in HOSTILE), "--by", "odd"]


def test_names_stay_text_in_markdown(project, hostile):
    tokens = MarkdownIt("commonmark").enable("table").parse(project.run(*hostile).out)
    parts = [part for token in tokens for part in token.children or ()]
    assert {part.type for part in parts} == {"text"}
    assert {" ".join(name.split()) for name in HOSTILE} <= {part.content for part in parts}
    assert f"odd {TAG_VALUES[0]} (n=6)" in {part.content for part in parts}
    assert sum(token.type == "tr_open" for token in tokens) == 1 + len(HOSTILE) + 2
    assert tokens[-1].type == "paragraph_close"


def test_csv_has_numbers_and_no_formulas(project, hostile):
    rows = list(csv.DictReader(io.StringIO(project.run(*hostile, "--format", "csv").out)))
    (formula,) = (row for row in rows if "1+1" in row["model"])
    assert (formula["model"], float(formula["accuracy"])) == ("'=1+1", pytest.approx(8 / 12))
    assert len(rows) == len(HOSTILE) + 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
def test_latex_compiles_whatever_the_names_hold(project, hostile, tmp_path):
    latex = project.run(*hostile, run(project, "z", "1"), "--format=latex", "--show=all").out
    assert latex.isascii()
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{latex}\\end{{document}}\n")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_figure_is_a_vector_drawing_that_repeats(project, hostile, tmp_path):
    for name in ("a.pdf", "b.PDF"):
        project.run(*hostile, "--figure", tmp_path / name)
    drawn = (tmp_path / "a.pdf").read_bytes()
    assert drawn == (tmp_path / "b.PDF").read_bytes()
    assert drawn.startswith(b"%PDF")
    assert b"/Subtype /Image" not in drawn
    assert b"/Type3" not in drawn


def grade(studio, grader, marks, kind="human"):
    lines = [
        f"{asked['filename']},{asked['question']},{answer},{kind}\n"
        for asked, mark in zip(questions(), marks, strict=False)
        for other in ["no" if asked["answer"] == "yes" else "yes"]
        for answer in [{"1": asked["answer"], "0": other, "?": "unclear"}[mark]]
    ]
    header = "filename,question,answer,grader_kind\n"
    studio.write(studio.workspace.grades / f"{grader}.csv", header + "".join(lines))


def test_people_are_never_scored_against_their_own_label(tmp_path):
    rows = questions()
    rows[0] |= {"made_how": "written", "made_by": "Cy"}
    studio = built(tmp_path, rows)
    replies = run(studio, "m", "1" * 12)
    for grader in ("ana", "ben"):
        grade(studio, grader, "1" * 12)
    grade(studio, "robot", "0" * 12, "model")
    assert table(studio, replies)[1]["People"]["accuracy"] == 1
    studio.run("score", NAME, replies, "--save")
    studio.set(withhold=["test"]).until()
    assert "| People" not in studio.card()
    studio.set(withhold=[]).until()
    assert "| People" in studio.card()

    studio.run("agree", NAME, "--write")
    studio.until()
    printed = studio.run("table", NAME, replies)
    assert "People" not in printed.out
    assert "24 grades that helped to settle" in printed.err

    grade(studio, "cy", "1110?")
    people = table(studio, replies)[1]["People"]
    assert (people["n"], people["accuracy"], people["abstained"]) == (4, 0.5, 0.25)
    assert people["partial"]
    assert "1 person gave 4 answers" in people["method"]

    # A sheet that was renamed may be anyone's.
    (studio.workspace.grades / "ana.csv").rename(studio.workspace.grades / "anna.csv")
    assert "People" not in table(studio, replies)[1]


def test_a_label_that_was_merged_into_the_sheet_marks_no_grader(studio):
    studio.labelled(2).until()
    for grader in ("ana", "ben"):
        path = studio.workspace.grades / f"{grader}.csv"
        studio.write(path, "filename,answer\ntake0.mp4,no\ntake1.mp4,yes\n")
    model = replies_to_task(studio, "m", ["yes"], ["no"])
    assert table(studio, model)[1]["People"]["accuracy"] == 0
    studio.run("agree", NAME, "--write")
    studio.workspace.graded_answers.unlink()  # As in projects from before that file had tasks.
    studio.until()
    assert "People" not in table(studio, model)[1]
