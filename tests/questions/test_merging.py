"""A merge conflicts, or holds only labels that someone gave to that clip and question."""

import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clipset.errors import ClipsetError
from clipset.questions.merging import merge
from tests.studio import TASKS


def merged(studio, base, ours, theirs, status=0, name="labels/set/labels.csv"):
    sides = {"base": base, "ours": ours, "theirs": theirs}
    paths = [studio.write(side, "".join(f"{row}\n" for row in sides[side])) for side in sides]
    said = studio.run("merge", *paths, name, status=status).err
    return paths[1].read_text().splitlines(), said


def test_a_row_inserted_above_does_not_take_a_label(studio):
    head, rows = "filename,start_time,end_time,answer", ["a.mp4,1,2,no", "a.mp4,2,3,no"]
    ours, theirs = [head, "a.mp4,0,1,no", *rows], [head, rows[0], "a.mp4,2,3,yes"]
    lines, _ = merged(studio, [head, *rows], ours, theirs)
    assert lines == [head, "a.mp4,0,1,no", "a.mp4,1,2,no", "a.mp4,2,3,yes"]


@pytest.mark.parametrize(
    ("head", "base", "ours", "theirs", "words"),
    [
        ("filename,von,bis,answer", "a,1,2,no a,2,3,no", "a,0,1,no a,1,2,no a,2,3,no",
         "a,1,2,no a,2,3,yes", "cannot tell them apart"),
        ("filename,question,a0,a1,answer", "a,Q,x,y,0", "a,Q,y,x,0", "a,Q,x,y,1", "may depend"),
        ("filename,question,answer", "a,Q,1 b,Q,1 c,Q,1 d,Q,1", "e,Q,1 a,Q,1 b,Q,1 c,Q,1 d,Q,1",
         "a,Q,1 b,Q,1 c,Q,1 d,Q,1 e.mp4,Q,2", "e.mp4 Q"),
        ("filename,answer,label_origin", "a,no,model", "a,yes,model", "a,no,human", "may depend"),
        ("filename,start,end,answer", "a,0,1,no", "a,0,2,no", "a,0,1,yes", "removed the row"),
        ("filename,start,end,answer", "a,0,1,no", "a,0,2,no", "a,0,3,no", "different ways"),
    ],
)  # fmt: skip
def test_what_is_in_doubt_is_a_marked_conflict(studio, head, base, ours, theirs, words):
    lines, said = merged(studio, *([head, *side.split()] for side in (base, ours, theirs)), 1)
    assert words in said
    assert any(line.startswith("<<<<<<<") for line in lines)


def test_a_renamed_column_is_a_conflict(studio):
    base = ["filename,a,b", "x,1,2", "y,1,2"]
    lines, said = merged(studio, base, ["filename,b,c", *base[1:]], [*base, "z,1,2"], 1)
    assert "renamed or removed the column `a`" in said and "<<<<<<< ours" in lines


def test_two_tasks_and_a_note_in_one_row_are_combined(studio):
    studio.set(tasks=TASKS | {"mood": {"question": "Mood?", "choices": ["calm", "cross"]}})
    head = "filename,hands,mood"
    lines, _ = merged(studio, [head, "a,,"], [head, "a,yes,"], [f"{head},note", "a,,calm,dark"])
    assert lines == [f"{head},note", "a,yes,calm,dark"]


def test_json_is_merged_only_where_each_line_is_a_whole_question(studio):
    def line(name, answer):
        return json.dumps({"filename": name, "question": "Q", "answer": answer})

    base = [line(name, 1) for name in "abcd"]
    ours, name = [line("e", 1), *base], "labels/set/questions.jsonl"
    assert len(merged(studio, base, ours, [*base, line("f", 2)], 0, name)[0]) == 6
    assert "'1' here and '2' there" in merged(studio, base, ours, [*base, line("e", 2)], 1, name)[1]
    assert "<<<<<<< ours" in merged(studio, base, ours, base[1:], 1, name.removesuffix("l"))[0]


VALUES = ["ab", "012", "345", "PQ", "xyz", "xyz", "01", "mn"]
ROW = st.tuples(*map(st.sampled_from, VALUES)).map(list)
EDIT = st.tuples(st.sampled_from(["add", "remove", "set", "set", "swap"]), st.integers(0, 9),
                 st.integers(0, len(VALUES) - 1), ROW)  # fmt: skip


def edited(rows, edits):
    rows = [list(row) for row in rows]
    for kind, place, column, other in edits:
        if kind == "add" or not rows:
            rows.insert(place, other)
        elif kind == "remove":
            del rows[place % len(rows)]
        elif kind == "set":
            rows[place % len(rows)][column] = other[column]
        else:
            row = rows[place % len(rows)]
            row[4], row[5] = row[5], row[4]
    return rows


@settings(max_examples=300)
@given(
    st.sampled_from(["start,end,question", "start_time,end_time,question", "t0,t1,query"]),
    st.lists(ROW, min_size=1, max_size=5),
    st.lists(EDIT, min_size=1, max_size=2),
    st.lists(EDIT, min_size=1, max_size=2),
)
def test_any_two_edits_conflict_or_keep_each_label_with_its_question(
    tmp_path_factory, headings, base, our_edits, their_edits
):
    folder, header = tmp_path_factory.getbasetemp(), f"filename,{headings},a0,a1,answer,note"
    sides = {"base": base, "ours": edited(base, our_edits), "theirs": edited(base, their_edits)}
    for name, rows in sides.items():
        (folder / name).write_text("\n".join([header, *map(",".join, rows)]) + "\n")
    try:
        merge(*(folder / name for name in sides), "questions.csv")
    except ClipsetError:
        assert "<<<<<<<" in (folder / "ours").read_text()
        return
    result = list(csv.reader((folder / "ours").read_text().splitlines()))[1:]
    before, ours, theirs, after = (
        {tuple(r[:-1]) for r in rows} for rows in (*sides.values(), result)
    )
    assert after <= ours | theirs
    assert (ours | theirs) - before <= after, "an edit was lost"


def test_a_number_keeps_its_meaning_between_commas_and_semicolons(studio):
    base = ["filename,start,end,question,answer", "a.mp4,0.5,2,Long?,1.5"]
    theirs = ["filename;start;end;question;answer", "a.mp4;0,5;2;Long?;1,5", "b.mp4;1,5;3;Far?;2,5"]
    ours = [*base, 'c.mp4,0,1,Cells?,"2,5"']
    assert merged(studio, base, ours, theirs)[0] == [*ours, "b.mp4,1.5,3,Far?,2.5"]
    assert "'2,5' would be a number" in merged(studio, base, theirs, ours, status=1)[1]


@pytest.mark.parametrize("head, rest", [("answer", "no"), ("start,end,answer", "1,2,no")])
def test_a_removed_row_does_not_return_under_its_videos_new_name(studio, head, rest):
    base = [f"filename,{head}", f"a.mp4,{rest}"]
    removed, renamed = base[:1], [base[0], f"day1/b.mp4,{rest}"]
    for sides in ((removed, renamed), (renamed, removed)):
        assert "both sides changed or removed" in merged(studio, base, *sides, status=1)[1]
