"""A results table as Markdown, CSV or LaTeX. The LaTeX is ASCII, and needs only booktabs."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence

from clipset.base.text import as_text, escaped, nfc
from clipset.evaluate.statistics import Figure
from clipset.evaluate.table import ResultsTable, TableRow
from clipset.evaluate.table.cells import (
    DRAFTED,
    EMPTY,
    VETTED,
    caption,
    classes,
    grid,
    method,
    notes,
)

COMMANDS = {char: f"\\{char}" for char in "#$%&_{}"} | {
    # After the `\\` that ends a row, a bare bracket or star would be read as its argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    EMPTY: r"\textendash{}",
    "\N{EM DASH}": r"\textemdash{}",
    "\N{RIGHT SINGLE QUOTATION MARK}": r"\textquoteright{}",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{DEGREE SIGN}": r"$^\circ$",
    DRAFTED: r"$^\dagger$",
    VETTED: r"$^\ddagger$",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "œ": r"\oe{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "π": r"$\pi$",
}
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc", strict=True)
)  # fmt: skip
"""The command for each combining accent."""
LIGATURE = re.compile(r"([-',])(?=\1)")
FIGURE_FIELDS = ("n", "of", "partial", "accuracy", "low", "high")
COUNT_FIELDS = ("cut_off_wrong", "missing_replies")
EXTRA_FIELDS = {
    "abstained": ["abstained"],
    "unread": ["unparsed"],
    "recall": [],
    "time": ["seconds"],
    "tokens": ["input_tokens", "output_tokens"],
    "cost": ["cost"],
}


def as_latex(table: ResultsTable, show: Sequence[str] = ()) -> str:
    headings, lines = grid(table, show)
    body = [" & ".join(map(latex_text, line)) + r" \\" for line in lines]
    if table.rows and table.references:
        body.insert(len(table.rows), r"\midrule")
    remarks = list(map(latex_text, notes(table, show)))
    caption = "\n".join(map(latex_text, method(table)))
    parts = [
        r"% Needs \usepackage{booktabs}. With graphicx too, a wide table shrinks to fit.",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{caption}}}",
        r"\smallskip",
        r"\sbox0{%",
        rf"\begin{{tabular}}{{l{'r' * (len(headings) - 1)}}}",
        r"\toprule",
        " & ".join(map(_stacked, headings)) + r" \\",
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\ifdefined\resizebox\ifdim\wd0>\linewidth",
        r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
        r"\usebox0",
        *([r"\par\smallskip\raggedright\footnotesize", *remarks] if remarks else []),
        r"\end{table}",
    ]
    return "\n".join(parts) + "\n"


def latex_text(text: str) -> str:
    """A character that pdflatex has no glyph for is written as its code, such as U+4E2D."""
    return LIGATURE.sub(r"\1{}", "".join(map(_character, nfc(" ".join(text.split())))))


def _character(char: str) -> str:
    if char in COMMANDS:
        return COMMANDS[char]
    if char.isascii() and char.isprintable():
        return char
    letter, *accents = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in ACCENTS:
        return f"\\{ACCENTS[accents[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"


def _stacked(heading: str) -> str:
    """A tag's heading takes a line for each value and one for its n, to keep the column narrow."""
    lines = re.split(r", | (?=\(n=)", heading)
    stack = r"\strut\\".join(map(latex_text, lines))
    return rf"\shortstack[r]{{{stack}}}" if len(lines) > 1 else stack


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
    extras += [f"recall of {name}" for name in classes(table)] if "recall" in show else []
    extras += ["fewest_pictures", "most_pictures"] if any(r.pictures for r in table.rows) else []
    extras += [name for name in COUNT_FIELDS if any(dict(row)[name] for row in table.all_rows)]
    header += ["mean_over", "groups", *extras]
    header += [f"{column.name} {field}" for column in table.columns for field in FIGURE_FIELDS]
    lines: list[Sequence[object]] = [header]
    lines += [_csv_line(table, row, extras) for row in table.all_rows]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, line) for line in lines)
    return text.getvalue()


def _csv_line(table: ResultsTable, row: TableRow, extras: list[str]) -> list[object]:
    fields = dict(row) | dict(row.usage) | {f"recall of {c}": r for c, r in row.recall.items()}
    fields |= zip(("fewest_pictures", "most_pictures"), row.pictures or (), strict=False)
    return [
        row.model,
        row.kind,
        *_numbers(row),
        *(row.rank or (None, None)),
        row.drafted,
        " ".join(row.vetted),
        table.mean_over,
        row.groups,
        *(fields.get(name) for name in extras),
        *(number for column in table.columns for number in _numbers(row.cells.get(column.name))),
    ]


def _numbers(figure: Figure | None) -> list[object]:
    if figure is None:
        return [None] * len(FIGURE_FIELDS)
    return [figure.n, figure.of, figure.partial, figure.accuracy, *(figure.interval or [None] * 2)]


def _inert(cell: object) -> object:
    return as_text(" ".join(cell.split())) if isinstance(cell, str) else cell
