"""Thinned frames, ablations, cut-offs, blind runs and `unclear`. Scripts give the replies."""

import io
import json
import shutil
from itertools import pairwise

import pytest
from PIL import Image

import clipset
from clipset.answers import Posed, type_of
from clipset.errors import SettingsError
from clipset.evaluate.examples import Selection
from clipset.evaluate.models.api import ending_of
from clipset.evaluate.predictions import read_predictions
from clipset.evaluate.prompts import thinned
from clipset.evaluate.runner import fields_of
from clipset.evaluate.setup import Options
from clipset.release.reader import Release
from tests.evaluate.running import evaluate
from tests.standins.chat import parts_of
from tests.studio import NAME, TASKS, Studio, read_lines
from tests.videos import number_of

# A frame's number is its place in the video, plus 100 in b.mp4 and 200 in c.mp4.
QUESTIONS = (
    {"filename": ["a.mp4", "b.mp4"], "question": "Same?", "answer": "no"},
    {"filename": "a.mp4", "at": 2, "question": "Point.", "answer_type": "point",
     "answer": [0.1, 0.6, 0.3, 0.9]},
    {"filename": "c.mp4", "question": "When?", "answer_type": "moment", "answer": 1.5,
     "tolerance": 0.5},
    {"filename": "c.mp4", "question": "Left?", "options": ["yes", "no", "Unclear"],
     "answer": "unclear"},
)  # fmt: skip


@pytest.fixture(scope="module")
def asking(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("asking"))
    for place, name in enumerate("abc"):
        studio.video(f"{name}.mp4", first=100 * place)
    studio.ask(*QUESTIONS).set(media={"frames": 6, "filmstrip": "2x2"}, modality="frames").until()
    return studio


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("labelled")).labelled(4)
    studio.set(media={"frames": 2, "filmstrip": "2x1"}).until()
    return studio


@pytest.fixture
def built(original, tmp_path):
    shutil.copytree(original.root, tmp_path / "copy")
    return Studio(tmp_path / "copy").set(**original.settings)


def by_wording(examples):
    return {example.question.question: example for example in examples}


def numbers(example):
    return [number_of(data) for _, data in example.media]


def save(studio, *lines):
    path = studio.write("replies.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    return studio.run("score", NAME, path, "--save", "--json").json()


def lines_of(studio, reply, **setup):
    """A line for each question, as the runner writes it with these fields of its setup."""
    selection = Selection(Release(studio.release), Options())
    return [
        fields_of(selection.benchmark, question, rows, usual.model_copy(update=setup))
        | {"model": "m", "response": reply(question)}
        for question, rows, usual in selection.planned()
    ]


def test_thinning_is_even():
    for total in range(1, 40):
        for most in range(1, 40):
            kept = thinned(list(range(total)), most)
            steps = {later - earlier for earlier, later in pairwise(kept)}
            assert len(set(kept)) == min(total, most)
            assert max(steps, default=0) - min(steps, default=0) <= 1
            assert abs(kept[0] - (total - 1 - kept[-1])) <= 1


def test_frames_are_shared_and_the_prompt_follows(asking):
    whole = by_wording(clipset.load(asking.release, max_examples=-1))
    assert (len(whole), numbers(whole["When?"])) == (4, [202, 207, 212, 217, 222, 227])
    thin = by_wording(clipset.load(asking.release, frames=4))
    assert numbers(thin["Same?"]) == [7, 22, 107, 122]
    assert "Clip 2 (images 3 to 4)" in thin["Same?"].prompt
    assert numbers(thin["Point."]) == [7, 17, 27, 20]
    assert numbers(thin["When?"]) == [202, 212, 217, 227]
    assert "frames are at 0.2, 1.2, 1.7, 2.7 seconds" in thin["When?"].prompt
    assert thin["When?"].setup != whole["When?"].setup
    assert (
        len(by_wording(clipset.load(asking.release, frames=2, modality="tiles"))["When?"].media)
        == 2
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"frames": 1}, "shows 2 clips"),
        ({"frames": 4, "modality": "video"}, "frames or tiles"),
        ({"max_examples": 0}, "-1 for all"),
    ],
)
def test_impossible_options_are_refused(asking, options, words):
    with pytest.raises(SettingsError, match=words):
        clipset.load(asking.release, **options)


def test_exports_follow_the_default_modality_and_frames(asking, tmp_path):
    asking.run("env", NAME, "--for", "inspect", "--to", tmp_path / "all")
    assert "modality: str = 'frames'" in (tmp_path / "all" / "task.py").read_text()
    asking.run("env", NAME, "--for", "inspect", "--to", tmp_path / "few", "--frames", 2)
    samples = read_lines(tmp_path / "few" / "samples-frames.jsonl")
    assert {(len(line["media"]), line["asked"]["max_frames"]) for line in samples} == {(2, 2)}
    asking.run("env", NAME, "--to", tmp_path / "env", "--frames", 2)
    assert read_lines(tmp_path / "env/clipset_set/samples-frames.jsonl") == samples
    assert "default modality of this dataset is `frames`" in asking.card()


@pytest.mark.parametrize("modality", ["frames", "filmstrip"])
def test_blank_pictures_keep_the_prompt_and_the_sizes(asking, modality):
    selection = Selection(Release(asking.release), Options(modality=modality))
    examples = list(selection.examples(["blank_pictures"]))
    for full, blank in zip(examples[::2], examples[1::2], strict=True):
        assert blank.prompt == full.prompt
        for (_, seen), (_, black) in zip(full.media, blank.media, strict=True):
            seen, black = Image.open(io.BytesIO(seen)), Image.open(io.BytesIO(black))
            assert (black.size, black.getbbox()) == (seen.size, None)


def test_another_clip_is_from_another_group(asking):
    selection = Selection(Release(asking.release), Options())
    examples = list(selection.examples(["other_clip"]))
    swapped = by_wording(example for example in examples if example.setup.ablation)
    assert len(examples) == selection.calls(["other_clip"])
    assert min(numbers(swapped["Same?"])) >= 200 > max(numbers(swapped["When?"]))
    assert "Point." not in swapped  # No other group has a single frame.


@pytest.mark.parametrize(
    "reason",
    ["content_filter: PROHIBITED_CONTENT", "content-filter", "SAFETY", "FinishReason.OTHER",
     "RECITATION", "refusal", "guardrail_intervened"],
)  # fmt: skip
def test_a_filtered_reply_is_known_in_any_spelling(reason):
    assert ending_of(reason, "<answer>yes</answer>")["ended"] == "blocked"


def test_other_finish_reasons():
    for reason in ("length", "MAX_TOKENS", "CONTINUATION", "model_context_window_exceeded"):
        assert ending_of(reason, "so")["ended"] == "cut_off"
        assert ending_of(reason, "<answer>a</answer>") == {}
    for reason in (None, "stop", "STOP", "end_turn", "stop_sequence", "eos_token", "unknown"):
        assert ending_of(reason, "yes") == {}
    for reason in ("abort", "error", "failed", "cancelled"):
        assert list(ending_of(reason, "yes", is_blocked=True)) == ["error"]


def test_a_harness_that_ran_out_fails_the_call(tmp_path):
    asked = {"asked": {"clip_id": "c"}}
    lines = [
        {"filtered_resps": [reply], "accuracy": asked, "token_counts": [{"output_tokens": used}]}
        for reply, used in (("[LMMS_EVAL_BUDGET_EXCEEDED]", 0), ("so, so", 9), ("", 9), ("yes", 8))
    ]
    (tmp_path / "1_samples_t.jsonl").write_text("\n".join(map(json.dumps, lines)))
    results = {"configs": {"t": {"generation_kwargs": {"max_new_tokens": 9}}}}
    (tmp_path / "1_results.json").write_text(json.dumps(results))
    sample = {"metadata": asked, "epoch": 1, "limit": {"type": "cost"}}
    sample["output"] = {"choices": [{"message": {"content": "yes"}}]}
    log = {"eval": {"model": "m"}, "samples": [sample]}
    (tmp_path / "2026-01-01T0.json").write_text(json.dumps(log))
    assert [reply.ended or reply.error for reply in read_predictions(tmp_path)] == [
        "[LMMS_EVAL_BUDGET_EXCEEDED]", "cut_off", "cut_off", None,
        "Inspect stopped at its cost limit",
    ]  # fmt: skip


def test_a_model_that_loops_can_finish(built, chat):
    looping = next(e for e in clipset.load(built.release) if e.answer == "yes").media[0][1]
    complete, sent = chat.complete, []

    def cut_off(request):
        sent.append(reply := complete(request))
        if parts_of(request, "image_url") == [looping]:
            reply["choices"][0] |= {"finish_reason": "length", "message": {"content": "yes, yes"}}
        return reply

    chat.complete = cut_off
    first = evaluate(
        built, chat, "--json", "--seed", 7, "--repeats", 2, "--no-cut-off-wrong", status=1
    )
    assert "will make 8 calls" in first.err
    assert first.json()["script"]["hands"]["n"] == 3
    second = evaluate(built, chat, "--cut-off-wrong", "--repeats", 2)
    assert ("will make 0 calls" in second.err, len(sent)) == (True, 8)
    assert "2 replies, counted as wrong" in second.out
    score = built.run("score", NAME, "out.jsonl", "--save", "--json").json()["script"]["hands"]
    expected = {"n": 4, "accuracy": 0.25, "cut_off_wrong": 2, "failed_calls": 0, "unparsed": 0,
                "seeds": [7], "output_tokens": 16, "repeated": []}  # fmt: skip
    assert {name: score[name] for name in expected} == expected
    built.until()
    assert "25.0% (2 cut off)" in built.card()
    chat.complete = complete
    again = evaluate(built, chat, "--json", "--repeats", 2, "--max-tokens", 9000).json()
    again = again["script"]["hands"]
    assert (again["accuracy"], again["cut_off_wrong"], again["repeated"]) == (0.5, 0, [])


def test_the_announced_calls_are_made(built, chat):
    sent = []
    chat.script = lambda request: sent.append(request) or "yes"
    evaluate(built, chat, "--max-examples", 1)
    done = evaluate(built, chat, "--ablate", "--repeats", 2, "--max-examples", -1)
    assert ("will make 47 calls" in done.err, len(sent)) == (True, 48)


def test_totals_and_saved_setups(built):
    used = {"reasoning_tokens": 5, "cost": 0.1}
    lines = [line | used for line in lines_of(built, lambda _: "yes")]
    scores = save(built, *lines, *lines_of(built, lambda _: "no", modality="tiles", max_frames=1))
    totals = [(s["hands"]["reasoning_tokens"], s["hands"]["cost"]) for s in scores.values()]
    assert totals == [(20, 0.4), (None, None)]
    save(built, *lines_of(built, lambda _: "no", modality="tiles"))
    assert len(list(built.workspace.scores.glob("*.jsonl"))) == 3


def test_a_blind_run_must_guess_and_an_earlier_one_is_kept_apart(built):
    assert "unclear" not in clipset.load(built.release, modality="text")[0].prompt
    full = lines_of(built, lambda question: question.answer)
    earlier = lines_of(built, lambda _: "unclear", ablation="text_only", invites_unclear=True)
    for line in earlier:
        del line["invites_unclear"]
    assert save(built, *full, *earlier)["m"]["hands"]["ablations"]["text_only"]["invites_unclear"]
    built.until()
    assert "comes from an earlier prompt" in built.card()
    assert not built.findings("blind_run")
    blind = lines_of(built, lambda question: question.answer, ablation="text_only")
    gaps = save(built, *full, *earlier, *blind)["m"]["hands"]["ablations"]
    assert {name: gap["accuracy"] for name, gap in gaps.items()} == {
        "text_only": 1, "text_only_earlier_prompt": 0,
    }  # fmt: skip
    built.until("audit")
    (finding,) = built.findings("blind_run", "warn")
    assert "100% blind and 100% with the pictures, on the 4 questions" in finding["message"]


def test_unclear_is_right_if_it_is_an_option(asking):
    example = by_wording(clipset.load(asking.release))["Left?"]
    for reply in ("<answer>unclear</answer>", "I cannot tell.", "C", "It is unclear."):
        assert (example.reward(reply), example.parse(reply).abstained) == (1, False)
    plain = Posed(options=["yes", "no", "unclear"], answer="unclear")
    assert type_of(plain).parse("yes, no, unclear", plain).value is None
    assert not asking.findings("scoring", "warn")


def test_a_task_can_take_unclear_as_an_answer_and_keeps_its_grades(built):
    before = Release(built.release).questions[0].grade_keys("footage")
    built.sheet("filename,answer", "take0.mp4,yes", "take1.mp4,no", "take2.mp4,Unclear")
    built.set(tasks={"hands": dict(TASKS["hands"], unclear_is_answer=True)}).until()
    examples = {example.answer: example for example in clipset.load(built.release)}
    assert "Choose one of: yes, no, unclear." in examples["unclear"].prompt
    assert [examples[label].reward("unclear") for label in ("yes", "unclear")] == [0, 1]
    assert examples["yes"].question.grade_keys("footage") == before
    assert not built.findings("scoring", "warn")
    assert clipset.verify(built.release).ok
