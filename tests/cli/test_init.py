from textwrap import indent

import pytest

from clipset.project import Project
from clipset.questions.survey import TO_FILL_IN
from tests.studio import NAME, STAGES, clipset, contents, read_lines
from tests.videos import write_lerobot


def init(tmp_path, sheet, *options, status=0):
    (tmp_path / "footage").mkdir(exist_ok=True)
    (tmp_path / "sheet.csv").write_text(sheet)
    arguments = ["--videos", "footage", "--labels", "sheet.csv", *options]
    return clipset("init", "My Eval", *arguments, cwd=tmp_path, status=status)


@pytest.mark.parametrize(
    ("sheet", "tasks"),
    [
        ("filename,answer,note\na,Yes,x\nb,yes,y", {"label": ["yes", "no"]}),
        ("File Name;Label\na;007\nb;NA\nc;na\nd;1.10", {"label": ["007", "1.10", "NA"]}),
        (
            "filename,mood,size,remark\na,calm,big,p\nb,wild,big,q\nc,calm,small,r",
            {"mood": ["calm", "wild"], "size": ["big", "small"]},
        ),
    ],
)
def test_the_task_is_taken_from_the_sheet(tmp_path, sheet, tasks):
    init(tmp_path, sheet, "--license", "cc by 4.0", "--credit", "Lab: #1 ${x}")
    dataset = Project(tmp_path / "My Eval").datasets["my-eval"]
    assert {name: task.choices for name, task in dataset.tasks.items()} == tasks
    source = dataset.sources["footage"]
    assert (source.path, source.license, source.credit) == (
        "../footage",
        "CC-BY-4.0",
        "Lab: #1 ${x}",
    )


@pytest.mark.parametrize(
    ("sheet", "options", "message"),
    [
        ("filename,answer\na,yes", ["--license", "CC-BY-40x"], "Did you mean"),
        ("filename,answer\na,cat", [], "--choices"),
    ],
)
def test_bad_input_leaves_nothing_behind(tmp_path, sheet, options, message):
    assert message in init(tmp_path, sheet, *options, status=2).err
    assert not (tmp_path / "My Eval").exists()


def test_an_existing_project_is_left_alone(tmp_path):
    clipset("init", ".", cwd=tmp_path)
    before = contents(tmp_path)
    assert "already exists" in clipset("init", ".", cwd=tmp_path, status=2).err
    assert contents(tmp_path) == before


LABEL_STUDIO = (
    "annotation_id,annotator,{},created_at,id,lead_time,video\n"
    "1,a@example.org,cat,2024-03-05T10:00:00Z,11,3.5,a.mp4\n"
    "2,a@example.org,dog,2024-03-05T10:00:00Z,12,3.5,b.mp4\n"
    "3,b@example.org,cat,2024-03-06T10:00:00Z,13,3.5,c.mp4\n"
)


@pytest.mark.parametrize("label", ["choice", "animal"])
@pytest.mark.parametrize("person", ["annotator", "who"])
def test_people_are_never_taken_for_answers(tmp_path, label, person):
    init(tmp_path, LABEL_STUDIO.format(label).replace("annotator", person), "--question", "Which?")
    tasks = Project(tmp_path / "My Eval").datasets["my-eval"].tasks
    assert {name: task.choices for name, task in tasks.items()} == {label: ["cat", "dog"]}


def test_one_question_and_two_columns_is_a_question_back(tmp_path):
    sheet = (
        "Media file,mood,size,Start (s),Stop (s)\na,calm,big,0,1\nb,wild,big,0,1\nc,calm,wee,0,1"
    )
    assert "--answer" in init(tmp_path, sheet, "--question", "?", status=2).err
    init(tmp_path, sheet, "--question", "?", "--answer", "Size")
    dataset = Project(tmp_path / "My Eval").datasets["my-eval"]
    assert list(dataset.tasks) == ["size"]
    assert dataset.columns == {"filename": "Media file", "start": "Start (s)", "end": "Stop (s)"}


def init_with_questions(studio, name, text, status=0):
    studio.video("a.mp4")
    studio.write(name, text)
    options = ["--videos", "videos", "--questions", name, "--license", "CC0-1.0"]
    return studio.run("init", NAME, *options, status=status)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.jsonl", '{"clip_name": "a", "line": "It shuts.", "ts": [1, 2]}'),
        ("q.csv", 'clip_name,line,ts\na,It shuts.,"[1, 2]"'),
        ("q.csv", 'clip_name,line,ts\nelsewhere,It shuts.,"[1, 2]"'),
    ],
)
def test_a_file_that_cannot_be_mapped_gives_a_mapping_to_fill_in(studio, name, text):
    assert "No column looks like the `question`" in init_with_questions(studio, name, text).out
    project = studio.root / NAME
    error = clipset("fetch", NAME, cwd=project, status=1).err
    assert TO_FILL_IN["question"] in error and "clip_name, line, ts" in error

    studio.video("elsewhere.mp4")
    params = (project / "params.yaml").read_text()
    for blank, heading in zip(TO_FILL_IN.values(), ("clip_name", "line", "ts"), strict=True):
        params = params.replace(blank, heading)
    (project / "params.yaml").write_text(params)
    assert "with 1 question" in clipset("fetch", NAME, cwd=project).out


def test_the_question_that_is_shown_is_the_published_prompt(studio):
    text = "video,question,a0,a1,answer\na,Which?,red,blue,blue\na,Bricks?,,,3\na,Tiles?,,,4"
    shown = init_with_questions(studio, "q.csv", text).out
    assert "2 number, 1 choice" in shown
    for stage in STAGES:
        clipset(stage, NAME, cwd=studio.root / NAME)
    lines = read_lines(studio.root / NAME / "prepared" / NAME / "release/questions.jsonl")
    (prompt,) = (line["prompt"] for line in lines if line["question"] == "Which?")
    assert indent(prompt, "      ") in shown


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("video,question,answer\na,Bricks?,3\ngone,Tiles?,4", "gone"),
        ("video,question,a0,a1,a2,answer\na,Which?,x,y,z,1", "`answers: index0`"),
    ],
)
def test_what_will_stop_the_build_is_said_at_once(studio, text, problem):
    error = init_with_questions(studio, "q.csv", text).err
    assert "The build stops" in error and problem in error


def test_a_file_without_questions_makes_no_project(studio):
    assert "no questions" in init_with_questions(studio, "q.json", "[]", status=1).err
    assert not (studio.root / NAME).exists()


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_a_lerobot_folder_becomes_a_lerobot_source(studio, version):
    write_lerobot(studio.root / "robot", [15, 30], ("top", "side"), version)
    studio.write("sheet.csv", "filename,answer\nepisode_000000/top,yes\nepisode_000001/side,no")
    studio.run("init", NAME, "--videos", "robot", "--labels", "sheet.csv", "--license", "CC0-1.0")
    for stage in STAGES:
        clipset(stage, NAME, cwd=studio.root / NAME)
    rows = read_lines(studio.root / NAME / "prepared" / NAME / "release/manifest.jsonl")
    assert {row["label"]: row["duration_sec"] for row in rows} == {"yes": 1, "no": 2}
