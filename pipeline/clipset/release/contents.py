"""What the audit hands to `pack`."""

from clipset.records import Agreement, Finding, Record, Row, Terms


class PrivateText(Record):
    names: list[str]
    """File names and paths."""
    notes: list[str]
    """Cells of the sheet's unpublished columns."""


class Contents(Record):
    rows: list[Row]
    terms: list[Terms]
    left_out: dict[str, int]
    agreement: dict[str, Agreement]
    private: PrivateText
    findings: list[Finding] = []
