"""A results table as Markdown, and as CSV."""

import csv
import io
from collections.abc import Sequence

from clipset.base.markdown import escaped
from clipset.base.text import as_text
from clipset.evaluate.table.model import Figure, ResultsTable, TableRow
from clipset.evaluate.table.wording import caption, grid

FIGURE_FIELDS = ("n", "of", "partial", "accuracy", "low", "high")
EXTRA_FIELDS = {
    "abstained": ["abstained"],
    "unread": ["unparsed"],
    "time": ["seconds"],
    "tokens": ["input_tokens", "output_tokens"],
    "cost": ["cost"],
}


def as_markdown(table: ResultsTable, show: Sequence[str] = ()) -> str:
    headings, lines = grid(table, show)
    header, *body = ([escaped(cell) for cell in line] for line in [headings, *lines])
    rule = ["---", *["--:"] * (len(header) - 1)]
    rows = "".join(f"| {' | '.join(line)} |\n" for line in [header, rule, *body])
    return f"{rows}\n{escaped(' '.join(caption(table, show)))}\n"


def as_csv(table: ResultsTable, show: Sequence[str] = ()) -> str:
    """One line for each row, with one number in each cell. Shares are fractions."""
    extras = ["judged_accuracy", "unjudged"] if table.judge else []
    extras += [field for name in show for field in EXTRA_FIELDS[name]]
    header = ["model", "kind", *FIGURE_FIELDS, "best_rank", "worst_rank", "drafted", "vetted"]
    header += ["mean_over", "groups", *extras]
    header += [f"{column.name} {field}" for column in table.columns for field in FIGURE_FIELDS]
    lines: list[Sequence[object]] = [header]
    lines += [_csv_line(table, row, extras) for row in table.all_rows]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, line) for line in lines)
    return text.getvalue()


def _csv_line(table: ResultsTable, row: TableRow, extras: list[str]) -> list[object]:
    fields = dict(row) | dict(row.usage)
    return [
        row.model,
        row.kind,
        *_numbers(row),
        *(row.rank or (None, None)),
        row.drafted,
        " ".join(row.vetted),
        table.mean_over,
        row.groups,
        *(fields[name] for name in extras),
        *(number for column in table.columns for number in _numbers(row.cells.get(column.name))),
    ]


def _numbers(figure: Figure | None) -> list[object]:
    if figure is None:
        return [None] * len(FIGURE_FIELDS)
    return [figure.n, figure.of, figure.partial, figure.accuracy, *(figure.interval or [None] * 2)]


def _inert(cell: object) -> object:
    return as_text(" ".join(cell.split())) if isinstance(cell, str) else cell
