"""Cut, mute, strip and sample every clip in the plan, and write the private ledger."""

from collections import defaultdict
from dataclasses import dataclass

from clipset.base import files
from clipset.base.text import count
from clipset.base.workers import Pool
from clipset.building import freshness, sharing
from clipset.building.cutting import CutJob, batch, request_for
from clipset.building.planner import read_plan
from clipset.errors import ClipsetError, MediaError
from clipset.media.timeline import needs_steadying
from clipset.project import Workspace
from clipset.questions.table import csv_text
from clipset.records import REJECTIONS_SHOWN, Clip, Cut, LedgerEntry, LocalCopy, Rejection, Video
from clipset.records.clip import Edit
from clipset.sources.storage.store import FetchedFiles

REJECTED_COLUMNS = ("source", "filename", "clip_id", "reason")


@dataclass(frozen=True)
class Prepared:
    clips: int
    cut: int
    rejected: int
    to_retry: int = 0


def prepare(workspace: Workspace, pool: Pool) -> Prepared:
    with workspace.locked():
        sharing.require(workspace, "fetch")
        ledger = files.state(workspace.ledger)
        with freshness.stamping(workspace, "prepare") as stamp:
            try:
                prepared = _prepare(workspace, pool)
            finally:
                if files.state(workspace.ledger) != ledger:
                    freshness.forget(workspace, "audit", "pack")
            stamp.retry = prepared.to_retry > 0
            return prepared


def _prepare(workspace: Workspace, pool: Pool) -> Prepared:
    plan = read_plan(workspace)
    held = plan.held()
    sharing.warn_of_unblurred_copies(workspace, plan.clips)
    made: dict[str, Cut] = {}
    due = []
    edits, fetched = _edits_by_source(plan.clips), FetchedFiles(workspace)
    for clip in plan.clips:
        video, copy = held[clip.video_key]
        is_steady = "reverse" in edits[clip.source] and needs_steadying(
            fetched.index(video, copy).timeline.part(clip.file_span), workspace.dataset.media.fps
        )
        request = request_for(workspace, clip, video, copy, is_steady)
        if cached := request.done():
            made[clip.clip_id] = cached
        else:
            due.append((request, video, copy))
    # Delete clips that are no longer planned, and what an interrupted run left unfinished.
    _keep_only(workspace, made)
    jobs = batch(workspace, due, pool.size)
    if jobs:
        # Each job has noted its file's state. Check that the files are still the fetched ones.
        freshness.require(workspace, "fetch")
    reasons = _cut(jobs, pool, made)
    _keep_only(workspace, made)

    rejections = plan.rejections + [
        Rejection.of(clip.video_key, reasons[clip.clip_id], clip.clip_id)
        for clip in plan.clips
        if clip.clip_id in reasons
    ]
    rows = ([getattr(rejection, column) for column in REJECTED_COLUMNS] for rejection in rejections)
    files.write(workspace.rejected, csv_text(REJECTED_COLUMNS, rows))
    entries = [
        ledger_entry(clip, made[clip.clip_id], *held[clip.video_key], edits[clip.source])
        for clip in plan.clips
        if clip.clip_id in made
    ]
    LedgerEntry.save_lines(workspace.ledger, entries)
    if rejections and not workspace.dataset.skip_bad:
        raise ClipsetError(_refusal(workspace, rejections, len(made)))
    sharing.bundle(workspace, entries)
    to_retry = sum(rejection.transient for rejection in rejections)
    return Prepared(len(made), len(due) - len(reasons), len(rejections), to_retry)


def _edits_by_source(clips: list[Clip]) -> dict[str, set[Edit]]:
    edits: dict[str, set[Edit]] = defaultdict(set)
    for clip in clips:
        if clip.edit:
            edits[clip.source].add(clip.edit)
    return edits


def _cut(jobs: list[CutJob], pool: Pool, made: dict[str, Cut]) -> dict[str, MediaError]:
    """Run the jobs and add their clips to `made`. Return the error of each clip that failed."""
    reasons = {}
    while jobs:
        singly = []
        for position, outcome in pool.run("Cutting clips", jobs):
            requests = jobs[position].requests
            if not isinstance(outcome, MediaError):
                made |= outcome
            elif len(requests) > 1:
                singly += jobs[position].one_by_one()
            else:
                reasons[requests[0].clip_id] = outcome
        jobs = singly
    return reasons


def _keep_only(workspace: Workspace, made: dict[str, Cut]) -> None:
    workspace.media.mkdir(parents=True, exist_ok=True)
    files.keep_only(workspace.media, made)
    files.keep_only(workspace.cuts, (f"{clip_id}.json" for clip_id in made))


def ledger_entry(
    clip: Clip, cut: Cut, video: Video, copy: LocalCopy, source_edits: set[Edit]
) -> LedgerEntry:
    return LedgerEntry(
        **clip.model_dump(),
        **cut.model_dump(exclude={"frame_samples", "tile_samples"}),
        source_edits=sorted(source_edits),
        source_revision=video.origin.revision,
        source_checksum=copy.content,
        declared_checksum=video.remote.checksum if video.remote else None,
        fetched_sha256=copy.fetched_sha256,
        download=copy.download,
        checksum_verified=copy.verified,
        sampled_frames=[clip.start_frame + frame for frame in cut.frame_samples],
        filmstrip_frames=[clip.start_frame + frame for frame in cut.tile_samples],
    )


def _refusal(workspace: Workspace, rejections: list[Rejection], made: int) -> str:
    shown = [f"  {r.source}/{r.filename}: {r.reason}." for r in rejections[:REJECTIONS_SHOWN]]
    return "\n".join(
        [
            f"{count(made, 'clip')} prepared, {len(rejections):,} rejected:",
            *shown,
            f"All are in {workspace.project.relative(workspace.rejected)}. "
            "To go on without them, set `skip_bad: true` in params.yaml.",
        ]
    )
