"""`clipset overlap` on real video: the copies that it finds, its false matches, and its cost."""

import shutil
from pathlib import Path

import ffmpeg

from benchmarks.measuring import command, table
from tests.studio import NAME, Studio
from tests.videos import FOOTAGE

COPIES = {
    "re-encoded and halved": "scale=iw/2:ih/2",
    "squashed to 224x224": "scale=224:224",
    "at 12 frames a second": "fps=12",
    "mirrored": "hflip",
    "letterboxed": "scale=320:320:force_original_aspect_ratio=decrease,pad=320:340:-1:-1",
    "cropped by 5%": "crop=iw*.95:ih*.95",
    "cropped by 10%": "crop=iw*.9:ih*.9",
    "all at once": "hflip,crop=iw*.94:ih*.94,fps=15,scale=256:-2,pad=256:480:-1:-1",
}
SECONDS, CLIPS, REPEATS = 2, 1000, (16, 96)


def run(inputs: Path, scratch: Path) -> None:
    if not FOOTAGE.is_dir():
        print(f"\n`overlap` needs real video in {FOOTAGE.name}/, and is skipped.")
        return
    videos = [
        path for kind in ("clips", "scenes") for path in sorted(FOOTAGE.glob(f"{kind}/*.mp4"))
    ]
    _accuracy(videos, inputs / "copies", scratch)
    _cost(videos, scratch)


def _release(root: Path, videos: list[Path], starts: dict[str, list[float]]) -> Studio:
    studio = Studio(root)
    (root / "videos").mkdir()
    for video in videos:
        shutil.copy(video, root / "videos")
    rows = [f"{name},{at:.2f},{at + SECONDS:.2f},yes" for name in starts for at in starts[name]]
    studio.sheet("filename,start,end,answer", *rows).set(media={"frames": 0}).until()
    return studio


def _seconds(video: Path) -> float:
    return float(ffmpeg.probe(str(video))["streams"][0]["duration"])


def _accuracy(videos: list[Path], folder: Path, scratch: Path) -> None:
    starts = {v.name: list(range(0, int(_seconds(v)) - SECONDS, SECONDS))[:8] for v in videos}
    studio = _release(scratch / "accuracy", videos, starts)
    for number, filters in enumerate(COPIES.values()):
        (folder / str(number)).mkdir(parents=True, exist_ok=True)
        for video in (v for v in videos if not (folder / str(number) / v.name).exists()):
            even = f"scale='min(iw,480)':-2,{filters},scale=trunc(iw/2)*2:trunc(ih/2)*2"
            copy = ffmpeg.input(str(video)).video.output(
                str(folder / str(number) / video.name), vf=even, crf=30, preset="veryfast"
            )
            copy.run(quiet=True)
    found = studio.run("overlap", NAME, folder, "--json").json()
    clips = {entry["clip_id"]: entry for entry in studio.ledger()}
    right, wrong = set(), []
    for match in found["matches"]:
        clip, (kind, name) = clips[match["clip_id"]], match["file"].split("/")
        if name == clip["filename"] and abs(match["start_sec"] - clip["start_sec"]) < 0.5:
            right.add((int(kind), match["clip_id"]))
        else:
            wrong.append(match)
    decided = len(clips) - len(found["undecided"])
    table(
        f"Copies found of {len(clips)} clips, of which {len(found['undecided'])} are undecided",
        ["Copy", "Found, of the decided clips"],
        (
            [name, f"{sum(kind == number for kind, _ in right) / decided:.1%}"]
            for number, name in enumerate(COPIES)
        ),
    )
    print(
        f"\n{len(wrong)} false matches in {len(clips) * len(videos) * len(COPIES):,} pairs.", wrong
    )


def _cost(videos: list[Path], scratch: Path) -> None:
    own = [video for video in videos if video.parent.name == "clips"]
    room = {video.name: max(0, _seconds(video) - SECONDS - 0.1) for video in own}
    step = sum(room.values()) / CLIPS
    starts = {
        name: [n * step for n in range(int(end / step) + 1)] for name, end in room.items() if end
    }
    studio, rows = _release(scratch / "cost", own, starts), []
    for repeats in REPEATS:
        (folder := scratch / f"folder{repeats}").mkdir()
        for number, video in enumerate(v for v in videos * repeats if v not in own):
            (folder / f"{number}.mp4").symlink_to(video)
        loop = 'for f in *; do ffmpeg -v error -nostdin -threads 1 -i "$f" -an -f null -; done'
        decoding = command("sh", "-c", loop, cwd=folder)
        search = command(
            "clipset", "overlap", NAME, folder, "--out", f"o{repeats}", cwd=studio.root
        )
        minutes = sum(map(_seconds, folder.iterdir())) / 60
        ratio = search.cpu_seconds / decoding.cpu_seconds
        cells = f"{decoding.cpu_seconds:.0f} s", f"{search.cpu_seconds:.0f} s", f"{ratio:.2f}x"
        rows.append([f"{minutes:.0f} minutes", *cells, f"{search.peak_megabytes:.0f} MB"])
    table(
        f"Searching for {len(studio.rows()):,} clips, in CPU time",
        ["Folder", "Decoding it", "Searching it", "Ratio", "Largest process"],
        rows,
    )
