"""What vetting can find in a question."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from clipset.base.text import fold, suggest
from clipset.errors import SettingsError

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
