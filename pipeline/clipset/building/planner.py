"""Which clips a dataset has, and what its sheet says of each."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from clipset.base import files, limits
from clipset.base.text import count, fold, some
from clipset.building.recordings import Recordings, Stretch
from clipset.building.spans import (
    Part,
    asked_excerpts,
    named_spans,
    planned_clip,
    row_span_problem,
    window_spans,
)
from clipset.errors import ClipsetError, MediaError, SheetError
from clipset.media.timeline import Timeline
from clipset.project import Workspace
from clipset.project.beginning import asks_only_written, require_questions
from clipset.questions.annotations.rows import QuestionSheet, read_questions, read_written
from clipset.questions.bindings import (
    Bindings,
    References,
    VideoKey,
    Wordings,
    footage_id,
    mark_replaced,
)
from clipset.questions.collect import collect
from clipset.questions.decisions import AnswerSheet, apply_drops, drop_rewritten, read_dropped
from clipset.questions.finder import Finder, NoSuchVideo
from clipset.questions.resolve import Annotation
from clipset.questions.sheets.join import TimelineOf
from clipset.questions.sheets.sheet import QuestionRow, Sheet, SheetRow, read_sheet
from clipset.questions.table import Table
from clipset.questions.written import written_table
from clipset.records import (
    CLIP_ID,
    EDITS,
    Clip,
    Excerpt,
    LedgerEntry,
    LocalCopy,
    Plan,
    Rejection,
    Span,
    Video,
    View,
)
from clipset.sources.storage.store import FetchedFiles

CopyOf = Callable[[Video], LocalCopy | None]


class Planner:
    def __init__(
        self,
        workspace: Workspace,
        videos: list[Video],
        written: Table | None = None,
        questions: QuestionSheet | None = None,
    ) -> None:
        """`written` and `questions` stand in for their files, so that an edit can be checked."""
        self._workspace, self._dataset = workspace, workspace.dataset
        read: tuple[Path | None, ...] = (workspace.sheet, workspace.questions, workspace.written)
        read += (workspace.graded_answers, workspace.dropped, workspace.bindings)
        self._states = {path: files.state(path) for path in read if path}
        needs = {"context": self._dataset.sheet_context, "columns": self._dataset.columns}
        for key in needs:
            if needs[key] and not workspace.sheet:
                default = workspace.project.relative(workspace.default_sheet)
                problem = f"these are columns of a sheet. Add `sheet`, or create {default}."
                raise workspace.wrong_setting((key,), problem)
        self.sheet: Sheet = read_sheet(workspace.sheet, self._dataset, videos)
        self.questions = questions or read_questions(workspace.questions, self._dataset, videos)
        written = written or written_table(workspace.written, self._dataset.encoding)
        self.written = read_written(written, self._dataset, videos)
        self.bindings = Bindings.read(workspace.bindings)
        self.footage: dict[VideoKey, str] = {}
        self.contents: dict[VideoKey, set[str]] = defaultdict(set)
        self._current: dict[VideoKey, str] = {}
        """The checksum that each video's file has now."""
        self.replaced: list[tuple[SheetRow, VideoKey]] = []
        self.lapsed_drops: list[str] = []
        """The rows of dropped.csv that match nothing now."""
        self.truncated: set[VideoKey] = set()
        """Videos that break off. Only spans that the sheet names are cut from them."""
        self._timed_rows = _by_video(r for r in self.sheet.rows if r.times and self._dataset.tasks)
        self._asked_parts: dict[VideoKey | None, list[Part]] = defaultdict(list)
        for sheet in self.question_sheets:
            for row in sheet.taken():
                for part in row.parts:
                    self._asked_parts[part.video].append(Part(sheet, row, part))
        self.points_at_frames = any(
            part.is_frame for parts in self._asked_parts.values() for *_, part in parts
        )
        self.views: dict[str, View] = {}
        """What each prepared still shows of its source. Points and boxes are converted with it."""
        self._task_spans: dict[VideoKey, set[Span]] = {}
        self._excluded_ids = {
            e.lower() for e in self._dataset.exclude if CLIP_ID.fullmatch(e.lower())
        }
        self._entries: dict[VideoKey, str] = {}
        """The entry of `exclude`, as typed, that names each excluded video."""
        self._excluded_names = self._excluded_videos(videos)
        withdrawn = set(self._excluded_names.values())
        self.listed = videos
        self.available = [video for video in videos if video.key not in withdrawn]
        """The videos that are not excluded. Without tasks, a build needs only those asked about."""
        self.videos = [
            video
            for video in self.available
            if self._dataset.tasks or video.key in self._asked_parts
        ]
        self._video_of_id: dict[str, VideoKey] = {}
        self.clips: list[Clip] = []
        self.withdrawn: list[Clip] = []
        self.rejections: list[Rejection] = []
        self.annotations: dict[str, Annotation] = {}
        self.timelines: dict[tuple[str, str], Timeline] = {}
        self.recordings = Recordings(workspace, videos, self._current, self.timelines)
        self._refuse_huge_plan()

    def is_cut(self, video: Video) -> bool:
        """Whether only parts of the video are wanted."""
        asked_in_parts = all(part.times for *_, part in self._asked_parts.get(video.key, []))
        return asked_in_parts and (self._tasks_cut(video) or not self._dataset.tasks)

    def _tasks_cut(self, video: Video) -> bool:
        return video.key in self._timed_rows or bool(self._dataset.sources[video.source].window)

    @property
    def sheets(self) -> tuple[Sheet, ...]:
        return self.sheet, *self.question_sheets

    @property
    def question_sheets(self) -> tuple[QuestionSheet, QuestionSheet]:
        return self.questions, self.written

    @property
    def question_rows(self) -> list[QuestionRow]:
        return [row for sheet in self.question_sheets for row in sheet.taken()]

    @property
    def has_nothing_to_ask(self) -> bool:
        """Whether the dataset has no task and no question. Rejected drafts do not count."""
        has_rows = self.written.rows or self.written.problems
        return asks_only_written(self._workspace) and not has_rows

    def plan(
        self,
        videos: list[Video],
        copy_of: CopyOf,
        without_copy: Callable[[Video], Timeline | MediaError | None] = lambda _: None,
    ) -> None:
        """Find the clips of `videos` and their labels. Problems go to the sheet.

        For a video that the project does not hold, `without_copy` gives an estimate or the reason.
        """
        fetched = FetchedFiles(self._workspace)
        ids = self._workspace.project.ids
        clips, self.rejections = [], []
        for video in sorted(videos, key=lambda video: video.path):
            try:
                timeline, offset = self._locate(
                    fetched, video, copy_of(video) or without_copy(video)
                )
            except MediaError as error:
                self.rejections.append(Rejection.of(video.key, error))
                continue
            self.timelines[video.key] = timeline
            clips += [
                planned_clip(ids, video, timeline, offset, excerpt.span, excerpt)
                for excerpt in self._excerpts(video, timeline)
            ]
        self._video_of_id = {clip.clip_id: clip.video_key for clip in clips}
        self.withdrawn = self._withdrawn(clips)
        kept = set(clips).difference(self.withdrawn)
        self.clips = sorted(kept, key=lambda clip: clip.clip_id)
        by_key = {video.key: video for video in videos}
        self.note_footage((video, held.content) for video in videos if (held := copy_of(video)))
        usage = self.usage()
        self.bindings = self.bindings.following(usage, {video.key for video in self.listed})
        replaced = self.bindings.replaced_rows(usage)
        self.replaced = [(row, video) for row, video in replaced if video in by_key]
        mark_replaced(row for row, _ in self.replaced)

        def footage_of(clip: Clip) -> str | None:
            copy = copy_of(by_key[clip.video_key])
            return clip.footage_in(copy.content) if copy else None

        self.annotations = collect(
            self._dataset,
            self.sheet,
            videos,
            self.clips,
            self.timeline_of,
            footage_of,
            self.questions,
            AnswerSheet(self._workspace.graded_answers),
            is_for_tasks=lambda clip: (
                not clip.excerpt.variant and clip.span in self._task_spans[clip.video_key]
            ),
            views=self.views,
            written=self.written,
        )
        drop_rewritten(self.clips, self.annotations, footage_of)
        drops = read_dropped(self._workspace.dropped)
        self.lapsed_drops = apply_drops(drops, self.clips, self.annotations, footage_of)
        self.place()

    def place(self) -> None:
        """Give each clip its group and split. Written questions follow, so that they move none."""
        written = {id(asked) for asked in self.written.asked.values()}
        links, first_of_pair = [], dict[str, str]()
        for question in (asked.question for asked in self.questions.asked.values()):
            links += [(question.clip_id, other) for other in question.other_clip_ids]
            if question.pair:
                first = first_of_pair.setdefault(fold(question.pair), question.clip_id)
                links.append((first, question.clip_id))
        followers = {
            clip_id
            for clip_id, annotation in self.annotations.items()
            if written.issuperset(map(id, (*annotation.asked.values(), *annotation.shown_by)))
        }
        self.recordings.place(self.clips, self.annotations, links, followers)

    def found_spans(self) -> defaultdict[VideoKey, set[Span]]:
        """The spans that the sheet names in each planned video, with or without a task."""
        spans = defaultdict(set)
        for key, rows in _by_video(row for row in self.sheet.rows if row.times).items():
            if key and key in self.timelines:
                spans[key], wrong = named_spans(rows, self.timelines[key], key[1])
                self.sheet.problems += [] if key in self.truncated else wrong
        self.sheet.check()
        return spans

    def excluding_ids(self, clip: Clip) -> set[str]:
        """The ids in `exclude` that name the clip. Twins are the same footage, and go together."""
        ids = self._workspace.project.ids
        twins = (clip.excerpt._replace(edit=edit) for edit in (None, *EDITS))
        return self._excluded_ids.intersection(
            ids.clip(*clip.video_key, clip.span, twin.variant) for twin in twins
        )

    def _withdrawn(self, clips: list[Clip]) -> list[Clip]:
        """The clips that `exclude` names by id."""
        withdrawn = []
        for clip in clips if self._excluded_ids else ():
            if named := self.excluding_ids(clip):
                self._video_of_id |= dict.fromkeys(named, clip.video_key)
                withdrawn.append(clip)
        return withdrawn

    def _locate(
        self, fetched: FetchedFiles, video: Video, copy: LocalCopy | Timeline | MediaError | None
    ) -> tuple[Timeline, int]:
        if isinstance(copy, Timeline):
            return copy, 0
        if not isinstance(copy, LocalCopy):
            raise copy or MediaError("it has not been downloaded")
        # An episode is whole if its frames are there.
        if fetched.index(video, copy).truncated and not video.episode:
            self.truncated.add(video.key)
        return fetched.locate(video, copy)

    def note_footage(self, contents: Iterable[tuple[Video, str]]) -> None:
        # A generated video's bytes change with the encoder, and its pictures do not.
        for video, content in contents:
            self._current[video.key] = content
            if not video.origin.generated:
                self.footage[video.key] = footage_id(video, content)
                self.contents[video.key].add(content)

    def usage(self, *sheets: Sheet) -> References:
        of_id = self._video_of_id
        rows = (
            (row, row.video or of_id.get(row.cells["filename"].lower()))
            for sheet in sheets or self.sheets
            for row in sheet.parts()
            if row.number  # A source's own questions have no row, and come with their footage.
        )
        excluded = self._excluded_names | {i: of_id[i] for i in self._excluded_ids if i in of_id}
        choices = {name: task.choices for name, task in self._dataset.tasks.items()}
        named = [(row, video) for row, video in rows if video]
        return References(named, excluded, self.footage, choices, self.contents)

    def bind_answers(self, numbers: Collection[int]) -> None:
        """Tie these rows of written.csv to the footage on which they were just answered."""
        usage = self.usage(self.written)
        rows = [(row, video) for row, video in usage.rows if row.number in numbers]
        contents = {video: self.contents[video] for _, video in rows}
        given = replace(usage, rows=rows, excluded={}, contents=contents)
        Bindings.read(self._workspace.bindings).with_answers(given).save(self._workspace.bindings)

    def remember(self) -> None:
        self.bindings.updated(self.usage()).save(path := self._workspace.bindings)
        self._states[path] = files.state(path)
        Wordings(self._workspace).save(self.reworded())

    def reworded(self) -> dict[str, str]:
        """The tasks whose labels were given to another question, each with that question."""
        return Wordings(self._workspace).outdated(self.sheet, self.annotations.values())

    def still_holds(self, plan: Plan) -> bool:
        """Whether `replan` would find the same, as none of the files that it read has changed."""
        unchanged = all(files.state(path) == state for path, state in self._states.items())
        lacks_views = self.points_at_frames and not self.views
        return bool(self._states) and unchanged and not lacks_views and self.clips == plan.clips

    def close(self) -> None:
        """Free the sheets' rows, which take much memory in a large set. The annotations stay."""
        for sheet in self.sheets:
            sheet.rows.clear()
        self._asked_parts.clear()
        self._states.clear()

    @property
    def timeline_of(self) -> TimelineOf:
        return self.timelines.__getitem__

    def check(self) -> None:
        """Raise what is wrong with the sheet or `exclude`, once every video has been planned."""
        advice = "Ids change with the id key, a video's name and the span."
        usage, listed = self.usage(), {video.key for video in self.listed}
        for sheet in self.sheets:
            for row in (part for part in sheet.parts() if not part.video):
                if (typed := row.cells["filename"].lower()) not in self._video_of_id:
                    sheet.problems.append((row.number, f"no clip has the id {typed}. {advice}"))
            sheet.problems += self.bindings.moved_rows(self.usage(sheet), listed)
        self.check_sheets()
        problems = [
            f"no clip has the id {unknown}. {advice} The clip may now have another, so name its "
            "file. Remove the id only if the footage has left the dataset."
            for unknown in sorted(self._excluded_ids.difference(self._video_of_id))
        ]
        accept = f"If you mean to release it, run `clipset accept {self._workspace.name}`."
        problems += [f"{escape} {accept}" for escape in self.bindings.escapes(usage, listed)]
        if problem := next(chain(problems, self._excluded_yet_shown()), None):
            raise self._workspace.wrong_setting(("exclude",), problem)

    def _excluded_yet_shown(self) -> Iterator[str]:
        """A message for each entry of `exclude` whose footage other clips would still show."""
        barred: dict[str, list[Stretch]] = defaultdict(list)
        for video in (video for video in self.listed if video.key in self._entries):
            entry, camera = self._entries[video.key], video.name.removeprefix(video.recording)
            on_any_camera = fold(camera) not in fold(entry)
            barred[entry] += self.recordings.whole(video, on_any_camera=on_any_camera)
        for clip in self.withdrawn:
            entry = min(self.excluding_ids(clip))
            barred[entry] += self.recordings.stretches(clip, on_any_camera=False)
        suspects = self.recordings.showing(chain(*barred.values()), self.clips) if barred else []
        accepted = self.bindings.despite()
        for entry, stretches in barred.items():
            shown = self.recordings.showing(stretches, suspects)
            if shown := [clip for clip in shown if fold(entry) not in accepted[clip.video_key]]:
                names = ["/".join(clip.video_key) for clip in shown]
                clips = (f"{c.clip_id} ({name})" for c, name in zip(shown, names, strict=True))
                yield (
                    f"the footage that '{entry}' keeps out is still in {some(clips, 10)}. Exclude "
                    "those too. If you mean to release them, run "
                    f"`clipset accept {self._workspace.name} {shlex.quote(names[0])}`."
                )

    def check_sheets(self) -> None:
        messages = []
        for sheet in self.sheets:
            try:
                sheet.check()
            except SheetError as error:
                messages.append(str(error))
        if messages:
            raise SheetError("\n".join(messages))

    def _excerpts(self, video: Video, timeline: Timeline) -> set[Excerpt]:
        """The spans that the tasks are about, and what the questions show."""
        window, whole = self._dataset.sources[video.source].window, {Span(0, len(timeline))}
        spread = set(window_spans(window, video, timeline) if window else [])
        spread = (spread if self._tasks_cut(video) else whole) if self._dataset.tasks else set()
        labelled, wrong = named_spans(self._timed_rows.get(video.key, []), timeline, video.name)
        parts = self._asked_parts.get(video.key, [])
        self._task_spans[video.key] = spread | labelled
        if video.key in self.truncated:
            intact = [
                part
                for part in parts
                if part.clip.times and not row_span_problem(part.clip, timeline, video.name)
            ]
            if spread or wrong or len(intact) < len(parts):
                reason = (
                    f"the file is truncated, and whole only up to {float(timeline.duration):.2f} "
                    "s. Copy it again, or ask only for spans before that, in the sheet"
                )
                self.rejections.append(Rejection.of(video.key, MediaError(reason)))
            spread, parts = set(), intact
        else:
            self.sheet.problems += wrong
        asked = asked_excerpts(parts, timeline, video)
        return asked | {Excerpt(span) for span in spread | labelled}

    def _excluded_videos(self, videos: list[Video]) -> dict[str, VideoKey]:
        """The video of each entry. An entry for several videos is listed once for each."""
        entries = [e for e in self._dataset.exclude if e.lower() not in self._excluded_ids]
        finder = Finder(videos if entries else [])
        found: dict[str, VideoKey] = {}
        for entry in entries:
            if matching := [] if finder.has(entry) else finder.matching(entry):
                found |= {f"{entry} ({'/'.join(video.key)})": video.key for video in matching}
                self._entries |= dict.fromkeys((video.key for video in matching), entry)
                continue
            try:
                found[entry] = finder.find(entry).key
                self._entries[found[entry]] = entry
            except NoSuchVideo as error:
                problem = (
                    f"{error} If the file was renamed, write its new name, or it will be released. "
                    "If it has left its source, it needs no entry here."
                )
                raise self._workspace.wrong_setting(("exclude",), problem) from None
            except ValueError:
                names = some(f"'{'/'.join(video.key)}'" for video in finder.matching(f"*{entry}*"))
                problem = f"'{entry}' could be several videos. List each that you mean: {names}."
                raise self._workspace.wrong_setting(("exclude",), problem) from None
        return found

    def _refuse_huge_plan(self) -> None:
        total = 0
        for video in self.videos:
            window = self._dataset.sources[video.source].window
            asked = {(part.times, part.edit) for *_, part in self._asked_parts.get(video.key, [])}
            timed = len(self._timed_rows.get(video.key, [])) + len(asked)
            total += timed + (window.per_video if window else 0) or 1
        if total > limits.PLAN_CLIPS:
            raise ClipsetError(
                f"{self._workspace.name} asks for {count(total, 'clip')}, past the limit of "
                f"{limits.PLAN_CLIPS:,}. Choose fewer `episodes` or `files`, or lower `per_video`."
            )


def _by_video(rows: Iterable[SheetRow]) -> dict[VideoKey | None, list[SheetRow]]:
    found = defaultdict(list)
    for row in rows:
        found[row.video].append(row)
    return found


def read_plan(workspace: Workspace) -> Plan:
    if plan := Plan.cached(workspace.plan):
        return plan
    require_questions(workspace)
    raise ClipsetError(
        f"{workspace.name} has not been fetched. Run `clipset build {workspace.name}`."
    )


def plan_from_copies(workspace: Workspace, plan: Plan, *, is_prepared: bool = False) -> Planner:
    """Plan today's sheet on the videos that were fetched. Nothing is downloaded or decoded."""
    planner = plan_on_held(workspace, plan, is_prepared=is_prepared)
    planner.check()
    return planner


def plan_on_held(
    workspace: Workspace,
    plan: Plan,
    listed: list[Video] | None = None,
    *,
    is_prepared: bool = False,
) -> Planner:
    """Plan what can be planned on the fetched videos. Problems stay in the planner's sheets."""
    planner, held = Planner(workspace, listed or plan.videos), plan.held()
    if is_prepared and planner.points_at_frames and workspace.ledger.exists():
        entries = LedgerEntry.read_lines(workspace.ledger)
        planner.views = {entry.clip_id: entry.view for entry in entries if entry.view}
    videos = [video for video in planner.videos if video.key in held]
    planner.plan(videos, lambda video: held[video.key][1])
    return planner


def replan(workspace: Workspace, plan: Plan) -> Planner:
    """Join today's sheet with the clips of `plan`, which must still be the ones it asks for."""
    planner = plan_from_copies(workspace, plan, is_prepared=True)
    if planner.clips != plan.clips:
        raise ClipsetError(
            f"{workspace.name} is stale: its sheet now asks for other spans than were fetched. "
            f"Run `clipset build {workspace.name}`."
        )
    return planner
