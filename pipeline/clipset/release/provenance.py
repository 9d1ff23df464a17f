"""A release's rows, counted by where they and their labels come from."""

from collections import Counter

from clipset.records import Row
from clipset.release.reader import Release

COLUMNS = (
    "source", "source_license", "label_origin", "source_revision", "source_url", "source_doi",
    "attribution",
)  # fmt: skip


def tabulate(release: Release) -> list[Row]:
    counts = Counter(tuple(row.get(column) for column in COLUMNS) for row in release.rows)
    return [
        dict(zip(COLUMNS, values, strict=True)) | {"rows": counts[values]}
        for values in sorted(counts, key=str)
    ]
