"""Licence and credit."""

from clipset.base.record import Record
from clipset.records.origin import Evidence


class Terms(Record):
    """The licence and the credit under which footage from a source is used."""

    source: str
    license: str
    """The strictest of `licenses`."""
    licenses: tuple[str, ...]
    """Every licence whose duties apply."""
    stated: str | None
    declared: Evidence | None
    credit: str | None
    copyright: str | None
    notice: str | None
    url: str | None
    doi: str | None
    revision: str | None
    paper_doi: str | None
    citation: str | None
    generated: bool
