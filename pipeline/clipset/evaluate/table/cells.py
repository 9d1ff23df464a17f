"""The columns of a results table, and its caption, as text. Every format prints these."""

from collections.abc import Callable, Iterator, Sequence

from clipset.answers.reading import READER
from clipset.base.text import count
from clipset.evaluate.statistics import ALPHA, Figure
from clipset.evaluate.table import Column, ResultsTable, TableRow

EMPTY = "\N{EN DASH}"
DRAFTED, VETTED = "\N{DAGGER}", "\N{DOUBLE DAGGER}"
Cell = Callable[[TableRow], str]


def _shown(amount: float | None, form: str, scale: float = 1) -> str:
    return EMPTY if amount is None else form.format(amount * scale)


EXTRAS: dict[str, dict[str, Cell]] = {
    "abstained": {"Abstained": lambda row: _shown(row.abstained, "{:.1%}")},
    "unread": {"Unread": lambda row: _shown(row.unparsed, "{:.1%}")},
    "recall": {},  # A column for each class that the table has.
    "time": {"Seconds": lambda row: _shown(row.usage.seconds, "{:,.2f}")},
    "tokens": {
        "Tokens in": lambda row: _shown(row.usage.input_tokens, "{:,.0f}"),
        "Tokens out": lambda row: _shown(row.usage.output_tokens, "{:,.0f}"),
    },
    "cost": {"Cost of 1,000": lambda row: _shown(row.usage.cost, "${:,.2f}", 1000)},
}
"""The columns that can be added, with their headings."""


def grid(table: ResultsTable, show: Sequence[str] = ()) -> tuple[list[str], list[list[str]]]:
    """The headings, and the cells of each of `table.all_rows`."""
    columns: list[tuple[str, Cell]] = [
        ("Model", label),
        ("n", lambda row: f"{row.n:,}"),
        ("Judged accuracy" if table.judged else "Accuracy", Figure.describe),
        ("95% interval", _interval),
        ("Rank", lambda row: span(row.rank)),
    ]
    if any(row.pictures for row in table.rows):
        columns.insert(1, ("Pictures", lambda row: span(row.pictures)))
    if table.judge and not table.judged:
        columns.append(("Judged", _judged))
    columns += [(heading(table, column), _in_column(column)) for column in table.columns]
    for name in show:
        columns += _recalls(table) if name == "recall" else EXTRAS[name].items()
    lines = [[cell(row) for _, cell in columns] for row in table.all_rows]
    return [name for name, _ in columns], lines


def classes(table: ResultsTable) -> list[str]:
    return sorted({name for row in table.all_rows for name in row.recall})


def _recalls(table: ResultsTable) -> list[tuple[str, Cell]]:
    def cell(name: str) -> Cell:
        return lambda row: _shown(row.recall.get(name), "{:.1%}")

    return [(f"Recall of {name}", cell(name)) for name in classes(table)]


def label(row: TableRow) -> str:
    """The row's name, with a sign if the model drafted or filtered questions."""
    says_blind = row.kind != "blind" or "text_only" in row.model
    name = row.model if says_blind else f"{row.model} (blind)"
    return name + (DRAFTED if row.drafted else "") + (VETTED if row.vetted else "")


def span(ends: tuple[int, int] | None) -> str:
    return EMPTY.join(map(str, dict.fromkeys(ends))) if ends else EMPTY


def heading(table: ResultsTable, column: Column) -> str:
    """A value that is a number, or one of several tags' values, needs its tag's name too."""
    one_tag = len({tuple(other.tags) for other in table.columns}) == 1
    values = (
        value if one_tag and value[:1].isalpha() else f"{tag} {value}"
        for tag, value in column.tags.items()
    )
    return f"{', '.join(values)} (n={column.n:,})"


def _interval(row: TableRow) -> str:
    return EMPTY.join(f"{100 * end:.1f}" for end in row.interval) if row.interval else EMPTY


def _in_column(column: Column) -> Cell:
    return lambda row: row.cells[column.name].describe() if column.name in row.cells else EMPTY


def _judged(row: TableRow) -> str:
    if row.judged_accuracy is None:
        return f"{row.unjudged:,} unjudged" if row.unjudged else EMPTY
    share = row.model_copy(update={"accuracy": row.judged_accuracy}).describe()
    return f"{share} (partial: {row.unjudged:,} unjudged)" if row.unjudged else share


def caption(table: ResultsTable, show: Sequence[str] = ()) -> list[str]:
    """The sentences that a reader needs to trust the table."""
    return [*method(table), *notes(table, show)]


def notes(table: ResultsTable, show: Sequence[str] = ()) -> list[str]:
    """The second part of the caption, which is about single rows and columns."""
    return [*_extras(show), *_biases(table), *_row_notes(table)]


def method(table: ResultsTable) -> Iterator[str]:
    """The first part of the caption, which says how the figures were computed."""
    mean = (
        f"the mean over the values of {table.mean_over}, which count equally"
        if table.mean_over
        else "the mean over questions"
    )
    tasks = f" of the tasks {', '.join(table.tasks)}" if len(table.tasks) > 1 else ""
    yield (
        f"Accuracy on {count(table.n, 'question')}{tasks} ({', '.join(table.splits)}), as {mean}."
    )
    if tags := dict.fromkeys(" and ".join(column.tags) for column in table.columns):
        yield f"The columns divide the questions by {', and by '.join(tags)}."
    yield (
        "The independent unit is the group of related clips, such as those from one video; "
        f"the questions are in {count(table.groups, 'group')}."
    )
    if table.pairs:
        yield (
            "A rank is the range that paired permutation tests leave open, on the questions that "
            f"both models answered, at {ALPHA:.0%} with Holm's correction for "
            f"{count(len(table.pairs), 'pair')}."
        )
        # Even if one model wins in every group, p is the chance of that, in either direction.
        if len(table.pairs) * 0.5 ** (max(pair.groups for pair in table.pairs) - 1) > ALPHA:
            yield "With so few groups, no difference can be significant."
    if any(row.cut_off_wrong for row in table.all_rows):
        yield (
            "A reply is cut off if the model or its filter ended it without an answer. It counts "
            "as wrong."
        )
    if table.judge:
        yield f"Judged accuracy counts the text replies that {table.judge} accepted as right."
    if table.without:
        yield f"Questions that vetting flagged ({', '.join(table.without)}) are left out."


def _extras(show: Sequence[str]) -> Iterator[str]:
    if "unread" in show:
        yield (
            f"An unread reply has no answer that clipset's rule (revision {READER}) could find, "
            "and counts as wrong."
        )
    if "recall" in show:
        yield "Recall is the accuracy on the questions whose answer is that class."
    if {"time", "tokens"}.intersection(show):
        yield "Time and tokens are the average per reply."
    if "cost" in show:
        yield "The cost is for 1,000 replies, in US dollars."


def _biases(table: ResultsTable) -> Iterator[str]:
    if any(row.drafted for row in table.all_rows):
        yield f"{DRAFTED} This model drafted some of the questions, which may favour it."
    if any(row.vetted for row in table.all_rows):
        yield f"{VETTED} This model was used to filter the questions, which biases its score."
    if table.filter_models:
        yield f"The questions were filtered with {', '.join(table.filter_models)}."


def _row_notes(table: ResultsTable) -> Iterator[str]:
    if any(row.kind == "blind" for row in table.references):
        yield "A blind (text_only) run saw no pictures."
    by_name = {row.model: row for row in table.all_rows}
    for row in table.all_rows:
        if row.method:
            yield f"{row.model}: {row.method.rstrip('.')}."
        if row.settings and "@" in row.model and not row.full_run:
            yield f"{row.model} was run with {row.settings}."
        if row.guesses:
            yield (
                f"On the {count(row.n, 'question')} of {row.model}, the constant answer scores "
                f"{row.guesses['constant']:.1%} and chance {row.guesses['chance']:.1%}."
            )
        full = by_name.get(row.full_run or "")
        if full and row.gap and not row.n == full.n == row.gap.n:
            yield (
                f"On the {count(row.gap.n, 'question')} that both answered, {row.model} scores "
                f"{row.gap.accuracy:.1%} and {full.model} "
                f"{row.gap.own_accuracy:.1%}."
            )
