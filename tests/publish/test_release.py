import datetime
import hashlib
import json
import re

import pytest
import yaml
from markdown_it import MarkdownIt

from clipset.publish import card, shards
from clipset.records import MANIFEST_FIELDS
from clipset.records.names import ORIGIN_FIELDS
from tests.studio import NAME, OWN, TASKS, clipset, contents, read_lines
from tests.videos import write_video

HOSTILE = "<img src=x> | [a](http://b) *c* `d` {{ 7*7 }}\n# e"


def test_rows_are_complete_and_release_json_covers_every_file(studio):
    studio.labelled().until()
    files = contents(studio.release)
    info = json.loads(files.pop("release.json"))
    assert info["files"] == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    assert {
        "ATTRIBUTION.md",
        "TASK_CARD.md",
        "LICENSES/CC-BY-4.0.txt",
        "croissant.json",
    } < files.keys()
    row = studio.by_file()["take1.mp4"]
    assert row.keys() == {*MANIFEST_FIELDS, "hands"}
    assert (row["answer"], row["hands"], row["duration_sec"], len(row["frames"])) == (
        "no",
        "no",
        3.0,
        12,
    )
    assert (row["attribution"], row["label_origin"]) == ("Our lab; CC-BY-4.0", "unstated")


@pytest.mark.processes
def test_a_moved_project_gives_the_same_bytes_from_scratch(studio, tmp_path):
    studio.labelled(3).until()
    first = contents(studio.release)
    for name in ("raw", "prepared"):
        (studio.root / name).rename(tmp_path / name)
    moved = studio.root.rename(tmp_path / "elsewhere")
    for stage in ("fetch", "prepare", "audit"):
        clipset(stage, NAME, "--jobs", 1, cwd=moved)
    clipset("pack", NAME, cwd=moved)
    assert contents(moved / "prepared/set/release") == first


def test_several_tasks_and_context_are_published_but_other_columns_are_not(studio):
    studio.labelled().set(
        tasks=TASKS | {"mood": {"question": "Mood?", "choices": ["calm", "wild"]}},
        context=["species"],
    )
    studio.sheet(
        "filename,hands,mood,mood_label_origin,species,keeper",
        "take0.mp4,yes,wild,model,tiger,Quillfeather",
        "take1.mp4,no,,,goat,Quillfeather",
    ).until()
    (row,) = studio.rows()
    assert (row["answer"], row["mood"], row["species"]) == ("yes", "wild", "tiger")
    assert (row["hands_label_origin"], row["mood_label_origin"]) == ("unstated", "model")
    assert "1 unlabelled" in studio.card()
    everything = b"".join(contents(studio.release).values())
    assert not any(
        secret in everything for secret in (b"Quillfeather", b"take0", str(studio.root).encode())
    )


def test_users_text_stays_text_in_every_page(studio):
    task = {"question": HOSTILE, "choices": ["yes", "no", "a|b"], "rules": HOSTILE}
    studio.labelled().source(credit=HOSTILE, citation=HOSTILE).set(
        title=HOSTILE, tasks={"hands": task}, label_credit=HOSTILE
    ).until()
    _, header, body = studio.card().split("---\n", 2)
    assert yaml.safe_load(header)["pretty_name"] == HOSTILE
    for text in (body, *((studio.release / name).read_text() for name in card.PAGES[1:])):
        html = MarkdownIt("commonmark").enable("table").render(text)
        assert "&lt;img src=x&gt; | [a](http://b) *c* `d` {{ 7*7 }}" in html
        assert "<img src=x" not in html
        assert html.count("<h1>") == 1


def test_the_card_takes_prose_from_about_and_computes_its_figures(studio):
    studio.labelled(3).write(
        "cards/set/about.md", "An *intro*.\n\n## Uses\n\nTesting.\n\n## Biases\n\n<!-- to do -->\n"
    )
    studio.set(hub={"repo": "me/set"}).until()
    card = studio.card()
    assert card == (studio.root / "cards/set/README.md").read_text()
    for expected in (
        "An *intro*.",
        "## Uses\n\nTesting.",
        "| yes | 2 | 66.7% |",
        'load_dataset("me/set", split="test", revision="v1.0.0")',
        "A constant answer scores 67%",
        studio.rows()[0]["canary"],
    ):
        assert expected in card
    assert "Biases" not in card
    assert "Provisional" not in card


def test_export_makes_the_manifests_paths_real(studio, hub, tmp_path):
    studio.labelled().set(hub={"repo": "me/set"}).until()
    studio.run("push", NAME)
    studio.run("export", NAME, "--to", tmp_path / "a")
    clipset("export", studio.release, "--to", "b", cwd=tmp_path)
    clipset("export", "me/set@1.0.0", "--to", "c", cwd=tmp_path)
    exported = contents(tmp_path / "a")
    assert exported == contents(tmp_path / "b") == contents(tmp_path / "c")
    for row in read_lines(tmp_path / "a/manifest.jsonl"):
        sums = [
            hashlib.sha256(exported[path]).hexdigest()
            for path in (row["video"], row["filmstrip"], *row["frames"])
        ]
        assert sums == [row["video_sha256"], row["filmstrip_sha256"], *row["frames_sha256"]]
    assert "not empty" in studio.run("export", NAME, "--to", tmp_path / "a", status=2).err


@pytest.mark.parametrize("rows_a_shard", [100, 1])
def test_croissant_validates_and_yields_the_records(studio, monkeypatch, rows_a_shard):
    import mlcroissant

    monkeypatch.setattr(shards, "SHARD_ROWS", rows_a_shard)
    studio.labelled(3).write("cards/set/about.md", "## Biases\n\nAll are bars.")
    studio.until()
    path = studio.release / "croissant.json"
    records = list(mlcroissant.Dataset(path).records("clips"))
    found = sorted(
        (record["clips/clip_id"].decode(), record["clips/answer"].decode()) for record in records
    )
    assert found == [(row["clip_id"], row["answer"]) for row in studio.rows()]
    assert records[0]["clips/filmstrip"].size == (384, 288)
    assert [frame.size for frame in records[0]["clips/frames"]] == [(128, 96)] * 12
    assert records[0]["clips/video"][4:8] == b"ftyp"
    described = json.loads(path.read_text())
    assert described["rai:dataBiases"] == "All are bars."
    assert (described["rai:hasSyntheticData"], described["prov:wasDerivedFrom"]) == (
        False,
        ["Our lab; CC-BY-4.0"],
    )


def test_datasets_reads_a_release_without_video_or_frames(studio, tmp_path):
    import datasets

    studio.labelled().set(media={"video": False, "frames": 0, "filmstrip": "2x1"}).until()
    row = datasets.load_dataset(str(studio.release), split="test", cache_dir=tmp_path / "cache")[0]
    assert (row["video"], row["frames"], row["filmstrip"].size) == (None, [], (256, 96))


def test_a_newer_format_is_refused_by_name(studio):
    studio.labelled().until()
    path = studio.release / "release.json"
    path.write_text(path.read_text().replace('"format": 2', '"format": 4'))
    assert "newer than this clipset" in studio.run("provenance", NAME, status=1).err


def test_provenance_counts_rows(studio):
    studio.labelled(3).sheet(
        "filename,answer,license,credit",
        "take0.mp4,yes,CC0,=1+1",
        "take1.mp4,no,,",
        "take2.mp4,no,,",
    ).until()
    table = studio.run("provenance", NAME, "--json").json()
    assert [(row["source_license"], row["rows"]) for row in table] == [
        ("CC-BY-4.0", 2),
        ("CC0-1.0", 1),
    ]
    assert ",'=1+1; CC0-1.0,1" in studio.run("provenance", NAME, "--csv").out


def test_croissant_says_who_when_and_where(studio):
    import mlcroissant

    studio.labelled().set(hub={"repo": "me/set"}).until()
    lock = studio.root / "clipset.lock"
    assert datetime.date.fromisoformat(json.loads(lock.read_text())["first_packed"]["set@1.0.0"])
    lock.write_text(re.sub(r"\d{4}-\d\d-\d\d", "2020-02-02", lock.read_text()))
    studio.run("pack", NAME)
    described = json.loads((studio.release / "croissant.json").read_text())
    assert (described["creator"][0]["name"], described["datePublished"]) == ("me", "2020-02-02")
    assert described["distribution"][0]["contentUrl"] == (
        "https://huggingface.co/datasets/me/set/resolve/v1.0.0/data/test-0000.parquet"
    )
    fields = mlcroissant.Dataset(studio.release / "croissant.json").metadata.record_sets[0].fields
    assert {"clips/video", "clips/frames"} <= {field.id for field in fields}


def test_an_exported_card_declares_only_what_the_folder_holds(studio, tmp_path):
    import datasets

    studio.labelled().until()
    studio.run("export", NAME, "--to", tmp_path / "out")
    assert not any(b".parquet" in data for data in contents(tmp_path / "out").values())
    rows = datasets.load_dataset(str(tmp_path / "out"), split="test", cache_dir=tmp_path / "cache")
    assert [(tmp_path / "out" / row["video"]).is_file() for row in rows] == [True, True]
    clipset("verify", "out", cwd=tmp_path)


@pytest.mark.parametrize(
    ("license", "header"),
    [("PDDL-1.0", "license: pddl\n"), ("CC-BY-SA-2.0", "license_link: LICENSE\n")],
)
def test_the_cards_licence_is_one_that_the_hub_takes(studio, license, header):
    studio.labelled().source(license=license).until()
    assert header in studio.card()
    assert (studio.release / "LICENSE").is_file() == ("link" in header)


def test_a_source_may_publish_where_its_clips_come_from(studio):
    studio.video("open.mp4")
    studio.video("hidden.mp4")
    write_video(studio.root / "others/private.mp4", 30, 10)
    sources = {"own": OWN | {"publish_origin": True}, "other": OWN | {"path": "others"}}
    rows = ["open.mp4,yes,0.5,2,validation", "hidden.mp4,no,,,test", "private.mp4,no,,,validation"]
    studio.sheet("filename,answer,start,end,split", *rows)
    studio.set(sources=sources, withhold=["test"]).until()
    assert {name: [row[f] for f in ORIGIN_FIELDS] for name, row in studio.by_file().items()} == {
        "open.mp4": ["open.mp4", 0.5, 2],
        "hidden.mp4": [None] * 3,
        "private.mp4": [None] * 3,
    }
    studio.run("verify", NAME)
    assert "Rename yours" in studio.set(context=["source_video"]).until("fetch", status=2).err
