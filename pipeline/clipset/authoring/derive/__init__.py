"""Questions whose answers follow from events and instructions that are already known."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Derivation:
    """Lengths of time are in milliseconds."""

    kind: str
    count: int
    seed: int = 0
    wording: str | None = None
    options: int | None = None
    """How many options each question has. None lets the kind choose."""
    length: int | None = None
    gap: int = 500
    for_video: bool = False
    """Whether an event may fall between the sampled pictures."""
