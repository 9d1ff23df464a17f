"""The gate for results on withheld answers: only the total of each run passes.

A rank, a clustered interval, a recall or a score by tag follows from which questions a model
got right. Even whether a reply abstains can follow from the answer. So none of them is copied.
"""

from typing import Any

from clipset.base.stats import wilson
from clipset.evaluate.figures import Gap
from clipset.evaluate.table.model import ResultsTable, TableRow
from clipset.publish.contents import RunDetails, TaskResults

SAFE_RESULT_FIELDS = (
    "model", "kind", "n", "of", "partial", "groups", "setup", "method", "full_run", "usage",
    "cut_off_wrong", "drafted", "vetted",
)  # fmt: skip
SAFE_TABLE_FIELDS = ("n", "groups", "tasks", "splits", "judge", "filter_models")
SAFE_DETAILS = ("kind", "providers", "fps")
DIGITS = 9
"""Rounding hides the order in which the marks were added up."""


def only_totals(results: TaskResults, chance: float | None) -> TaskResults:
    """`chance` is what a random answer scores, if that is known without the answers."""
    table = results.table
    totals = {row.model: _total(row) for row in table.all_rows if row.interval}
    references = [_with_gap(totals[row.model], totals) for row in table.references if row.interval]
    references += [
        TableRow(**_copied(row, SAFE_RESULT_FIELDS), accuracy=chance, interval=None)
        for row in table.references
        if row.kind == "chance" and chance is not None
    ]
    rows = [totals[row.model] for row in table.rows]
    return TaskResults(
        task=results.task,
        table=ResultsTable(
            **_copied(table, SAFE_TABLE_FIELDS),
            rows=sorted(rows, key=lambda row: (row.partial, -row.accuracy, row.model)),
            references=references,
            pairs=[],
        ),
        details={
            name: RunDetails(**_copied(details, SAFE_DETAILS))
            for name, details in results.details.items()
        },
        is_withheld=True,
    )


def _copied(record: object, fields: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in fields}


def _total(row: TableRow) -> TableRow:
    accuracy, judged = round(row.accuracy, DIGITS), row.judged_accuracy
    return TableRow(
        **_copied(row, SAFE_RESULT_FIELDS),
        accuracy=accuracy,
        interval=wilson(accuracy, row.groups),
        judged_accuracy=None if judged is None or row.unjudged else round(judged, DIGITS),
    )


def _with_gap(row: TableRow, totals: dict[str, TableRow]) -> TableRow:
    """An ablation's gap, if it is the difference of two totals on the same questions."""
    full = totals.get(row.full_run or "")
    if not full or full.partial or row.partial:
        return row
    gap = full.accuracy - row.accuracy
    paired = Gap(n=row.n, accuracy=row.accuracy, own_accuracy=full.accuracy, gap=gap, interval=None)
    return row.model_copy(update={"gap": paired})
