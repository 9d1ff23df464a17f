"""Where footage comes from."""

from clipset.base.record import Record


class Evidence(Record):
    """The licence that a host declared, word for word, and where."""

    license: str
    url: str | None = None
    revision: str | None = None


class Origin(Record):
    """What a host says about where footage comes from."""

    url: str | None = None
    doi: str | None = None
    revision: str | None = None
    credit: str | None = None
    citation: str | None = None
    declared: Evidence | None = None
    notice: str | None = None
    earlier_changes: str | None = None
    generated: bool = False
