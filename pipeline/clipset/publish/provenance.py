"""A release's rows, counted by where they and their labels come from."""

import json

import pandas as pd

from clipset.records import Row
from clipset.release.reader import Release

COLUMNS = (
    "source", "source_license", "label_origin", "source_revision", "source_url", "source_doi",
    "attribution",
)  # fmt: skip


def tabulate(release: Release) -> list[Row]:
    table = pd.DataFrame(release.rows, columns=COLUMNS)
    counted = table.groupby(list(COLUMNS), dropna=False).size().reset_index(name="rows")
    return list(json.loads(counted.to_json(orient="records")))
