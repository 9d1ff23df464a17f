"""A project stays small on disk, and loses nothing that was committed or published."""

import shutil

import pytest

from tests.studio import NAME, Studio, clipset, contents
from tests.team import clone, commit, run


@pytest.fixture
def studio(tmp_path):
    clipset("init", "owner/project", cwd=tmp_path)
    studio = Studio(tmp_path / "owner/project").labelled(3).set(hub={"repo": "me/set"})
    with (studio.root / ".gitignore").open("a") as ignored:
        ignored.write("/videos/\n")
    return studio


def build(studio, version):
    studio.set(version=version).run("build", NAME)
    return contents(studio.release)


def is_cached(studio, release):
    return set(release.values()) <= set(contents(studio.root / ".dvc/cache").values())


def test_only_builds_that_nothing_refers_to_are_freed(studio, hub):
    root, kept = studio.root, {}
    kept["committed"] = build(studio, "1.0.0")
    commit(root)
    run(root, "git", "checkout", "-qb", "side")
    kept["on another branch"] = build(studio, "1.1.0")
    commit(root)
    run(root, "git", "checkout", "-q", "-")
    for version in ("1.2.0", "1.3.0"):
        kept[f"stashed {version}"] = build(studio, version)
        run(root, "git", "stash", "-q")
    kept["staged"] = build(studio, "1.4.0")
    run(root, "git", "add", "dvc.lock")
    kept["published"] = build(studio, "1.5.0")
    studio.run("push", NAME)
    replaced = build(studio, "1.6.0")
    kept["current"] = build(studio, "1.7.0")
    assert not is_cached(studio, replaced)
    studio.run("space", "--free")
    assert [why for why, release in kept.items() if not is_cached(studio, release)] == []

    run(root, "git", "stash", "clear")
    assert studio.run("space", "--free", "--json").json()["freed_bytes"] > 0
    assert not is_cached(studio, kept["stashed 1.2.0"])
    run(root, "git", "checkout", "-qf", "side")
    run(root, "dvc", "checkout", "--force")
    assert contents(studio.release) == kept["on another branch"]
    studio.run("build", NAME)
    studio.run("verify", NAME)


@pytest.mark.parametrize("doubt", ["broken git", "shared cache"])
def test_nothing_is_freed_in_doubt(studio, doubt, tmp_path):
    if doubt == "shared cache":
        (tmp_path / "cache").mkdir()
        (studio.root / ".dvc/cache").symlink_to(tmp_path / "cache")
    else:
        (studio.root / ".git/refs/heads/lost").write_text("1" * 40 + "\n")
    first = build(studio, "1.0.0")
    build(studio, "1.1.0")
    studio.run("space", "--free")
    assert is_cached(studio, first)


def test_linked_files_count_once_and_stay_fresh(studio):
    release = build(studio, "1.0.0")
    assert {shard.stat().st_nlink for shard in studio.release.rglob("*.parquet")} == {2}
    sizes = {
        place["path"]: place["bytes"] for place in studio.run("space", "--json").json()["places"]
    }
    assert sizes[f"prepared/{NAME}/release"] == sum(map(len, release.values()))
    copies = (p.stat() for p in (studio.root / ".dvc/cache").rglob("*") if p.is_file())
    assert sizes[".dvc/cache"] == sum(copy.st_size for copy in copies if copy.st_nlink == 1)

    media = contents(studio.prepared / "media")
    assert studio.run("space", "--free", "--json").json()["freed_bytes"] > 0
    assert "Running stage 'pack" not in run(studio.root, "dvc", "repro")
    studio.until()
    assert (contents(studio.release), contents(studio.prepared / "media")) == (release, media)


def test_a_remote_that_is_added_later_gets_the_clips(studio, tmp_path):
    root = studio.root
    release = build(studio, "1.0.0")
    assert not list(studio.prepared.glob("bundles/*.tar"))
    run(root, "dvc", "remote", "add", "-d", "team", tmp_path / "remote")
    commit(root)
    run(root, "dvc", "push")
    colleague = clone(root, "colleague")
    run(colleague, "dvc", "pull")
    assert "before the project had a DVC remote" in clipset("build", cwd=colleague, status=2).err

    run(root, "dvc", "repro")
    assert is_cached(studio, release)
    commit(root)
    run(root, "dvc", "push")
    shutil.rmtree(root / "videos")
    run(colleague, "git", "checkout", "-q", ".")
    run(colleague, "git", "pull", "-q")
    run(colleague, "dvc", "pull", "--force")
    clipset("build", cwd=colleague)
    assert contents(colleague / f"prepared/{NAME}/media") == contents(studio.prepared / "media")


@pytest.mark.parametrize("builder", [("clipset", "build"), ("dvc", "repro")])
def test_what_another_project_put_in_the_cache_stays(studio, tmp_path, builder):
    build(studio, "1.0.0")
    clipset("init", "other", cwd=tmp_path)
    other = Studio(tmp_path / "other").labelled(2)
    run(other.root, "dvc", "cache", "dir", studio.root / ".dvc/cache")
    run(other.root, *builder)
    build(studio, "1.1.0")
    studio.run("space", "--free")
    assert is_cached(studio, contents(other.release))


def test_a_release_that_dvc_repro_replaced_is_freed(studio):
    run(studio.root, "dvc", "repro")
    first = contents(studio.release)
    build(studio, "1.1.0")
    studio.run("space", "--free")
    assert not is_cached(studio, first)


def test_the_manuals_commands_carry_a_build_from_before_the_remote(studio, tmp_path):
    release = build(studio, "1.0.0")
    commit(studio.root)
    run(studio.root, "dvc", "remote", "add", "-d", "team", tmp_path / "remote")
    build(studio, "1.1.0")
    commit(studio.root)
    for_every_commit = ("dvc", "remote", "add", "--local", "-d", "team", tmp_path / "remote")
    run(studio.root, *for_every_commit)
    run(studio.root, "dvc", "push", "--all-commits")
    colleague = clone(studio.root, "colleague")
    run(colleague, *for_every_commit)
    run(colleague, "git", "checkout", "-q", "HEAD~")
    run(colleague, "dvc", "pull", "--force")
    assert contents(colleague / f"prepared/{NAME}/release") == release


@pytest.mark.parametrize("command", [("space", "--free"), ("push", NAME, "--purge", "--yes")])
def test_withdrawn_footage_is_freed_though_a_commit_names_it(studio, hub, command):
    def has(media):
        cached = contents(studio.root / ".dvc/cache") | contents(studio.root / "prepared")
        return any(medium in data for data in cached.values() for medium in media)

    studio.set(exclude=["take0.mp4"])
    without = build(studio, "1.0.0")
    commit(studio.root)
    studio.set(exclude=[])
    build(studio, "1.1.0")
    commit(studio.root)
    line = next(line for line in studio.ledger() if line["filename"] == "take0.mp4")
    media = [path.read_bytes() for path in studio.medium(line).parent.iterdir()]
    media.append((studio.release / "preview.jpg").read_bytes())
    studio.set(exclude=["take0.mp4"])
    current = build(studio, "1.2.0")
    assert has(media)
    studio.run(*command)
    assert not has(media)
    assert is_cached(studio, without) and is_cached(studio, current)
    studio.run("build", NAME)
    studio.run("verify", NAME)
