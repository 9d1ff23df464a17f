"""The configs of a release: where each one's Parquet files lie, and which columns it has."""

from clipset.release.manifest import MEDIA_FIELDS, ManifestRow

FOLDERS = {"default": "data"} | {
    name: name for name in ("filmstrip", "questions", "examples", "eval")
}


def configs(row: ManifestRow) -> dict[str, list[str]]:
    """The columns of each config of clips, for rows like `row`."""
    if not row.filmstrip:
        return {"default": list(row)}
    heavy = set(MEDIA_FIELDS) - {"filmstrip"}
    return {"default": list(row), "filmstrip": [name for name in row if name not in heavy]}
