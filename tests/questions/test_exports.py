"""Annotation tools' exports are read as they are meant, or stopped with their cause."""

import json

import pytest

from tests.studio import NAME, clipset, read_lines
from tests.videos import write_video

BORIS_8 = (
    "Observation id,Source,Media duration (s),Subject,Behavior,Behavior type,Time,Media file name"
)
AGGREGATED = "Observation id,Media file,Total length,FPS,Behavior,Behavior type,Start (s),Stop (s)"
TABULAR = "Observation id,o,,,\nPlayer #1,a.mp4,,,\nTime,Media file path,Subject,Behavior,Status"


def lines(*rows):
    return "\n".join(rows) + "\n"


def region(label, start, end):
    return {"ranges": [{"start": start, "end": end}], "timelinelabels": [label]}


def task(video, *regions, **more):
    annotation = {"result": [{"type": "timelinelabels", "value": value} for value in regions]}
    return {"data": {"video": video}, "annotations": [annotation | more]}


def quoted(*regions):
    return '"' + json.dumps(regions).replace('"', '""') + '"'


@pytest.fixture
def init(tmp_path):
    write_video(tmp_path / "v/a.mp4", 40, seed=1), write_video(tmp_path / "v/b.mp4", 60, seed=2)

    def init(name, text, *more, status=0):
        (tmp_path / name).write_text(text)
        flags = "--videos", "v", "--license", "CC0-1.0", "--labels", name, "--question", "What?"
        return clipset("init", NAME, *flags, *more, cwd=tmp_path, status=status)

    return init


EXPORTS = {
    "tabular.csv": lines(
        TABULAR,
        "1.0,a.mp4,ewe,graze,START",
        "2.0,a.mp4,ram,graze,START",
        "2.5,a.mp4,ewe,bleat,POINT",
        "3.0,a.mp4,ewe,graze,STOP",
        "3.0,a.mp4,ram,graze,STOP",
        "3.0,a.mp4,ewe,rest,START",
        "4.0,a.mp4,ewe,rest,STOP",
    ),
    "across.csv": lines(
        AGGREGATED, "o,C:\\x\\a.mp4,10,10,graze,STATE,1,3", "o,C:\\x\\b.mp4,10,10,rest,STATE,5,6"
    ),
    "boris8.csv": lines(
        BORIS_8,
        *(
            f"o,player #1:a.mp4;b.mp4,4.000;6.000,ewe,{event}"
            for event in (
                "graze,START,1,a.mp4",
                "graze,STOP,3,a.mp4",
                "rest,START,3,a.mp4",
                "rest,STOP,6,b.mp4",
            )
        ),
    ),
    "studio.json": json.dumps(
        [
            task("/data/upload/3/0badf00d-a.mp4", region("graze", 25, 72)),
            task("b.mp4", region("rest", 25, 48)),
            task("b.mp4", region("graze", 1, 9), was_cancelled=True),
        ]
    ),
    "studio.csv": lines(
        "id,video,videoLabels",
        f"1,a.mp4,{quoted(region('graze', 25, 72))}",
        f"2,b.mp4,{quoted(region('rest', 25, 48))}",
    ),
    "kabr.csv": lines(
        "original_vido_id video_id frame_id path labels",
        *(f"a 0 {n} a/{n}.jpg {'graze' if n <= 30 else 'rest'}" for n in range(1, 41)),
    ),
    "rate.csv": lines(
        "filename,start_frame,end_frame,answer,fps", "a.mp4,24,72,graze,24", "b.mp4,5,10,rest,5"
    ),
}
USUAL = [("a.mp4", 1, 3, "graze"), ("b.mp4", 1, 2, "rest")]
MEANT = {
    "tabular.csv": [USUAL[0], ("a.mp4", 2, 3, "graze"), ("a.mp4", 3, 4, "rest")],
    "boris8.csv": [USUAL[0], ("a.mp4", 3, 4, "rest"), ("b.mp4", 0, 2, "rest")],
    "kabr.csv": [("a.mp4", 0, 3, "graze"), ("a.mp4", 3, 4, "rest")],
}


@pytest.mark.parametrize("name", EXPORTS)
def test_init_shows_the_clips_that_the_build_then_plans(init, tmp_path, name):
    meant, shown = MEANT.get(name, USUAL), init(name, EXPORTS[name]).out
    for video, start, end, label in meant:
        assert f"{video}, {start} to {end} s\n      What?\n      Answer: {label}" in shown
    clipset("fetch", NAME, cwd=tmp_path / NAME), clipset("prepare", NAME, cwd=tmp_path / NAME)
    ledger = read_lines(tmp_path / NAME / "prepared" / NAME / "ledger.jsonl")
    cut = sorted((line["filename"], line["start_sec"], line["end_sec"]) for line in ledger)
    assert [clip for clip in cut if clip != ("b.mp4", 0, 6)] == [clip[:3] for clip in meant]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", "<annotations/>", "is XML"),
        ("a.txt", "1\n00:00:01,000 --> 00:00:02,000\nHello", "subtitle"),
        ("a.json", '{"project": {}, "attribute": {}, "file": {}, "metadata": {}}', "VIA project"),
        ("a.csv", lines(TABULAR, "1,a.mp4,ewe,graze,START"), "row 4: this START has no STOP"),
        ("a.csv", lines(AGGREGATED, "o,b.mp4,10,10,rest,STATE,5,6"), "counts time across"),
        ("a.csv", lines("video,label", 'a.mp4,"[{""x"": 1}]"', 'b.mp4,"[1]"'), "JSON"),
        ("a.csv", lines("video frame label", "a 0 x", "a 0 y"), "frame 0 of a has two labels"),
        ("a.csv", lines("video,label", "a.mp4,x"), "only label is 'x'"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(init, tmp_path, name, text, cause):
    assert cause in init(name, text, status=None).err and not (tmp_path / NAME).exists()


def test_a_build_never_takes_boris_times_across_files_for_a_files_own(studio):
    studio.video("a.mp4", 40), studio.video("b.mp4", 60)
    columns = {"filename": "Media file", "start": "Start (s)", "end": "Stop (s)"}
    studio.sheet(EXPORTS["across.csv"]).set(columns=columns)
    assert "counts time across" in studio.run("fetch", NAME, status=1).err


def test_a_sheets_rate_must_be_used_or_waived_and_new_rows_are_written_at_it(studio):
    studio.video("a.mp4", 60)
    columns = {"start_frame": "first", "end_frame": "last"}
    studio.sheet("filename,first,last,answer,fps", "a.mp4,24,48,yes,24").set(columns=columns)
    assert "`frame_rate: fps`" in studio.run("fetch", NAME, status=1).err
    studio.set(columns=columns | {"frame_rate": ""}).until("prepare")
    assert studio.ledger()[0]["start_sec"] == 2.4
    studio.source(window={"seconds": 2}).set(frame_rate=24).until("prepare")
    studio.write("labels/set/grades/ana.csv", "filename,start,end,answer\na.mp4,2,4,no\n")
    studio.run("agree", NAME, "--write")
    assert "a.mp4,48,96,no" in (studio.root / "labels.csv").read_text()
    assert sorted(line["start_sec"] for line in studio.ledger()) == [1, 2]


def asked(answer, **more):
    return {"filename": "a.mp4", "question": f"Where is {answer}?", "answer": answer} | more


FRAMES = {"filename": "a.mp4", "question": "When?", "first_frame": 24, "last_frame": 48}
AS_ANSWER = {"answer": ["first_frame", "last_frame"]}
BOXES = [asked(box, at=1) for box in ([60, 48, 4, 24], [50, 20, 8, 14], [10, 8, 20, 16])]
PIXELS = {"answer_type": "box", "coordinates": "pixels"}


@pytest.mark.parametrize(
    ("rows", "settings", "words", "remedy", "answer"),
    [
        ([asked("1-2.5")], {}, "answer_type: span", {"answer_type": "span"}, "[[1.0, 2.5]]"),
        (
            [asked([0, 1, 2, 3])],
            {},
            "a box or two spans",
            {"answer_type": "span"},
            "[[0.0, 1.0], [",
        ),
        ([FRAMES], {"columns": AS_ANSWER}, "`frame_rate", {"frame_rate": 24}, "[[1.0, 2.0]]"),
        (
            [FRAMES],
            {"columns": AS_ANSWER | {"start_frame": "first_frame", "end_frame": "last_frame"}},
            "both the answer and the clip's limit",
            {"columns": AS_ANSWER, "frame_rate": 24},
            "[[1.0, 2.0]]",
        ),
        (
            BOXES,
            PIXELS | {"bad_rows": "skip"},
            "probably being misread",
            {"box_format": "xywh"},
            "[0.46875, 0.5, 0.5, 0.75]",
        ),
    ],
)
def test_a_doubt_about_the_meaning_stops_the_build(studio, rows, settings, words, remedy, answer):
    studio.video("a.mp4")
    assert words in studio.ask(*rows, **settings).run("fetch", NAME, status=1).err
    studio.ask(*rows, **settings | remedy).until()
    assert any(question["answer"].startswith(answer) for question in studio.questions())


def test_a_build_reads_nothing_by_a_synonym(studio):
    studio.video("a.mp4")
    record = {"video": "a.mp4", "qa": [{"question": "Red?", "answer": "yes"}]}
    studio.ask(record | {"scenes": [{"caption": "a street"}]}).until()
    assert [question["question"] for question in studio.questions()] == ["Red?"]
