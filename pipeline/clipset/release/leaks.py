"""Looking for whole private names, paths and notes in what is about to be public."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from clipset.project import Workspace
from clipset.release.about import read_about
from clipset.release.contents import Contents
from clipset.release.manifest import MEDIA_FIELDS, media_of
from clipset.text import fold

SHORTEST_NOTE = 4
# A name goes on through _ and -, so that a.mp4 is not found in data-a.mp4.
TOKEN = re.compile(r"[\w-]+|[./]")
Tokens = tuple[str, ...]


class Phrases:
    """Finds any of many phrases in a text, in time that does not grow with their number."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = {_tokens(phrase): phrase for phrase in phrases}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for tokens in filter(None, self._phrases):
            self._lengths[tokens[0]].add(len(tokens))

    def within(self, texts: Iterable[str]) -> set[str]:
        found = set()
        for tokens in map(_tokens, set(texts)):
            for start, token in enumerate(tokens):
                for length in self._lengths.get(token, ()):
                    if phrase := self._phrases.get(tokens[start : start + length]):
                        found.add(phrase)
        return found


class LeakScanner:
    def __init__(self, workspace: Workspace, contents: Contents) -> None:
        self._workspace, self._contents = workspace, contents
        private = contents.private
        self._names = set(private.names)
        notes = [
            n for n in private.notes if len(n) >= SHORTEST_NOTE and re.search(r"[^\W\d_]{3}", n)
        ]
        self._phrases = Phrases([*notes, *private.names])

    def in_texts(self, texts: Iterable[str]) -> list[str]:
        """A description of each leak."""
        texts = set(texts)
        found = self._phrases.within(texts)
        leaks = [
            f"the private {'name' if phrase in self._names else 'note'} '{phrase}'"
            for phrase in sorted(found - self._spared if found else ())
        ]
        key = self._workspace.project.ids.key
        return leaks + ["the id key"] * (len(key) >= 16 and any(key in text for text in texts))

    def in_file(self, path: Path) -> list[str]:
        match path.suffix:
            case ".jpg" | ".png":
                return []
            case ".parquet":
                return self.in_texts(_parquet_texts(path))
            case ".json":
                return self.in_texts(strings_in(json.loads(path.read_bytes())))
            case ".jsonl":
                with path.open("rb") as lines:
                    return self.in_texts(strings_in(list(map(json.loads, lines))))
        return self.in_texts([path.read_text(encoding="utf-8").replace("\\", "")])

    @cached_property
    def _spared(self) -> set[str]:
        """What the user or a host declared public, and what clipset says in any release."""
        dataset, contents = self._workspace.dataset, self._contents
        public = {"title", "version", "tasks", "label_credit", "context", "hub", "use"}
        declared = [
            self._workspace.name,
            *strings_in(dataset.model_dump(mode="json", include=public)),
            *strings_in([terms.model_dump() for terms in contents.terms]),
            *(row[column] for row in contents.rows for column in dataset.context),
            # A source may be called video.mp4, like every clip.
            *{path.rpartition("/")[2] for row in contents.rows for path, _ in media_of(row)},
            "preview.jpg",
            *(result.model for result in contents.results),
        ]
        own = (
            p for p in Path(__file__).parents[1].rglob("*") if p.suffix in (".py", ".jinja", ".txt")
        )
        prose = [
            read_about(self._workspace.about).text,
            *(p.read_text(encoding="utf-8") for p in own),
        ]
        prose += [finding.message for finding in contents.findings]
        prose += [
            self._workspace.project.resolve(c.text).read_text("utf-8", "replace")
            for c in dataset.licenses.values()
        ]
        # Prose may share a phrase with a note by chance, but has no call to name a file.
        return self._phrases.within(declared) | (self._phrases.within(prose) - self._names)


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings_in([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings_in(item)


def _parquet_texts(path: Path) -> Iterator[str]:
    import pyarrow.parquet

    parquet = pyarrow.parquet.ParquetFile(path)
    leaves = [parquet.schema.column(n).path for n in range(len(parquet.schema))]
    columns = [
        leaf
        for leaf in leaves
        if not (leaf.split(".")[0] in MEDIA_FIELDS and leaf.endswith("bytes"))
    ]
    yield from strings_in(parquet.read(columns, use_threads=False).to_pydict())


def _tokens(text: str) -> Tokens:
    return tuple(TOKEN.findall(fold(text).rstrip(".")))
