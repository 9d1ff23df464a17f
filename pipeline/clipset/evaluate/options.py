"""The choices that are the same in Python, on the command line and in the taskset."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from clipset.errors import SettingsError
from clipset.text import suggest

Modality = Literal["filmstrip", "frames", "tiles", "video", "text"]
Ablation = Literal["text_only", "single_frame", "shuffled_frames"]
Share = Annotated[float, Field(ge=0, le=1)]


def _names(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


class Setup(BaseModel):
    """How a clip is put to a model. Results compare only within one setup."""

    model_config = ConfigDict(frozen=True)

    modality: Modality | None = None
    """None where a result does not say."""
    ablation: Ablation | None = None
    include_context: bool = False
    require_explanation: bool = False

    @property
    def is_blind(self) -> bool:
        return self.modality == "text" or self.ablation == "text_only"

    def describe(self) -> str:
        extras = ["context"] * self.include_context + ["explained"] * self.require_explanation
        return ", ".join(filter(None, [self.modality or "medium unstated", self.ablation, *extras]))


class Options(BaseModel):
    task: Annotated[list[str] | None, BeforeValidator(_names)] = None
    """One name, several, or "all". The default is the first task."""
    split: str = "test"
    modality: Modality | None = None
    """The default is the filmstrip, or the frames of a corpus that has none."""
    max_examples: Annotated[int, Field(ge=1)] | None = None
    seed: int = 0
    min_difficulty: Share | None = None
    max_difficulty: Share | None = None
    include_context: bool = False
    require_explanation: bool = False
    format_reward_weight: Annotated[float, Field(ge=0)] = 0
    question: str | None = None
    """For a bare manifest, which does not say what to ask."""

    @classmethod
    def parse(cls, **values: Any) -> Self:
        for name in values.keys() - cls.model_fields.keys():
            raise SettingsError(f"There is no option `{name}`.{suggest(name, cls.model_fields)}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            raise SettingsError(
                f"`{first['loc'][0]}`: {first['msg']}, not {first['input']!r}."
            ) from None
