"""The store's jobs for workers. They are apart, so workers do not import the network code."""

from dataclasses import dataclass
from pathlib import Path

from clipset.errors import MediaError
from clipset.media.footage import Footage
from clipset.media.index import Index
from clipset.records import Span


@dataclass(frozen=True)
class Indexing:
    footage: Footage
    path: Path
    patience: float
    state: str | None = None

    def __call__(self) -> None:
        from clipset.media.indexing import index_file, index_packets

        footage = self.footage
        try:
            index = (
                index_packets(footage) if footage.whole_size else index_file(footage, salvage=True)
            )
        finally:
            footage.refuse_if_changed(self.state)
        if index is None:
            raise MediaError("its header does not tell its frames")
        index.save(self.path)


@dataclass(frozen=True)
class Confirming:
    footage: Footage
    index_path: Path
    span: Span
    patience: float = 1

    def __call__(self) -> bool:
        from clipset.media.indexing import decoder_agrees

        index = Index.cached(self.index_path)
        return index is not None and decoder_agrees(self.footage, index, *self.span)
