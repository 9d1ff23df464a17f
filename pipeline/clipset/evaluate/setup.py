"""How a question is put to a model."""

from pydantic import BaseModel, ConfigDict, Field

from clipset.evaluate.options import Ablation, Modality


class Setup(BaseModel):
    """How a clip is put to a model. Results compare only within one setup."""

    model_config = ConfigDict(frozen=True)

    modality: Modality | None = None
    """None where a result does not say."""
    ablation: Ablation | None = None
    include_context: bool = False
    require_explanation: bool = False
    option_seed: int | None = Field(default=None, repr=False)
    """What the options were shuffled by. Saved results are named after the other fields' text."""

    @property
    def alters_pictures(self) -> bool:
        return self.ablation not in (None, "shuffled_options")

    @property
    def is_blind(self) -> bool:
        return self.modality == "text" or self.ablation == "text_only"

    def describe(self) -> str:
        extras = ["context"] * self.include_context + ["explained"] * self.require_explanation
        extras += [f"options by seed {self.option_seed}"] * (self.option_seed is not None)
        return ", ".join(filter(None, [self.modality or "medium unstated", self.ablation, *extras]))
