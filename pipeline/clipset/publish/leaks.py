"""Looking for whole private names, paths and notes in what is about to be public."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import filterfalse
from pathlib import Path

from clipset.base.text import fold
from clipset.publish.card import ORIGIN_WORDS
from clipset.publish.gate import Contents
from clipset.records import CLIP_ID, names
from clipset.records.licenses import TEXTS
from clipset.records.settings import Dataset
from clipset.release import examples
from clipset.release.info import SCORING
from clipset.release.manifest import MEDIA_FIELDS

SHORTEST_NOTE = 4
ROWS_A_BATCH = 5000
# A token includes _ and -, so that a.mp4 is not found in data-a.mp4.
TOKEN = re.compile(r"[\w-]+|[./]")
WORD = re.compile(r"[^\W\d_]+")
EVERYDAY = re.compile(r"([^\W\d_]{1,12}|\d{1,3})( [^\W\d_]{1,12})?\.?")
OWN_MEDIA = re.compile(rf"media/{CLIP_ID.pattern}/{names.PATTERN}")
OWN_FIELDS = ("split", "changes", "label_origin", "question", "family")

Tokens = tuple[str, ...]


class Phrases:
    """Finds any of many phrases in a text, without one search for each phrase."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = {_tokens(phrase): phrase for phrase in phrases}
        self._starting: dict[str, list[Tokens]] = defaultdict(list)
        for tokens in filter(None, self._phrases):
            self._starting[tokens[0]].append(tokens)

    def within(self, texts: Iterable[str]) -> set[str]:
        texts, found, lengths = set(texts), set(), defaultdict(set)
        # One pass over all the texts at once rules out nearly every phrase.
        words = {word for text in texts for word in text.split()}
        vocabulary = set(TOKEN.findall(fold(" ".join(words))))
        for first in vocabulary & self._starting.keys():
            for tokens in filter(vocabulary.issuperset, self._starting[first]):
                lengths[first].add(len(tokens))
        for tokens in map(_tokens, texts if lengths else ()):
            for start, token in enumerate(tokens):
                for length in lengths.get(token, ()):
                    if phrase := self._phrases.get(tokens[start : start + length]):
                        found.add(phrase)
        return found


class LeakFinder:
    def __init__(self, name: str, dataset: Dataset, contents: Contents, key: str) -> None:
        self._name, self._dataset, self._contents, self._key = name, dataset, contents, key
        private = contents.private
        self._names = set(private.names)
        sentences = (part for note in private.notes for part in re.split(r"(?<=[.!?;]) |\n", note))
        notes = [
            note
            for note in {*private.notes, *(part for part in sentences if len(part.split()) > 3)}
            if len(note) >= SHORTEST_NOTE and re.search(r"[^\W\d_]{3}", note)
        ]
        self._phrases = Phrases([*sorted(notes), *private.names])

    def in_prose(self, text: str) -> tuple[list[str], list[str]]:
        """Check the author's text. Return the leaks, and the notes that may match by chance."""
        found = self._found({text})
        found -= self._declared if found else set()
        everyday = set(filter(self._is_everyday, found))
        return self._described(found - everyday, {text}), sorted(everyday)

    def in_texts(self, texts: Iterable[str], *, page: bool = False) -> list[str]:
        """Describe each leak in text that clipset wrote. A `page` may hold everyday words."""
        texts = set(filterfalse(OWN_MEDIA.fullmatch, set(texts)))
        found = {
            phrase
            for phrase in self._found(texts)
            if not (page and (self._is_everyday(phrase) or self._is_in_our_words(phrase)))
        }
        return self._described(found - self._declared - self._own if found else found, texts)

    def _found(self, texts: set[str]) -> set[str]:
        # STATE in a sheet is not the word "state".
        return {
            phrase
            for phrase in self._phrases.within(texts)
            if not (phrase.isalpha() and phrase.isupper()) or any(phrase in text for text in texts)
        }

    def _is_everyday(self, phrase: str) -> bool:
        """Whether a phrase is one or two plain words, like "left hand" but not "Jane Doe"."""
        return phrase not in self._names and bool(
            EVERYDAY.fullmatch(phrase) and phrase[1:].islower()
        )

    def _is_in_our_words(self, phrase: str) -> bool:
        """Whether clipset could have put a note together itself, as in "2 people agreed".

        What a user wrote for a page is checked on its own, before the page is made.
        """
        words = {word.removesuffix("s") for word in WORD.findall(fold(phrase))}
        return phrase not in self._names and words <= _own_words()

    def _described(self, phrases: set[str], texts: set[str]) -> list[str]:
        leaks = []
        for phrase in sorted(phrases):
            places = self._contents.private.places.items()
            place = next((f" ({place})" for note, place in places if phrase in note), "")
            kind = "name" if phrase in self._names else "note"
            leaks.append(f"the private {kind} '{phrase[:200]}'{place * (kind == 'note')}")
        if len(self._key) >= 16 and any(self._key in text for text in texts):
            leaks.append("the id key")
        return leaks

    def in_file(self, path: Path) -> list[str]:
        if path.parent.name == SCORING:
            return []  # It holds clipset's own code, and a part of questions.jsonl.
        match path.suffix:
            case ".jpg" | ".png":
                return []
            case ".parquet" if path.parent.name == examples.CONFIG:
                # This is questions.jsonl in clipset's wording, whose words a note may share.
                texts = set(_parquet_texts(path))
                return self._described((self._found(texts) & self._names) - self._declared, texts)
            case ".parquet":
                return self.in_texts(_parquet_texts(path))
            case ".json":
                return self.in_texts(strings_in(json.loads(path.read_bytes())), page=True)
            case ".jsonl":
                with path.open("rb") as lines:
                    return self.in_texts(_strings_in_each(map(json.loads, lines)))
        return self.in_texts([path.read_text(encoding="utf-8").replace("\\", "")], page=True)

    @cached_property
    def _declared(self) -> set[str]:
        """The private phrases that also occur in what the user or a host declared public."""
        dataset, contents = self._dataset, self._contents
        public = {"title", "version", "tasks", "label_credit", "context", "hub", "use", "creator"}
        if not self._found(set(dataset.version_notes.values())) & self._names:
            public = public | {"version_notes"}
        declared = [
            self._name,
            *strings_in(dataset.model_dump(mode="json", include=public)),
            *strings_in([terms.model_dump() for terms in contents.terms]),
            *(row[column] for row in contents.rows for column in dataset.context),
            # A source may be called video.mp4, like every clip.
            *{path.rpartition("/")[2] for row in contents.rows for path, _ in row.media()},
            "preview.jpg",
            *{row.get("source_video") or "" for row in contents.rows},
            *strings_in([line | {"marks": {}, "request_fields": {}} for line in contents.marks]),
            *(making.model for making in contents.authorship),
            *(row.model for results in contents.tables for row in results.table.all_rows),
            *(results.table.judge or "" for results in contents.tables),
            *(failure.model for failure in contents.failures),
        ]
        # A question may share a note's words, but never names a file.
        asked = self._phrases.within(strings_in(contents.questions)) - self._names
        return self._phrases.within(declared) | asked

    @cached_property
    def _own(self) -> set[str]:
        """The private notes that also occur in clipset's own text. File names never count."""
        contents, package = self._contents, Path(__file__).parents[1]
        pages = [*package.glob("*/templates/*.md.jinja"), *TEXTS.iterdir()]
        own = [
            *(page.read_text(encoding="utf-8") for page in pages),
            *contents.custom_licenses.values(),
            *(finding.message for finding in contents.findings if finding.check != "leaks"),
            *(text for row in contents.rows[:1] for text in row),
            *{row.get(field) or "" for row in contents.rows for field in OWN_FIELDS},
            *ORIGIN_WORDS.values(),
            "bytes path media input target picture choices",
            "The image is a grid of frames from one video clip, in reading order.",
        ]
        return self._phrases.within(own) - self._names


@cache
def _own_words() -> set[str]:
    package = Path(__file__).parents[1]
    jobs = ("publish", "checks", "evaluate", "answers", "records")
    paths = [
        path
        for job in jobs
        for kind in ("py", "jinja")
        for path in (package / job).rglob(f"*.{kind}")
    ]
    words = (word for path in paths for word in WORD.findall(fold(path.read_text("utf-8"))))
    return {word.removesuffix("s") for word in words}


def strings_in(value: object) -> Iterator[str]:
    return _strings_in_each([value])


def _strings_in_each(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            yield from value
            yield from _strings_in_each(value.values())
        elif isinstance(value, list | tuple):
            yield from _strings_in_each(value)


def _parquet_texts(path: Path) -> Iterator[str]:
    import pyarrow.parquet

    parquet = pyarrow.parquet.ParquetFile(path)
    leaves = [parquet.schema.column(n).path for n in range(len(parquet.schema))]
    columns = [
        leaf
        for leaf in leaves
        if not (leaf.split(".")[0] in (*MEDIA_FIELDS, "images") and leaf.endswith("bytes"))
        and (path.parent.name, leaf) != ("eval", "picture")
    ]
    for batch in parquet.iter_batches(ROWS_A_BATCH, columns=columns, use_threads=False):
        yield from strings_in(batch.to_pydict())


def _tokens(text: str) -> Tokens:
    return tuple(TOKEN.findall(fold(text).rstrip(".")))
