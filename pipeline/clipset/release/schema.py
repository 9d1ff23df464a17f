"""The columns of the Parquet files, as Arrow, the `datasets` library and a card each name them."""

import json
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from clipset.records import Row
from clipset.release.manifest import MEDIA_FIELDS

FOLDERS = {"default": "data", "filmstrip": "filmstrip"}
MEDIUM = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


@dataclass(frozen=True)
class Kind:
    arrow: pa.DataType
    feature: dict[str, Any]
    card: dict[str, Any]


def _value(arrow: pa.DataType, dtype: str) -> Kind:
    return Kind(arrow, {"_type": "Value", "dtype": dtype}, {"dtype": dtype})


def _list(kind: Kind) -> Kind:
    feature = {"_type": "List", "feature": kind.feature}
    return Kind(pa.list_(kind.arrow), feature, {"list": kind.card["dtype"]})


TEXT = _value(pa.string(), "string")
NUMBER = _value(pa.float64(), "float64")
WHOLE_NUMBER = _value(pa.int64(), "int64")
FLAG = _value(pa.bool_(), "bool")
IMAGE = Kind(MEDIUM, {"_type": "Image"}, {"dtype": "image"})
# Decoding would need torch for every row, even to read only its filmstrip.
VIDEO = Kind(MEDIUM, {"_type": "Video", "decode": False}, {"dtype": {"video": {"decode": False}}})
KINDS = {
    "video": VIDEO,
    "frames": _list(IMAGE),
    "filmstrip": IMAGE,
    "image": IMAGE,
    "frames_sha256": _list(TEXT),
    "duration_sec": NUMBER,
    "tier": WHOLE_NUMBER,
    "index": WHOLE_NUMBER,
}


def configs(row: Row) -> dict[str, dict[str, Kind]]:
    """The columns of each config, for rows like `row`."""
    columns = {name: _kind(name) for name in row}
    if not row.get("filmstrip"):
        return {"default": columns}
    heavy = set(MEDIA_FIELDS) - {"filmstrip"}
    return {"default": columns, "filmstrip": {n: k for n, k in columns.items() if n not in heavy}}


def arrow_schema(columns: dict[str, Kind]) -> pa.Schema:
    features = {name: kind.feature for name, kind in columns.items()}
    return pa.schema(
        [(name, kind.arrow) for name, kind in columns.items()],
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )


def _kind(name: str) -> Kind:
    by_ending = {"difficulty": NUMBER, "unstable": FLAG}
    return KINDS.get(name) or by_ending.get(name.rpartition("_")[2], TEXT)
