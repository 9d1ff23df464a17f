"""A results table as a figure for print. It is black and grey, and shapes tell the rows apart."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from clipset.evaluate.statistics import Figure
from clipset.evaluate.table import ResultsTable
from clipset.evaluate.table.cells import heading, label

FONT = "DejaVu Sans"
STYLE: dict[Any, object] = {
    "font.family": FONT,
    "font.size": 8,
    "text.parse_math": False,  # A dollar sign in a name is only a dollar sign.
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3.
    "svg.hashsalt": "clipset",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
}
UNDATED: dict[str, dict[str, str | None]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {"Software": None},
}
"""The metadata for each format, so that the same table gives the same file."""
MARKERS = {"model": "o", "blind": "s", "ablation": "^", "people": "D"}
GUESS_MARKERS = {"chance": "|", "constant": "x"}
WIDTH, LINE_HEIGHT, PANEL_MARGIN = 6.5, 0.15, 0.75
"""In inches. The width is that of a page's text."""
PANELS_ACROSS, LABEL_WIDTH, TITLE_WIDTH, MOST_LINES = 3, 34, 24, 3


def as_figure(table: ResultsTable, file_format: str) -> bytes:
    """A dot and an interval for each row, in one panel for the total and one for each column."""
    return _figure([table], file_format, dpi=300)


def totals_figure(tables: Sequence[ResultsTable]) -> bytes:
    """A PNG for a dataset card: the totals of each table, one below the other. No ablations."""
    totals = []
    for table in tables:
        references = [row for row in table.references if not row.full_run]
        totals.append(table.model_copy(update={"columns": [], "references": references}))
    return _figure(totals, "png", dpi=150)


def _figure(tables: Sequence[ResultsTable], file_format: str, dpi: int) -> bytes:
    heights = [_height(table) for table in tables]
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE)
        canvas = mpl.figure.Figure((WIDTH, sum(heights)), layout="constrained")
        places = canvas.add_gridspec(len(tables), height_ratios=heights)
        for n, table in enumerate(tables):
            title = table.tasks[0] if len(tables) > 1 else "All questions"
            _draw_panels(canvas.add_subfigure(places[n]), table, title)
        drawn = io.BytesIO()
        canvas.savefig(drawn, format=file_format, dpi=dpi, metadata=UNDATED[file_format])
    return drawn.getvalue()


def _labels(table: ResultsTable) -> list[str]:
    return [_wrapped(label(row), LABEL_WIDTH) for row in table.all_rows]


def _panels_down(table: ResultsTable) -> int:
    return math.ceil((1 + len(table.columns)) / PANELS_ACROSS)


def _height(table: ResultsTable) -> float:
    row_height = LINE_HEIGHT * max(2, *(text.count("\n") + 1 for text in _labels(table)))
    return _panels_down(table) * (len(table.all_rows) * row_height + PANEL_MARGIN)


def _draw_panels(canvas: SubFigure, table: ResultsTable, title: str) -> None:
    rows, down = table.all_rows, _panels_down(table)
    panels: list[tuple[str, Mapping[int, Figure]]] = [
        (f"{title} (n={table.n:,})", dict(enumerate(rows)))
    ]
    for column in table.columns:
        cells = {
            n: row.cells[column.name] for n, row in enumerate(rows) if column.name in row.cells
        }
        panels.append((heading(table, column), cells))
    slots = canvas.subplots(down, math.ceil(len(panels) / down), sharey=True, squeeze=False)
    for axes, (words, figures) in zip(slots.flat, panels, strict=False):
        axes.set_title(_wrapped(words, TITLE_WIDTH), fontsize=8)
        axes.set_yticks(range(len(rows)), _labels(table))
        _draw(axes, table, figures)
    for axes in slots.flat[len(panels) :]:
        axes.set_visible(False)
    kind = "Judged accuracy" if table.judged else "Accuracy"
    mean = _wrapped(table.mean_over or "questions", LABEL_WIDTH)
    caption = f"{kind} (%): mean over {mean}, with 95% intervals by group"
    for place, row in enumerate(rows):
        for name, share in row.guesses.items():
            slots[0, 0].plot(100 * share, place, marker=GUESS_MARKERS[name], color="0.4", ms=6)
    if any(row.guesses for row in rows):
        caption += "\nOn a partial row's own questions: | chance, x best constant answer"
    canvas.supxlabel(caption, fontsize=8)


def _draw(axes: Axes, table: ResultsTable, figures: Mapping[int, Figure]) -> None:
    rows = table.all_rows
    axes.set(xlim=(-4, 104), xticks=range(0, 101, 25), ylim=(len(rows) - 0.4, -0.7))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="0.9", linewidth=0.5)
    if table.rows and table.references:
        axes.axhline(len(table.rows) - 0.5, color="0.6", linewidth=0.5)
    for place, figure in figures.items():
        kind, percent = rows[place].kind, 100 * figure.accuracy
        ink = "black" if kind == "model" else "0.4"
        if figure.interval:
            axes.plot([100 * end for end in figure.interval], [place] * 2, color=ink, linewidth=1)
        axes.plot(
            percent,
            place,
            marker=MARKERS.get(kind, "x"),
            markersize=4.5,
            color=ink,
            markerfacecolor="white" if figure.partial else ink,
        )
        axes.annotate(
            figure.describe().replace("%", ""),
            (percent, place),
            xytext=(0, 4),
            textcoords="offset points",
            # Near either end of the axis, the text shifts inwards.
            horizontalalignment="left" if percent < 25 else "right" if percent > 75 else "center",
            fontsize=6.5,
            color=ink,
            in_layout=False,
        )


def _wrapped(text: str, width: int) -> str:
    """A character that the font lacks is written as its code. Of a long text, both ends stay."""
    words = " ".join(text.split())
    shown = "".join(c if ord(c) in _drawable() else f"[U+{ord(c):04X}]" for c in words)
    if len(shown) > width * MOST_LINES:
        shown = f"{shown[:width]}\N{HORIZONTAL ELLIPSIS}{shown[-width:]}"
    return textwrap.fill(shown, width)


@cache
def _drawable() -> frozenset[int]:
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[FONT])))
    return frozenset(font.get_charmap())
