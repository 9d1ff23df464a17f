import csv
import datetime
import io
import unicodedata
from fractions import Fraction

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clipset.base import limits
from clipset.errors import SheetError
from clipset.questions.sheets.sheet import read_sheet
from clipset.questions.table import csv_text, read_table
from clipset.records import Origin, Video
from clipset.records.settings import Dataset

DATASET = Dataset.model_validate(
    {
        "version": "1.0.0",
        "tasks": {"kind": {"question": "?", "choices": ["007", "NA", "None", "Café"]}},
        "sources": {name: {"type": "local", "path": name} for name in ("a", "b")},
    }
)
NAMES = {
    "a": ["été/café 1.mp4", "007.mp4", "x/twin.mp4", "y/twin.mp4", "both.mp4"],
    "b": ["both.mp4"],
}
VIDEOS = [
    Video(source=s, name=n, recording=n, path=f"{s}/{n}", origin=Origin())
    for s in NAMES
    for n in NAMES[s]
]
ROWS = [
    ("été/café 1.mp4", Fraction(123, 2), "007"),
    ("007.mp4", Fraction(1, 4), "NA"),
    ("x/twin.mp4", Fraction(3725), "None"),
    ("007.mp4", Fraction(9), "Café"),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("sheets") / "labels.csv"


def read(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    sheet = read_sheet(path, DATASET, VIDEOS)
    sheet.check()
    return [
        (row.video[1], row.times and row.times[0], row.labels["kind"].value) for row in sheet.rows
    ]


def clock(seconds, parts):
    minutes, rest = divmod(seconds, 60)
    return [
        f"{float(seconds):g}",
        f"{minutes}:{float(rest):05.2f}",
        f"{minutes // 60:02}:{minutes % 60:02}:{float(rest):06.3f}",
    ][parts]


@given(
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    case=st.sampled_from([str, str.upper, str.lower, str.title]),
    parts=st.integers(0, 2),
    habits=st.sets(
        st.sampled_from(["sep", "title", "blank", "spaces", "nfd", "backslash", "comma", "quote"])
    ),
)
def test_however_a_sheet_is_saved_it_reads_the_same(
    path, delimiter, encoding, newline, case, parts, habits
):
    grid = [list(map(case, ["filename", "start", "end", "answer"]))]
    for name, start, label in ROWS:
        times = [
            clock(t, parts).replace(".", "," if "comma" in habits else ".")
            for t in (start, start + 1)
        ]
        grid += [[name.replace("/", "\\" if "backslash" in habits else "/"), *times, case(label)]]
        grid += [[], [""] * 4] * ("blank" in habits)
    if "spaces" in habits:
        grid = [[f" {cell}\xa0" for cell in row] for row in grid]
    text = io.StringIO()
    text.write(
        f"sep={delimiter}{newline}" * ("sep" in habits)
        + f"Labels, by video; week 3{newline}" * ("title" in habits)
    )
    quoting = csv.QUOTE_ALL if "quote" in habits else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting).writerows(grid)
    form = "NFD" if "nfd" in habits and encoding != "cp1252" else "NFC"
    assert read(path, unicodedata.normalize(form, text.getvalue()).encode(encoding)) == ROWS


def workbook(*rows, formats=()):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell, number_format in formats:
        book.active[cell].number_format = number_format
    book.save(saved)
    return saved.getvalue()


def test_xlsx_cells_read_as_they_are_shown(path):
    content = workbook(
        ["Week 3"],
        [],
        ["Filename", "Start", "End", "Answer"],
        ["été/café 1.mp4", datetime.time(0, 1, 1, 500000), 62.5, 7],
        [7, 0.25, datetime.time(1, 5), "NA"],
        ["x/twin.mp4", datetime.timedelta(seconds=3725), 3726, "None"],
        ["007.mp4", 9, 10, "café"],
        formats=[("D4", "000"), ("A5", "000"), ("C5", "h:mm")],
    )
    assert read(path, content) == ROWS
    assert read_sheet(path, DATASET, VIDEOS).rows[1].times[1] == 65


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "filename,answer\ntwin.mp4,NA",
            "row 2: 'twin.mp4' could be x/twin.mp4 in 'a', y/twin.mp4",
        ),
        ("filename,answer\nboth.mp4,NA", "Add a `source` column"),
        (
            "filename,answer\n\n008.mp4,NA",
            "row 3: there is no video '008.mp4'. Did you mean '007.mp4'",
        ),
        ("filename,answer\n../a/../007.mp4,NA", "there is no video"),
        ("filename,answer\n007.mp4,maybe", "row 2: 'maybe' is not a label of 'kind'"),
        (
            "filename,start,end,answer\n007.mp4,1,5,2,5,NA",
            "row 2: it has more cells than the header",
        ),
        ('filename,start,end,answer\n007.mp4,1,"1,500",NA', "'1,500' is ambiguous"),
        ("filename;start;end;answer\n007.mp4;0,5;1.500;NA", "'1.500' is ambiguous"),
        ("filename,start,end,answer\n007.mp4,1:75,200,NA", "60 or more after a colon"),
        ("filename,start,end,answer\n007.mp4,-1,2,NA", "'-1' is not a time"),
        ("filename,start,end,answer\n007.mp4,1,,NA", "only one of start and end"),
        ("filename,start,answer\n007.mp4,1,NA", "row 1: there is no column 'end'"),
        ("filename,anwser\n007.mp4,NA", "looks like a slip for 'answer'"),
        ("filename,answer,licenses\n007.mp4,NA,MIT", "looks like a slip for 'license'"),
        ("filename,from,to,answer\n007.mp4,0,1,NA", "'from' and 'to' look like a span"),
        ("filename,start_frame,end_frame,answer\n007.mp4,0,9,NA", "look like a span"),
        ("filename,start (ms),duration,answer\n007.mp4,0,9,NA", "look like a span"),
        ("filename,answer\nnope.mp4,NA", "no video 'nope.mp4'. Correct the name"),
        ("filename,answer\nscan.tif,NA", "Photos must be JPEG or PNG"),
        ("filename,answer,Answer\n007.mp4,NA,007", "appears twice"),
        ('filename,answer\n007.mp4,"NA\nboth.mp4,NA', "row 2: a quotation mark is left open"),
        ("name,answer\n007.mp4,NA", "no header row has a `filename` column"),
        (b"\x81\x8d\xff", "not text in UTF-8"),
        (b"PK\3\4 broken", "not a readable .xlsx"),
        (
            workbook(["filename", "answer"], ["007.mp4", "=A1"]),
            "row 2: a formula has no saved result",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_what_is_wrong_or_ambiguous_names_its_row_and_cause(path, content, message):
    with pytest.raises(SheetError) as error:
        read(path, content)
    assert message in str(error.value)
    assert path.name in str(error.value)


def test_a_sheet_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_ROWS", 3)
    with pytest.raises(SheetError, match="past the limit of 3 rows"):
        read(path, "filename,answer\n" + "007.mp4,NA\n" * 5)


@given(st.text("=+-@'\",;\n\tab é", min_size=1).filter(lambda text: text == text.strip()))
def test_written_text_is_no_formula_and_reads_back(path, note):
    text = csv_text(["filename", "note"], [["a", note]])
    assert list(csv.reader(io.StringIO(text)))[1][1][0] not in "=+-@"
    path.write_text(text)
    assert list(read_table(path).rows()) == [(2, ["a", note])]


def test_every_problem_is_reported_at_once_before_any_cutting(studio):
    studio.labelled(2).sheet(
        "filename,start,end,answer",
        "take0.mp4,0,1,yes",
        "take9.mp4,,,yes",
        "take1.mp4,0,1,perhaps",
        "take0.mp4,0.0,0:01,no",
        "take1.mp4,2,1,no",
        "take1.mp4,2,9,no",
        "take1.mp4,1.01,1.02,no",
    )
    problems = studio.until("fetch", status=1).err.splitlines()[1:]
    expected = [
        "Did you mean",
        "'perhaps'",
        "but row 2 gives 'yes'",
        "not after its start",
        "which lasts 3.000 s",
        "no frame starts",
    ]
    assert len(problems) == len(expected)
    for number, (problem, words) in enumerate(zip(problems, expected, strict=True), 3):
        assert problem.startswith(f"  row {number}:")
        assert words in problem
    assert not (studio.prepared / "media").exists()


def test_rows_label_spans_whole_videos_and_clip_ids(studio):
    studio.labelled(3).source(window={"seconds": 1, "per_video": 2}, assume={"hands": "no"})
    studio.sheet("filename,start,end,answer", "take0.mp4,,,yes", "take1.mp4,0,0.5,yes").until()
    chosen = next(
        line["clip_id"]
        for line in studio.ledger()
        if line["filename"] == "take2.mp4" and line["start_frame"] == 2
    )
    studio.sheet(
        "filename,start,end,answer", "take0.mp4,,,yes", "take1.mp4,0,0.5,yes", f"{chosen},,,unclear"
    ).until()
    labels = {row["clip_id"]: (row["answer"], row["label_origin"]) for row in studio.rows()}
    said, assumed = ("yes", "unstated"), ("no", "assumed")
    clips = {(one["filename"][4], one["start_frame"]): one["clip_id"] for one in studio.ledger()}
    assert {place: labels.get(clip_id) for place, clip_id in clips.items()} == {
        ("0", 2): said, ("0", 17): said,
        ("1", 0): said, ("1", 2): assumed, ("1", 17): assumed,
        ("2", 2): None, ("2", 17): assumed,
    }  # fmt: skip


@pytest.mark.parametrize("form", ["{} (sec)", "{} time", "{}_s", "{} Time (s)", "{}(seconds)"])
def test_a_heading_may_say_that_it_holds_seconds(path, form):
    header = f"filename,{form.format('Start')},{form.format('End')},answer"
    assert read(path, f"{header}\n007.mp4,2,3,NA") == [("007.mp4", 2, "NA")]
