"""The tables of a task's results, as plain text. The card and the report both print these."""

from collections.abc import Iterator
from itertools import compress, groupby
from typing import NamedTuple

from clipset.evaluate.statistics import Figure
from clipset.evaluate.table import ResultsTable, TableRow
from clipset.evaluate.table.cells import EMPTY, caption, grid, heading, label
from clipset.publish.gate import TaskResults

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
