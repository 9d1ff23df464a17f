"""What a check found."""

from typing import Any, Literal

from pydantic import Field

from clipset.base.record import Record

Level = Literal["pass", "warn", "fail", "unknown"]


class Finding(Record):
    check: str
    level: Level
    message: str
    fix: str = ""
    clips: list[str] = []
    questions: list[str] = Field(default=[], exclude_if=lambda ids: not ids)
    """The ids of the questions concerned. Empty if the finding is about whole clips."""
    figures: dict[str, float] = {}
    evidence: dict[str, Any] = Field(default={}, exclude_if=lambda shown: not shown)
    """What the report draws: `pairs` of clips, or a feature's `values` and its `place`."""
    unreleased: bool = Field(default=False, exclude_if=lambda unreleased: not unreleased)
    """Whether it is about clips that are not in the release, and so is not for the card."""
