"""`preview` before a release, and its text in any script."""

import numpy as np
from PIL import Image

from clipset.publish import lettering
from clipset.publish.lettering import Lettering
from clipset.publish.preview import previewed
from tests.studio import NAME


def test_prepared_clips_are_drawn_without_withheld_answers(studio, monkeypatch):
    studio.video("take0.mp4"), studio.video("take1.mp4")
    studio.ask(
        {"filename": "take0", "question": "Who?", "answer": "a cat"},
        {"filename": "take1", "question": "What?", "answer": ""},
    )
    studio.until("prepare")
    assert "no release yet" in studio.run("preview", NAME, "--out", "a.png").err
    assert Image.open(studio.root / "a.png").width > 2 * 420
    monkeypatch.chdir(studio.root)
    assert {question.answer for question in previewed(NAME).questions} == {"a cat", None}
    studio.set(withhold=["test"]).until("prepare")
    assert {question.answer for question in previewed(NAME).questions} == {None}


def test_arabic_is_joined_and_begins_on_the_right():
    word, page = "\u0633\u0644\u0645", Image.new("RGB", (300, 60))
    Lettering(word, 30).draw(page, word, 0, 300, 40, (255, 255, 255))
    inked = np.flatnonzero(np.asarray(page).any(axis=(0, 2)))
    assert inked[-1] > 290 and np.diff(inked).max() == 1


def test_text_without_spaces_is_wrapped():
    lines = Lettering("x", 15).wrapped("x" * 100, 200)
    assert len(lines) > 3 and "".join(lines) == "x" * 100


def test_a_missing_font_is_named(monkeypatch, capsys):
    monkeypatch.setattr(lettering, "findSystemFonts", list)
    assert Lettering("\u732b\u0915", 15).wrapped("\u732b", 200) == ["<U+732B>"]
    assert "Noto Sans CJK and Noto Sans Devanagari" in " ".join(capsys.readouterr().err.split())
