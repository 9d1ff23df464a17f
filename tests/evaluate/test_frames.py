"""Any number of frames, decoded from the released video. Each frame shows its own number."""

import pytest

import clipset
from clipset.errors import SettingsError
from clipset.evaluate import frames
from clipset.evaluate.examples import Selection
from clipset.evaluate.setup import Options
from clipset.release.reader import Release
from tests.evaluate.running import evaluate
from tests.standins.chat import parts_of
from tests.studio import NAME, Studio, read_lines
from tests.videos import number_of

QUESTIONS = (
    {"filename": "a.mp4", "question": "When?", "answer": [1, 2], "skill": "time"},
    {"filename": "a.mp4", "question": "Left?", "answer": "no", "skill": "place"},
    {"filename": ["a.mp4", "b.mp4"], "question": "Same?", "answer": "no", "skill": "pair"},
    {"filename": "b.mp4", "question": "Right?", "answer": "yes", "skill": "place"},
    {"filename": "short.mp4", "question": "Short?", "answer": "yes", "skill": "time"},
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("frames"))
    studio.video("a.mp4", 40), studio.video("b.mp4", 40, first=100)
    studio.video("short.mp4", 6, first=200)
    studio.ask(*QUESTIONS, tags=["skill"]).set(media={"frames": 4}).until()
    return studio


def shown(studio, **options):
    examples = clipset.load(studio.release, **options)
    return {e.question.question: ([number_of(data) for _, data in e.media], e) for e in examples}


def test_frames_come_from_the_centres_of_equal_parts_and_the_prompt_follows(built):
    seen = shown(built, frames=10)
    assert seen["When?"][0] == list(range(2, 40, 4))
    assert "frames are at 0.2, 0.6, 1, 1.4," in seen["When?"][1].prompt
    assert seen["Same?"][0] == [*range(4, 40, 8), *range(104, 140, 8)]
    assert "Clip 2 (images 6 to 10)" in seen["Same?"][1].prompt
    assert seen["Short?"][0] == list(range(200, 206))
    assert shown(built, frames=10)["When?"][1].media == seen["When?"][1].media


def test_a_rate_gives_frames_by_the_clips_length_up_to_the_budget(built):
    seen = shown(built, fps=2)
    assert (seen["When?"][0], seen["Short?"][0]) == (list(range(2, 40, 5)), [203])
    assert shown(built, fps=2, frames=2)["When?"][0] == [10, 30]


def test_each_clip_is_decoded_once_for_all_questions_and_ablations(built, monkeypatch):
    decode, decoded = frames.decoded_frames, []
    monkeypatch.setattr(frames, "CLIPS_IN_MEMORY", 2)
    monkeypatch.setattr(frames, "decoded_frames", lambda *a: decoded.append(a[0]) or decode(*a))
    selection = Selection(Release(built.release), Options(frames=8))
    examples = list(selection.examples([a for a in selection.ablations() if a != "other_clip"]))
    assert len(decoded) == len(set(decoded)) == 3
    of_when = {e.setup.ablation: e for e in examples if e.question.question == "When?"}
    full = [number_of(data) for _, data in of_when[None].media]
    assert [number_of(data) for _, data in of_when["single_frame"].media] == [full[4]]
    assert "frame is at 2.2 seconds" in of_when["single_frame"].prompt
    shuffled = [number_of(data) for _, data in of_when["shuffled_frames"].media]
    assert shuffled != full == sorted(shuffled)
    assert len(of_when["blank_pictures"].media) == 8 and not of_when["text_only"].media


def test_one_table_compares_budgets_and_says_what_was_sent(built, chat):
    for budget in (2, 4, 32, 32):
        evaluate(built, chat, "--frames", budget)
    assert len(chat.requests) == 15
    assert max(len(parts_of(request, "image_url")) for request in chat.requests) == 32
    table = built.run("table", NAME, "out.jsonl", "--json").json()
    assert sorted(row["pictures"] for row in table["rows"]) == [[2, 2], [4, 4], [6, 32]]
    assert len(table["pairs"]) == 3
    assert "| 6\N{EN DASH}32 |" in built.run("table", NAME, "out.jsonl").out


def test_fps_and_only_on_the_command_line(built, chat):
    only = ("--only", "skill=place", "--only", "skill=pair")
    evaluate(built, chat, "--fps", 1, *only, "--out", "some.jsonl")
    assert sorted(len(parts_of(r, "image_url")) for r in chat.requests) == [4, 4, 8]
    assert "a sample of 3 of 5" in built.run("score", NAME, "some.jsonl").out
    assert "place, time" in evaluate(built, chat, "--only", "skill=plaice", status=2).err


def test_vet_and_env_decode_too(built, chat, tmp_path):
    server = ("--model", "m", "--base-url", chat.base_url)
    built.run("vet", NAME, *server, "--tests", "shuffled", "--frames", 10)
    assert max(len(parts_of(request, "image_url")) for request in chat.requests) == 10
    built.run("env", NAME, "--for", "inspect", "--to", tmp_path / "task", "--frames", 10)
    assert {s["asked"]["pictures"] for s in read_lines(tmp_path / "task/samples-frames.jsonl")} == {
        6,
        10,
    }


def test_more_frames_than_there_are_is_an_error(built, studio):
    with pytest.raises(SettingsError, match="has 9 tiles"):
        clipset.load(built.release, frames=10, modality="tiles")
    studio.labelled(2).set(media={"frames": 4, "video": False}).until()
    for options in ({"frames": 5}, {"fps": 1}):
        with pytest.raises(SettingsError, match="no video"):
            clipset.load(studio.release, **options)
