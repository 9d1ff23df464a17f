import pytest

from clipset.project import Project
from tests.studio import clipset, contents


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
