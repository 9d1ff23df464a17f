"""`clipset accept`: deciding that labels and grades hold for the footage that is there today."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from clipset.building import freshness
from clipset.building.planning import read_plan, replan
from clipset.errors import SettingsError
from clipset.labels.dropped import clip_key
from clipset.labels.grading.grades import grade_files
from clipset.labels.questions.answers import key_of
from clipset.labels.sheets.bindings import Bindings, VideoKey
from clipset.labels.sheets.finder import Finder
from clipset.labels.sheets.join import is_outdated, rows_by_clip
from clipset.labels.sheets.sheet import sheet_of, table_of
from clipset.labels.sheets.table import Table, read_table
from clipset.project import Workspace
from clipset.records import OWN_TASK, Clip
from clipset.stages.fetch import fetch


def accept(workspace: Workspace, videos: list[str]) -> None:
    """Accept the footage of the named videos, or of all videos if none is named."""
    with workspace.locked():
        named = _named(workspace, videos)
        kept = Bindings.read(workspace.bindings).lines if named else []
        workspace.bindings.parent.mkdir(parents=True, exist_ok=True)
        workspace.bindings.touch()
        Bindings(line for line in kept if line.key not in named).save(workspace.bindings)
        freshness.forget(workspace, "fetch")
    # A grade names the footage that it was given to, so today's footage must be known first.
    fetch(workspace, workspace.pool())
    with workspace.locked():
        _move_grades(workspace, named)


def _named(workspace: Workspace, videos: list[str]) -> set[VideoKey]:
    finder = Finder(read_plan(workspace).videos if videos else [])
    try:
        return {finder.find(video).key for video in videos}
    except ValueError as error:
        raise SettingsError(f"In {workspace.name}, {error}") from None


def _move_grades(workspace: Workspace, named: Collection[VideoKey]) -> None:
    plan, dataset = read_plan(workspace), workspace.dataset
    planner, held = replan(workspace, plan), plan.held()
    footage = {
        clip: clip.footage_in(held[clip.video_key][1].content)
        for clip in plan.clips
        if clip.video_key in named or not named
    }
    grades = [*grade_files(workspace.grades).values(), workspace.settled]
    tables = [
        (read_table(path, encoding=dataset.encoding), True) for path in grades if path.exists()
    ]
    if workspace.sheet:
        tables.append((table_of(workspace.sheet, dataset), False))
    earlier: dict[Clip, set[str]] = defaultdict(set)
    for table, of_grades in tables:
        column = "footage" if of_grades else "graded_footage"
        sheet = sheet_of(table, dataset, plan.videos, grades=of_grades)
        rows_of = rows_by_clip(sheet, list(footage), planner.timeline_of)
        for clip, today in footage.items():
            rows = [row for row in rows_of[clip.clip_id] if row.cells.get(column)]
            earlier[clip].update(row.cells[column] for row in rows)
            # What was graded again on today's footage stands.
            if rows and all(is_outdated(row, today, column) for row in rows):
                table.put(rows[-1].number, column, today)
        if table.edits:
            table.save()

    keys = {}
    for clip, today in footage.items():
        for old in earlier[clip] - {today}:
            keys[clip.filename, clip_key(old, clip)] = clip_key(today, clip)
            for question in planner.annotations[clip.clip_id].questions:
                keys[clip.filename, key_of(old, question)] = key_of(today, question)
    keyed = [workspace.graded_answers, workspace.dropped]
    keyed += [path.parent / OWN_TASK / f"{path.stem}.csv" for path in grades]
    for path in filter(Path.exists, keyed):
        _replace_keys(read_table(path), keys)


def _replace_keys(table: Table, keys: dict[tuple[str, str], str]) -> None:
    """`keys` has the new key for a file name and an old key."""
    rows = {number: dict(zip(table.columns, cells, strict=False)) for number, cells in table.rows()}
    present = {row.get("key") for row in rows.values()}
    for number, row in rows.items():
        new = keys.get((row.get("filename", ""), row.get("key", "")))
        if new and new not in present:
            table.put(number, "key", new)
    if table.edits:
        table.save()
