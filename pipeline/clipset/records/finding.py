"""What a check of the audit, or a test of vetting, has found."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

from pydantic import Field

from clipset.base.record import Record
from clipset.base.text import fold, suggest
from clipset.errors import SettingsError

Level = Literal["pass", "warn", "fail", "unknown"]
Fault = Literal["suspect", "blind", "one_frame", "shuffled"]
FAULTS: tuple[Fault, ...] = get_args(Fault)
TESTS: tuple[Fault, ...] = ("blind", "one_frame", "shuffled")
"""The faults that are found by asking a model. Suspects are found in saved runs."""
FAULT_WORDS: dict[str, str] = {
    "suspect": "answered against the label",
    "blind": "answered blind",
    "one_frame": "answered from one frame",
    "shuffled": "answered from shuffled frames",
}
TAG, UNFLAGGED, JOINER = "vetting", "unflagged", "+"
"""The published tag holds a question's faults, such as `blind+shuffled`, or `unflagged`."""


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


def faults_named(typed: Iterable[str], flag: str, known: Sequence[Fault] = FAULTS) -> list[Fault]:
    """The faults in a flag's values, such as `blind,one-frame`. `all` names every known one."""
    names = [fold(name).replace("_", "-") for text in typed for name in text.split(",")]
    spellings = {fault.replace("_", "-"): fault for fault in known}
    for name in names:
        if name not in (*spellings, "all"):
            raise SettingsError(
                f"{flag}: there is no '{name}'.{suggest(name, list(spellings))} "
                f"Use {', '.join(spellings)} or all."
            )
    return [fault for name, fault in spellings.items() if name in names or "all" in names]
