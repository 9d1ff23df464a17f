"""The writing page's server. What an author marks and sees is what a release holds."""

import csv
import json
import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from clipset import load
from clipset.answers import Posed, type_of
from clipset.authoring.dry_run import in_fair_order, length_warnings
from clipset.authoring.forms import in_videos_time
from clipset.grading.grades import Grade
from clipset.grading.session import Grading
from clipset.questions.written import Shown, Written, WrittenFile
from tests.authoring.page import CHOICE, Page
from tests.questions.rows import row, save
from tests.studio import NAME, OWN
from tests.videos import number_of, numbered, numbers_in, write_lerobot, write_video

UNEVEN = {"stamps": [n * 67 + n % 3 * 21 for n in range(30)], "tick": Fraction(1, 1000)}


@pytest.fixture
def studio(studio):
    studio.video("take0.mp4")
    return studio.set(tasks={})


def saved(studio):
    return list(WrittenFile(studio.workspace.written).rows().values())


def source_of(kind, studio, hub):
    """Set up a source, and return the number that its first video's first frame shows."""
    if kind == "episode":
        write_lerobot(studio.root / "robot", [20, 30])
        robot = {"type": "lerobot", "path": "robot", "episodes": [1], "license": "CC0-1.0"}
        studio.set(sources={"robot": robot})
        return 100
    if kind == "remote":
        heavy = {"size": (160, 120), "noise": 40, "options": {"crf": "8", "preset": "ultrafast"}}
        path = write_video(studio.root / "far.mp4", 400, **heavy)
        hub.add("lab/videos", {"far.mp4": path.read_bytes()})
        studio.set(sources={"far": {"type": "hub", "repo": "lab/videos", "license": "CC0-1.0"}})
    else:
        studio.video(f"other/a.{'mkv' if kind == 'uneven' else 'avi'}", **KINDS[kind])
        studio.source(path="videos/other")
    return 0


KINDS = {"uneven": UNEVEN, "mpeg4": {"codec": "mpeg4", "rate": Fraction(30000, 1001)}}


@pytest.mark.parametrize("kind", [*KINDS, "episode", "remote"])
def test_the_marked_frames_are_shown_played_and_cut(studio, hub, kind):
    first, page = source_of(kind, studio, hub), Page(studio)
    media = f"/media/videos/{page.video}"
    about = page.get(f"/api/videos/{page.video}").json
    assert len(about["times"]) == about["frames"] + 1
    assert number_of(page.get(f"{media}/frames/17.jpg").data) == first + 17
    assert number_of(page.get(f"{media}/thumbs/12.jpg").data) == first + 12
    assert numbers_in(page.get(f"{media}/play/7-11.mp4").data) == [first + n for n in range(7, 11)]
    page.get(f"{media}/frames/{about['frames']}.jpg", 404)
    page.add(clips=[page.clip(7, 20)])
    if kind == "remote":
        held = sum(p.stat().st_size for p in studio.workspace.downloads.rglob("*") if p.is_file())
        assert held < (studio.root / "far.mp4").stat().st_size / 2
    studio.until("prepare")
    (line,) = studio.ledger()
    assert numbers_in(studio.medium(line)) == [first + n for n in range(7, 20)]


def test_the_preview_and_the_answers_are_those_of_the_release(studio):
    studio.video("take0.mp4", **UNEVEN)
    page = Page(studio.source(crop={"left": "25%", "bottom": 16}))
    back, mirrored = page.clip(edit="reverse"), page.clip(edit="mirror")
    typed = [
        {"clips": [back], "answer_type": "span", "answer": "[[0.2, 0.5]]"},
        {"answer_type": "moment", "answer": "0.4", "tolerance": "0.2"},
        {"clips": [mirrored], "answer_type": "box", "answer": "[0.1, 0.2, 0.4, 0.5]", "at": 9},
        {"clips": [page.clip(3, 3)], "answer_type": "point", "answer": "[0.0, 0.0, 0.5, 0.5]"},
        {"answer_type": "order", "options": ["a", "b", "c"], "answer": '["c", "a", "b"]'},
        {"clips": [page.clip(), back], **CHOICE},
        {"answer_type": "yes_no", "answer": "no"},
    ]
    previews = {}
    for number, fields in enumerate(typed):
        form = page.form(question=f"Question {number}?", **fields)
        for modality in page.session["modalities"]:
            preview = page.post("preview", question=form, modality=modality)
            assert preview["problem"] is None
            previews[form["question"], modality] = page.parts(preview), fields["answer"]
        opened = page.open(page.post("save", question=form)["handle"])
        assert (opened["answer"], opened["answer_type"]) == (form["answer"], form["answer_type"])
        assert [clip["edit"] for clip in opened["clips"]] == [c["edit"] for c in form["clips"]]
    assert json.loads(saved(studio)[2].answer) == pytest.approx(
        [0.7, 1 / 6, 0.925, 5 / 12], abs=1e-3
    )
    studio.until()
    released = {
        (example.question.question, modality): (example.parts, example.answer)
        for modality in page.session["modalities"]
        for example in load(studio.release, modality=modality)
    }
    assert released == previews
    # The build has deleted what it did not need, and the page still works.
    shown = page.post("shown", clips=[back], at=9)
    assert shown["clips"][0]["source_frames"][0] == 24
    assert page.get(f"/media/{shown['frame']['id']}/{shown['frame']['stills'][0]}").data


@given(st.floats(0, 3600), st.integers(0, 2000), st.booleans())
def test_a_moment_comes_back_from_the_videos_time(start, milliseconds, is_reversed):
    posed = Posed(answer_type="moment", answer=str(milliseconds / 1000))
    stored = in_videos_time(posed, start, start + 2, is_reversed=is_reversed)
    back = float(type_of(posed).in_clip(stored, start, start + 2, 0.05))
    assert (2 - back if is_reversed else back) == pytest.approx(milliseconds / 1000, abs=0.0011)


def test_the_preview_names_its_pictures_and_an_event_between_them(studio):
    page = Page(studio.set(media={"frames": 2}))
    form = page.form(answer_type="span", answer="[0.7, 1.2]")
    preview = page.post("preview", question=form, modality="frames")
    assert preview["samples"] == [[{"frame": 10, "time": 0.5}, {"frame": 20, "time": 1.5}]]
    assert [number_of(data) for _, data in page.parts(preview)[:2]] == [10, 20]
    assert "no picture from 0.7 to 1.2 s" in preview["warnings"][0]
    assert not page.post("preview", question=form, modality="video")["warnings"]
    typed = {"options": ["cup", "the small red key"], "answer": "the small red key"}
    assert "much longer" in page.post("preview", question=page.form(**typed))["warnings"][0]
    for kind in page.session["types"]:
        empty = {"clips": [page.clip()], "answer_type": kind["name"]}
        assert page.post("preview", question=empty)["problem"]
    assert not studio.workspace.written.exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"question": ""}, "question is empty"),
        ({"question": "a\0b"}, "control character"),
        ({"answer": "hat"}, "none of the options"),
        ({"answer": "pen"}, "with another answer"),
        ({"question": "Third?", "pair": "p"}, "Keep two"),
        ({"tags": {"answer": "x"}}, "a tag cannot be called"),
        ({"answer_type": "span", "answer": "[1, 9]"}, "within the clip"),
        ({"answer_type": "box", "answer": "[0, 0, 1, 1]", "at": 27}, "one frame"),
    ],
)
def test_a_row_that_would_stop_a_build_is_not_saved(studio, fields, cause):
    page = Page(studio)
    page.post("save", question=page.form(pair="p"), twin={"edit": "reverse", "answer": "pen"})
    before = studio.workspace.written.read_bytes()
    assert cause in page.post("save", 400, question=page.form(**fields))["error"]
    assert studio.workspace.written.read_bytes() == before


def test_a_frame_that_no_time_can_name_is_refused(studio):
    stamps = [1000 * n for n in range(5)] + [4001] + [1000 * n for n in range(5, 12)]
    studio.video("take0.mp4", stamps=stamps, tick=Fraction(1, 10000))
    page = Page(studio)
    refusal = page.post("save", 400, question=page.form(clips=[page.clip(5, 9)]))
    assert "from frame 5 to 4" in refusal["error"]
    page.add(clips=[page.clip(4, 9)])


def test_a_photo_is_pointed_at(studio):
    Image.fromarray(numbered(3)).save(studio.write("photos/a.png", ""))
    page = Page(studio.source(path="photos"))
    assert number_of(page.get(f"/media/videos/{page.video}/thumbs/0.jpg").data) == 3
    assert page.post("shown", clips=[page.clip(0, 1)], at=0)["frame"]["video"] is None
    page.add(clips=[page.clip(0, 1, "mirror")], answer_type="box", answer="[0.1, 0.2, 0.3, 0.4]")
    assert saved(studio)[0].answer == "[0.7, 0.2, 0.9, 0.4]"


def test_the_answer_is_not_always_first():
    firsts = [in_fair_order(["right", "b", "c", "d"], seed)[0] for seed in range(400)]
    assert 70 < firsts.count("right") < 130
    assert in_fair_order(["a", "b", "c"], 1) == in_fair_order(["c", "a", "b"], 1)
    assert in_fair_order(["Clip 10", "None of these", "Clip 2"]) == [
        "Clip 2",
        "Clip 10",
        "None of these",
    ]
    assert length_warnings(["cup", "pen", "the small red key"], "the small red key")
    assert not length_warnings(["cup", "pen", "the small red key"], "cup")


def test_only_mending_keeps_the_id(studio):
    page = Page(studio)
    handle, ids = page.add(), []
    for wording, mends in (("What is pickd up?", True), ("What is lifted?", True), ("Why?", False)):
        form = page.open(handle) | {"question": wording}
        handle = page.post("save", question=form, handle=handle, mends=mends)["handle"]
        studio.until()
        ids += [line["question_id"] for line in studio.questions()]
    assert ids[0] == ids[1] != ids[2]
    form["options"][0] = "hat"
    assert (
        "another question"
        in page.post("save", 400, question=form, handle=handle, mends=True)["error"]
    )


def test_undo_restores_rows_and_keeps_what_others_added(studio):
    page, other = Page(studio), Page(studio, "ben")
    handles = [page.add(question=f"Question {n}?") for n in range(3)]
    before = saved(studio)
    state = page.post("tag", handles=handles[:2], name="Skill", value="=count")
    assert state["counts"]["tags"] == {"skill": {"=count": 2}}
    assert state["counts"]["answers"] == {"choice": {"cup": 3}}
    assert page.post("delete", handle=state["handles"][1])["undo"] == "Deleted 'Question 1?'"
    assert "meanwhile" in other.post("delete", 400, handle=handles[0])["error"]
    other.add(question="Ben's?")
    page.post("undo")
    page.post("undo")
    assert saved(studio)[:3] == before
    assert saved(studio)[3].made_by == "ben"


def test_drafts_are_accepted_edited_or_rejected(studio):
    file = WrittenFile(studio.workspace.written)
    for wording in ("One?", "Two?", "Three?"):
        made = {"made_how": "drafted", "made_by": "a-model", "question": wording}
        file.add(Written(clips=[Shown(filename="take0")], **made, **CHOICE))
    file.save()
    page = Page(studio.set(model_graders=["bot"]))
    one, two, three = (item["key"] for item in page.session["review"])
    assert (
        "Only a person"
        in Page(studio, "bot").post("review", 400, key=one, verdict="accept")["error"]
    )
    page.post("review", key=one, verdict="accept")
    page.post("save", question=page.open(two) | {"answer": "pen"}, handle=two)
    assert page.post("review", key=three, verdict="reject")["review"] == []
    assert {(row.made_by, row.reviewed_by) for row in saved(studio)} == {("a-model", "ana")}
    studio.until()
    assert {q["question"]: q["answer"] for q in studio.questions()} == {
        "One?": "cup",
        "Two?": "pen",
    }


def test_a_flagged_question_of_the_users_file_is_dropped_and_never_edited(studio):
    studio.ask({"filename": "take0", "question": "Theirs?", "answer": "yes"})
    page = Page(studio)
    page.add(question="Mine?")
    studio.until("prepare")
    grading = Grading.open(studio.workspace)
    flags = {question.question_id: "ambiguous" for question in grading.questions}
    grading.save(grading.grades("ben"), Grade(flags=flags))
    theirs, mine = page.get("/api/state").json["review"]
    assert (theirs["editable"], mine["editable"]) == (False, True)
    assert page.open(theirs["key"])["answer"] == "yes"
    for verdict in ("accept", "reject"):
        assert page.post("review", key=theirs["key"], verdict=verdict)["review"] == [mine]
        assert page.post("undo")["review"] == [theirs, mine]
    page.post("review", key=theirs["key"], verdict="reject")
    form = page.open(mine["key"]) | {"question": "Mine, mended?"}
    assert page.post("save", question=form, handle=mine["handle"], mends=True)["review"] == []
    (dropped,) = csv.DictReader(studio.workspace.dropped.read_text("utf-8-sig").splitlines())
    assert dropped["reviewed_by"] == "ana"
    assert "kept by ana" in studio.workspace.settled.read_text()
    studio.until()
    assert [question["question"] for question in studio.questions()] == ["Mine, mended?"]


def test_found_clips_are_listed_and_excluded_videos_are_not(studio):
    studio.video("take1.mp4")
    studio.set(sources={"own": OWN}, exclude=["take1.mp4"])
    page = Page(studio.sheet("filename,start,end", "take0.mp4,1,2"))
    assert [video["name"] for video in page.session["videos"]] == ["take0.mp4"]
    assert page.session["found"] == [page.clip(10, 20) | {"start_sec": 1, "end_sec": 2}]


def test_only_its_own_page_is_answered(studio):
    page = Page(studio)
    assert page.client.post("/api/save", json={"question": page.form()}).status_code == 403
    assert (
        page.client.get("/api/state", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    )
    assert page.client.get("/api/state", headers={"Host": "other.test"}).status_code == 400
    assert "author's name" in studio.run("write", NAME, "--author", "a b", status=2).err
    assert not studio.workspace.written.exists()


@pytest.mark.parametrize(
    "options",
    [
        ["[0, 5]", "[5, 10]", "[10, 15]"],
        ["[music] plays", "a dog barks"],
        ["A. Lincoln", "B. Franklin"],
        ["a|b", "[c]"],
    ],
)
def test_options_are_released_as_they_were_typed(studio, options):
    form = Page(studio).form(options=options, answer=options[1])
    Page(studio).post("save", question=form, keep_order=True)
    studio.until()
    (line,) = studio.questions()
    assert (line["options"], line["answer"]) == (options, options[1])


@pytest.mark.parametrize("cell", ["a|b.mp4", '"[""a|b.mp4""]"'])
def test_a_video_with_a_bar_in_its_name_can_be_reviewed(studio, cell):
    studio.video("a|b.mp4")
    head = "filename,question,options,answer,made_how,made_by"
    studio.write("labels/set/written.csv", f"{head}\n{cell},Which?,x|y,y,drafted,m\n")
    page = Page(studio)
    (item,) = page.session["review"]
    assert (
        page.session["rows"][0]["clips"][0]["video"] == page.open(item["key"])["clips"][0]["video"]
    )
    page.post("review", key=item["key"], verdict="accept")
    studio.until()
    assert list(studio.by_file()) == ["a|b.mp4"]


def test_a_twin_has_none_of_the_other_right_answers(studio):
    page = Page(studio)
    form = page.form(answer_type="text", answer="up", alternatives=["upwards"])
    page.post("save", question=form, twin={"edit": "reverse", "answer": "down"})
    studio.until()
    assert {q["answer"]: q["alternatives"] for q in studio.questions()} == {
        "up": ["upwards"],
        "down": None,
    }


def test_an_answer_stays_with_the_footage_that_it_was_given_on(studio):
    page = Page(studio)
    handle = page.add()
    studio.video("take0.mp4", seed=99)
    assert "has changed since it was labelled" in studio.until("fetch").err
    studio.until("audit", status=1)
    page = Page(studio)
    page.post("save", question=page.open(handle) | {"answer": "cup"}, handle=handle)
    studio.until()
    assert [line["answer"] for line in studio.questions()] == ["cup"]


def test_a_save_that_is_sent_twice_is_saved_once(writer):
    studio, page = writer
    for twin in ({}, {"twin": {"edit": "mirror", "answer": "pen"}}):
        change = {"question": page.form(question=f"Which of {len(twin)}?")} | twin
        assert page.post("save", **change)["rows"] == page.post("save", **change)["rows"]
    handle = page.add()
    edit = {"handle": handle, "question": page.open(handle) | {"answer": "key"}}
    assert page.post("save", **edit)["handle"] == page.post("save", **edit)["handle"]
    assert len(WrittenFile(studio.workspace.written).rows()) == 4


def test_twins_are_edited_and_deleted_together(writer):
    _, page = writer
    twin = {"edit": "reverse", "answer": "pen"}
    handle = page.post("save", question=page.form(), twin=twin, keep_order=True)["handle"]
    changes = {"question": "Which?", "options": ["cup", "quill", "key", "hat"]}
    changes |= {"clips": [page.clip(end=20)], "tags": {"skill": "order"}}
    reply = page.post("save", handle=handle, question=page.open(handle) | changes)
    own, other = (page.open(row["handle"]) for row in reply["rows"])
    assert own["options"] == changes["options"] and other["answer"] == "quill"
    assert other | {"answer": "cup", "clips": own["clips"]} == own
    assert other["clips"] == [page.clip(end=20, edit="reverse")]
    assert not page.post("delete", handle=reply["handle"])["rows"]
    assert len(page.post("undo")["rows"]) == 2


def test_a_twins_span_stays_on_its_event_and_is_listed_in_the_clips_seconds(writer):
    _, page = writer
    form = page.form(answer_type="span", answer="[0.5, 1]")
    twin = {"edit": "mirror", "answer": "[0.6, 1]"}
    handle = page.post("save", question=form, twin=twin)["handle"]
    moved = page.open(handle) | {"clips": [page.clip(start=0)], "answer": "[1, 1.5]"}
    rows = page.post("save", handle=handle, question=moved)["rows"]
    assert [row["answer"] for row in rows] == ["[[1.0, 1.5]]", "[[1.1, 1.5]]"]


@pytest.mark.parametrize(
    ("wording", "options", "author"),
    [("What is lifted up?", "cup pen key", "m"), ("Which hand moves?", "left right", "ana")],
)
def test_a_rejected_draft_comes_back_and_a_rewritten_one_is_its_editors(
    writer, wording, options, author
):
    studio, page = writer
    save(
        studio,
        row(
            "What is picked up?",
            options=["cup", "pen", "key"],
            answer="cup",
            made_how="drafted",
            made_by="m",
        ),
    )
    [draft] = page.get("/api/state").json["review"]
    [rejected] = page.post("review", key=draft["key"], verdict="reject")["rejected"]
    changes = {"question": wording, "options": options.split(), "answer": options.split()[0]}
    edited = page.open(rejected["handle"]) | changes
    reply = page.post("save", handle=rejected["handle"], question=edited)
    assert [row["made_by"] for row in reply["rows"]] == [author] and not reply["rejected"]


@pytest.mark.parametrize(
    "fields",
    [
        {"answer_type": "moment", "answer": "1"},
        {"answer_type": "choice", "options": ["a"], "answer": "a"},
        {"answer_type": "span", "answer": "[1, 9]"},
        {"answer": "hat"},
    ],
)
def test_a_refusal_speaks_of_the_form(writer, fields):
    _, page = writer
    error = page.post("save", 400, question=page.form(**fields))["error"]
    assert not any(word in error for word in ("params.yaml", "column", "of the video"))


@pytest.fixture
def writer(studio):
    studio.video("take0.mp4")
    return studio.set(tasks={}), Page(studio)


def test_the_pages_rows_and_counts_follow_any_sequence_of_changes(writer):
    studio, page = writer
    rng, state = random.Random(0), {"rows": []}
    for step in range(40):
        handles = [row["handle"] for row in state["rows"]]
        action = rng.choice(["add", "add", "edit", "delete", "elsewhere"] if handles else ["add"])
        if action == "elsewhere":
            save(studio, row(f"By hand {step}?"))
        if action == "delete":
            state = page.post("delete", handle=rng.choice(handles))
        elif action == "edit":
            form = page.open(handle := rng.choice(handles)) | {"tags": {"step": str(step)}}
            state = page.post("save", handle=handle, question=form)
        else:
            state = page.post("save", question=page.form(question=f"Which of {step}?"))
    anew = Page(studio).session
    assert (state["rows"], state["counts"]) == (anew["rows"], anew["counts"])
