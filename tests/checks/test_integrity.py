"""Each check that can stop a release is tripped here."""

import dataclasses
import json
import re
import subprocess

import pytest
from PIL import Image

from clipset.building.prepared import PreparedDataset
from clipset.publish import card
from clipset.records import Label
from tests.studio import NAME
from tests.videos import needs_ffmpeg, write_video


@pytest.fixture
def prepared(studio):
    studio.labelled().until("prepare")
    return studio


def failures(studio, check):
    studio.run("audit", NAME, status=1)
    assert "`audit` has not succeeded" in studio.run("pack", NAME, status=1).err
    return " ".join(finding["message"] for finding in studio.findings(check, "fail"))


def test_a_sound_dataset_fails_only_under_strict(prepared):
    findings = prepared.run("audit", NAME, "--json").json()["findings"]
    assert {finding["level"] for finding in findings} == {"pass", "warn", "unknown"}
    assert all(finding["fix"] for finding in findings if finding["level"] != "pass")
    assert "power" in prepared.run("audit", NAME, "--strict", status=1).err


@pytest.mark.parametrize("name", ["video.mp4", "frame_003.jpg", "filmstrip.jpg"])
def test_a_file_that_does_not_decode(prepared, name):
    prepared.run("audit", NAME)
    line = prepared.ledger()[0]
    path = prepared.medium(line, name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert name in failures(prepared, "decode")
    assert prepared.findings("decode")[0]["clips"] == [line["clip_id"]]


def test_tags_and_exif(prepared):
    first, second = prepared.ledger()
    write_video(
        prepared.medium(first), prepare=lambda container, _: container.metadata.update(title="x")
    )
    exif = Image.Exif()
    exif[0x010F] = "Maker"
    Image.new("RGB", (8, 8)).save(prepared.medium(second, "frame_000.jpg"), exif=exif)
    message = failures(prepared, "metadata")
    assert "tag title" in message
    assert "EXIF" in message


@needs_ffmpeg
def test_audio(prepared):
    inputs = ["-i", prepared.root / "videos/take0.mp4", "-f", "lavfi", "-i", "sine=d=1"]
    subprocess.run(
        ["ffmpeg", "-v", "error", "-y", *inputs, prepared.medium(prepared.ledger()[0])], check=True
    )
    assert "audio track" in failures(prepared, "metadata")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (
            lambda studio, lines: studio.write("prepared/set/media/stray.jpg", "x"),
            "belong to no clip",
        ),
        (lambda studio, lines: studio.medium(json.loads(lines[0])).unlink(), "are missing"),
        (
            lambda studio, lines: studio.write("prepared/set/ledger.jsonl", "".join(lines * 2)),
            "twice",
        ),
        (
            lambda studio, lines: studio.write("prepared/set/ledger.jsonl", lines[0]),
            "neither prepared nor rejected",
        ),
        (
            lambda studio, lines: studio.write(
                "prepared/set/ledger.jsonl", lines[0].replace('"c', '"d', 2).replace("dlip", "clip")
            ),
            "not in the plan",
        ),
    ],
)
def test_orphans_gaps_and_repeats(prepared, spoil, words):
    spoil(prepared, (prepared.prepared / "ledger.jsonl").read_text().splitlines(keepends=True))
    assert words in failures(prepared, "inventory")


def test_no_labels_at_all(prepared):
    assert "nothing to release" in failures(prepared.sheet("filename,answer"), "labels")


def test_a_label_outside_the_choices(prepared, monkeypatch):
    items, wrong = PreparedDataset.labelled, {"hands": Label(value="maybe", origin="human")}
    monkeypatch.setattr(
        PreparedDataset,
        "labelled",
        lambda *a: [dataclasses.replace(item, labels=wrong) for item in items(*a)],
    )
    assert "not among its choices" in failures(prepared, "labels")


@pytest.mark.parametrize("secret", ["TAKE1.mp4", "{root}/videos", "the key of the tests"])
def test_private_text_in_the_prose(prepared, secret):
    prepared.write("cards/set/about.md", f"We filmed {secret.format(root=prepared.root)}.")
    assert "about.md would publish" in failures(prepared, "leaks")


def test_a_note_that_reaches_a_page_stops_pack(prepared, monkeypatch):
    prepared.sheet("filename,answer,note", "take0.mp4,yes,Filmed at 12 Elm Road").until()
    before = prepared.card()
    monkeypatch.setattr(card, "limitations", lambda _: ["filmed at 12 elm road"])
    assert "README.md would publish the private note" in prepared.run("pack", NAME, status=1).err
    assert prepared.card() == before


def test_ordinary_words_in_names_and_notes_are_no_leak(studio):
    notes = {
        "video.mp4": "test",
        "a.mp4": "Our lab",
        "hands.mp4": "is a hand visible",
        "1.mp4": "zebras",
        "filmstrip.jpg": "frames sampled",
    }
    for name in list(notes)[:-1]:
        studio.video(name)
    Image.new("RGB", (64, 64)).save(studio.root / "videos/filmstrip.jpg")
    studio.sheet("filename,answer,note", *(f"{name},yes,{note}" for name, note in notes.items()))
    studio.write("cards/set/about.md", "There are zebras. See data-a.mp4.")
    studio.until()
    assert studio.findings("leaks", "pass")


@pytest.mark.parametrize(
    ("note", "pasted"),
    [
        ("Filmed at Anna's flat, without asking", "filmed at\nAnna's flat, without asking"),
        ("Jane Doe", "Jane Doe"),
        ("PATIENT", "PATIENT"),
        ("Too dark. The nurse on ward six objected.", "The nurse on ward six objected"),
        ("the worker crashed", "the worker crashed"),
    ],
)
def test_a_note_pasted_into_the_prose(prepared, note, pasted):
    prepared.sheet("filename,answer,note", f'take0.mp4,yes,"{note}"')
    prepared.write("cards/set/about.md", f"## Collection\n\nOf one clip: {pasted}.")
    assert "about.md would publish the private note" in failures(prepared, "leaks")


@pytest.mark.parametrize("model", ["/home/ana/runs/tuned", "C:\\ana\\tuned", "runs/ana/tuned"])
def test_a_models_path_reaches_no_page(studio, model):
    studio.labelled().until()
    reply = {"clip_id": studio.rows()[0]["clip_id"], "model": model, "response": "yes"}
    studio.run(
        "score", NAME, studio.write("replies.jsonl", json.dumps(reply)), "--save", "--partial"
    )
    for media in ({}, {"crf": 30}):
        studio.set(media=media).until()
        assert "tuned" in studio.card()
        assert not re.search(
            r"\bana\b", studio.card() + (studio.release / "croissant.json").read_text()
        )
