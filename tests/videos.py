"""Made-up videos whose frames carry their own numbers, and ways to read those back."""

import io
import json
import os
import shutil
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

FOOTAGE = Path(__file__).parents[2] / "shared" / "footage"
needs_footage = pytest.mark.skipif(not FOOTAGE.is_dir(), reason="needs ../shared/footage")
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
BITS = 16


def numbered(number, size=(128, 96), seed=0, noise=0):
    """The top quarter holds the number as bars; the rest is a texture that pans."""
    width, height = size
    coarse = np.random.default_rng(seed).integers(30, 225, (6, 8, 3), np.uint8)
    picture = np.roll(
        np.asarray(Image.fromarray(coarse).resize(size, Image.BICUBIC)), 2 * number, axis=1
    )
    if noise:
        grain = np.random.default_rng([seed, number]).integers(-noise, noise, (height, width, 1))
        picture = (picture + grain).clip(0, 255).astype(np.uint8)
    bits = (number >> (np.arange(width) * BITS // width)) & 1
    picture[: height // 4] = (bits * 215 + 20)[None, :, None]
    return picture


def number_of(picture):
    if isinstance(picture, bytes | Path):
        picture = Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else picture)
    grey = np.asarray(picture.convert("L"))
    centres = ((np.arange(BITS) + 0.5) * grey.shape[1] / BITS).astype(int)
    return int(
        sum(1 << bit for bit, level in enumerate(grey[grey.shape[0] // 8, centres]) if level > 128)
    )


def shown(video):
    """The number and time of each frame, by a straight decode."""
    with av.open(io.BytesIO(video) if isinstance(video, bytes) else str(video)) as container:
        return [(number_of(frame.to_image()), frame.time) for frame in container.decode(video=0)]


def numbers_in(video):
    return [number for number, _ in shown(video)]


def write_video(
    path, frames=30, rate=10, *, codec="libx264", options=None, stamps=None, tick=None, first=0,
    size=(128, 96), seed=0, noise=0, muxer=None, prepare=None, pixel_format="yuv420p",
    pictures=None,
):  # fmt: skip
    """`stamps` are times in units of `tick`. `prepare` may adjust the container and the stream."""
    path.parent.mkdir(parents=True, exist_ok=True)
    tick = tick or 1 / Fraction(rate)
    defaults = {
        "libx264": {"preset": "veryfast", "g": "12", "sc_threshold": "0"},
        "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:keyint=12:open-gop=1"},
        "libsvtav1": {"preset": "12", "g": "2"},
        "libvpx": {"g": "12", "b": "500k", "deadline": "realtime"},
        "libvpx-vp9": {"g": "12", "deadline": "realtime"},
    }.get(codec, {"g": "12", "b": "600k"})
    with av.open(str(path), "w", container_options=muxer or {}) as container:
        stream = container.add_stream(
            codec, rate=Fraction(rate), options=defaults | (options or {})
        )
        stream.width, stream.height = size
        stream.pix_fmt = pixel_format
        stream.codec_context.time_base, stream.codec_context.thread_count = tick, 1
        if prepare:
            prepare(container, stream)
        for number, stamp in enumerate(stamps or range(frames)):
            pixels = pictures(number) if pictures else numbered(first + number, size, seed, noise)
            frame = (
                pixels
                if isinstance(pixels, av.VideoFrame)
                else av.VideoFrame.from_ndarray(pixels, format="rgb24")
            )
            frame.pts, frame.time_base = stamp, tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    if codec == "libsvtav1" and hasattr(os, "sched_setscheduler"):
        # Run by root, this encoder leaves its caller at real-time priority, starving all others.
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    return path


def write_lerobot(
    folder, lengths, cameras=("top",), version="v3.0", fps=15, per_file=None, **video
):
    """A frame's number is 100 times its episode, plus its place in the episode.

    `per_file` gives each camera's episodes a file. Each metadata shard holds two episodes.
    """
    keys = [f"observation.images.{camera}" for camera in cameras]
    (folder / "meta").mkdir(parents=True)
    rows = [
        {"episode_index": n, "length": length, "data/file_index": 0}
        for n, length in enumerate(lengths)
    ]
    if version == "v3.0":
        template = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
    else:
        template = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
    for seed, key in enumerate(keys):
        step = (per_file or {}).get(cameras[seed], len(rows)) if version == "v3.0" else 1
        for file, start in enumerate(range(0, len(rows), step)):
            numbers, elapsed = [], 0.0
            for row in rows[start : start + step]:
                place = {
                    "chunk_index": 0,
                    "file_index": file,
                    "from_timestamp": float(np.float32(elapsed)),
                }
                row |= {f"videos/{key}/{name}": value for name, value in place.items()}
                numbers += [100 * row["episode_index"] + frame for frame in range(row["length"])]
                elapsed += row["length"] / fps
            name = template.format(
                video_key=key,
                chunk_index=0,
                file_index=file,
                episode_chunk=start // 2,
                episode_index=start,
            )
            noise = video.get("noise", 0)
            write_video(
                folder / name,
                len(numbers),
                fps,
                pictures=lambda n, s=seed, ns=numbers, g=noise: numbered(
                    ns[n], seed=s * 1000 + ns[n] // 100, noise=g
                ),
                **video,
            )
    features = {key: {"dtype": "video"} for key in keys} | {"action": {"dtype": "float32"}}
    info = {
        "codebase_version": version,
        "fps": fps,
        "chunks_size": 2,
        "video_path": template,
        "features": features,
    }
    (folder / "meta/info.json").write_text(json.dumps(info))
    if version == "v3.0":
        for shard, start in enumerate(range(0, len(rows), 2)):
            path = folder / f"meta/episodes/chunk-{shard:03d}/file-000.parquet"
            path.parent.mkdir(parents=True)
            pq.write_table(pa.Table.from_pylist(rows[start : start + 2]), path)
    else:
        (folder / "meta/episodes.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder
