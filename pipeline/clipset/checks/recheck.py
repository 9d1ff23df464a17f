"""`verify --sources`: decode each span again with another decoder, and compare."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from clipset.base.console import progress
from clipset.base.text import count
from clipset.building import sharing
from clipset.building.planner import read_plan
from clipset.checks.probes import inspection
from clipset.errors import ClipsetError, MediaError
from clipset.media.inspect import reference_frames
from clipset.media.timeline import Playback
from clipset.project import Project, Workspace
from clipset.project.history import History
from clipset.records import Finding, LedgerEntry, Level, LocalCopy, Video
from clipset.release.manifest import ManifestRow
from clipset.release.reader import Release
from clipset.sources.storage.store import FetchedFiles

CLIPS_AT_ONCE = 100
"""How many clips' published pictures are held in memory at the same time."""

Verdict = tuple[Level, str]
AGREES: Verdict = ("pass", "ffmpeg gives the published frames")


def recheck_sources(project: Project, release: Release) -> list[Finding]:
    if not shutil.which("ffmpeg"):
        raise ClipsetError("--sources needs ffmpeg 5.1 or newer on the PATH. Install it.")
    workspace = project.workspace(release.info.name)
    with workspace.locked():
        sharing.require(workspace, "fetch")
    if sharing.stands_in_for_footage(workspace):
        raise ClipsetError(
            f"--sources needs the footage. Run `clipset locate {workspace.name} SOURCE FOLDER`."
        )
    verdicts: dict[Verdict, list[str]] = defaultdict(list)
    with progress("Decoding the sources again", len(release.rows)) as advance:
        for clip_id, verdict in _verdicts(workspace, release):
            verdicts[verdict].append(clip_id)
            advance(1)
    fixes = {"fail": "Do not publish this release. `clipset trace` shows each clip's source."}
    return [
        Finding(
            check="sources",
            level=level,
            message=f"For {count(len(clips), 'clip')}, {what}.",
            fix=fixes.get(level, ""),
            clips=[] if level == "pass" else sorted(clips),
        )
        for (level, what), clips in sorted(verdicts.items())
    ]


def _verdicts(workspace: Workspace, release: Release) -> Iterator[tuple[str, Verdict]]:
    pushed = History(workspace).holding(release)
    ledger = pushed.entries if pushed else LedgerEntry.read_lines(workspace.ledger)
    entries = {entry.clip_id: entry for entry in ledger}
    held = read_plan(workspace).held()
    checkable = []
    for row in release.rows:
        entry = entries.get(row.clip_id)
        if not entry or {sha256 for _, sha256 in row.media()} != set(entry.files.values()):
            yield row.clip_id, ("fail", "the ledger does not describe the published media")
        elif (
            entry.video_key not in held or held[entry.video_key][1].content != entry.source_checksum
        ):
            yield (
                row.clip_id,
                ("fail", "the source is gone or has changed, so nothing confirms the pictures"),
            )
        elif (video := held[entry.video_key][0]).own_question:
            same = held[video.key][1].fetched_sha256 == row["image_sha256"]
            yield (
                row.clip_id,
                ("pass", "the picture is the generated file")
                if same
                else ("fail", "the picture is not the generated file"),
            )
        else:
            checkable.append((video.path, entry.file_span, row, entry))
    checkable.sort(key=lambda item: item[:2])
    for start in range(0, len(checkable), CLIPS_AT_ONCE):
        batch = {
            entry.clip_id: (row, entry)
            for _, _, row, entry in checkable[start : start + CLIPS_AT_ONCE]
        }
        yield from _compare(workspace, release, batch, held)


def _compare(
    workspace: Workspace,
    release: Release,
    batch: dict[str, tuple[ManifestRow, LedgerEntry]],
    held: dict[tuple[str, str], tuple[Video, LocalCopy]],
) -> Iterator[tuple[str, Verdict]]:
    fetched, settings = FetchedFiles(workspace), release.info.media
    pictures, of_file = {}, defaultdict(list)
    for row, media in release.with_media([row for row, _ in batch.values()]):
        entry = batch[row.clip_id][1]
        video, copy = held[entry.video_key]
        timeline = fetched.index(video, copy).timeline.part(entry.file_span)
        played = Playback.of_entry(entry, timeline).video(settings.fps)
        shown = [entry.start_frame + frame for frame, _ in played]
        try:
            pictures[entry.clip_id] = inspection.published(row, media, entry, settings, shown)
            of_file[video.source, video.path, video.stills].append(entry)
        except ValueError:
            yield entry.clip_id, ("fail", "the number of pictures is not the span's")

    for (source, _, _), entries in of_file.items():
        video, copy = held[entries[0].video_key]
        waiting = defaultdict(list)  # Twins share a span.
        for entry in entries:
            waiting[entry.file_span].append(entry)
        footage, index = fetched.footage(video, copy), fetched.index(video, copy)
        try:
            for span, frames in reference_frames(
                footage, index, list(waiting), workspace.dataset.sources[source].crop
            ):
                for entry in waiting.pop(span):
                    wrong = inspection.mismatch(
                        pictures[entry.clip_id],
                        inspection.mirrored(frames) if entry.edit == "mirror" else frames,
                        "converted to SDR" in entry.corrections,
                        inspection.unblurred(entry),
                    )
                    yield entry.clip_id, ("fail", wrong) if wrong else AGREES
        except MediaError as error:
            for entry in chain.from_iterable(waiting.values()):
                yield entry.clip_id, ("unknown", str(error))
