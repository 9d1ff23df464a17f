"""`clipset derive`: adding questions whose answers follow from what is known of the videos."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clipset.authoring.derive import Derivation
from clipset.authoring.derive.balancing import Identity, choose
from clipset.authoring.derive.events import EventSheet, Skip, Track
from clipset.authoring.derive.kinds import KINDS, LABEL, QuestionKind
from clipset.authoring.derive.placing import Placed
from clipset.authoring.derive.recorded import Signals, recorded_tracks
from clipset.base.console import notice
from clipset.base.text import fold, some, suggest
from clipset.base.workers import Pool
from clipset.building.footage import Library
from clipset.building.freshness import expire_report
from clipset.building.planner import Planner
from clipset.errors import ClipsetError, SettingsError
from clipset.media.timeline import Timeline
from clipset.project import Workspace
from clipset.questions.bindings import VideoKey
from clipset.questions.finder import Finder
from clipset.questions.times import written
from clipset.questions.written import Shown, Written, WrittenFile
from clipset.records import Video
from clipset.sources.base import sources_of
from clipset.sources.context import SourceContext
from clipset.sources.lerobot import LerobotSource
from clipset.sources.listing import list_videos

MAKER, TAG = "clipset derive", "derived"
WEAKEST_FIRST = ("assumed", "model", "unstated", "", "source", "generated", "human")
"""An answer is only as sure as the least sure event that it rests on."""


def row_of(kind: QuestionKind, placed: Placed, options: list[str], names_source: bool) -> Written:
    idea, name = placed.idea, kind.request.kind
    video, timeline = idea.track.video, idea.track.timeline
    start, end = (written(float(timeline.time(frame))) for frame in placed.span)
    source = video.source if names_source else ""
    origins = (event.origin for event in idea.events)
    return Written(
        clips=[Shown(source=source, filename=video.name, start=start, end=end)],
        question=kind.question(idea),
        options=options,
        label_origin=min(origins, key=WEAKEST_FIRST.index, default="source"),
        made_how="derived",
        made_by=MAKER,
        note=f"{name}: {idea.note}",
        derived_from=f"{name}: {idea.note}",
        tags={TAG: name},
        **kind.cells(placed),
    )


def derived_before(rows: Iterable[Written], kind: str, videos: list[Video]) -> dict[Identity, bool]:
    """What the rows of this kind are about, with False for those that are rejected."""
    made, finder = {}, Finder(videos)
    for row in rows:
        made_as, _, events = (row.derived_from or row.note).partition(": ")  # Format 3 used `note`.
        if made_as == kind:
            with suppress(ValueError):
                video = finder.find(row.clips[0].filename, fold(row.clips[0].source))
                identity = video.source, video.recording, events
                made[identity] = fold(row.review_status) != "rejected"
    return made


@dataclass(frozen=True)
class Known:
    """Where the answers come from."""

    events: Path | None
    columns: Mapping[str, str]
    signals: Signals
    sources: Sequence[str]


@dataclass(frozen=True)
class Derived:
    added: list[Written]
    earlier: int
    skipped: Counter[Skip]


def derive(workspace: Workspace, pool: Pool, request: Derivation, known: Known) -> Derived:
    dataset = workspace.dataset
    _check_request(request)
    _check_known(workspace, request, known)
    kind = KINDS[request.kind](request, dataset.media)
    with workspace.locked():
        videos = list_videos(workspace, pool)
        contents: dict[VideoKey, str] = {}
        tracks = _tracks(workspace, pool, videos, known, contents)
        if not tracks:
            raise ClipsetError("None of the videos can be used. Check --source and `exclude`.")
        with workspace.project.lock(f"{workspace.name}-written"):
            file = WrittenFile(workspace.written, dataset.encoding, videos)
            made = derived_before(file.rows().values(), request.kind, videos)
            choice = choose(kind, tracks, made)
            names_source = len(dataset.sources) > 1
            added = [row_of(kind, *question, names_source) for question in choice.questions]
            numbers = {file.add(row) for row in added}
            if added:
                planner = Planner(workspace, videos, written=file.table)
                planner.check_sheets()
                planner.note_footage((track.video, contents[track.video.key]) for track in tracks)
                planner.bind_answers(numbers)
                file.save()
                expire_report(workspace, "Questions have been added since.")
    return Derived(added, choice.earlier, choice.skipped)


def _tracks(
    workspace: Workspace,
    pool: Pool,
    videos: list[Video],
    known: Known,
    contents: dict[VideoKey, str],
) -> list[Track]:
    """`contents` gets the checksum of each video that is opened."""

    def opened(wanted: Callable[[Video], bool]) -> list[tuple[Video, Timeline]]:
        sources = known.sources or workspace.dataset.sources
        library = Library(
            workspace, pool, lambda v: v.source in sources and wanted(v), whole=False, listed=videos
        )
        if truncated := library.planner.truncated:
            notice(f"Passed over what is truncated: {some(sorted(n for _, n in truncated))}.")
        contents.update((stream.video.key, stream.content) for stream in library.streams)
        streams = (stream for stream in library.streams if stream.video.key not in truncated)
        return sorted(
            ((stream.video, stream.timeline) for stream in streams), key=lambda pair: pair[0].key
        )

    if known.events:
        sheet = EventSheet(known.events, known.columns, workspace.dataset, videos)
        return sheet.tracks(opened(lambda video: video.key in sheet.rows))
    robots, tracks = _robots(workspace, known), list[Track]()
    episodes = opened(lambda video: video.source in robots)
    for name, source in robots.items():
        if own := [pair for pair in episodes if pair[0].source == name]:
            context = SourceContext(workspace, name, pool)
            tracks += recorded_tracks(context, source, own, known.signals)
    return tracks


def _robots(workspace: Workspace, known: Known) -> dict[str, LerobotSource]:
    return {
        name: source
        for name, source in sources_of(workspace.dataset).items()
        if isinstance(source, LerobotSource) and name in (known.sources or [name])
    }


def _check_request(request: Derivation) -> None:
    name = request.kind
    if not (kind := KINDS.get(name)):
        raise SettingsError(f"'{name}' is no kind.{suggest(name, KINDS)} Use {', '.join(KINDS)}.")
    if request.options and request.options > kind.most_options:
        most = f"at most {kind.most_options}" if kind.most_options else "no"
        raise SettingsError(f"--options: `{name}` has {most} options. Leave the flag out.")
    if LABEL in (request.wording or "") and LABEL not in kind.wording:
        raise SettingsError(f"--wording: in `{name}`, {LABEL} would be the answer. Remove it.")


def _check_known(workspace: Workspace, request: Derivation, known: Known) -> None:
    dataset, has_events = workspace.dataset, bool(known.events or known.signals)
    workspace.require_footage("derive")
    for name in set(known.sources).difference(dataset.sources):
        raise SettingsError(f"--source: there is no '{name}'. It has {', '.join(dataset.sources)}.")
    if known.events and known.signals:
        raise SettingsError("Take the events from --events, or from --gripper and --event.")
    if request.kind == "instruction" and has_events:
        raise SettingsError("`instruction` takes no events. Remove --events, --gripper or --event.")
    if request.kind != "instruction" and not has_events:
        raise SettingsError(
            f"`{request.kind}` needs events. Give --events a file of filename,start,end,label. "
            "For a LeRobot source, you can give --gripper or --event."
        )
    if not known.events and not _robots(workspace, known):
        raise SettingsError(
            "Only a source with `type: lerobot` has instructions and columns. For other footage, "
            "give --events a file of filename,start,end,label."
        )
