"""Blurring, on real faces. Without the weights, nothing is published."""

import shutil
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from clipset.media import faces
from clipset.project import weights
from tests.studio import NAME

SHARED = Path(__file__).parents[3] / "shared"
MODEL = SHARED / "models/yunet_n_640_640.onnx"
BLUR = {"faces": True, "model": str(MODEL)}
needs_faces = pytest.mark.skipif(not MODEL.exists(), reason="needs real faces and YuNet's weights")


def frames_of(path, count=None):
    with av.open(str(path)) as container:
        return [
            frame.to_ndarray(format="rgb24") for frame in islice(container.decode(video=0), count)
        ]


def faces_in(picture):
    return faces.find_faces(MODEL, np.ascontiguousarray(picture[..., ::-1]), [640, 1280], 0.7)


@pytest.fixture
def signer():
    return frames_of(SHARED / "footage/scenes/signing_2.mkv", 8)


@needs_faces
@pytest.mark.parametrize(
    "kind", ["plain", "missed frames", "rotated", "small in 4K", "stills only"]
)
def test_no_face_is_left_and_the_rest_is(studio, signer, monkeypatch, kind):
    pictures, options = signer, {}
    if kind == "rotated":
        pictures = [np.ascontiguousarray(np.rot90(one, -1)) for one in signer]
        options = {"prepare": lambda _, stream: stream.set_display_rotation(90)}
    elif kind == "small in 4K":
        pictures = [
            np.pad(one[::2, ::2], [(900, 1020), (3000, 520), (0, 0)], "edge") for one in signer[:2]
        ]
    elif kind == "missed frames":
        calls, real = iter(range(99)), faces.find_faces
        monkeypatch.setattr(
            faces,
            "find_faces",
            lambda *a: [] if len(a) == 3 and next(calls) in (0, 3, 4) else real(*a),
        )
    studio.video(
        "a.mp4",
        len(pictures),
        pictures=pictures.__getitem__,
        size=pictures[0].shape[1::-1],
        **options,
    )
    studio.sheet("filename,answer", "a.mp4,yes").set(
        media={"frames": 2, "filmstrip": "2x1", "video": kind != "stills only"}
    )
    studio.until("prepare")
    plain = np.asarray(Image.open(studio.medium(studio.ledger()[0], "frame_000.jpg")), float)
    studio.source(blur=BLUR).until()
    (line,), (row,) = studio.ledger(), studio.rows()
    shown = [
        np.asarray(Image.open(studio.medium(line, name)))
        for name in line["files"]
        if name != "video.mp4"
    ]
    assert not any(map(faces_in, shown + (frames_of(studio.medium(line)) if row["video"] else [])))
    changed = np.abs(shown[1] - plain).max(axis=2) > 12
    assert 0 < changed.mean() < 0.08 and len(line["faces"]) == (
        len(pictures) if row["video"] else 2
    )
    assert "faces blurred" in row["changes"] and "faces blurred" in studio.card()
    if shutil.which("ffmpeg"):
        studio.run("verify", NAME, "--sources")


@needs_faces
def test_the_audit_warns_of_faces_and_of_blur_that_tells(studio, signer):
    for number in range(20):
        picture = np.roll(signer[0][::2, ::2], 9 * number - 90, axis=1)
        picture = picture if number % 2 else np.ascontiguousarray(np.tile(picture[200:], (6, 1, 1)))
        studio.video(f"{number}.mp4", 1, pictures=lambda _, one=picture: one, size=(320, 240))
    studio.sheet("filename,answer", *(f"{n}.mp4,{'yes' if n % 2 else 'no'}" for n in range(20)))
    studio.set(media={"frames": 1, "filmstrip": "1x1"}).source(blur=BLUR | {"faces": False}).until(
        "audit"
    )
    assert len(studio.findings("faces", "warn")[0]["clips"]) == 10
    studio.source(blur=BLUR).until("audit")
    assert (
        not studio.findings("faces")
        and "blurring of faces" in studio.findings("shortcuts", "warn")[0]["message"]
    )


def test_without_sound_weights_nothing_is_cut(studio, storage, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    studio.labelled(1).write("bad.onnx", "not a model")
    assert (
        "there is no"
        in studio.source(blur={"faces": True, "model": "none.onnx"}).until("fetch", status=1).err
    )
    assert (
        "cannot be loaded"
        in studio.source(blur={"faces": True, "model": "bad.onnx"}).until("prepare", status=1).err
    )
    storage.blobs["weights"] = bytes(weights.PUBLISHED.size)
    monkeypatch.setattr(
        weights,
        "PUBLISHED",
        weights.PUBLISHED.model_copy(update={"url": f"{storage.url}/signed/weights"}),
    )
    assert "checksum" in studio.source(blur={"faces": True}).until("prepare", status=1).err
    assert not list(studio.prepared.glob("media/*"))
    if MODEL.exists():
        storage.blobs["weights"] = MODEL
        studio.until()


def test_without_the_detector_the_audit_says_so_and_no_public_push_goes_out(studio, hub):
    studio.labelled().set(hub={"repo": "me/set", "private": False}).until()
    assert "could not be checked" in studio.findings("faces", "unknown")[0]["message"]
    assert "faces" not in studio.card()
    assert "cannot be checked for faces" in studio.run("push", NAME, status=1).err
    assert not hub.seen("POST")
    studio.source(blur={"faces": False}).until()
    assert not studio.findings("faces")
    studio.run("push", NAME)


@needs_faces
def test_push_gets_the_detector_and_stops_at_a_face(studio, signer, hub, storage, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(studio.root / "cache"))
    storage.blobs["weights"] = MODEL.read_bytes()
    served = weights.PUBLISHED.model_copy(update={"url": f"{storage.url}/signed/weights"})
    monkeypatch.setattr(weights, "PUBLISHED", served)
    face = np.ascontiguousarray(signer[0][::2, ::2])
    studio.labelled().set(hub={"repo": "me/set"})
    studio.video("take0.mp4", 12, pictures=lambda n: face * (n == 6), size=(320, 240))
    studio.until()
    assert not storage.requests
    assert "Faces can be seen in 1 clip" in studio.run("push", NAME, status=1).err
    assert not hub.seen("POST")
    studio.source(blur={"faces": True}).until()
    studio.run("push", NAME)
