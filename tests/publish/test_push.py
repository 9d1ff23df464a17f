import pytest

from clipset.publish import shards
from tests.standins.hub import File
from tests.standins.server import Reply, content_of
from tests.studio import NAME, contents

REPO = "me/set"


@pytest.fixture
def built(studio, hub):
    studio.labelled(2).set(hub={"repo": REPO}).until()
    return studio


def on_hub(hub, revision):
    files = hub.repos[REPO].files(revision)
    return {name: content_of(file.blob) for name, file in files.items() if name != ".gitattributes"}


def writes(hub):
    return [r for r in hub.requests if r.method != "GET" and "paths-info" not in r.path]


def lose_reply(answer):
    answer()


def test_a_push_is_one_private_tagged_commit_and_repeating_it_changes_nothing(built, hub):
    built.run("push", NAME)
    repo = hub.repos[REPO]
    assert (repo.private, len(repo.commits), repo.tags) == (True, 2, {"v1.0.0": repo.head})
    assert on_hub(hub, "v1.0.0") == contents(built.release)
    assert next(iter(repo.commits)).encode() in hub.seen("POST", "/commit/")[0].body
    hub.requests.clear()
    assert "Nothing changed" in built.run("push", NAME).out
    assert not writes(hub)


def test_a_dry_run_lists_changes_and_makes_none(built, hub):
    hub.add(REPO, {"data/old.parquet": b"old"}, private=True)
    out = built.run("push", NAME, "--dry-run", "--take-over").out
    assert "upload  manifest.jsonl" in out
    assert "delete  data/old.parquet" in out
    assert not writes(hub)
    built.run("push", NAME, "--take-over")
    assert on_hub(hub, "main") == contents(built.release)


def test_under_dvc_nothing_is_asked_of_the_hub_until_auto_push(built, hub):
    assert "Dry run" in built.run("push", NAME, "--auto").out
    assert not hub.requests
    built.set(hub={"repo": REPO, "auto_push": True}).run("push", NAME, "--auto")
    assert "v1.0.0" in hub.repos[REPO].tags


def test_other_content_under_a_version_is_refused_before_any_upload(built, hub):
    built.run("push", NAME)
    built.set(title="Another title").until()
    hub.requests.clear()
    assert "a tag never moves" in built.run("push", NAME, status=1).err
    assert not writes(hub)


@pytest.mark.parametrize(
    "fault",
    [Reply(status=429, headers={"RateLimit": '"api";r=0;t=0'}), Reply(status=503), lose_reply],
    ids=["429", "503", "lost"],
)
def test_passing_faults_are_retried_without_a_second_commit(built, hub, fault):
    for method, pattern in [
        ("POST", "/create"),
        ("POST", "validate-yaml"),
        ("POST", "/commit/"),
        ("POST", "/tag/"),
        ("GET", "/set$"),
    ]:
        hub.fail(method, pattern, fault, times=2 if pattern == "/tag/" else 1)
    built.run("push", NAME)
    assert len(hub.repos[REPO].commits) == 2
    assert on_hub(hub, "v1.0.0") == contents(built.release)


def test_a_push_cut_off_before_its_tag_finishes_next_time(built, hub):
    hub.fail("POST", "/tag/", Reply(status=400))
    built.run("push", NAME, status=1)
    assert (len(hub.repos[REPO].commits), hub.repos[REPO].tags) == (2, {})
    built.run("push", NAME)
    assert (len(hub.repos[REPO].commits), list(hub.repos[REPO].tags)) == (2, ["v1.0.0"])


def test_someone_elses_commit_is_not_overwritten(built, hub):
    def intervene(answer):
        hub.add(REPO, {"theirs.txt": b"work"})
        return answer()

    hub.fail("POST", "/commit/", intervene)
    assert "changed during the push" in built.run("push", NAME, status=1).err
    assert list(on_hub(hub, "main")) == ["theirs.txt"]


def test_a_commit_that_reads_back_wrong_is_not_tagged(built, hub):
    def corrupt(answer):
        reply = answer()
        hub.repos[REPO].files()["manifest.jsonl"] = File.of(b"other")
        return reply

    hub.fail("POST", "/commit/", corrupt)
    assert "manifest.jsonl differ" in built.run("push", NAME, status=1).err
    assert not hub.repos[REPO].tags


@pytest.mark.parametrize(
    "change",
    [
        lambda studio: studio.sheet("filename,answer", "take0.mp4,no"),
        lambda studio: studio.set(version="2.0.0"),
        lambda studio: studio.source(license="CC-BY-NC-4.0"),
        lambda studio: studio.video("take0.mp4", first=9),
        lambda studio: studio.write("cards/set/about.md", "New prose."),
    ],
)
def test_a_stale_release_is_refused(built, hub, change):
    change(built)
    assert "is stale" in built.run("push", NAME, status=1).err
    assert not hub.requests


def test_a_release_edited_by_hand_is_refused(built, hub):
    (built.release / "README.md").write_text("edited")
    assert "does not match its checksum" in built.run("push", NAME, status=1).err
    assert not writes(hub)


@pytest.mark.parametrize("private", [True, False])
def test_private_data_never_goes_to_a_public_repository(built, hub, private):
    if private:
        hub.add(REPO, {}, private=False)
    built.set(use="private", hub={"repo": REPO, "private": private}).until()
    assert "public" in built.run("push", NAME, status=1).err
    assert not writes(hub)


def test_another_id_key_is_refused_unless_told(built, hub, monkeypatch):
    built.run("push", NAME)
    monkeypatch.setenv("CLIPSET_ID_KEY", "another key")
    built.set(version="2.0.0").until()
    assert "another id key" in built.run("push", NAME, status=1).err
    built.run("push", NAME, "--new-key")
    assert list(hub.repos[REPO].tags) == ["v1.0.0", "v2.0.0"]


def test_a_missing_token_says_how_to_log_in(built, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    assert "hf auth login" in built.run("push", NAME, status=1).err


def test_a_patch_version_may_change_prose_but_not_labels(built, hub):
    built.run("push", NAME)
    built.set(version="1.0.1", title="Better title").until()
    built.run("push", NAME)
    built.sheet("filename,answer", "take0.mp4,no", "take1.mp4,no").set(version="1.0.2").until()
    assert "Set `version: 1.1.0`" in built.run("push", NAME, status=1).err
    built.set(version="1.1.0").until()
    assert "Since 1.0.1: 0 added, 0 removed, 1 relabelled" in built.run("push", NAME).err


def test_one_changed_clip_uploads_one_shard_a_config(studio, hub, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 4)
    studio.labelled(12).set(hub={"repo": REPO}).until()
    studio.run("push", NAME)
    assert len(list(studio.release.glob("data/*"))) > 2
    sheet = studio.root / "labels.csv"
    sheet.write_text(sheet.read_text().replace("take3.mp4,no", "take3.mp4,yes"))
    studio.set(version="1.1.0").until()
    uploaded = studio.run("push", NAME, "--json").json()["upload"]
    assert [name.partition("/")[0] for name in uploaded if name.endswith(".parquet")] == [
        "data",
        "eval",
        "examples",
        "filmstrip",
        "questions",
    ]
    assert [row["clip_id"] for row in studio.rows()] == sorted(
        row["clip_id"] for row in studio.rows()
    )
    studio.run("verify", f"{REPO}@1.1.0")


def test_diff_and_trace_reach_back_to_past_releases(built, hub):
    built.run("push", NAME)
    old = built.by_file()
    built.video("take2.mp4")
    built.sheet("filename,answer", "take0.mp4,no", "take1.mp4,no", "take2.mp4,yes")
    built.set(version="2.0.0", exclude=[old["take1.mp4"]["clip_id"]], media={"crf": 30}).until()
    kept, gone = old["take0.mp4"]["clip_id"], old["take1.mp4"]["clip_id"]
    expected = {
        "added": [built.by_file()["take2.mp4"]["clip_id"]],
        "removed": [gone],
        "relabelled": [{"clip_id": kept, "task": "hands", "old": "yes", "new": "no"}],
        "reencoded": [kept],
    }
    for earlier in (f"{REPO}@v1.0.0", f"{NAME}@1.0.0"):
        assert built.run("diff", earlier, NAME, "--json").json() == expected
    history = built.run("trace", kept, "--json").json()["history"]
    assert [(step["version"], step["labels"]["hands"]["label"]) for step in history] == [
        ("1.0.0", "yes"),
        ("current", "no"),
    ]
    assert "take1.mp4" in built.run("trace", gone).out
    built.run("trace", "c" + "0" * 16, status=1)


def test_the_offline_rehearsal_says_when_the_version_is_taken(built, hub):
    built.run("push", NAME)
    assert "Raise `version`" not in built.run("push", NAME, "--auto").err
    built.set(title="Another title").until()
    assert "Raise `version`" in built.run("push", NAME, "--auto").err


@pytest.mark.parametrize(
    "theirs", [{"train.csv": b"work"}, {"README.md": b"Mine"}, {"release.json": b"{}"}]
)
def test_someone_elses_repository_is_taken_over_only_on_purpose(built, hub, theirs):
    hub.add(REPO, theirs, private=True)
    assert "--take-over" in built.run("push", NAME, status=1).err
    assert not writes(hub)
    built.run("push", NAME, "--take-over")
    assert on_hub(hub, "main") == contents(built.release)


def test_a_file_added_on_the_hub_is_not_deleted(built, hub):
    built.run("push", NAME)
    hub.add(REPO, on_hub(hub, "main") | {"paper.pdf": b"work"})
    built.set(version="1.1.0").until()
    assert "paper.pdf" in built.run("push", NAME, status=1).err


@pytest.mark.parametrize("tags_kept", [True, False])
@pytest.mark.parametrize("earlier", ["1.0.0", "1.9.1"])
def test_main_never_moves_back(built, hub, earlier, tags_kept):
    built.set(version="1.10.0", exclude=["take0.mp4"]).until()
    built.run("push", NAME)
    if not tags_kept:
        hub.repos[REPO].tags.clear()
    built.set(version=earlier, exclude=[]).until()
    hub.requests.clear()
    assert "above 1.10.0" in built.run("push", NAME, status=1).err
    assert not writes(hub)


@pytest.mark.parametrize(
    "change",
    [{"question": "Is a foot visible?"}, {"rules": "Paws count."}, {"choices": ["no", "yes"]}],
)
def test_a_patch_version_may_not_ask_something_else(built, change):
    built.run("push", NAME)
    built.set(version="1.0.1", tasks={"hands": built.settings["tasks"]["hands"] | change})
    built.run("accept", NAME)
    built.until()
    assert "hands reworded" in built.run("push", NAME, status=1).err


def test_a_release_is_stale_once_its_pins_move(studio, hub):
    hub.add("lab/videos", {"a.mp4": studio.video("a.mp4")}, license="cc0-1.0", sha="a" * 40)
    source = {"type": "hub", "repo": "lab/videos", "assume": {"hands": "no"}}
    studio.set(sources={"own": source}, hub={"repo": REPO}).until()
    lock = studio.root / "sources.lock"
    lock.write_text(lock.read_text().replace("a" * 40, "b" * 40))
    assert "sources.lock has changed" in studio.run("push", NAME, status=1).err
