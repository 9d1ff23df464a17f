import json

import pytest

from tests.standins.figshare import CC_BY
from tests.studio import NAME, contents
from tests.videos import numbers_in, write_video


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "clip.mp4")


def from_hub(studio, **source):
    return studio.set(
        sources={"far": {"type": "hub", "repo": "lab/videos", "assume": {"hands": "no"}, **source}}
    )


def from_figshare(studio, doi="10.6084/m9.figshare.c.7", **source):
    return studio.set(
        sources={"far": {"type": "figshare", "doi": doi, "assume": {"hands": "no"}, **source}}
    )


def filenames(studio):
    return sorted(line["filename"] for line in studio.ledger())


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["a/one.MP4"], ["a/one.MP4"]),
        (["a/*.mp4"], ["a/one.MP4"]),
        (["a"], ["a/deep/two.mp4", "a/one.MP4"]),
        (["**/t*.mp4"], ["a/deep/two.mp4", "b [1]/three.mp4"]),
        (["b [1]/three.mp4"], ["b [1]/three.mp4"]),
    ],
)
def test_hub_files_and_globs(studio, hub, clip, patterns, expected):
    names = ["a/one.MP4", "a/one.SRT", "a/._one.MP4", "a/deep/two.mp4", "b [1]/three.mp4"]
    hub.add("lab/videos", dict.fromkeys(names, clip) | {f"0/{n}.txt": b"" for n in range(60)})
    from_hub(studio, files=patterns).until("prepare")
    assert filenames(studio) == expected


def test_a_wrong_file_name_gets_the_nearest_one(studio, hub, clip):
    hub.add("lab/videos", {"day/DJI_0679.MP4": clip})
    assert (
        "Did you mean 'day/DJI_0679.MP4'"
        in from_hub(studio, files=["day/DJI_679.MP4"]).until("fetch", status=2).err
    )


def test_a_moving_revision_moves_only_on_update(studio, hub, clip, tmp_path):
    first = hub.add("lab/videos", {"a.mp4": clip})
    from_hub(studio).until("prepare")
    second = hub.add("lab/videos", {"a.mp4": write_video(tmp_path / "new.mp4", first=500)})
    (studio.root / "raw").rename(tmp_path / "gone")
    studio.until("prepare")
    assert studio.ledger()[0]["source_revision"] == first
    assert first in (studio.root / "sources.lock").read_text()

    studio.run("fetch", NAME, "--update")
    studio.run("prepare", NAME)
    (line,) = studio.ledger()
    assert (line["source_revision"], numbers_in(studio.medium(line))[0]) == (second, 500)


def test_what_was_fetched_builds_without_a_network(studio, hub, figshare, clip):
    hub.add("lab/videos", {"a.mp4": clip}, license="cc0-1.0")
    figshare.add(1, {"b.mp4": clip}, collection=7)
    sources = from_hub(studio).settings["sources"] | {
        "zoo": from_figshare(studio).settings["sources"]["far"]
    }
    studio.set(sources=sources).until("fetch")
    hub.stop(), figshare.stop()
    studio.sheet("filename,start,end,answer", "a.mp4,0,1,yes").until()
    assert sorted(row["answer"] for row in studio.rows()) == ["no", "yes"]


def test_a_damaged_download_is_fetched_again(studio, hub, clip):
    hub.add("lab/videos", {"a.mp4": clip})
    from_hub(studio).until("fetch")
    kept = studio.root / "raw/set/sources/far/a.mp4"
    kept.write_bytes(clip.read_bytes()[::-1])
    assert "has changed since `fetch`" in studio.run("prepare", NAME, status=1).err
    studio.until("fetch")
    assert kept.read_bytes() == clip.read_bytes()


def test_a_missing_repository_says_how_to_log_in(studio, hub):
    assert "hf auth login" in from_hub(studio).until("fetch", status=1).err


def test_figshare_pages_through_articles_and_files(studio, figshare, clip):
    for number in range(1, 12):
        figshare.add(number, {f"{number}.pdf": b"%PDF"}, collection=7)
    figshare.add(12, {f"{n}.txt": b"text" for n in range(21)} | {"last.m4v": clip}, collection=7)
    from_figshare(studio, files=["*.m4v"]).until("prepare")
    (line,) = studio.ledger()
    assert line["filename"] == "last.m4v"
    assert line["checksum_verified"]
    assert line["declared_checksum"].startswith("md5:")


def test_figshare_licence_and_authors_are_read_per_article(studio, figshare, clip):
    cc0 = {"name": "CC0", "url": "https://creativecommons.org/publicdomain/zero/1.0/"}
    figshare.add(1, {"angry.mp4": clip}, CC_BY, ["Author One", "Author Two"], collection=7)
    figshare.add(2, {"calm.mp4": clip}, cc0, ["Author Three"], collection=7)
    from_figshare(studio).until()
    rows = studio.by_file()
    assert rows["angry.mp4"]["attribution"].startswith("Author One, Author Two; CC-BY-4.0")
    assert rows["calm.mp4"]["attribution"].startswith("Author Three; CC0-1.0")
    assert {row["source_url"] for row in rows.values()} == {
        "https://doi.org/10.6084/m9.figshare.c.7"
    }


def test_an_article_titled_after_its_file_does_not_publish_that_name(studio, figshare, clip):
    figshare.add(1, {"angry_tiger.mp4": clip})
    from_figshare(studio, "https://doi.org/10.6084/m9.figshare.1").until()
    assert b"angry_tiger" not in b"".join(contents(studio.release).values())


def test_figshare_versions_are_pinned(studio, figshare, clip):
    figshare.add(1, {"old.mp4": clip})
    figshare.add(1, {"new.mp4": clip})
    from_figshare(studio, "10.6084/m9.figshare.1.v1").until("prepare")
    assert filenames(studio) == ["old.mp4"]
    pinned = json.loads((studio.root / "sources.lock").read_text())["datasets"][NAME]["far"][
        "pinned"
    ]
    assert pinned["articles"] == {"1": 1}


def test_a_changed_figshare_file_is_refused_if_params_names_its_md5(studio, figshare, clip):
    figshare.add(1, {"a.mp4": clip}, collection=7)
    assert (
        "the file has changed"
        in from_figshare(studio, md5={"a.mp4": "f" * 32}).until("fetch", status=2).err
    )


def test_another_hosts_doi_is_not_taken_for_a_figshare_id(studio, figshare, clip):
    figshare.add(1, {"a.mp4": clip})
    assert (
        "is not on Figshare"
        in from_figshare(studio, "10.5281/zenodo.1").until("fetch", status=1).err
    )


def test_a_listed_name_cannot_lead_outside_the_project(studio, figshare, clip, tmp_path):
    figshare.add(1, {"a\\..\\..\\b.mp4": clip, "../../../../../../c.mp4": clip}, collection=7)
    assert "leads outside" in from_figshare(studio).until("fetch", status=1).err
    assert list(tmp_path.rglob("*.mp4")) == [clip]
