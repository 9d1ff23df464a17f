"""`fetch`: pin each source, record its licence evidence, list the clips and get their footage."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from pathlib import Path

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import count, some, suggest
from clipset.base.workers import Pool
from clipset.building import freshness, sharing
from clipset.building.migrations import bindings_of_format_1
from clipset.building.planner import Planner, plan_from_copies, read_plan
from clipset.errors import ClipsetError, SettingsError, Unreachable
from clipset.media.timeline import Timeline
from clipset.project import Workspace
from clipset.project.beginning import no_questions_yet, require_questions
from clipset.questions.bindings import replaced_footage
from clipset.questions.resolve import waiting_drafts
from clipset.records import REJECTIONS_SHOWN, Clip, LocalCopy, Plan, Video
from clipset.records.licenses import Catalogue
from clipset.sources.listing import list_videos
from clipset.sources.storage.jobs import discrepancies
from clipset.sources.storage.store import FetchedFiles, Store

A_DAY_OF_FRAMES, USUAL_RATE = 24 * 3600 * 30, Fraction(30)


@dataclass(frozen=True)
class Fetched:
    videos: int
    clips: int
    labelled: int
    unreadable: int
    to_retry: int = 0
    questions: int = 0
    planner: Planner | None = field(default=None, compare=False, repr=False)
    """The planner, kept so that an audit in the same process need not read the sheets again."""


def fetch(workspace: Workspace, pool: Pool, *, update: bool = False) -> Fetched | None:
    """Run the fetch stage. Returns None if nothing has changed since the last run."""
    require_questions(workspace)
    with workspace.locked():
        result = None
        sharing.adopt(workspace)
        if update or not freshness.is_fresh(workspace, "fetch"):
            pulled = not update and sharing.stands_in_for_footage(workspace)
            with freshness.stamping(workspace, "fetch") as stamp:
                result = _without_footage(workspace) if pulled else _fetch(workspace, pool, update)
                stamp.retry = result.to_retry > 0
        freshness.write_fingerprints(workspace)
        return result


def _without_footage(workspace: Workspace) -> Fetched:
    notice(
        f"The footage of {workspace.name} is not on this machine, so the clips that are already "
        f"cut are used. To cut others, run `clipset locate {workspace.name} SOURCE FOLDER`."
    )
    plan = read_plan(workspace)
    planner = plan_from_copies(workspace, plan)
    if uncut := set(planner.clips).difference(plan.clips):
        spans = sorted(f"{clip.filename} at {clip.start_sec:g} s" for clip in uncut)
        raise ClipsetError(
            f"{count(len(uncut), 'clip')} must still be cut ({some(spans, 3)}), which needs the "
            "footage. Ask someone who has it to build, commit and run `dvc push`. Then run "
            "`git pull` and `dvc pull --force` here."
        )
    plan = plan.model_copy(update={"clips": planner.clips})
    files.write(workspace.plan, plan.model_dump_json(exclude_defaults=True))
    planner.remember()
    return _counted(workspace, planner, plan)


def _fetch(workspace: Workspace, pool: Pool, update: bool) -> Fetched:
    try:
        listed = list_videos(workspace, pool, update=update)
        planner = Planner(workspace, listed)
        if planner.has_nothing_to_ask:
            raise ClipsetError(no_questions_yet(workspace.name))
        if not workspace.bindings.exists():
            planner.bindings = bindings_of_format_1(workspace)
        if earlier := Plan.cached(workspace.plan):
            for video, copy in earlier.held().values():
                if not video.origin.generated:
                    planner.contents[video.key].add(copy.content)
        videos = planner.videos
        store = Store(workspace, pool, videos, {v.key for v in videos if planner.is_cut(v)})
        planner.note_footage(_excluded_contents(planner, store))
        if any(sheet.problems for sheet in planner.sheets):
            # Report them before any video is downloaded, with the times that are cheap to check.
            rows = (*(row for row in planner.sheet.rows if row.times), *planner.question_rows)
            timed = {part.video for row in rows for part in row.parts}
            store.open(cheap := [v for v in videos if v.key in timed], whole_downloads=False)
            planner.plan(cheap, store.copy, store.error)
            planner.check_sheets()
        for sheet, name in ((planner.sheet, "sheet"), (planner.questions, "questions file")):
            if unused := ", ".join(sheet.private_columns):
                notice(f"These columns of the {name} stay private, and are not used: {unused}.")
        for doubt in (*planner.questions.doubts, *planner.written.doubts):
            notice(" ".join(doubt))
        _warn_of_licenses(workspace, videos)

        def checked_clips() -> list[Clip]:
            planner.plan(videos, store.copy, store.error)
            planner.check()
            return planner.clips

        store.get(videos, checked_clips)
    except Unreachable as error:
        raise Unreachable(f"{error} {_offline_advice(workspace)}") from None

    planner.remember()
    if skipped := sorted(planner.questions.left_out.values()):
        shown = (f"\n  row {row.number}: {row.problem}" for row in skipped[:REJECTIONS_SHOWN])
        notice(f"Left out {count(len(skipped), 'question')}, such as:{''.join(shown)}")
    if replaced := sorted({name for _, (_, name) in planner.replaced}):
        notice(" ".join(replaced_footage(workspace.name, replaced)))
    kept = {video.key for video in videos}
    copies = [store.copy(video) if video.key in kept else None for video in listed]
    plan = Plan(
        videos=listed,
        copies=copies,
        clips=planner.clips,
        rejections=planner.rejections,
        bound=True,
    )
    files.write(workspace.plan, plan.model_dump_json(exclude_defaults=True))
    held, fetched = plan.held().values(), store.fetched
    files.keep_only(
        workspace.indexes, (fetched.index_path(copy, video).name for video, copy in held)
    )
    _report_discrepancies(fetched, held)
    return _counted(workspace, planner, plan)


def _counted(workspace: Workspace, planner: Planner, plan: Plan) -> Fetched:
    videos, annotations = planner.videos, planner.annotations.values()
    labelled = sum(annotation.is_released() for annotation in annotations)
    questions = sum(len(annotation.questions) for annotation in annotations)
    absent = workspace.dataset.sources.keys() - {video.source for video in plan.videos}
    to_retry = len(absent) + sum(rejection.transient for rejection in plan.rejections)
    return Fetched(
        len(videos), len(plan.clips), labelled, len(plan.rejections), to_retry, questions, planner
    )


def _excluded_contents(planner: Planner, store: Store) -> Iterator[tuple[Video, str]]:
    """Checksums of excluded videos, to recognise them after a rename. Nothing is downloaded."""
    excluded = set(planner.usage().excluded.values())
    for video in (video for video in planner.listed if video.key in excluded):
        if video.remote and video.remote.identity:
            yield video, video.remote.identity
        elif not video.remote:
            with suppress(OSError):
                yield video, store.local(video).content


def _report_discrepancies(fetched: FetchedFiles, held: Iterable[tuple[Video, LocalCopy]]) -> None:
    videos_of = defaultdict(list)
    for video, copy in sorted(held, key=lambda pair: pair[0].path):
        if video.episode:
            for text in discrepancies(fetched.index(video, copy), video.episode):
                videos_of[video.source, text].append(video.name)
    for (source, text), names in videos_of.items():
        notice(f"Source '{source}', {some(names, 3)}: {text}.")


def _warn_of_licenses(workspace: Workspace, videos: list[Video]) -> None:
    """Warn before a long download if the audit will refuse a source's licence."""
    dataset = workspace.dataset
    catalogue = Catalogue(dataset.licenses)
    for name, origin in {(video.source, video.origin) for video in videos if video.remote}:
        terms = catalogue.terms(name, dataset.sources[name], origin)
        if not all(license.allows(dataset.use) for license in catalogue.applying([terms])):
            notice(
                f"Source '{name}' is under {terms.license}, which the audit will refuse for "
                f"`use: {dataset.use}`."
            )


def _offline_advice(workspace: Workspace) -> str:
    for name, dataset in workspace.project.datasets.items():
        if not any(source.needs_network for source in dataset.sources.values()):
            return f"`clipset build {name}` works offline, as does `dvc repro push@{name}`."
    return "Only local and generated sources, and what was fetched before, build offline."


@dataclass
class SourceEstimate:
    videos: int
    clips: int
    labelled: int
    labels: dict[str, int]
    """The number of clips with each label of the first task."""
    megabytes: float


def estimate(workspace: Workspace, pool: Pool) -> dict[str, SourceEstimate]:
    dataset = workspace.dataset
    with workspace.locked():
        planner = Planner(workspace, list_videos(workspace, pool))
        videos = planner.videos
        store = Store(workspace, pool, videos, {v.key for v in videos if planner.is_cut(v)})
        store.open((v for v in videos if not (v.remote and v.episode)), whole_downloads=False)

        planner.plan(
            videos, store.copy, lambda video: store.error(video) or _assumed_timeline(video)
        )
        planner.check_sheets()
        sizes = store.bytes_to_fetch(videos, planner.clips)

    if planner.has_nothing_to_ask:
        videos = planner.available
        notice(no_questions_yet(workspace.name))
    elif waiting := len(waiting_drafts(planner.annotations.values())):
        notice(
            f"{count(waiting, 'draft')} will not be released without a review. "
            f"Run `clipset write {workspace.name} --author YOU`."
        )
    for rejection in planner.rejections[:REJECTIONS_SHOWN]:
        notice(f"Cannot read {rejection.source}/{rejection.filename}: {rejection.reason}.")
    estimates = {
        name: SourceEstimate(
            sum(v.source == name for v in videos), 0, 0, {}, sizes.get(name, 0) / 1e6
        )
        for name in dataset.sources
    }
    for clip in planner.clips:
        source, annotation = estimates[clip.source], planner.annotations[clip.clip_id]
        source.clips += 1
        source.labelled += annotation.is_released()
        label = annotation.labels.get(dataset.first_task)
        if (
            label
            and label.is_answer(dataset.tasks[dataset.first_task].choices)
            and not dataset.question_source
        ):
            source.labels[label.value] = source.labels.get(label.value, 0) + 1
    return estimates


def _assumed_timeline(video: Video) -> Timeline:
    if episode := video.episode:
        return Timeline.steady(episode.length, Fraction(episode.fps).limit_denominator(1001))
    return _unknown_length()


@cache
def _unknown_length() -> Timeline:
    """A placeholder timeline for a file whose length is known only after a full download."""
    return Timeline.steady(A_DAY_OF_FRAMES, USUAL_RATE)


def locate(workspace: Workspace, source: str, folder: Path) -> None:
    folders = {
        name: settings.folder
        for name, settings in workspace.dataset.sources.items()
        if settings.folder
    }
    if source not in folders:
        hint = (
            suggest(source, folders) or f" Sources with a folder: {', '.join(folders) or 'none'}."
        )
        raise SettingsError(f"{workspace.name} has no source '{source}' that reads a folder.{hint}")
    if not folder.is_dir():
        raise SettingsError(f"{folder} is not a folder. Correct the path.")
    workspace.project.locate(folders[source], folder)
    if workspace.plan.exists() or workspace.made_from.exists():
        # Fetch checks the files. If they are unchanged, the later stages stay up to date.
        fetch(workspace, workspace.pool())
