"""The card's tables of results, and its list of what changed in each version.

The list comes from the pushed versions that this machine keeps. A copy is saved in git, so that a
clone without them writes the same card. Only public records are compared.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import compress, groupby
from pathlib import Path
from typing import NamedTuple

from clipset.base.console import notice
from clipset.base.text import count, some
from clipset.evaluate.statistics import Figure
from clipset.evaluate.table import ResultsTable, TableRow
from clipset.evaluate.table.cells import EMPTY, caption, grid, heading, label
from clipset.publish.gate import TaskResults
from clipset.records import Record
from clipset.release.diff import Comparable, content_digest, diff_of
from clipset.release.info import version_key
from clipset.release.reader import Release

COLUMNS_ACROSS, MOST_RECALLS = 6, 12


class Section(NamedTuple):
    title: str
    """Empty for the main table, and for a table that continues the one before."""
    header: list[str]
    lines: list[list[str]]
    notes: list[str]
    text_columns: int = 1
    """How many of the first columns hold words. The others hold numbers."""


def sections(results: TaskResults) -> list[Section]:
    table = results.table
    found = [_main(results), _runs(results), _ablations(table), *_by_tag(table)]
    return [_without_empty_columns(section) for section in found if section.lines]


def _without_empty_columns(section: Section) -> Section:
    kept = [any(cell != EMPTY for cell in column) for column in zip(*section.lines, strict=True)]
    header, *lines = (list(compress(line, kept)) for line in [section.header, *section.lines])
    return section._replace(header=header, lines=lines)


def _standing_alone(table: ResultsTable) -> ResultsTable:
    """The table without the ablations of its models."""
    references = [row for row in table.references if not row.full_run]
    return table.model_copy(update={"references": references})


def _main(results: TaskResults) -> Section:
    table = _standing_alone(results.table).model_copy(update={"columns": []})
    rows = table.all_rows
    show = ["abstained", "unread"] if any(row.unparsed is not None for row in rows) else []
    show += ["cost"] if any(row.usage.cost is not None for row in rows) else []
    notes = [" ".join(caption(table, show)), *_notes_on_runs(results)]
    return Section("", *grid(table, show), notes)


def _notes_on_runs(results: TaskResults) -> Iterator[str]:
    rows = results.table.all_rows
    if results.is_withheld and any(row.setup for row in rows):
        yield (
            "The answers are withheld, so only the total of each run is given. Its interval "
            "counts a group as one question."
        )
    for row in rows:
        if row.baseline:
            grown = " Its method describes the clips that it answered; others were added since."
            yield (
                f"{row.model} is a {row.baseline}, and not a vision-language model."
                + (grown if row.partial else "")
            )
    if judge := next((row.judge for row in rows if row.judge), None):
        checked = (
            f"On a random sample, graded without seeing its verdicts, it "
            f"{judge.agreement.describe()}."
            if judge.agreement
            else "No person has checked its verdicts."
        )
        yield (
            f"The judge is {judge.name}, with clipset's prompt {judge.prompt_digest}. {checked} "
            "Ranks, intervals and difficulty use the exact figure."
        )


def _runs(results: TaskResults) -> Section:
    lines = []
    for row in results.table.all_rows:
        if row.setup and not row.full_run:
            shares = [*list(row.recall.items())[:MOST_RECALLS], *row.headline_metrics().items()]
            figures = ", ".join(f"{name} {share:.1%}" for name, share in shares)
            cells = [row.setup, row.provider, row.settings, f"{row.fps:g}" if row.fps else None]
            cells.append(f"{figures} (partial)" if figures and row.partial else figures)
            lines.append([label(row), *(cell or EMPTY for cell in cells)])
    header = ["Model", "Shown", "Provider", "Settings", "Frames a second"]
    header.append("Recall by class, and other metrics")
    return Section("How each model was run", header, lines, [], len(header))


def _ablations(table: ResultsTable) -> Section:
    rows = [row for row in table.references if row.full_run]
    header = ["Model", "Shown", "Ablated", "Full run", "Gap, in points", "95% interval"]
    notes = ["An ablation and its full run are scored on the questions that both answered."]
    notes += [
        f"The text-only figure of {row.full_run} comes from an earlier prompt, which allowed "
        '"unclear". It may be too low.'
        for row in rows
        if row.gap and row.gap.invites_unclear
    ]
    if any(row.cut_off_wrong for row in rows):
        notes.append("A reply that was cut off counts as wrong.")
    lines = [[str(row.full_run), str(row.setup), *_compared(row)] for row in rows]
    return Section("Ablations", header, lines, notes, text_columns=2)


def _compared(row: TableRow) -> list[str]:
    if not (gap := row.gap):
        return [row.describe(), EMPTY, EMPTY, EMPTY]
    ablated = row.model_copy(update={"n": gap.n, "accuracy": gap.accuracy})
    full = Figure(n=gap.n, of=row.of, partial=gap.partial, accuracy=gap.own_accuracy)
    interval = " to ".join(f"{100 * end:+.1f}" for end in gap.interval or ())
    return [ablated.describe(), full.describe(), f"{100 * gap.gap:+.1f}", interval or EMPTY]


def _by_tag(table: ResultsTable) -> Iterator[Section]:
    rows = _standing_alone(table).all_rows
    for tag, of_tag in groupby(table.columns, key=lambda column: next(iter(column.tags))):
        columns = list(of_tag)
        alone = table.model_copy(update={"columns": columns})
        for start in range(0, len(columns), COLUMNS_ACROSS):
            shown = columns[start : start + COLUMNS_ACROSS]
            cells = [[row.cells.get(column.name) for column in shown] for row in rows]
            yield Section(
                "" if start else f"By {tag}",
                ["Model", *(heading(alone, column) for column in shown)],
                [
                    [label(row), *(cell.describe() if cell else EMPTY for cell in line)]
                    for row, line in zip(rows, cells, strict=True)
                ],
                [],
            )


class VersionChange(Record):
    version: str
    since: str
    changes: list[str]
    """Empty if the clips, questions and published answers stayed the same."""
    content: str
    """The `content_digest` of the version, which shows whether a saved copy still holds."""


class Versions(Record):
    versions: list[VersionChange] = []
    """The newest first."""


def list_changes(
    current: Comparable, earlier: Sequence[Path], saved_in: Path
) -> list[VersionChange]:
    """`earlier` has the folders of the versions before `current`, named by their version."""
    saved = {
        change.version: change for change in (Versions.cached(saved_in) or Versions()).versions
    }
    folders = {folder.name: folder for folder in earlier}
    kept: Callable[[str], Comparable] = lru_cache(2)(lambda version: Release(folders[version]))
    version = current.info.version
    listed: list[VersionChange] = []
    while True:
        before = (other for other in folders if version_key(other) < version_key(version))
        since, copy = max(before, key=version_key, default=None), saved.get(version)
        release = (kept(version) if version in folders else None) if listed else current
        if release and since and not (copy and version_key(copy.since) > version_key(since)):
            listed.append(_change(kept(since), release))
        elif copy and (listed or copy.content == content_digest(current)):
            listed.append(copy)
        elif listed or not _follows(version, saved):
            break
        else:
            notice(
                f"The card cannot list what changed in {version}, because the earlier versions "
                "are not on this machine. Run `dvc pull`, and build again."
            )
            break
        version = listed[-1].since
    if listed:
        Versions(versions=listed).save(saved_in)
    return listed


def _follows(version: str, saved: dict[str, VersionChange]) -> bool:
    """Whether some version before this one is known to have been pushed."""
    return any(version_key(change.since) < version_key(version) for change in saved.values())


def _change(old: Comparable, new: Comparable) -> VersionChange:
    diff = diff_of(old, new)
    had, has = ({q.question_id: q.answer is not None for q in r.questions} for r in (old, new))
    # An answer that is withheld on either side must not count as changed, nor as unchanged.
    relabelled = {
        change.question_id or (change.clip_id, change.task)
        for change in diff.relabelled
        if None not in (change.old, change.new) and change.task in new.info.task_names
    }
    numbers = [
        (len(diff.added), "clip", "added"),
        (len(diff.removed), "clip", "removed"),
        (len(diff.reencoded), "clip", "re-encoded"),
        (len(diff.moved), "clip", "moved to another split or group"),
        (len(has.keys() - had.keys()), "question", "added"),
        (len(had.keys() - has.keys()), "question", "removed"),
        (len(relabelled), "question", "relabelled"),
        (sum(had[key] > has[key] for key in had.keys() & has.keys()), "answer", "now withheld"),
        (sum(had[key] < has[key] for key in had.keys() & has.keys()), "answer", "now published"),
    ]
    changes = [f"{count(number, noun)} {verb}" for number, noun, verb in numbers if number]
    if diff.reworded:
        changes.append(f"wording, options or context changed in {some(diff.reworded)}")
    return VersionChange(
        version=new.info.version,
        since=old.info.version,
        changes=changes,
        content=content_digest(new),
    )
