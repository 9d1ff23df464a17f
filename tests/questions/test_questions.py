"""Annotation files go in unchanged, and all that is wrong with them is said at once."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.studio import NAME, clipset, read_lines

NEXTQA = Path(__file__).parents[3] / "shared/samples/questions/nextqa_val.csv"
ROW = {"filename": "007", "question": "Which?", "options": ["None", "007", "1.10"], "answer": "007"}


def only(studio):
    studio.until()
    (line,) = studio.questions()
    return line


@pytest.mark.parametrize("kind", ["csv", "xlsx", "json", "jsonl", "parquet"])
def test_every_format_keeps_what_was_typed(studio, kind):
    studio.video("007.mp4"), studio.video("7.mp4")
    path, table = studio.root / f"q.{kind}", pd.DataFrame([ROW])
    {
        "csv": lambda: table.to_csv(path, index=False),
        "xlsx": lambda: table.astype(str).to_excel(path, index=False),
        "json": lambda: table.to_json(path, orient="records"),
        "jsonl": lambda: table.to_json(path, orient="records", lines=True),
        "parquet": lambda: table.to_parquet(path),
    }[kind]()
    line = only(studio.set(tasks={}, questions={"file": path.name}))
    assert (line["options"], line["answer"]) == (ROW["options"], "007")
    assert [entry["filename"] for entry in studio.ledger()] == ["007.mp4"]


COLOURS = {"options": ["red", "blue"], "answer": "blue", "answer_type": "choice"}
SPAN = {"options": None, "answer": "[[0.5, 2.0]]", "answer_type": "span"}
PUBLISHED_FORMS = {
    "Video-MME": (
        {
            "videoID": "a",
            "questions": [{"question": "?", "options": ["A. red", "B. blue"], "answer": "B"}],
        },
        COLOURS,
    ),
    "MVBench": (
        {"video": "a.mp4", "question": "?", "candidates": ["red", "blue"], "answer": "blue"},
        COLOURS,
    ),
    "TempCompass": (
        {"video_id": "a", "question": "?\nA. red\nB. blue", "answer": "B. blue"},
        COLOURS | {"question": "?"},
    ),
    "yes or no": (
        {"video_id": "a", "question": "?", "answer": "No"},
        {"options": ["yes", "no"], "answer": "no"},
    ),
    "NExT-QA": (
        {"video": "a", "question": "?", "a0": "blue", "a1": "red", "answer": 0},
        {"answer": "blue"},
    ),
    "MVP": (
        {
            "video_path": "x/a.mp4",
            "question": "?",
            "candidates": "['red', 'blue']",
            "answer": "blue",
        },
        COLOURS,
    ),
    "Charades-STA": ({"video": "a.mp4", "caption": "?", "timestamp": [0.5, 2]}, SPAN),
    "two columns": ({"video": "a", "query": "?", "start_time": 0.5, "end_time": 2}, SPAN),
    "QVHighlights": (
        {"vid": "a", "query": "?", "relevant_windows": [[0, 1], [2, 3]]},
        {"answer": "[[0.0, 1.0], [2.0, 3.0]]"},
    ),
    "VSI-Bench": (
        {"scene_name": "a", "question": "?", "options": None, "ground_truth": "2.50"},
        {"answer": "2.5", "answer_type": "number"},
    ),
    "alternatives": (
        {"video": "a", "question": "?", "answer": ["mug", "cup"]},
        {"answer": "mug", "alternatives": ["cup"], "answer_type": "text"},
    ),
}


@pytest.mark.parametrize("form", PUBLISHED_FORMS)
def test_init_maps_the_published_forms(studio, form):
    record, expected = PUBLISHED_FORMS[form]
    studio.video("a.mp4")
    studio.write("q.json", json.dumps([record]))
    studio.run("init", NAME, "--videos", "videos", "--questions", "q.json", "--license", "CC0-1.0")
    for stage in ("fetch", "prepare", "audit", "pack"):
        clipset(stage, NAME, cwd=studio.root / NAME)
    (line,) = read_lines(studio.root / NAME / "prepared" / NAME / "release/questions.jsonl")
    assert line | expected == line


def test_an_index_that_fits_both_ways_is_asked_about(studio):
    studio.video("a.mp4")
    row = {"filename": "a", "question": "?", "options": ["x", "y", "z"], "answer": 1}
    error = studio.ask(row).until("fetch", status=2).err
    assert "`answers: index0`" in error and "`answers: index1`" in error
    assert only(studio.ask(row, answers="index1"))["answer"] == "x"
    assert only(studio.ask(row, answers="index0"))["answer"] == "y"


def test_all_problems_come_at_once_with_their_rows(studio):
    studio.video("a.mp4")
    asked = {"filename": "a", "question": "?"}
    studio.ask(
        asked | {"options": ["x", "y"], "answer": "x"},
        asked | {"options": ["x", "y"], "answer": "w"},
        asked | {"filename": "b", "answer": "1"},
        asked | {"question": "", "answer": "1"},
        asked | {"answer": [1, 9]},
        asked | {"answer": [0.2, 1.5], "start": 1, "end": 2},
        asked | {"answer": [2, 1]},
        asked | {"answer": "many", "answer_type": "number"},
        asked | {"answer": "1", "split": "tset"},
        asked | {"answer": "1", "options": ["1"]},
    )
    error = studio.until("fetch", status=1).err
    causes = ["none of its 2", "no video", "empty", "not inside", "not inside", "not after"]
    for number, cause in enumerate([*causes, "not a number", "no split", "two different"], 2):
        assert any(f"row {number}:" in line and cause in line for line in error.splitlines())
    assert "9 problems" in error and not studio.prepared.exists()


def test_options_under_another_name_are_not_passed_over(studio):
    studio.video("a.mp4")
    studio.ask({"filename": "a", "question": "?", "candidates": ["x", "y"], "answer": 0})
    assert "columns: {options: candidates}" in studio.until("fetch", status=1).err


def test_a_span_is_published_in_the_clips_seconds(studio):
    studio.video("a.mp4")
    row = {"filename": "a", "question": "?", "start": 0.95, "end": 2.5, "answer": [0.95, 1.7]}
    line = only(studio.ask(row).set(media={"frames": 3}))
    assert (line["answer"], line["frame_times"]) == ("[[0.0, 0.7]]", [0.2, 0.7, 1.2])


def test_an_edit_cuts_nothing_and_keeps_the_other_ids(studio):
    studio.video("a.mp4")
    rows = [{"filename": "a", "question": f"Q{n}?", "answer": n} for n in range(3)]
    studio.ask(*rows, rows[0]).until()
    before = {line["question_id"] for line in studio.questions()}
    studio.ask(rows[0], rows[2] | {"answer": 9}, rows[1] | {"question": "New?"}, rows[0])
    assert "0 cut, 1 cached" in studio.until("prepare").out
    studio.until()
    assert (
        len(before) == 4 and len(before & {line["question_id"] for line in studio.questions()}) == 3
    )


def test_beside_tasks_a_clip_is_stored_once_and_a_part_takes_no_label_of_the_whole(studio):
    asked = {"filename": "take0", "question": "How many?", "answer": 2}
    studio.labelled(2).ask(asked, asked | {"start": 1, "end": 2}, beside_tasks=True).until()
    assert sorted((row["duration_sec"], str(row["hands"])) for row in studio.rows()) == [
        (1, "None"), (3, "no"), (3, "yes"),
    ]  # fmt: skip
    assert sorted(line["task"] for line in studio.questions()) == ["hands"] * 2 + ["questions"] * 2
    studio.run("verify", NAME)


def test_replaced_footage_loses_its_answers(studio):
    studio.video("a.mp4"), studio.video("b.mp4")
    studio.ask(*({"filename": name, "question": "?", "answer": 1} for name in "ab")).until()
    studio.video("a.mp4", seed=1)
    studio.until()
    assert list(studio.by_file()) == ["b.mp4"]


def test_a_file_name_cannot_be_published(studio):
    studio.video("secret_yes.mp4")
    row = {"filename": "secret_yes", "question": "What is in secret_yes.mp4?", "answer": "mug"}
    assert "private name 'secret_yes.mp4'" in studio.ask(row).until("audit", status=1).out
    assert "stays hidden" in studio.ask(row, tags=["filename"]).until("fetch", status=2).err


@pytest.mark.skipif(not NEXTQA.exists(), reason="needs the NExT-QA sample")
def test_nextqa_reads_unchanged(tmp_path):
    from clipset.questions.annotations.rows import read_questions
    from clipset.records import Origin, Video
    from clipset.records.settings import Dataset

    table = pd.read_csv(NEXTQA, dtype=str, keep_default_na=False)
    videos = [
        Video(source="own", name=f"{n}.mp4", recording=n, path=f"{n}.mp4", origin=Origin())
        for n in set(table.video)
    ]
    questions = {"file": "-", "columns": {"options": [f"a{n}" for n in range(5)]}}
    sources = {"own": {"type": "local", "path": "."}}
    sheet = read_questions(
        NEXTQA, Dataset(version="1.0.0", questions=questions, sources=sources), videos
    )
    assert not sheet.problems
    expected = [row[f"a{row['answer']}"].strip() for row in table.to_dict("records")]
    assert [row.asked.answer for row in sheet.rows] == expected


def test_a_no_break_space_is_a_space(studio):
    studio.video("a.mp4")
    studio.ask({"filename": "a", "question": "How\xa0many?", "answer": "2"}).until()
    assert [line["question"] for line in studio.questions()] == ["How many?"]
