import pytest

from clipset.sources.lerobot import Episodes
from tests.studio import NAME
from tests.videos import FOOTAGE, needs_footage, numbers_in, write_lerobot

LENGTHS = [11, 7, 13, 9, 10]


def use(studio, **source):
    studio.set(
        sources={"robot": {"type": "lerobot", "license": "MIT", "credit": "A lab", **source}}
    )
    return studio


@pytest.mark.parametrize("version", ["v2.0", "v2.1", "v3.0"])
def test_each_episode_has_exactly_its_own_frames(studio, version):
    write_lerobot(
        studio.root / "robot", LENGTHS, ("left", "wrist"), version, per_file={"left": 2, "wrist": 3}
    )
    use(studio, path="robot").until("prepare")
    clips = {line["filename"]: numbers_in(studio.medium(line)) for line in studio.ledger()}
    assert clips == {
        f"episode_{episode:06d}/{camera}": list(range(100 * episode, 100 * episode + length))
        for episode, length in enumerate(LENGTHS)
        for camera in ("left", "wrist")
    }
    assert len({line["group"] for line in studio.ledger()}) == len(LENGTHS)


def test_only_the_files_of_the_chosen_episodes_are_downloaded(studio, hub, tmp_path):
    folder = write_lerobot(
        tmp_path / "robot", LENGTHS, ("left", "wrist"), per_file={"left": 2, "wrist": 3}
    )
    hub.add_folder("lab/robot", folder)
    use(studio, repo="lab/robot", cameras="wrist", episodes=4).sheet(
        "filename,start,end,answer", "episode_000004/wrist,0.2,0.4,yes"
    )
    studio.until("prepare")
    assert [r.path.split("/", 6)[-1] for r in hub.seen("GET", "mp4$")] == [
        "videos/observation.images.wrist/chunk-000/file-001.mp4"
    ]
    (line,) = studio.ledger()
    assert numbers_in(studio.medium(line)) == [403, 404, 405]


def test_plan_reads_metadata_only(studio, hub, tmp_path):
    hub.add_folder("lab/robot", write_lerobot(tmp_path / "robot", LENGTHS, per_file={"top": 1}))
    use(
        studio,
        repo="lab/robot",
        episodes={"sample": 3, "seed": 0},
        window={"seconds": 0.2, "per_video": 2},
        assume={"hands": "yes"},
    )
    planned = studio.run("plan", NAME, "--json").json()["sources"]["robot"]
    assert not hub.seen("GET", "mp4$")
    assert (planned["videos"], planned["clips"], planned["labels"]) == (3, 6, {"yes": 6})
    studio.run("fetch", NAME)
    assert planned["megabytes"] * 1e6 == pytest.approx(
        sum(p.stat().st_size for p in studio.root.rglob("*.mp4"))
    )
    assert studio.run("plan", NAME, "--json").json()["megabytes"] == 0


def test_a_larger_sample_holds_the_smaller_one():
    few, more = (Episodes(sample=n).choose(range(95_000)) for n in (100, 200))
    assert len(few) == 100
    assert set(few) < set(more)
    assert few != Episodes(sample=100, seed=1).choose(range(95_000))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"cameras": ["tpo"]}, "Did you mean 'top'"),
        ({"episodes": "3-9"}, "no episode 9. The dataset has 0 to 4"),
    ],
)
def test_a_wrong_selection_names_its_key_and_line(studio, setting, message):
    write_lerobot(studio.root / "robot", LENGTHS)
    error = use(studio, path="robot", **setting).until("fetch", status=2).err
    assert message in error
    assert f"line 16, datasets.set.sources.robot.{next(iter(setting))}" in error


def test_an_episode_longer_than_its_file_is_rejected(studio):
    folder = write_lerobot(studio.root / "robot", [5, 5], version="v2.1")
    episodes = folder / "meta/episodes.jsonl"
    episodes.write_text(episodes.read_text().replace('"length": 5', '"length": 6', 1))
    assert (
        "gives it 6 frames, but its file has 5"
        in use(studio, path="robot").until("prepare", status=1).err
    )
    assert len(studio.ledger()) == 1


def test_a_template_cannot_lead_outside_the_dataset(studio):
    info = write_lerobot(studio.root / "robot", [5]) / "meta/info.json"
    info.write_text(info.read_text().replace("videos/{", "../../{"))
    assert "leads outside" in use(studio, path="robot").until("fetch", status=1).err


@needs_footage
@pytest.mark.parametrize(
    ("name", "lengths"),
    [
        ("made_v30_aloha", [400, 500, 400]),
        ("made_v30_droid", [56, 89, 137, 80]),
        ("made_v21_droid", [56, 89, 137, 80]),
        ("v21_franka_sim_av1", [412, 411, 398, 446]),
        ("v20_gr1_sim", [416, 470, 470, 412, 328]),
    ],
)
def test_real_datasets_give_their_episodes(studio, name, lengths):
    use(studio, path=str(FOOTAGE / "lerobot" / name)).set(media={"video": False}).until("prepare")
    found = {(line["filename"].partition("/")[0], line["end_frame"]) for line in studio.ledger()}
    assert [length for _, length in sorted(found)] == lengths


def test_exclude_takes_a_whole_episode(studio):
    write_lerobot(studio.root / "robot", LENGTHS, ("left", "wrist"))
    use(studio, path="robot").set(exclude=["episode_000001"]).until("prepare")
    names = [line["filename"] for line in studio.ledger()]
    assert len(names) == 2 * (len(LENGTHS) - 1) and "episode_000001" not in "".join(names)
