"""Which rows are about which clip, and what they say together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clipset.media.timeline import Timeline
from clipset.questions.resolve import Annotation
from clipset.questions.sheets.sheet import Sheet, SheetRow
from clipset.records import Claim, Clip, Label

TimelineOf = Callable[[tuple[str, str]], Timeline]
FootageOf = Callable[[Clip], str | None]
TERMS_COLUMNS = ("license", "credit")


@dataclass
class Stated:
    """What the rows of a sheet say together about one clip."""

    labels: dict[str, Label] = field(default_factory=dict)
    cells: dict[str, str] = field(default_factory=dict)
    overruled: dict[str, str] = field(default_factory=dict)
    """What the sheet said before grades were merged into it, by task."""
    row_of: dict[str, SheetRow] = field(default_factory=dict)
    """The row that gave each label and each cell."""

    def claim(self, task: str, path: Path | None) -> Claim | None:
        label = self.labels.get(task)
        return Claim(label, "stated", path, self.row_of[task].number) if label else None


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
        for row in sheet.parts():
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


def merge(sheet: Sheet, rows: list[SheetRow], columns: list[str]) -> Stated:
    """What `rows` say of one clip. Conflicts go to the sheet's problems."""
    merged = Stated()
    row_of = merged.row_of

    def conflict(row: SheetRow, column: str, first: str, second: str) -> None:
        problem = (
            f"it gives '{second}' for `{column}`, but row {row_of[column].number} gives "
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
                and not _corrects(sheet, row, row_of[task], task)
            ):
                conflict(row, task, earlier.value, label.value)
            elif not earlier or earlier.value != label.value or earlier.origin != "human":
                merged.labels[task], row_of[task] = label, row
        for column in columns:
            if text := row.cells.get(column):
                if merged.cells.setdefault(column, text) != text:
                    conflict(row, column, merged.cells[column], text)
                row_of.setdefault(column, row)
    return merged


def is_general(row: SheetRow) -> bool:
    """Whether the row is about every clip of its video."""
    return row.video is not None and not row.times


def _corrects(sheet: Sheet, row: SheetRow, earlier: SheetRow, task: str) -> bool:
    """A row for one clip may differ from its video's row, if it is a grade or states its origin."""
    states_origin = bool(row.cells.get(f"{task}_label_origin") or row.cells.get("label_origin"))
    return is_general(earlier) and not is_general(row) and (states_origin or sheet.of_grades)
