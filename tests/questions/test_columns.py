"""Sheets from other tools, and as spreadsheets spoil them."""

import re

import openpyxl
import pytest
import yaml

from tests.studio import NAME
from tests.videos import numbers_in


@pytest.fixture
def filmed(studio):
    studio.video("site/a.mp4", frames=100)
    return studio


def follow_advice(studio):
    refusal = studio.until("fetch", status=1).err
    return studio.set(**yaml.safe_load(re.search(r"columns: \{.*", refusal)[0]))


@pytest.mark.parametrize(
    "lines",
    [
        ("Media file,Behavior,Start (s),Stop (s),Duration (s)", "T:/Coding/site/a.mp4,yes,2,4,2"),
        ("video_id;start_timestamp;stop_timestamp;verdict", "a;00:00:02,0;00:00:04,0;YES"),
        ("filename,startFrame,endFrame,label", "a.mp4,20,40,yes"),
        ("filename,FRAMESTART,FRAMEEND,label", "a.mp4,20,40,yes"),
        ("filename,first_frame,last_frame,label", "a.mp4,20,40,yes"),
        ("filename,onsetMs,offsetMs,answer", "\\\\nas\\lab\\site\\a.mp4,2000,4000,yes"),
        ("filename,start,duration,answer", "/home/someone/site/a.mp4,2,2,yes"),
        ("filename,Beginn,Ende,answer", "export/videos/site/a.mp4,2,4,yes"),
        ("filename,alku,loppu,answer", "a.mp4,0:02,0:04,yes"),
    ],
    ids=lambda lines: lines[0],
)
def test_the_line_that_the_error_prints_reads_the_sheet_unchanged(filmed, lines):
    follow_advice(filmed.sheet(*lines)).until()
    (line,), (row,) = filmed.ledger(), filmed.rows()
    assert (numbers_in(filmed.medium(line)), row["answer"]) == (list(range(20, 40)), "yes")


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("segment", "2-4"),
        ("timestamps", '"[2, 4]"'),
        ("startFrame", "20"),
        ("from (min),to (min)", "0,1"),
    ],
)
def test_a_span_that_cannot_be_mapped_is_still_named(filmed, header, cells):
    filmed.sheet(f"filename,answer,{header}", f"a.mp4,yes,{cells}")
    assert f"'{header.partition(',')[0]}'" in filmed.until("fetch", status=1).err
    filmed.set(columns={"start": "", "end": ""}).until("prepare")
    assert filmed.ledger()[0]["end_frame"] == 100


def test_headings_that_only_sound_like_a_span_stay_private(filmed):
    filmed.sheet("filename,answer,first name,last name,duration", "a.mp4,yes,Jo,Bo,10")
    assert "first_name, last_name, duration" in filmed.until("fetch").err


@pytest.mark.parametrize(
    ("columns", "status", "words"),
    [
        ({"start": "startFrame", "end": "endFrame"}, 1, "Map it to `start_frame`"),
        ({"start_frame": "startFram", "end_frame": "endFrame"}, 1, "Did you mean 'startFrame'"),
        ({"startFrame": "start"}, 2, "the sheet's goes second"),
        ({"start_frame": "startFrame", "end": "endFrame"}, 2, "in one unit"),
    ],
)
def test_a_wrong_mapping(filmed, columns, status, words):
    filmed.sheet("filename,startFrame,endFrame,label", "a.mp4,2,4,yes").set(columns=columns)
    assert words in filmed.until("fetch", status=status).err


def test_merged_grades_are_written_in_the_sheets_own_columns(filmed):
    filmed.sheet("Clip,A,B,Seen", "a.mp4,0,10,no").source(window={"seconds": 2})
    filmed.set(columns={"filename": "Clip", "start_frame": "A", "end_frame": "B", "answer": "Seen"})
    filmed.until("prepare")
    filmed.write("labels/set/grades/ana.csv", "filename,start,end,answer\na.mp4,4,6,yes\n")
    filmed.run("agree", NAME, "--write")
    assert "site/a.mp4,40,60,yes" in (filmed.root / "labels.csv").read_text()


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (
            ["/m/day1/site/a.mp4,yes", "/m/day2/site/a.mp4,no"],
            "as would a name in the folder 'day1'",
        ),
        (["C:/elsewhere/a.mp4,yes"], "Did you mean 'site/a.mp4'"),
        (["/data/upload/3/f00d-a.mp4,yes"], "no video"),
        (["#NAME?,yes"], "a spreadsheet's error"),
    ],
)
def test_another_machines_folders_never_pick_the_wrong_file(filmed, rows, words):
    assert words in filmed.sheet("filename,answer", *rows).until("fetch", status=1).err


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ("00:02:00,00:04:00", "made hours of the minutes"),
        ("12:02:00 AM,12:04:00 AM", "time of day"),
        ("0.000023148,0.000046296", "fractions of a day"),
        ("0,4.6296E-05", "fractions of a day"),
        ("00:00:02:00,00:00:04:00", "timecode"),
        ("20,40", "frame numbers"),
        ("2000,4000", "milliseconds"),
        ("0,1.23E+03", "lost its last digits"),
    ],
)
def test_a_mangled_time_gets_its_cause(filmed, times, cause):
    filmed.sheet("filename,start,end,answer", f"a.mp4,{times},yes")
    assert cause in filmed.until("fetch", status=1).err


def test_an_exact_exponent_and_a_huge_note_are_read(filmed):
    filmed.sheet("filename,start,end,answer,note", f"a.mp4,2.0E+00,4.00e0,yes,{'x' * 140_000}")
    filmed.until("prepare")
    assert (filmed.ledger()[0]["start_frame"], filmed.ledger()[0]["end_frame"]) == (20, 40)


def test_formatting_in_excels_last_row_is_no_row(filmed):
    book = openpyxl.Workbook()
    book.active.append(["filename", "answer"])
    book.active.append(["a.mp4", "yes"])
    book.active["A1048576"].number_format = "0.00"
    book.save(filmed.root / "labels.xlsx")
    assert "1 labelled" in filmed.set(sheet="labels.xlsx").until("fetch").out


@pytest.mark.parametrize(
    "rows",
    [
        ['take0.mp4,yes,",a', "take1.mp4,no,lab,a secret", 'take2.mp4,yes,",b'],
        ['take0.mp4,yes,lab,"', "take1.mp4,no,lab,a secret", 'take2.mp4,yes,lab,"'],
        ['take0.mp4,yes,"big,a', 'take1.mp4,no,tv 5",b'],
        ['take0.mp4,yes,","'],
        ['take0.mp4,yes,"""",a'],
    ],
)
def test_ditto_marks_swallow_nothing(studio, rows):
    studio.labelled(3).sheet("filename,answer,place,note", *rows).set(context=["place"])
    assert re.search("row 2: .*ditto mark", studio.until("fetch", status=1).err)


def test_a_note_of_several_lines_is_no_ditto_mark(studio):
    studio.labelled().sheet("filename,answer,note", 'take0.mp4,yes,"dim, far,\nlike take1.mp4"')
    assert "1 labelled" in studio.until("fetch").out


def test_context_works_with_the_default_sheet(studio):
    studio.video("a.mp4")
    assert "create labels/set/labels.csv" in studio.set(context=["place"]).until("fetch", 2).err
    studio.write("labels/set/labels.csv", "filename,answer,place\na.mp4,yes,lab\n")
    studio.until()
    assert studio.rows()[0]["place"] == "lab"


@pytest.mark.parametrize(
    ("credit", "encoding"), [("José Peña", "mac-roman"), ("Иван Петров", "cp1251")]
)
def test_the_encoding_that_was_taken_is_said_and_can_be_stated(studio, credit, encoding):
    studio.labelled(1)
    text = f"filename,answer,credit\ntake0.mp4,yes,{credit}\n"
    (studio.root / "labels.csv").write_bytes(text.encode(encoding))
    assert "was read as cp1252" in studio.until("fetch").err
    assert "cp1252" not in studio.set(encoding=encoding).until("fetch").err
    studio.until()
    assert credit in studio.rows()[0]["attribution"]
    (studio.root / "labels.csv").write_bytes(text.encode())
    studio.until()
    assert credit in studio.rows()[0]["attribution"]
