"""How a question is put to a model."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from clipset.base.text import count
from clipset.evaluate.options import Ablation, Coordinates, Modality


class Setup(BaseModel):
    """How a clip is put to a model. Results compare only within one setup."""

    model_config = ConfigDict(frozen=True)

    modality: Modality | None = None
    """How the clip is shown. None if a result does not record it."""
    ablation: Ablation | None = None
    include_context: bool = False
    require_explanation: bool = False
    option_seed: int | None = Field(default=None, repr=False)
    """The seed that shuffled the options. It is left out of `repr`, which names saved results."""
    coordinates: Coordinates | None = Field(default=None, repr=False)
    """The convention in which points and boxes are read. None if the release has none."""
    asked_coordinates: Coordinates | None = Field(default=None, repr=False)
    """The convention that the prompt stated, if the replies are read in another one."""
    max_frames: int | None = Field(default=None, ge=1, repr=False)
    """The most pictures that one question shows, over all its clips."""
    invites_unclear: bool = Field(default=False, repr=False)
    """Whether a blind run had the earlier prompt, which told the model that it could abstain."""
    inspect_prompt: bool = Field(default=False, repr=False)
    """Whether it was run from eval.yaml. Inspect then words the prompt, and letters all options."""

    @property
    def as_asked(self) -> Self:
        """The setup that made the prompt."""
        if not self.asked_coordinates:
            return self
        return self.model_copy(
            update={"coordinates": self.asked_coordinates, "asked_coordinates": None}
        )

    @property
    def alters_pictures(self) -> bool:
        return self.ablation not in (None, "shuffled_options", "other_clip")

    @property
    def is_blind(self) -> bool:
        return self.modality == "text" or self.ablation == "text_only"

    @property
    def without_ablation(self) -> Self:
        """The setup of the full run that this ablation is compared with."""
        return self.model_copy(update={"ablation": None, "invites_unclear": False})

    def describe(self) -> str:
        parts = [
            self.modality or "medium unstated",
            f"at most {count(self.max_frames, 'picture')}" if self.max_frames else None,
            self.ablation,
            "earlier prompt, which allowed unclear" if self.invites_unclear else None,
            "Inspect's prompt" if self.inspect_prompt else None,
            "context" if self.include_context else None,
            "explained" if self.require_explanation else None,
            None if self.option_seed is None else f"options by seed {self.option_seed}",
            self.coordinates and f"coordinates {self.coordinates}",
            self.asked_coordinates and f"asked for {self.asked_coordinates}",
        ]
        return ", ".join(filter(None, parts))
