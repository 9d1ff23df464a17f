import contextlib
import json

import pytest
from PIL import Image

import clipset
from tests.standins.hub import File
from tests.standins.server import Reply
from tests.studio import NAME, TASKS
from tests.videos import number_of, numbered, numbers_in

MOOD = {"mood": {"question": "What mood?", "choices": ["calm", "wild"]}}


@pytest.fixture
def built(studio):
    studio.labelled(3).set(tasks=TASKS | MOOD, context=["species"], hub={"repo": "me/set"})
    studio.sheet(
        "filename,hands,mood,species", *(f"take{n}.mp4,yes,calm,markhor" for n in range(3))
    ).until()
    return studio


def test_each_modality(built):
    def media(modality):
        return [data for _, data in clipset.load(built.release, modality=modality)[0].media]

    assert media("filmstrip") == [(built.prepared / built.rows()[0]["filmstrip"]).read_bytes()]
    assert list(map(number_of, media("tiles"))) == [1, 5, 8, 11, 15, 18, 21, 25, 28]
    assert list(map(number_of, media("frames"))) == built.ledger()[0]["sampled_frames"]
    assert numbers_in(*media("video")) == list(range(30))
    assert media("text") == []


def test_prompts_hold_no_id_source_or_licence_and_context_only_if_asked(built):
    examples = clipset.load(built.release, task="all", modality="text")
    assert [example.task for example in examples] == ["hands", "mood"] * 3
    for example in examples:
        said = json.dumps(example.messages)
        assert not any(
            word in said for word in (example.clip_id, " own", "CC-BY", "Our lab", "markhor")
        )
    (example,) = clipset.load(
        built.release, task=["mood"], include_context=True, max_examples=1, format_reward_weight=0.2
    )
    assert "species: markhor" in example.prompt
    assert [
        example.reward(reply)
        for reply in ("<answer>calm</answer>", "calm", "<answer>wild</answer>")
    ] == [1.2, 1, 0.2]


def test_a_sample_follows_its_seed(built):
    def sample(seed):
        return tuple(one.clip_id for one in clipset.load(built.release, max_examples=1, seed=seed))

    assert sample(1) == sample(1)
    assert len(set(map(sample, range(20)))) == 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"task": "mod"}, "Did you mean 'mood'"),
        ({"split": "train"}, "no split 'train'"),
        ({"modality": "sound"}, "`modality`"),
        ({"max_exmaples": 1}, "Did you mean 'max_examples'"),
        ({"min_difficulty": 0}, "None has one yet"),
        ({"version": "2.0.0"}, "holds version 1.0.0"),
    ],
)
def test_wrong_options_raise(built, options, words):
    with pytest.raises(clipset.ClipsetError, match=words):
        clipset.load(built.release, **options)


def test_exactly_the_version_asked_for_also_offline(built, hub):
    built.run("push", NAME)
    built.set(version="2.0.0", exclude=["take0.mp4"]).until()
    built.run("push", NAME)
    assert [len(clipset.load("me/set@1.0.0")), len(clipset.load("me/set", version="v2.0.0"))] == [
        3,
        2,
    ]
    assert {request.path.split("/")[-2] for request in hub.seen("GET", "parquet$")} == {"filmstrip"}
    hub.fail("GET", "", Reply(status=503), times=6)
    assert len(clipset.load("me/set@1.0.0")) == 3
    hub.stop()
    assert len(clipset.load("me/set@1.0.0")) == 3
    for reference, options in (
        ("me/set@3.0.0", {}),
        ("me/set@1.0.0", {"modality": "frames"}),
        ("me/set", {}),
    ):
        with pytest.raises(clipset.ClipsetError):
            clipset.load(reference, **options)


def test_a_moved_tag_or_a_changed_shard_raises(built, hub):
    built.run("push", NAME)
    repo = hub.repos["me/set"]
    repo.tags["v0.9.0"] = repo.head
    with pytest.raises(clipset.ClipsetError, match="has been moved"):
        clipset.load("me/set@0.9.0")
    repo.files()["filmstrip/test-0000.parquet"] = File.of(b"other")
    with pytest.raises(clipset.ClipsetError, match="does not match its checksum"):
        clipset.load("me/set@1.0.0")


def test_a_name_an_export_and_a_release_give_the_same(built, tmp_path):
    built.run("export", NAME, "--to", tmp_path / "out")
    with contextlib.chdir(built.root):
        assert (
            clipset.load(NAME)
            == clipset.load(data_dir=tmp_path / "out")
            == clipset.load(built.release)
        )
    (tmp_path / "out" / built.rows()[0]["filmstrip"]).write_bytes(b"other")
    with pytest.raises(clipset.ClipsetError, match="not the file that the manifest describes"):
        clipset.load(tmp_path / "out")


def test_a_bare_manifest(tmp_path):
    Image.fromarray(numbered(5)).save(tmp_path / "a.jpg")
    rows = [
        {"clip_id": n, "frames": ["a.jpg"], "answer": "yes"} | extra
        for n, extra in enumerate([{}, {"difficulty": 0.0}, {"difficulty": 0.8}])
    ]
    (tmp_path / "manifest.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (example,) = clipset.load(data_dir=tmp_path, question="Hands?", max_difficulty=0.5)
    assert (example.clip_id, example.choices, number_of(example.media[0][1])) == (
        "1",
        ["yes", "no"],
        5,
    )
    assert "Hands?" in example.prompt
    with pytest.raises(clipset.ClipsetError, match="Widen the band"):
        clipset.load(data_dir=tmp_path, min_difficulty=0.9)
