"""`clipset draft`, against a scripted stand-in for a model."""

import itertools
import json
from collections import Counter

import pytest
from PIL import Image

from clipset.authoring.draft import brief_from
from clipset.authoring.draft.prompt import Draft
from clipset.questions.written import WrittenFile
from tests.standins.chat import parts_of
from tests.standins.server import Reply

COLOURS = ["red", "green|blue", "-5", "white"]


def proposal(question, answer="red"):
    return json.dumps({"question": question, "options": COLOURS, "answer": answer})


def replying(*first):
    """A model that gives these replies, and after them a new question each time."""
    replies = itertools.chain(first, (proposal(f"Colour of toy {n}?") for n in itertools.count()))
    return lambda _: next(replies)


@pytest.fixture
def draft(studio, chat):
    studio.video("secret0.mp4")
    studio.video("secret1.mp4")
    studio.set(tasks={}).source(window={"seconds": 1, "per_video": 2})
    chat.script = replying()

    def run(count, *flags, model="vlm", status=0):
        asking = ("--count", count, "--model", model, "--base-url", chat.base_url)
        return studio.run("draft", "set", *asking, *flags, status=status)

    return run


def rows(studio):
    return list(WrittenFile(studio.workspace.written).rows().values())


def review(studio, *statuses):
    file = WrittenFile(studio.workspace.written)
    for (handle, row), status in zip(file.rows().items(), statuses, strict=False):
        file.replace(handle, row.model_copy(update={"review_status": status, "reviewed_by": "ana"}))
    file.save()


def test_drafts_spread_over_videos_and_clips_and_a_run_resumes(studio, chat, draft):
    draft(2)
    assert len({row.clips[0].filename for row in rows(studio)}) == 2
    report = draft(8, "--json").json()
    assert (report["earlier"], report["drafted"]) == (2, 6)
    assert list(Counter(str(row.clips) for row in rows(studio)).values()) == [2] * 4
    assert {(row.made_how, row.made_by, row.answer) for row in rows(studio)} == {
        ("drafted", "vlm", "red")
    }
    assert len({row.options.index("red") for row in rows(studio)}) > 1
    assert "raise --count" in draft(8).out
    assert len(chat.requests) == 8
    draft(1, model="other")
    assert len(rows(studio)) == 9


def test_the_model_sees_what_the_release_shows_and_only_accepted_drafts_are_in_it(
    studio, chat, draft
):
    studio.source(window={"seconds": 1, "per_video": 2}, crop={"top": "25%"})
    draft(3, "--brief", "Ask about toys.", "--concurrency", 1)
    assert all("Ask about toys." in parts_of(request, "text") for request in chat.requests)
    assert not any(b"secret" in request.body for request in chat.requests)
    review(studio, "accepted", "rejected")
    studio.until()
    ((line,), (clip,)) = studio.questions(), studio.rows()
    assert (line["question"], line["options"]) == ("Colour of toy 0?", rows(studio)[0].options)
    assert parts_of(chat.requests[0], "image_url") == [
        studio.medium(clip, "filmstrip.jpg").read_bytes()
    ]


def test_no_question_comes_twice_even_if_it_was_rejected(studio, chat, draft):
    brought = {"filename": "secret0", "question": "Whose toy?", "answer": "red"}
    studio.source().ask(brought | {"options": COLOURS})
    draft(1)
    review(studio, "rejected")
    repeats = [proposal("colour of TOY 0", "white"), proposal("Whose toy?", "white")]
    chat.script = replying(*repeats)
    assert draft(2, "--json").json()["unusable"] == {"its question had been asked already": 3}
    assert [row.question for row in rows(studio)] == ["Colour of toy 0?", "Colour of toy 1?"]
    told = parts_of(chat.requests[-1], "text")
    assert "Colour of toy 0?" in told
    assert "Whose toy?" not in told


def test_a_wording_comes_again_only_with_other_footage_and_another_answer(studio, chat, draft):
    chat.script = replying(proposal("Which?"), proposal("Which?"), proposal("Which?", "white"))
    draft(2, "--concurrency", 1)
    assert [(row.question, row.answer) for row in rows(studio)] == [
        ("Which?", "red"),
        ("Which?", "white"),
    ]


def test_bad_replies_cost_calls_and_nothing_else(studio, chat, draft):
    bad = ["A toy.", None, proposal("Cut?")[:-4], proposal("Hat?", "hat"), "x" * 10**6]
    chat.script = replying(*bad, proposal("=1+1"))
    chat.fail("POST", "completions", Reply(b"<html>"))
    printed = draft(3).out
    assert "2 replies not used: it held no whole JSON" in printed
    assert "1 reply not used: the reply was empty" in printed
    assert len(rows(studio)) == 3
    studio.set(questions={"publish_drafts": True}).until()
    assert {line["question"]: line["options"] for line in studio.questions()} == {
        row.question: row.options for row in rows(studio)
    }


def test_initials_in_a_drafts_options_are_kept(studio, chat, draft, monkeypatch):
    twice_lettered = {"question": "Who?", "options": ["A. A. Li", "B. B. Wu"], "answer": "A"}
    chat.script = replying(json.dumps(twice_lettered))
    # In their first order, a reader could take the initials for letters.
    monkeypatch.setattr(Draft, "shuffled", lambda proposal, seed: proposal)
    draft(1)
    assert [(row.options, row.answer) for row in rows(studio)] == [(["A. Li", "B. Wu"], "A. Li")]


def test_a_model_that_stops_drafting_is_given_up_and_its_drafts_stay(studio, chat, draft):
    replies = iter([proposal("One?")])
    chat.script = lambda request: next(replies, parts_of(request, "text"))
    outcome = draft(5, "--concurrency", 1, status=1)
    assert "15 replies in a row gave no new draft" in outcome.err
    assert (len(rows(studio)), len(chat.requests)) == (1, 16)


def test_a_failing_server_is_given_up(studio, chat, draft):
    chat.fail("POST", "completions", Reply({"error": "no such model"}, 404), times=50)
    assert "no such model" in draft(2, status=1).err
    assert len(chat.requests) < 12
    assert not studio.workspace.written.exists()


def test_an_edit_made_during_a_run_stays(studio, chat, draft):
    draft(1)
    usual = chat.script
    chat.script = lambda request: review(studio, "accepted") or usual(request)
    draft(2)
    assert [row.review_status for row in rows(studio)] == ["accepted", ""]


def test_a_photo_and_a_whole_video_are_drafted_about(studio, draft):
    studio.source(files=["secret0.mp4", "*.png"])
    Image.effect_noise((64, 48), 50).save(studio.root / "videos" / "photo.png")
    draft(2, "--modality", "frames")
    studio.set(questions={"publish_drafts": True}).until()
    assert set(studio.by_file()) == {"photo.png", "secret0.mp4"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_brief_is_read_as_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "brief.txt").write_bytes("Le café.\r\nWho pours?\r\n".encode(encoding))
    assert brief_from(None, path) == "Le café.\nWho pours?"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--brief", " "], "is empty"),
        (["--brief", "brief.txt"], "Use --brief-file"),
        (["--brief", "Why? " * 9000], "past the limit"),
        (["--brief-file", "absent.txt"], "no such file"),
        (["--brief", "Why?", "--brief-file", "params.yaml"], "not both"),
        (["--modality", "text"], "must see a clip"),
        (["--modality", "film"], "`modality`"),
    ],
)
def test_a_wrong_flag_is_refused_before_any_call(chat, draft, flags, message):
    assert message in draft(1, *flags, status=2).err
    assert not chat.requests
