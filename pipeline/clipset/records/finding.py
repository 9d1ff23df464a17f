"""What a check found."""

from typing import Literal

from clipset.records.record import Record

Level = Literal["pass", "warn", "fail", "unknown"]


class Finding(Record):
    check: str
    level: Level
    message: str
    fix: str = ""
    clips: list[str] = []
    figures: dict[str, float] = {}
