"""The layouts of published benchmarks are read as they are meant, and no question is lost."""

import json
import random
import re

import pytest
import yaml

from clipset.errors import SheetError
from clipset.questions.annotations.rows import read_questions
from clipset.questions.guessing import USUAL, propose_for_questions
from clipset.questions.reader import read_file
from clipset.questions.survey import propose_settings
from clipset.records import Origin, Video
from clipset.records.settings import Dataset
from clipset.records.settings.dataset import Questions

VIDEOS = [
    Video(source="own", name=name, recording=name, path=name, origin=Origin())
    for name in ("a.mp4", "b.mp4")
]


@pytest.fixture
def read(tmp_path):
    """Read a file with the columns that `init` would propose."""

    def read(content, name="q.json", videos=VIDEOS, **settings):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        table = read_file(path, USUAL, None)
        settings.setdefault("columns", propose_for_questions(table, lambda text: text[:1] in "ab"))
        sources = {"own": {"type": "local", "path": "."}}
        questions = Questions(file=name, **settings)
        sheet = read_questions(
            path, Dataset(version="1.0.0", questions=questions, sources=sources), videos
        )
        sheet.check()
        return sheet

    return read


def summary(sheet):
    return [(row.video[1][0], row.asked.question, row.asked.answer) for row in sheet.rows]


def asked(question, answer, **more):
    return {"question": question, "answer": answer} | more


ONE, TWO = asked("One?", "x"), asked("Two?", "y")
A, B = {"video": "a"}, {"video": "b"}
LAYOUTS = {
    "several lists": {"a": {"pace": [ONE], "none": []}, "b": {"pace": [], "order": [TWO]}},
    "lists by video": {"a": [ONE], "b": [TWO]},
    "a wrapper": {"info": {"year": 1}, "videos": [{"id": 1}], "data": [A | ONE, B | TWO]},
    "a keyed wrapper": {"version": "1", "database": {"a": {"qa": [ONE]}, "b": {"qa": [TWO]}}},
    "questions by id": {"a": {"q7": ONE}, "b": {"q9": TWO}},
    "lists of lists": [[A | {"qa": [ONE]}], [B | {"qa": [TWO]}]],
    "a record without questions": [A | {"qa": [ONE]}, A | {"qa": []}, B | {"qa": [TWO]}],
    "other lists beside": [A | {"tracks": [{"id": 1}, {"id": 2}], "qa": [ONE]}, B | {"qa": [TWO]}],
    "a list of steps": [A | ONE | {"program": [{"op": 1}, {"op": 2}]}, B | TWO],
    "two a record": [{"true": A | ONE, "false": B | TWO}],
    "columns": {"video": ["a", "b"], "question": ["One?", "Two?"], "answer": ["x", "y"]},
    "columns by index": {
        "video": {"0": "a", "1": "b"},
        "question": {"0": "One?", "1": "Two?"},
        "answer": {"0": "x", "1": "y"},
    },
    "arrays": [["video", "question", "answer"], ["a", "One?", "x"], ["b", "Two?", "y"]],
    "split": {
        "columns": ["video", "question", "answer"],
        "data": [["a", "One?", "x"], ["b", "Two?", "y"]],
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_question_is_found(read, layout):
    assert summary(read(LAYOUTS[layout])) == [("a", "One?", "x"), ("b", "Two?", "y")]


def test_any_nesting_keeps_every_question(read):
    rng = random.Random(0)

    def nested(questions, depth):
        if len(questions) == 1 and rng.random() < 0.5:
            return questions[0]
        if not depth:
            return {"items": questions}
        cut = rng.randrange(len(questions))
        parts = [nested(part, depth - 1) for part in (questions[:cut], questions[cut:]) if part]
        return {"all": parts} if rng.random() < 0.5 else dict(zip("pq", parts, strict=False))

    for _ in range(40):
        questions = [asked(f"Q{n}?", "x") for n in range(rng.randint(1, 9))]
        found = summary(read([A | nested(questions, 3)]))
        assert [question for _, question, _ in found] == [q["question"] for q in questions]


def test_a_lists_name_can_be_a_tag_and_two_keys_make_a_pair(read):
    rows = read(LAYOUTS["several lists"], tags=["section"]).rows
    assert [row.asked.tags for row in rows] == [{"section": "pace"}, {"section": "order"}]
    rows = read(LAYOUTS["two a record"] * 2).rows
    first, second, third, fourth = (row.asked.pair for row in rows)
    assert first == second != third == fourth
    assert not any(
        row.asked.pair for row in read({"a": {"1": ONE, "2": TWO}, "b": {"3": ONE}}).rows
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.json", {"a": {"timestamps": [[0, 1], [1, 2.5]], "sentences": ["One", " Two"]}}),
        ("q.txt", "a\t0\t1##One\na\N{NO-BREAK SPACE}1 2.5##Two"),
        ("q.txt", "a 0 1##One\r\n\r\na 1.0 2.5##Two\r\n"),
        ("q.csv", 'video,question1,answer1,question2,answer2\na,One,"[0,1]",Two,"[1,2.5]"\n'),
    ],
)
def test_spans_in_parallel(read, name, content):
    assert summary(read(content, name)) == [
        ("a", "One", "[[0.0, 1.0]]"),
        ("a", "Two", "[[1.0, 2.5]]"),
    ]


@pytest.mark.parametrize(
    "record",
    [
        asked("Which?\nLine A: red\nLine B: blue", "Line B: blue"),
        asked("Which?\nChoice 1: red\nChoice 2: blue", "Choice 2"),
        asked("Which?\n1. red\n2. blue", "2"),
        asked("Which? A. red B. blue", "B"),
        asked("Which? (a) red, (b) blue", "blue"),
        asked("Which?", "B", options={"B": "blue", "A": "red"}),
        asked("Which?", "blue", choices=[{"id": 0, "text": "red"}, {"id": 1, "text": "blue"}]),
        asked("Which?", "B", a2="N/A", a1="blue", a0="red"),
        asked("Which?", "C", option0="red", option1="", option2="blue"),
    ],
    ids=str,
)
def test_a_choice_stays_a_choice(read, record):
    (row,) = read([A | record]).rows
    assert (row.asked.question, row.asked.options) == ("Which?", ["red", "blue"])
    assert row.asked.answer == "blue"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("The steps:\n1. cut\n2. fry\nHow many are shown?", "2"),
        ("Is plan A. better than plan B. here?", "yes"),
        ("What does (a) the dog or (b) the cat eat?", "fish"),
    ],
)
def test_a_list_that_the_answer_does_not_name_stays_in_the_question(read, question, answer):
    assert summary(read([A | asked(question, answer)])) == [("a", question, answer)]


def test_a_stored_mapping_is_put_in_order_and_none_is_an_option(read):
    table = ",video,question,a10,a2,a1,answer\n0,a,Which?,None,blue,red,0\n"
    (row,) = read(table, "q.csv", columns={"options": ["a10", "a2", "a1"]}).rows
    assert (row.asked.options, row.asked.answer) == (["red", "blue", "None"], "red")


def test_the_order_of_wrong_answers_does_not_tell_the_right_one(read):
    options = ["cup", "pen", "key", "none of these"]
    records = [
        A | asked("Which?", right, wrong_answers=[o for o in options if o != right])
        for right in options
    ]
    rows = read(records).rows
    assert [row.asked.answer for row in rows] == options
    (order,) = {tuple(row.asked.options) for row in rows}
    assert order[-1] == "none of these"


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([asked("?\nA. x\nB. y", "B"), asked("Which?", "C")], "row 2: .* has no options"),
        (
            [asked("?", 0, a0="x", a1="y")] * 2 + [asked("Which?", 1)],
            "row 3: .* has no options",
        ),
        ([asked("?", "NA", options=["x", "y"])], "`no_answer: \\['NA'\\]`"),
        ([asked("?", "N/A", options=["x", "y", "N/A"])], "`padding: \\[\\]`"),
        ([asked("?", "A, C", options=["x", "y", "z"])], "several right options"),
        ([{"sentences": ["One", "Two", "Three"], "timestamps": [[0, 1]]}], "not as many answers"),
    ],
)
def test_a_fault_is_named(read, records, cause):
    with pytest.raises(SheetError, match=cause):
        read([A | record for record in records])


@pytest.mark.parametrize(
    ("name", "cause"), [("q.eaf", "XML"), ("q.txt", "XML"), ("q.pkl", "pickle")]
)
def test_a_format_that_is_not_read_is_named(read, name, cause):
    with pytest.raises(SheetError, match=f"{cause}.*Export"):
        read("<?xml?>\n<a/>", name)


@pytest.mark.parametrize(("file", "typed"), [("v_abc.mp4", "abc"), ("abc.mp4", "v_abc")])
def test_a_prefix(read, file, typed):
    videos = [Video(source="own", name=file, recording=file, path=file, origin=Origin())]
    with pytest.raises(SheetError, match="`prefix: v_`"):
        read([{"video": typed} | ONE], videos=videos)
    assert read([{"video": typed} | ONE], videos=videos, prefix="v_").rows[0].video[1] == file


def test_times(read):
    def times(header, cells):
        return read(f"video,question,answer,{header}\na,One?,x,{cells}\n", "q.csv").rows[0].times

    assert times("time_stamp", "00:00:04") == (0, 4)
    assert times("start,duration", "1,2") == (1, 3)
    assert times("duration,starting_timestamp_for_subtitles", "20,3") is None
    with pytest.raises(SheetError, match="'realtime' may be the `asked_at`"):
        read([A | ONE | {"realtime": 4}], columns={})


def test_what_may_be_misread_is_a_warning(studio):
    studio.video("a.mp4")
    rows = [A | asked(f"Q{n}?", "x", options=["x", "y", "N/A"]) for n in range(11)]
    studio.ask(*rows, A | asked("Which?", "x", spatial_question="Where?")).until("audit")
    messages = " ".join(f["message"] for f in studio.findings("annotations", "warn"))
    assert all(words in messages for words in ("'spatial_question'", "padding", "row 12"))


def test_each_question_is_published_or_counted(studio):
    for name in "abc":
        studio.video(f"{name}.mp4")
    questions = [
        ONE,
        asked("Faulty?", "z", options=["x", "y"]),
        asked("Long?", [2, 3.9]),
        asked("Late?", [5, 6]),
        asked("Long clip?", "x", start=1, end=4),
        asked("Late clip?", "x", start=5, end=6),
    ]
    records = [A | {"qa": questions}, {"video": "gone", "qa": [ONE]}, B | {"qa": [ONE, TWO]}]
    refusal = studio.set(exclude=["b.mp4"]).ask(*records).until("fetch", status=1).err
    advice = yaml.safe_load("\n".join(re.findall(r"`(\w+: \w+)` under `questions`", refusal)))
    assert advice == {"bad_rows": "skip", "long_spans": "trim"}

    studio.ask(*records, **advice).until()
    published = {line["question"]: line["answer"] for line in studio.questions()}
    assert published == {"One?": "x", "Long?": "[[2.0, 3.0]]", "Long clip?": "x"}
    assert sorted(row["duration_sec"] for row in studio.rows()) == [2, 3]
    for words in (
        "3 questions with a fault",
        "1 question about missing footage",
        "2 questions about excluded",
        "2 spans were trimmed",
    ):
        assert words in studio.card()
    report = studio.workspace.report.read_text()
    assert all(f"Row 1: {text}" in report for text in ("Faulty?", "Late?", "Late clip?", "Long?"))
    assert len(studio.findings("annotations", "warn")) == 2


def test_a_trimmed_answer_of_a_withheld_split_is_not_counted(studio):
    studio.video("a.mp4")
    studio.set(withhold=["test"]).ask(A | asked("When?", [2, 3.9]), long_spans="trim").until()
    assert "trimmed, because" not in studio.card() and "long_spans" not in studio.card()


RED_BLUE = ["red", "blue"]


def marked(mark, *values):
    return [{"text": text, mark: value} for text, value in zip(RED_BLUE, values, strict=True)]


def chat(*texts):
    return [{"from": ("human", "gpt")[n % 2], "value": text} for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    "record",
    [
        asked("Which?", "blue", answer_choice_0="red", answer_choice_1="blue"),
        asked("Which?", "B", multi_choice=RED_BLUE),
        asked("Which?", RED_BLUE, correct="B"),
        {"question": "Which?", "answers": RED_BLUE, "correct_idx": "B"},
        {"question": "Which?", "choices": marked("answer", "wrong", "correct")},
        {"question": "Which?", "answers": marked("is_correct", False, True)},
        {"conversations": chat("<video>\nWhich?\nA. red\nB. blue", "B")},
        {"actions": [{"label": "cut"}], "qa": [asked("Which?", "B", options=RED_BLUE)]},
    ],
    ids=str,
)
def test_options_are_found_under_other_names(read, record):
    (row,) = read([A | record]).rows
    assert (row.asked.question, row.asked.options, row.asked.answer) == ("Which?", RED_BLUE, "blue")


def test_marked_options_have_one_type_and_need_a_right_one(read, tmp_path):
    records = [A | {"question": "?", "choices": marked("correct", True, n)} for n in (False, True)]
    (path := tmp_path / "marked.json").write_text(json.dumps(records))
    table = read_file(path, USUAL, None)
    assert table.column("answer_type") == ["several"] * 2
    assert [cell.items for cell in table.column("answer")] == [["red"], RED_BLUE]
    with pytest.raises(SheetError, match="no option is marked as right"):
        read([A | {"question": "?", "choices": marked("correct", False, False)}])


def test_each_exchange_and_each_wording_is_a_question(read):
    exchanges = read([A | {"conversations": chat("One?", "x", "Two?", "x")}])
    wordings = read([A | {"Q1": "One?", "Q2": "Two?", "A": "x"}])
    assert summary(exchanges) == summary(wordings) == [("a", "One?", "x"), ("a", "Two?", "x")]


@pytest.mark.parametrize(("name", "span"), [("video", "[[6.0, 8.0]]"), ("clip", "[[1.0, 3.0]]")])
def test_a_span_is_on_the_clock_of_the_file_that_is_named(read, name, span):
    times = {"clip_start": 1, "clip_end": 3, "video_start": 6, "video_end": 8}
    (row,) = read([{f"{name}_uid": "a", "query": "When?"} | times]).rows
    assert (row.asked.answer, row.times) == (span, None)


def test_frame_numbers_are_not_taken_for_seconds(read):
    video = A | {"fps": 10, "num_frames": 100}
    records = [video | {"qa": [asked("When?", [25, 90]), asked("How many?", 30, asked_at=50)]}]
    with pytest.raises(SheetError, match="'fps' may be the `frame_rate`"):
        read(records)
    when, how_many = read(records, columns={"frame_rate": "fps"}).rows
    assert when.asked.answer == "[[2.5, 9.0]]"
    assert (how_many.asked.answer, how_many.times) == ("30", (0, 5))
    assert read([video | asked("When?", [2, 9])]).rows[0].asked.answer == "[[2.0, 9.0]]"
    with pytest.raises(SheetError, match="row 1: its 'fps' is no frame rate"):
        read([records[0] | {"fps": 0}], columns={"frame_rate": "fps"})


@pytest.fixture
def proposed(tmp_path):
    def proposed(table, *names):
        (videos := tmp_path / "videos").mkdir(exist_ok=True)
        for name in names:
            (videos / name).touch()
        (path := tmp_path / "q.csv").write_text(table)
        return propose_settings(path, videos, None)

    return proposed


@pytest.mark.parametrize(
    ("typed", "file", "prefix"),
    [("abc", "v_abc.mp4", "v_"), ("v_abc", "abc.mp4", "v_"), ("abc", "abc.mp4", None)],
)
def test_init_finds_a_prefix(proposed, typed, file, prefix):
    assert proposed(f"video,question,answer\n{typed},One?,x\n", file).get("prefix") == prefix


def test_init_leaves_out_columns_that_only_share_a_name(proposed):
    header = "filename,question,answer,source,split,answer_type\n"
    columns = proposed(header + "a,One?,x,YouTube,Sports,open-ended\n", "a.mp4")["columns"]
    assert columns == {"source": "", "split": "", "answer_type": ""}
    assert "columns" not in proposed(header + "a,One?,x,footage,training,text\n")


def test_init_names_a_missing_header(proposed):
    with pytest.raises(SheetError, match="has no headings"):
        proposed("a,One?,x\nb,Two?,y\n", "a.mp4", "b.mp4")
