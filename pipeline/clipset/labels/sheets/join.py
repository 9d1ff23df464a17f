"""Which rows speak of which clip, and what they say together."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from clipset.config import Dataset
from clipset.labels.sheets.sheet import Sheet, SheetRow
from clipset.media.timeline import Timeline
from clipset.records import UNCLEAR, Clip, Label, Question, Video

TimelineOf = Callable[[tuple[str, str]], Timeline]
FootageOf = Callable[[Clip], str | None]
TERMS_COLUMNS = ("license", "credit")


@dataclass
class Annotation:
    labels: dict[str, Label] = field(default_factory=dict)
    cells: dict[str, str] = field(default_factory=dict)
    """The context columns, `license`, `credit`, `group` and `split`."""
    outdated: bool = False
    """Whether it lacks a label because the sheet's was given to other pictures."""

    for_tasks: bool = True
    """False for a clip that is cut only for its own questions."""
    questions: list[Question] = field(default_factory=list)
    """Its own, answered or not."""
    obstacles: dict[str, str] = field(default_factory=dict)
    """By id, why some of them are left out."""
    file_answers: dict[str, str] = field(default_factory=dict)
    """By id, what their file says, whatever grading has settled."""

    dropped: dict[str, str] = field(default_factory=dict)
    """By the id of the clip or of a question, why a repair took it out."""
    is_dropped: bool = False
    overruled: dict[str, str] = field(default_factory=dict)
    """By task, what the sheet said before grades were merged."""

    def is_released(self, tasks: Collection[str]) -> bool:
        if self.is_dropped:
            return False
        return (bool(tasks) and self.settles(tasks)) or len(self.questions) > len(self.obstacles)

    def is_ungraded(self, tasks: Collection[str]) -> bool:
        return not (self.is_released(tasks) or self.dropped or self.obstacle == UNCLEAR)

    def settles(self, tasks: Iterable[str]) -> bool:
        return all(task in self.labels and not self.labels[task].withholds for task in tasks)

    @property
    def obstacle(self) -> str:
        """Why a clip that is not settled is left out."""
        withholding = (label.value for label in self.labels.values() if label.withholds)
        return "dropped" if self.is_dropped else min(withholding, default="unlabelled")


def rows_by_clip(
    sheet: Sheet, clips: Sequence[Clip], timeline_of: TimelineOf
) -> dict[str, list[SheetRow]]:
    """For each clip, the rows for its whole video, then the rows for it alone."""
    of_video: dict[tuple[str, str], list[SheetRow]] = defaultdict(list)
    of_id: dict[str, list[SheetRow]] = defaultdict(list)
    for row in sheet.rows:
        if row.video:
            of_video[row.video].append(row)
        else:
            of_id[row.cells["filename"].lower()].append(row)
    clips_of_video = defaultdict(list)
    for clip in clips:
        clips_of_video[clip.video_key].append(clip)

    found = {}
    for video, its_clips in clips_of_video.items():
        general = [row for row in of_video[video] if not row.times]
        of_span = defaultdict(list)
        for row in of_video[video]:
            if row.times:
                of_span[row.span_in(timeline_of(video))].append(row)
        for clip in its_clips:
            found[clip.clip_id] = general + of_span[clip.span] + of_id[clip.clip_id]
    return found


def annotate(
    dataset: Dataset,
    sheet: Sheet,
    videos: list[Video],
    clips: list[Clip],
    timeline_of: TimelineOf,
    footage_of: FootageOf,
) -> dict[str, Annotation]:
    """The sheet outranks the source's own labels, and those outrank `assume`."""
    by_key = {video.key: video for video in videos}
    assumed = {
        name: {
            task: Label(value=str(dataset.tasks[task].choice(value)), origin="assumed")
            for task, value in source.assume.items()
        }
        for name, source in dataset.sources.items()
    }
    rows = rows_by_clip(sheet, clips, timeline_of)
    annotations = {}
    for clip in clips:
        own = rows[clip.clip_id]
        current = [
            replace(row, labels={}) if is_outdated(row, footage_of(clip)) else row for row in own
        ]
        said = merge(sheet, current, [*dataset.context, *TERMS_COLUMNS, "group", "split"])
        said.outdated = any(task not in said.labels for row in own for task in row.labels)
        video = by_key[clip.video_key]
        labels, cells = _by_clip(dataset, video, clip)
        said.labels = assumed[clip.source] | video.labels | labels | said.labels
        said.cells = video.cells | cells | said.cells
        annotations[clip.clip_id] = said
    share_within_videos(sheet, (*TERMS_COLUMNS, "group"), clips, annotations)
    return annotations


def _by_clip(dataset: Dataset, video: Video, clip: Clip) -> tuple[dict[str, Label], dict[str, str]]:
    """The source's labels and context that depend on which frames the clip has."""
    labels, cells = {}, {}
    for name, spans in video.holding.items():
        holds = any(start < clip.end_frame and clip.start_frame < end for start, end in spans)
        word = "yes" if holds else "no"
        if name in dataset.tasks:
            labels[name] = Label(value=str(dataset.tasks[name].choice(word)), origin="source")
        else:
            cells[name] = word
    return labels, cells


def is_outdated(row: SheetRow, footage: str | None, column: str = "graded_footage") -> bool:
    """Whether the row's `column` says that it was graded on other pictures than `footage`."""
    return footage is not None and row.cells.get(column, "") not in ("", footage)


def share_within_videos(
    sheet: Sheet, columns: Iterable[str], clips: list[Clip], annotations: dict[str, Annotation]
) -> None:
    """A licence, credit or group on any row of a file holds for its clips that state none."""
    video_of = {clip.clip_id: clip.video_key for clip in clips}
    for column in columns:
        stated: dict[object, dict[str, int]] = defaultdict(dict)
        for row in sheet.rows:
            if text := row.cells.get(column):
                video = row.video or video_of.get(row.cells["filename"].lower())
                stated[video].setdefault(text, row.number)
        for clip in clips:
            cells, texts = annotations[clip.clip_id].cells, stated[clip.video_key]
            if column in cells or not texts:
                continue
            cells[column], *others = texts
            if others:
                problem = (
                    f"its `{column}` differs from row {texts[cells[column]]}'s, and other clips "
                    f"of {clip.filename} have none. Fill it in for each clip, or keep one."
                )
                sheet.problems.append((texts[others[0]], problem))


def merge(sheet: Sheet, rows: list[SheetRow], columns: list[str]) -> Annotation:
    """What `rows` say of one clip. Conflicts go to the sheet's problems."""
    merged = Annotation()
    said_by: dict[str, SheetRow] = {}

    def conflict(row: SheetRow, column: str, first: str, second: str) -> None:
        problem = (
            f"it gives '{second}' for `{column}`, but row {said_by[column].number} gives "
            f"'{first}' for the same clip. Keep one."
        )
        sheet.problems.append((row.number, problem))

    for row in rows:
        for task, label in row.labels.items():
            if before := row.cells.get(f"{task}_before"):
                merged.overruled[task] = before
            earlier = merged.labels.get(task)
            if (
                earlier
                and earlier.value != label.value
                and not _corrects(sheet, row, said_by[task], task)
            ):
                conflict(row, task, earlier.value, label.value)
            elif not earlier or earlier.value != label.value or earlier.origin != "human":
                merged.labels[task], said_by[task] = label, row
        for column in columns:
            if text := row.cells.get(column):
                if merged.cells.setdefault(column, text) != text:
                    conflict(row, column, merged.cells[column], text)
                said_by.setdefault(column, row)
    return merged


def is_general(row: SheetRow) -> bool:
    """Whether the row speaks of every clip of its video."""
    return row.video is not None and not row.times


def _corrects(sheet: Sheet, row: SheetRow, earlier: SheetRow, task: str) -> bool:
    """A row for one clip may differ from its video's row, if it is a grade or states its origin."""
    states_origin = bool(row.cells.get(f"{task}_label_origin") or row.cells.get("label_origin"))
    return is_general(earlier) and not is_general(row) and (states_origin or sheet.of_grades)
