"""`clipset overlap`: finding a release's clips inside a folder of other footage."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeVar

from PIL import Image, ImageOps

from clipset.base import files
from clipset.base.console import progress
from clipset.base.text import encodable
from clipset.base.tiles import TileStyle, encoded, filmstrip
from clipset.base.workers import Pool
from clipset.checks.overlap.folder import FootageFile, Frames, tracks_in
from clipset.checks.overlap.search import (
    Fingerprinting,
    Searched,
    Searching,
    clip_frames,
    save_fingerprints,
)
from clipset.errors import ClipsetError, MediaError, SettingsError
from clipset.evaluate.marking import MarkedRun
from clipset.evaluate.run import titles
from clipset.evaluate.scores import expected
from clipset.evaluate.statistics import Figure, Scope, summarise
from clipset.media.fingerprint import RATE
from clipset.media.picture import Orientation
from clipset.records import Question, Record
from clipset.release.manifest import ManifestRow
from clipset.release.reader import Release

REVISION = 1
BATCH = 200
PICTURES_A_CLIP, MOMENTS, TILE = 3, 3, (320, 240)
Item = TypeVar("Item")


@dataclass
class Sighting:
    clip_id: str
    track: FootageFile
    start_sec: float
    """When the clip starts in the track. Below 0 if the track lacks the clip's beginning."""
    likeness: float
    episode: int | None = None
    picture: Path | None = None


@dataclass
class Overlap:
    clips: int
    matches: list[Sighting] = field(default_factory=list)
    scenes: dict[str, Sighting] = field(default_factory=dict)
    """For each clip that hardly moves and has no match, the best sight of its scene."""
    without_video: list[str] = field(default_factory=list)
    videos: int = 0
    photos: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why each of these files could not be searched to its end."""
    other_files: Counter[str] = field(default_factory=Counter)

    @property
    def matched(self) -> set[str]:
        return {match.clip_id for match in self.matches}

    @property
    def undecided(self) -> list[str]:
        return sorted([*self.scenes, *self.without_video])

    def summary(self) -> dict[str, object]:
        matches = [
            {"clip_id": match.clip_id, "file": encodable(match.track.file)}
            | {"start_sec": max(0, match.start_sec), "episode": match.episode}
            | {"picture": match.picture and str(match.picture)}
            for match in self.matches
        ]
        return {
            "matches": matches,
            "undecided": self.undecided,
            "searched": {"videos": self.videos, "photos": self.photos},
            "unreadable": {encodable(file): why for file, why in sorted(self.unreadable.items())},
            "other_files": self.other_files.total(),
        }

    def add(self, track: FootageFile, searched: Searched, rows: Sequence[ManifestRow]) -> None:
        if searched.fault:
            self.unreadable[track.file] = searched.fault
        elif track.is_photo:
            self.photos += 1
        else:
            self.videos += 1
        for match in searched.matches:
            row = rows[match.clip]
            seen = Sighting(row.clip_id, track, match.start / RATE, match.likeness)
            if match.is_certain:
                seen.episode = track.episode_at(seen.start_sec + (row.duration_sec or 0) / 2)
                self.matches.append(seen)
            elif seen.likeness >= self.scenes.get(row.clip_id, seen).likeness:
                self.scenes[row.clip_id] = seen


def find_overlap(release: Release, folder: Path, out: Path, pool: Pool) -> Overlap:
    """Search the folder. `out` keeps what was found in each file, so that a search resumes."""
    if not folder.is_dir():
        raise SettingsError(f"{folder} is not a folder. Name the folder of the training set.")
    folder, rows = folder.resolve(), [row for row in release.rows if _medium(row)]
    if not rows:
        raise ClipsetError(
            f"{release.info.name} has no video, and a few frames cannot be found in other footage. "
            "Build it with `media.video: true`."
        )
    found = Overlap(
        len(release.rows), without_video=[r.clip_id for r in release.rows if not _medium(r)]
    )

    def tracks(others: Counter[str], closed: list[str]) -> Iterator[FootageFile]:
        every = tracks_in(folder, others, closed)
        return (track for track in every if not track.path.is_relative_to(own_folder))

    own_folder, closed = out.resolve(), list[str]()
    if not (total := sum(1 for _ in tracks(found.other_files, closed))):
        raise ClipsetError(f"{folder} holds no video or photo. Unpack its archives, if it has any.")
    found.unreadable |= dict.fromkeys(closed, "the folder may not be read")
    cache = own_folder / ".searched"
    if not out.exists():  # The pictures show footage that may not be shared.
        files.write(out / ".gitignore", "*\n")
    cache.mkdir(exist_ok=True)
    name = files.digest([list(row.media([_medium(row)])) for row in rows], REVISION)[:16]
    with pool.kept_alive(), closing(sqlite3.connect(cache / f"{name}.db")) as known:
        if not (clips := cache / f"{name}.npz").exists():
            _fingerprint(release, rows, clips, pool)
        known.execute("CREATE TABLE IF NOT EXISTS searched (key PRIMARY KEY, result)")
        for number, batch in enumerate(_batches(tracks(Counter(), []))):
            title = f"Searching from file {number * BATCH + 1:,} of {total:,}"
            for track, searched in _search(title, batch, clips, known, pool):
                found.add(track, searched, rows)
    found.matches.sort(key=lambda match: (match.clip_id, match.track, match.start_sec))
    found.scenes = {c: seen for c, seen in found.scenes.items() if c not in found.matched}
    _draw(release, rows, found, out)
    return found


def _medium(row: ManifestRow) -> str:
    """The field that holds all of a clip's pictures, if one does."""
    return "video" if row.video else "image" if row.image else "filmstrip" * row.is_photo


def _media(release: Release, rows: list[ManifestRow]) -> Iterator[tuple[str, str, bytes]]:
    """The id, the file's name and the bytes of each clip."""
    for medium in dict.fromkeys(map(_medium, rows)):
        alike = [row for row in rows if _medium(row) == medium]
        for row, media in release.with_media(alike, [medium]):
            yield row.clip_id, row[medium], media[row[medium]]


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, BATCH)), [])


def _fingerprint(release: Release, rows: list[ManifestRow], path: Path, pool: Pool) -> None:
    taken = {}
    for batch in _batches(_media(release, rows)):
        jobs = [Fingerprinting(name, data) for _, name, data in batch]
        for position, outcome in pool.run("Reading the release", jobs):
            if isinstance(outcome, MediaError):
                raise ClipsetError(f"{jobs[position].name} in {release.root}: {outcome}.")
            taken[batch[position][0]] = outcome
    save_fingerprints(path, [taken[row.clip_id] for row in rows])


def _search(
    title: str, tracks: list[FootageFile], clips: Path, known: sqlite3.Connection, pool: Pool
) -> Iterator[tuple[FootageFile, Searched]]:
    due = []
    for track in tracks:
        key = files.digest(str(track.path), track.column, files.state(track.path))
        if row := known.execute("SELECT result FROM searched WHERE key = ?", [key]).fetchone():
            yield track, Searched.model_validate_json(row[0])
        else:
            due.append((key, track))
    for position, outcome in pool.run(title, [Searching(clips, track) for _, track in due]):
        key, track = due[position]
        if isinstance(outcome, MediaError):
            outcome = Searched(fault=str(outcome), is_transient=True)
        if not outcome.is_transient:
            with known:
                known.execute(
                    "REPLACE INTO searched VALUES (?, ?)", [key, outcome.model_dump_json()]
                )
        yield track, outcome


def _draw(release: Release, rows: list[ManifestRow], found: Overlap, out: Path) -> None:
    """Draw each clip's moments on the left, and the same moments of the footage on the right."""
    of_clip = defaultdict(list)
    for seen in (*found.matches, *found.scenes.values()):
        of_clip[seen.clip_id].append(seen)
    shown, drawn = {row.clip_id: row for row in rows if row.clip_id in of_clip}, set()
    with progress("Drawing the matches", len(shown)) as advance:
        for clip_id, name, data in _media(release, list(shown.values())):
            for seen in of_clip[clip_id][:PICTURES_A_CLIP]:
                kind = "undecided" if clip_id in found.scenes else "match"
                key = files.digest(str(seen.track), seen.start_sec, files.state(seen.track.path))
                seen.picture = out / f"{kind}-{clip_id}-{key[:6]}.jpg"
                drawn.add(seen.picture)
                if not seen.picture.exists():
                    seconds = shown[clip_id].duration_sec or 0
                    files.write(seen.picture, _side_by_side(clip_frames(name, data), seconds, seen))
            advance(1)
    for old in {*out.glob("match-c*-*.jpg"), *out.glob("undecided-c*-*.jpg")} - drawn:
        old.unlink()


def _side_by_side(clip: Frames, seconds: float, seen: Sighting) -> bytes:
    first, count = max(0, -seen.start_sec), MOMENTS if seconds else 1
    moments = [first + (seconds - first) * (n + 0.5) / count for n in range(count)]
    ours = _pictures_at(clip, moments)
    later = [seen.start_sec + moment for moment in moments]
    pairs = zip(ours, _pictures_at(seen.track.frames(later[0]), later), strict=True)
    return encoded(filmstrip([tile for pair in pairs for tile in pair], 2, TileStyle(4)), "JPEG")


def _pictures_at(frames: Frames, moments: list[float]) -> list[Image.Image]:
    """The upright picture at each moment. It is black if the footage has ended by then."""
    pictures: list[Image.Image] = []
    with suppress(MediaError):
        for end, frame in frames:
            while len(pictures) < len(moments) and moments[len(pictures)] < end:
                upright = Orientation.of(frame).upright(frame.to_ndarray(format="rgb24"))
                pictures.append(ImageOps.pad(Image.fromarray(upright), TILE))
            if len(pictures) == len(moments):
                break
    return pictures + [Image.new("RGB", TILE)] * (len(moments) - len(pictures))


class ScoreWithout(Record):
    run: str
    task: str
    all: Figure
    without_matches: Figure
    without_undecided: Figure
    """Without the matches, and without the undecided clips too."""


def scores_without(
    found: Overlap, questions: Sequence[Question], runs: list[MarkedRun]
) -> Iterator[ScoreWithout]:
    title, matched = titles(run.run for run in runs), found.matched
    everything = Scope(question for question in questions if question.answer is not None)
    for run in (run for run in runs if run.saw_clip and run.marks):
        asked = expected(everything, run.task, [run]).values()
        scopes = (
            Scope(question for question in asked if gone.isdisjoint(question.clip_ids))
            for gone in (set(), matched, matched.union(found.undecided))
        )
        whole, without_matches, without_undecided = (summarise(run, scope) for scope in scopes)
        yield ScoreWithout(
            run=title[run.run],
            task=run.task,
            all=whole,
            without_matches=without_matches,
            without_undecided=without_undecided,
        )
