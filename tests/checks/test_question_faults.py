import re

import pytest


def asked(answer, question="How many tiles go in?", **cells):
    return {"filename": "a", "question": question, "answer": answer} | cells


def audit(studio, *rows, status=0):
    studio.video("a.mp4", frames=100)
    studio.ask(*rows).until("audit", status=status)
    (finding,) = studio.findings("questions")
    return finding


def test_sound_questions_pass(studio):
    studio.video("b.mp4")
    finding = audit(
        studio,
        asked(3),
        asked(4, filename="b"),
        asked(5, start=1, end=2),
        asked("red", "Which?", options=["red", "blue"]),
        asked("green", "Which?", options=["red", "green"]),
        asked([2, 4], "When?"),
        asked([[0.1, 0.2], [5, 7]], "When else?"),
        asked("half", r"Is it \frac{a}{b}, x^{2}, y_{i} or {1, 2}?"),
    )
    assert finding["level"] == "pass"


@pytest.mark.parametrize(
    "rows",
    [
        [asked(3), asked(3, "how many  tiles go in?")],
        [asked("red", options=["red", "blue"]), asked("red", options=["blue", "red"])],
        [asked("mug"), asked("cup", alternatives=["mug"])],
    ],
)
def test_a_repeat_is_a_warning(studio, rows):
    finding = audit(studio, *rows)
    assert finding["level"] == "warn" and "same answer" in finding["message"]
    assert "row 1, row 2" in finding["fix"]


@pytest.mark.parametrize(
    "rows",
    [
        [asked(3), asked(4)],
        [asked("red", options=["red", "blue"]), asked("blue", options=["blue", "red"])],
    ],
)
def test_a_conflict_is_a_failure(studio, rows):
    finding = audit(studio, asked(1, "And bricks?"), *rows, status=1)
    assert finding["level"] == "fail" and "row 2, row 3" in finding["fix"]


def test_an_event_that_happens_twice_is_only_a_warning(studio):
    finding = audit(studio, asked([1, 3], "When?"), asked([6, 9], "When?"))
    assert finding["level"] == "warn" and "different span" in finding["message"]


@pytest.mark.parametrize("frames", [0, 2])
def test_the_setting_that_is_named_puts_a_picture_in_the_span(studio, frames):
    row = asked([3.1, 3.6], "When?")
    finding = audit(studio.set(media={"frames": frames, "filmstrip": "2x1"}), row)
    assert finding["level"] == "warn" and "no picture of the filmstrip" in finding["message"]
    enough = int(re.search(r"`media: \{frames: (\d+)\}`", finding["fix"])[1])
    assert audit(studio.set(media={"frames": enough, "filmstrip": "2x1"}), row)["level"] == "warn"
    assert "`modality: frames`" in finding["fix"]
    assert audit(studio.set(modality="frames"), row)["level"] == "pass"


def test_a_moment_that_no_picture_is_near(studio):
    row = asked(3.3, "When?") | {"answer_type": "moment", "tolerance": 0.1}
    assert "near the moment" in audit(studio.set(media={"filmstrip": "2x1"}), row)["message"]


def test_a_constant_span_that_is_always_right_is_a_warning(studio):
    audit(studio, asked([0, 8], "When?"), asked([1, 9], "And when?"))
    assert "whole clip answers 2 of 2" in studio.findings("guesses", "warn")[0]["message"]


def test_no_number_of_frames_is_named_past_the_limit(studio):
    fix = audit(studio, asked([3.01, 3.02], "When?"))["fix"]
    assert "shorter clips" in fix and "frames: " not in fix


@pytest.mark.parametrize(
    "row", [asked(3, "How many {object}s?"), asked("red", options=["red", "the {object}"])]
)
def test_a_placeholder_is_a_warning(studio, row):
    finding = audit(studio, row)
    assert finding["level"] == "warn" and "{object}" in finding["fix"]


def test_a_placeholder_in_a_task_is_a_warning(studio):
    tasks = {"seen": {"question": "Is {0} visible?", "choices": ["yes", "no"]}}
    studio.labelled().set(tasks=tasks).until("audit")
    assert "the task 'seen'" in studio.findings("questions", "warn")[0]["fix"]


def test_the_card_does_not_tell_a_withheld_span(studio):
    studio.video("a.mp4", frames=100)
    cards, findings = [], []
    for second in ([1, 3], [3.01, 3.02]):
        studio.ask(asked([1, 3], "When?"), asked(second, "When?")).set(withhold=["test"]).until()
        cards.append(studio.card())
        findings.append(studio.findings("questions"))
    assert findings[0] != findings[1]
    assert cards[0] == cards[1]
