"""Writing the `examples` config: each question with its prompt, pictures and target."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from clipset.base import files
from clipset.evaluate.prompts import Benchmark, fields_for
from clipset.evaluate.setup import Setup
from clipset.publish import shards
from clipset.publish.contents import PublicRecord
from clipset.publish.features import example_features
from clipset.publish.repeated import write_by_clip
from clipset.records import Row
from clipset.release.examples import CONFIG, fields_of, modality_of
from clipset.release.info import ReleaseInfo
from clipset.release.questions import clip_ids_in, question_of


class Examples:
    def __init__(self, info: ReleaseInfo, contents: PublicRecord, root: Path) -> None:
        """Media are read from `root`."""
        self._info, self._lines, self._root = info, contents.questions, root
        self._row_of = {row.clip_id: row for row in contents.rows}
        self._benchmark, self._setup = Benchmark.of(info), Setup(modality=modality_of(info))

    def shards(self) -> Iterator[shards.Shard]:
        """The config's shards. Which one holds a question depends on no label and no result."""
        by_split: dict[str, shards.Weighed] = defaultdict(list)
        counted: set[str] = set()
        for line in sorted(self._lines, key=clip_ids_in):
            first_shown = set(clip_ids_in(line)) - counted
            counted |= first_shown
            weight = sum(shards.size_of(self._media(clip), self._root) for clip in first_shown)
            by_split[line["split"]].append((line, weight))
        for name, members in shards.by_ranges(CONFIG, by_split):
            lines = [line for line, _ in members]
            yield shards.Shard(name, len(lines), self._recipe(lines), partial(self._write, lines))

    def _recipe(self, lines: list[Row]) -> str:
        media = [self._media(clip_id) for line in lines for clip_id in clip_ids_in(line)]
        texts = list(map(self._texts, lines))
        return files.digest(texts, media, self._setup.modality, self._benchmark.grid)

    def _write(self, lines: list[Row], path: Path) -> None:
        def example(line: Row, pictures: list[bytes]) -> Row:
            images = [{"bytes": picture, "path": None} for picture in pictures]
            return self._texts(line) | {"images": images}

        write_by_clip(path, example_features(self._info), lines, self._pictures, example)

    def _texts(self, line: Row) -> Row:
        rows = [self._row_of[clip_id] for clip_id in clip_ids_in(line)]
        prompt = self._benchmark.prompt(question_of(line, self._info), rows, self._setup)
        return fields_of(line, self._info) | {"prompt": prompt}

    def _media(self, clip_id: str) -> list[tuple[str, str | None]]:
        row = self._row_of[clip_id]
        return list(row.media(fields_for(row, self._setup)))

    def _pictures(self, clip_id: str) -> list[bytes]:
        stored = shards.read_media(self._media(clip_id), self._root)
        shown = self._benchmark.media(self._row_of[clip_id], stored, self._setup)
        return [picture for _, picture in shown]
