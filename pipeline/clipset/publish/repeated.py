"""Parquet files with a row for each question, which do not store a picture for each question.

Parquet's dictionary encoding stores equal values once in each row group. So the questions of a
clip are kept in one row group.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import Features

from clipset.records import Row
from clipset.release.questions import clip_ids_in

EXPANDED_BYTES, EXPANDED_ROWS = 64_000_000, 100
"""A reader expands a whole row group in memory, so this counts each copy of a picture."""
DICTIONARY_BYTES = 2**30
"""Larger than any row group. Parquet stops sharing values when its dictionary is full."""
CLIPS_IN_MEMORY = 16

Pictured = list[tuple[Row, list[bytes]]]


def write_by_clip(
    path: Path,
    columns: Features,
    lines: list[Row],
    pictures_of: Callable[[str], list[bytes]],
    row_of: Callable[[Row, list[bytes]], Row],
) -> None:
    """Write a row for each line of questions.jsonl, in the order of their clips.

    `pictures_of` takes a clip's id. `row_of` takes a line and the pictures of all its clips.
    """
    arrow = columns.arrow_schema
    with pq.ParquetWriter(
        path,
        arrow,
        compression="zstd",
        dictionary_pagesize_limit=DICTIONARY_BYTES,
        # Statistics would copy whole pictures into the footer.
        write_statistics=False,
        write_page_index=True,
    ) as writer:
        for group in _expanded_groups(_runs(lines, lru_cache(CLIPS_IN_MEMORY)(pictures_of))):
            writer.write_table(pa.Table.from_pylist([row_of(*pair) for pair in group], arrow))


def _runs(
    lines: list[Row], pictures_of: Callable[[str], list[bytes]]
) -> Iterator[tuple[Pictured, int]]:
    """The questions of each clip, with their bytes. Too many for one row group come in parts."""
    for _, of_clip in groupby(sorted(lines, key=clip_ids_in), itemgetter("clip_id")):
        run: Pictured = []
        size = 0
        for line in of_clip:
            pictures = [one for clip_id in clip_ids_in(line) for one in pictures_of(clip_id)]
            weight = sum(map(len, pictures))
            if run and size + weight > EXPANDED_BYTES:
                yield run, size
                run, size = [], 0
            run.append((line, pictures))
            size += weight
        yield run, size


def _expanded_groups(runs: Iterator[tuple[Pictured, int]]) -> Iterator[Pictured]:
    group: Pictured = []
    size = 0
    for run, weight in runs:
        if group and (len(group) + len(run) > EXPANDED_ROWS or size + weight > EXPANDED_BYTES):
            yield group
            group, size = [], 0
        group += run
        size += weight
    yield group
