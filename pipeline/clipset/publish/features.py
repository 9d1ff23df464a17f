"""The declared type of each column, from which Parquet, the card and Croissant all follow."""

from collections.abc import Collection

from datasets import Features, Image, List, Value, Video

from clipset.records import MANIFEST_FIELDS, OWN_QUESTION_FIELDS, QUESTION_FIELDS
from clipset.records.settings import Dataset
from clipset.release import examples, schema
from clipset.release.info import ReleaseInfo
from clipset.release.manifest import ManifestRow

TEXT, NUMBER, WHOLE_NUMBER, FLAG = map(Value, ("string", "float64", "int64", "bool"))
IMAGE = Image()
# Decoding would need torch for every row, even to read only its filmstrip.
VIDEO = Video(decode=False)
PER_TASK = {"label_origin": TEXT, "difficulty": NUMBER, "unstable": FLAG}
FIELDS = dict.fromkeys((*MANIFEST_FIELDS, *OWN_QUESTION_FIELDS), TEXT) | {
    "video": VIDEO,
    "frames": List(IMAGE),
    "filmstrip": IMAGE,
    "image": IMAGE,
    "frames_sha256": List(TEXT),
    "duration_sec": NUMBER,
    "tier": WHOLE_NUMBER,
    "index": WHOLE_NUMBER,
    **PER_TASK,
}
ADDED = {
    "clip_ids": List(TEXT),
    "tolerance_sec": NUMBER,
    "clip_seconds": NUMBER,
    "picture_size": List(WHOLE_NUMBER),
}


def features_of(info: ReleaseInfo | Dataset, row: ManifestRow) -> dict[str, Features]:
    """The column types of each config, with the columns in the order of `row`."""
    declared = FIELDS | dict.fromkeys([*info.tasks, *info.context], TEXT)
    declared |= {f"{task}_{name}": kind for task in info.tasks for name, kind in PER_TASK.items()}
    return {
        config: Features({name: declared[name] for name in columns})
        for config, columns in schema.configs(row).items()
    }


def question_features(tags: list[str], line: Collection[str] = ()) -> Features:
    """The column types of the questions. Any `line` of them tells which added fields they have."""
    added = {name: kind for name, kind in ADDED.items() if name in line and name not in tags}
    typed = {"options": List(TEXT), "alternatives": List(TEXT), **PER_TASK}
    typed |= dict.fromkeys(("frame_times", "tile_times"), List(NUMBER)) | added
    return Features({name: typed.get(name, TEXT) for name in (*QUESTION_FIELDS, *added, *tags)})


def example_features(info: ReleaseInfo) -> Features:
    typed = {"images": List(IMAGE), "alternatives": List(TEXT), "clip_ids": List(TEXT)}
    names = (*examples.COLUMNS, *examples.tag_columns(info).values())
    return Features({name: typed.get(name, TEXT) for name in names})
