"""`clipset accept`: keeping labels and grades after their footage has changed."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path

from clipset.base.text import fold
from clipset.building import freshness, sharing
from clipset.building.fetch import fetch
from clipset.building.planner import plan_on_held, read_plan
from clipset.building.prepare import prepare
from clipset.building.prepared import PreparedDataset
from clipset.errors import SettingsError
from clipset.grading.grades import Grades, grade_files
from clipset.grading.session import Grading
from clipset.grading.sheet import gradable
from clipset.project import Workspace
from clipset.questions.bindings import Binding, Bindings, VideoKey, Wordings
from clipset.questions.decisions import clip_key
from clipset.questions.finder import Finder
from clipset.questions.sheets.join import is_outdated, rows_by_clip
from clipset.questions.sheets.sheet import sheet_of, table_of
from clipset.questions.table import Table, read_table
from clipset.questions.written import written_table
from clipset.records import Plan
from clipset.sources.listing import list_videos


def accept_wordings(workspace: Workspace) -> list[str]:
    """Let the labels count for the tasks' new questions. Return those tasks."""
    with workspace.locked():
        plan = Plan.cached(workspace.plan)
        if reworded := list(plan_on_held(workspace, plan).reworded() if plan else ()):
            Wordings(workspace).save({})
    return reworded


def accept(workspace: Workspace, videos: list[str]) -> None:
    """Accept the footage of the named videos, or of all videos if none is named."""
    with workspace.locked():
        named = _named(workspace, videos)
        bindings = Bindings.read(workspace.bindings)
        lines = [
            line
            if named and line.key not in named
            else Binding(**line.model_dump(include={"source", "video", "contents", "despite"}))
            for line in bindings.lines
        ]
        if despite := sorted(map(fold, workspace.dataset.exclude)):
            lines += [Binding(source=source, video=name, despite=despite) for source, name in named]
        workspace.bindings.parent.mkdir(parents=True, exist_ok=True)
        workspace.bindings.touch()
        Bindings(lines).save(workspace.bindings)
        freshness.forget(workspace, "fetch")
    keyed = (workspace.grades, workspace.graded_answers, workspace.dropped, workspace.vetted)
    if any(map(Path.exists, (*keyed, workspace.written))) or (
        workspace.sheet and "graded_footage" in _sheet_table(workspace).columns
    ):
        # A grade names the footage that it was given to, so today's clips must be known first.
        fetch(workspace, workspace.pool())
        prepare(workspace, workspace.pool())
        grading = Grading.open(workspace)
        with workspace.locked():
            _carry_over(grading, named)


def _named(workspace: Workspace, videos: list[str]) -> set[VideoKey]:
    if not videos:
        return set()
    is_pulled = sharing.stands_in_for_footage(workspace)
    listed = read_plan(workspace).videos if is_pulled else list_videos(workspace, workspace.pool())
    finder = Finder(listed)
    try:
        return {finder.find(video).key for video in videos}
    except ValueError as error:
        raise SettingsError(f"In {workspace.name}, {error}") from None


def _sheet_table(workspace: Workspace) -> Table:
    return table_of(workspace.sheet or workspace.default_sheet, workspace.dataset)


def _carry_over(grading: Grading, named: Collection[VideoKey]) -> None:
    """Update the sheet, grades and drops of the accepted clips to name the current footage."""
    workspace, prepared = grading.workspace, grading.prepared
    accepted = [entry for entry in prepared.entries if entry.video_key in named or not named]
    contents = Bindings.read(workspace.bindings).contents()
    earlier: dict[str, set[str]] = defaultdict(set)
    for entry in accepted:
        earlier[entry.clip_id].update(map(entry.footage_in, contents[entry.video_key]))
    if workspace.sheet:
        table = _sheet_table(workspace)
        sheet = sheet_of(table, workspace.dataset, prepared.planner.listed)
        # The sheet is about tasks, which are not asked of a twin or a still of the same frames.
        plain = [entry for entry in accepted if not entry.excerpt.variant]
        rows_of = rows_by_clip(sheet, plain, prepared.planner.timeline_of)
        for entry in plain:
            for row in (row for row in rows_of[entry.clip_id] if is_outdated(row, entry.footage)):
                earlier[entry.clip_id].add(row.cells["graded_footage"])
                table.put(row.number, "graded_footage", entry.footage)
        if table.edits:
            table.save()

    graders = [Grades(path, prepared) for path in grade_files(workspace.grades).values()]
    carried = [grades.carry_over(accepted) for grades in graders]
    rulings = grading.adjudicator()
    carried.append(rulings.carry_over(accepted))
    keys = {old: new for grades in (*graders, rulings) for old, new in grades.moved_keys.items()}
    for found in carried:
        for clip_id, footage in found.items():
            earlier[clip_id] |= footage
    keys |= _new_keys(prepared, earlier)
    for path in (workspace.graded_answers, workspace.dropped, workspace.vetted):
        if path.exists():
            _replace_keys(read_table(path), "key", keys)
    _replace_keys(written_table(workspace.written, workspace.dataset.encoding), "rewrite_of", keys)


def _new_keys(
    prepared: PreparedDataset, earlier: Mapping[str, set[str]]
) -> dict[tuple[str, str], str]:
    """Today's key of each clip and question, by its file name and its key on earlier footage."""
    keys = {}
    for entry in prepared.entries:
        for old in earlier[entry.clip_id]:
            keys[entry.filename, clip_key(old, entry)] = clip_key(entry.footage, entry)
        for asked in gradable(prepared, entry.clip_id):
            for question in (asked.question, asked.question.under_crop("")):
                clips = prepared.clips_of(question)
                for old, *others in product(*({c.footage, *earlier[c.clip_id]} for c in clips)):
                    then = replace(question, other_footage=others).under_crop(question.crop)
                    for key in then.grade_keys(old):
                        keys[entry.filename, key] = prepared.key_of(question)
    return keys


def _replace_keys(table: Table, column: str, keys: dict[tuple[str, str], str]) -> None:
    """Update a column of keys. `keys` maps a file name and an old key to the new key."""
    rows = {number: dict(zip(table.columns, cells, strict=False)) for number, cells in table.rows()}
    present = {row.get("key") for row in rows.values()}
    by_key = {old: new for (_, old), new in keys.items()}
    for number, row in rows.items():
        old = row.get(column, "")
        new = keys.get((row.get("filename", ""), old)) or by_key.get(old)
        if new and new != old and new not in present:
            table.put(number, column, new)
    if table.edits:
        table.save()
