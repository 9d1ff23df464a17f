"""Damaged archives, tars that grow, and WebDataset's conventions."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from clipset.grading.session import Grading
from clipset.sources import url
from tests.standins.web import Web, archive
from tests.studio import NAME, Studio
from tests.videos import numbers_in, write_video

RELEASED = "77c73e8"
COMPRESSORS = {
    "s.tar": bytes,
    "s.tar.gz": lambda data: gzip.compress(data, 0),
    "s.tar.bz2": bz2.compress,
    "s.tar.xz": lzma.compress,
}


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    """Three videos of one size, whose frames count from 0, 100 and 200."""
    folder = tmp_path_factory.mktemp("takes")
    made = [write_video(folder / f"{n}.mp4", 10, 10, first=100 * n).read_bytes() for n in range(3)]
    free = [40_000 - len(data) for data in made]
    return [
        data + size.to_bytes(4) + b"free" + bytes(size - 8)
        for data, size in zip(made, free, strict=True)
    ]


@pytest.fixture(params=["local", "remote"])
def put(request, studio):
    """Makes an archive the studio's source."""
    with Web() as web:

        def put(name, data, **settings):
            address = f"{web.url}/{name}"
            web.files[name] = data
            if request.param == "local":
                (address := studio.root.parent / name).write_bytes(data)
            return use(studio, str(address), **settings)

        yield put


def use(studio, address, **settings):
    source = {"type": "url", "urls": [address], "license": "CC0-1.0", **settings}
    return studio.set(sources={"lab": source})


def local(studio, *members, **settings):
    (studio.root / "s.tar").write_bytes(tar(*members))
    return use(studio, "s.tar", **settings)


def tar(*members):
    """A member whose content is text is a hard link to that name."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as packed:
        for name, content in members:
            header = tarfile.TarInfo(name)
            if isinstance(content, str):
                header.type, header.linkname, content = tarfile.LNKTYPE, content, b""
            header.size = len(content)
            packed.addfile(header, io.BytesIO(content))
    return data.getvalue()


def flipped(data, position):
    changed = bytearray(data)
    changed[position] ^= 1
    return bytes(changed)


def refusal(studio):
    first, second = (studio.until("fetch", status=1).err.splitlines()[-1] for _ in range(2))
    assert first == second
    return first


def labels(studio):
    videos = json.loads(studio.workspace.plan.read_text())["videos"]
    return {v["name"]: v.get("labels", {}).get("hands", {}).get("value") for v in videos}


def graded(studio):
    grading = Grading.open(studio.workspace)
    counted = {
        q.clip_id for q in grading.questions if q.question_id in grading.grades("ana").answers
    }
    return sorted(Path(e.filename).name for e in grading.prepared.entries if e.clip_id in counted)


def grade_all(studio):
    rows = [
        f"{e.filename},yes,{e.footage}" for e in Grading.open(studio.workspace).prepared.entries
    ]
    studio.write(f"labels/{NAME}/grades/ana.csv", "\n".join(["filename,answer,footage", *rows, ""]))


@pytest.mark.parametrize("name", ["s.tar.gz", "s.zip"])
@pytest.mark.parametrize("where", [b"1}", b"mdat"])
def test_a_flipped_bit_fails_every_build(put, takes, name, where):
    members = {"a.json": b'{"hands": "no", "take": 1}', "a.mp4": takes[0]}
    data = archive(name, members) if "zip" in name else COMPRESSORS[name](tar(*members.items()))
    position = data.index(b": 1}") + 2 if where == b"1}" else data.index(where) + 50
    assert "is damaged" in refusal(put(name, flipped(data, position)))


@pytest.mark.parametrize("name", ["s.tar.gz", "s.tar.bz2", "s.tar.xz", "s.zip"])
def test_a_wrong_checksum_of_compressed_data(put, takes, name):
    if name == "s.zip":
        data = archive(name, {"a.mp4": takes[0]}, zipfile.ZIP_DEFLATED)
        data = flipped(data, data.rindex(b"PK\1\2") + 16)
    else:
        data = flipped(COMPRESSORS[name](tar(("a.mp4", takes[0]))), -2 if "bz" in name else -6)
    assert "is damaged" in refusal(put(name, data))


@pytest.mark.parametrize("damage", ["flipped", "wiped", "cut before", "cut within", "cut after"])
def test_a_damaged_header_is_not_the_end(put, takes, damage):
    data = tar(("a.mp4", takes[0]), ("b.mp4", takes[1]))
    at = data.index(b"b.mp4\0")
    damaged = {
        "flipped": flipped(data, at),
        "wiped": data[:at] + bytes(512) + data[at + 512 :],
        "cut before": data[:at],
        "cut within": data[: at + 100],
        "cut after": data[: at + 9000],
    }
    assert "is damaged" in refusal(put("s.tar", damaged[damage]))


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("kind", ["s.tar", "s.zip"])
@pytest.mark.parametrize(
    "names", [("a.mp4", "a.mp4"), ("a.json", "./a.json"), ("\xe9.mp4", "e\u0301.mp4")]
)
def test_a_repeated_name_is_refused(studio, takes, kind, names):
    members = [*zip(names, takes, strict=False), ("z.mp4", takes[2])]
    if kind == "s.tar":
        local(studio, *members)
    else:
        with zipfile.ZipFile(studio.root / kind, "w") as packed:
            for member in members:
                packed.writestr(*member)
    assert "more than once" in refusal(use(studio, kind))


@pytest.mark.parametrize("name", ["s.tar", "s.tar.gz"])
def test_hard_links_and_joined_tars(put, takes, name):
    first = tar(("a.mp4", takes[1]), ("a.txt", b"no"), ("b.mp4", "./a.mp4"), ("b.txt", "a.txt"))
    data = b"".join(map(COMPRESSORS[name], [first, tar(("c.mp4", takes[2]))]))
    studio = put(name, data)
    studio.until("prepare")
    starts = {line["filename"][-5]: numbers_in(studio.medium(line))[0] for line in studio.ledger()}
    assert starts == {"a": 100, "b": 100, "c": 200}
    assert list(labels(studio).values()) == ["no", "no", None]


@pytest.mark.parametrize("name", ["s.tar", "s.tar.gz"])
def test_grades_follow_the_content_of_a_tar_that_grows(put, takes, name):
    def update(*contents):
        members = zip(("a.mp4", "b.mp4", "c.mp4"), contents, strict=False)
        studio = put(name, COMPRESSORS[name](tar(*members)))
        studio.run("fetch", NAME, "--update")
        studio.until("prepare")
        return studio

    grade_all(update(*takes[:2]))
    assert graded(update(*takes)) == ["a.mp4", "b.mp4"]
    # The same size, time, start and end.
    assert graded(update(takes[0], flipped(takes[1], 20_000), takes[2])) == ["a.mp4"]
    assert graded(update(takes[2], takes[0], takes[1])) == []


@pytest.mark.parametrize("built_before_the_append", [True, False])
def test_grades_of_the_last_release_outlive_an_append(
    put, takes, tmp_path, built_before_the_append
):
    code = subprocess.run(
        ["git", "archive", RELEASED, "pipeline"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if code.returncode:
        pytest.skip(f"needs the commit {RELEASED}")
    with tarfile.open(fileobj=io.BytesIO(code.stdout)) as packed:
        packed.extractall(tmp_path, filter="data")
    members = list(zip(("a.mp4", "b.mp4", "c.mp4"), takes, strict=True))
    studio = put("s.tar", tar(*members[:2])).sheet("filename,answer", "a.mp4,no").set(jobs=1)
    for stage in ("fetch", "prepare"):
        earlier = studio.start(
            stage, NAME, env=os.environ | {"PYTHONPATH": str(tmp_path / "pipeline")}
        )
        assert (earlier.communicate(), earlier.returncode)[1] == 0
    assert "members" not in (studio.root / "sources.lock").read_text()
    grade_all(studio)

    def clone(name):
        colleague = Studio(tmp_path / name).set(**studio.settings)
        shutil.copytree(studio.root / "labels", colleague.root / "labels")
        for shared in ("sources.lock", "labels.csv"):
            shutil.copy(studio.root / shared, colleague.root)
        return colleague

    if built_before_the_append:
        studio.until("prepare")
        assert graded(studio) == ["a.mp4", "b.mp4"]
        updaters = [clone("before"), studio]
    else:
        updaters = [studio]
    put("s.tar", tar(*members))
    for updater in updaters:
        assert "1 labelled" in updater.run("fetch", NAME, "--update").out
    for project in (*updaters, clone("after")):
        project.until("prepare")
        assert graded(project) == ["a.mp4", "b.mp4"] and len(project.ledger()) == 3


def test_a_key_ends_at_the_first_dot_of_the_base_name(studio, takes):
    local(
        studio,
        ("v1.0/a.left.mp4", takes[0]),
        ("v1.0/a.json", b'{"hands": "no"}'),
        ("v1.0/e\u0301.left.mp4", takes[1]),
        ("v1.0/\xe9.txt", b"Yes\n"),
    )
    assert "passed over" not in studio.until("fetch").err
    assert list(labels(studio).values()) == ["no", "yes"]


def test_a_class_number_is_never_guessed(studio, takes):
    members = [("a.mp4", takes[0]), ("a.cls", b"1\n"), ("b.mp4", takes[1]), ("b.cls", b"0")]
    members.append(("a.txt", b"A caption."))
    told = local(studio, *members).until("fetch").err
    assert "`classes`" in told and ".txt files are not used" in told and "passed over" not in told
    assert list(labels(studio).values()) == [None, None]
    for fields in ({}, {"hands": "cls"}):
        use(studio, "s.tar", classes=["no", "yes"], fields=fields).until("fetch")
        assert list(labels(studio).values()) == ["yes", "no"]
    assert "has the class 1" in use(studio, "s.tar", classes=["no"]).until("fetch", status=2).err
    local(studio, *members, ("b.json", b'{"hands": true}'), classes=["no", "yes"])
    assert "different labels" in studio.until("fetch", status=2).err


def test_braces(studio, takes):
    assert url.expand("{a,b}/{08..10}") == ["a/08", "a/09", "a/10", "b/08", "b/09", "b/10"]
    assert url.expand("http://h/{9..10}{x}?{a,b}") == [
        f"http://h/{n}{{x}}?{{a,b}}" for n in (9, 10)
    ]
    with Web() as web:
        for n in range(2):
            web.files[f"d{n}/s.tar"] = data = tar(("a.mp4", takes[n]))
            studio.write(f"d{n}/s.tar", "").write_bytes(data)
        for address in ("d{0..1}/s.tar", f"{web.url}/d{{0,1}}/s.tar"):
            use(studio, address).until("fetch")
            assert list(labels(studio)) == ["d0/s.tar/a.mp4", "d1/s.tar/a.mp4"]
    assert "no file matches" in use(studio, "d{0..2}/s.tar").until("fetch", status=2).err
    assert "Name fewer" in use(studio, "{0..999999999}.tar").until("fetch", status=2).err


def test_a_public_bucket_needs_no_credentials(studio, s3, takes, monkeypatch):
    for bucket in ("open", "closed"):
        s3.mkdir(bucket)
        s3.pipe(f"{bucket}/s.tar", tar(("a.mp4", takes[1])))
    rule = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]}
    rule["Resource"] = ["arn:aws:s3:::open", "arn:aws:s3:::open/*"]
    policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
    s3.call_s3("put_bucket_policy", Bucket="open", Policy=policy)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"):
        monkeypatch.setenv(name, os.devnull)
    for address in ("s3://open/s.tar", "s3://open/*.tar"):
        use(studio, address).until("prepare")
        assert numbers_in(studio.medium(studio.ledger()[0]))[0] == 100
    assert "access was refused" in use(studio, "s3://closed/s.tar").until("fetch", status=1).err


def test_a_flipped_bit_in_a_zips_member_is_found_though_a_part_would_do(put, studio, tmp_path):
    video = write_video(tmp_path / "a.mp4", 300, noise=60, options={"crf": "10"}).read_bytes()
    assert len(video) > 1_000_000
    data = archive("s.zip", {"a.mp4": video})
    put("s.zip", flipped(data, len(data) // 2), window={"seconds": 1})
    assert re.search("damaged|CRC|checksum", refusal(studio))
