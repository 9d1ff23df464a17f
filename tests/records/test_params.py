import pytest

from clipset.errors import SettingsError
from clipset.records.settings.params import read_params

PARAMS = """\
datasets:
  set:
    version: 1.10.0
    tasks:
      hands: {question: "Hands?", choices: [yes, no, 007, 1.10, on]}
    sources:
      robot:
        type: lerobot
        repo: lab/robot
        revision: 0123456
        episodes: 7
        assume: {hands: no}
    media: {video: no, fps: 30000/1001}
"""


def read(tmp_path, text):
    (tmp_path / "params.yaml").write_text(text)
    return read_params(tmp_path / "params.yaml")["set"]


def test_scalars_are_read_as_typed(tmp_path):
    dataset = read(tmp_path, "\ufeff" + PARAMS.replace("\n", "\r\n"))
    robot = dataset.sources["robot"]
    assert dataset.tasks["hands"].choices == ["yes", "no", "007", "1.10", "on"]
    assert (dataset.version, robot.revision, robot.assume) == ("1.10.0", "0123456", {"hands": "no"})
    assert (dataset.media.video, dataset.media.fps.denominator) == (False, 1001)


@pytest.mark.parametrize(
    ("typed", "episodes"),
    [("7", [7]), ("010", [10]), ("0-2", [0, 1, 2]), ("[1, 3-4]", [1, 3, 4]), ("1,5", [1, 5])],
)
def test_episodes(tmp_path, typed, episodes):
    source = read(tmp_path, PARAMS.replace("episodes: 7", f"episodes: {typed}")).sources["robot"]
    assert source.episodes.choose(range(20)) == episodes


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.10.0", "1.10", "line 3, datasets.set.version: '1.10' will not do"),
        (
            "episodes:",
            "episode:",
            "line 11, datasets.set.sources.robot.episode: unknown key. Did you mean 'episodes'",
        ),
        ("fps:", "fsp:", "line 13, datasets.set.media.fsp: unknown key. Did you mean 'fps'"),
        (
            "type: lerobot",
            "type: lerobo",
            "line 8, datasets.set.sources.robot.type: unknown source type",
        ),
        ("    version: 1.10.0\n", "", "line 2, datasets.set.version: this key is required"),
        ("episodes: 7", "episodes: 9-3", "line 11, datasets.set.sources.robot.episodes"),
        (
            "episodes: 7",
            "repo: a/b",
            "line 11, datasets.set.sources.robot.repo: this key appears twice",
        ),
        (
            "0123456",
            "2024-05-01",
            "line 10, datasets.set.sources.robot.revision: DVC cannot read a bare date",
        ),
        (
            "{hands: no}",
            "{hands: maybe}",
            "line 12, datasets.set.sources.robot.assume.hands: 'maybe' is not a choice",
        ),
        ("  set:", "  my.set:", "line 2, datasets.my.set"),
        ("  robot:", "  ../robot:", "line 7, datasets.set.sources.../robot"),
        ("hands: {q", "source: {q", "line 5, datasets.set.tasks.source"),
        ("30000/1001", "1/0", "line 13, datasets.set.media.fps"),
        ("    tasks:", "\ttasks:", "line 4: not valid YAML"),
    ],
)
def test_errors_name_the_key_and_the_line(tmp_path, old, new, message):
    with pytest.raises(SettingsError) as error:
        read(tmp_path, PARAMS.replace(old, new))
    assert message in str(error.value)


def test_aliases_cannot_multiply_without_end(tmp_path):
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    with pytest.raises(SettingsError, match="over 200,000 values"):
        read(tmp_path, bomb + PARAMS)
