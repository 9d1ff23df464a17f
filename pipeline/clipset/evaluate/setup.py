"""How a question is put to a model, and the options with which a user chooses that.

They are declared without pydantic, so that `clipset --help` does not have to load it.
"""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal, Self

from annotated_types import Ge, Gt, Le
from pydantic import BaseModel, ConfigDict, Field

from clipset.base.text import count, suggest
from clipset.errors import SettingsError

Modality = Literal["filmstrip", "frames", "tiles", "video", "text"]
Ablation = Literal[
    "text_only", "single_frame", "shuffled_frames", "shuffled_options", "blank_pictures",
    "other_clip",
]  # fmt: skip
Coordinates = Literal["xy1", "xy100", "xy1000", "yx1000", "pixels"]
DEFAULT_COORDINATES: Coordinates = "xy1"
Share = Annotated[float, Ge(0), Le(1)]


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True)
class Options:
    task: list[str] | None = _option(
        None, "One, several, or all [default: the first, and questions]."
    )
    split: str = _option("test", "A split, or all.")
    modality: Modality | None = _option(
        None, "What the model is shown [default: the dataset's, or filmstrip]."
    )
    max_examples: Annotated[int, Ge(-1)] | None = _option(
        None, "Ask a sample of this many questions. -1 means all."
    )
    seed: int = _option(0, "Chooses the sample, and the order of shuffled options.")
    min_difficulty: Share | None = _option(None, "Only questions at least this hard.")
    max_difficulty: Share | None = _option(None, "Only questions at most this hard.")
    include_context: bool = _option(False, "Put the context columns in the prompt.")
    require_explanation: bool = _option(False, "Ask for a reason before the answer.")
    format_reward_weight: Annotated[float, Ge(0)] = _option(0, "The reward for keeping the format.")
    question: str | None = _option(None, "What to ask about a bare manifest.")
    shuffle_options: bool = _option(False, "Put each question's options in another order.")
    coordinates: Coordinates = _option(
        DEFAULT_COORDINATES, "The convention in which points and boxes are asked for and read."
    )
    frames: Annotated[int, Ge(1)] | None = _option(
        None, "Show this many frames for each question, evenly spaced."
    )
    fps: Annotated[float, Gt(0), Le(1000)] | None = _option(
        None, "Show this many frames a second, and at most --frames."
    )
    only: list[str] | None = _option(None, "Only the questions with this TAG=VALUE.")

    def __post_init__(self) -> None:
        if self.max_examples == 0:
            raise SettingsError("`max_examples`: give 1 or more, or -1 for all, not 0.")
        if self.max_examples == -1:
            object.__setattr__(self, "max_examples", None)
        if self.frames and self.modality not in (None, "frames", "tiles"):
            raise SettingsError(
                f"`frames` counts separate pictures, and the modality '{self.modality}' has none. "
                "Choose the modality frames or tiles, or leave `frames` out."
            )
        if self.fps and self.modality not in (None, "frames", "video"):
            raise SettingsError("`fps` needs the modality frames or video. Choose one of them.")

    @classmethod
    def parse(cls, **values: Any) -> Self:
        from pydantic import TypeAdapter, ValidationError

        known = [option.name for option in fields(cls)]
        for name in values.keys() - known:
            raise SettingsError(f"There is no option `{name}`.{suggest(name, known)}")
        if isinstance(tasks := values.get("task"), str | list | tuple):
            listed = tasks if isinstance(tasks, str) else ",".join(map(str, tasks))
            values["task"] = [name.strip() for name in listed.split(",")] if listed else None
        if isinstance(only := values.get("only"), str):
            values["only"] = [only]
        try:
            return TypeAdapter(cls).validate_python(values)
        except ValidationError as error:
            first = error.errors()[0]
            raise SettingsError(
                f"`{first['loc'][0]}`: {first['msg']}, not {first['input']!r}."
            ) from None


class Setup(BaseModel):
    """How a clip is put to a model. Results compare only within one setup."""

    model_config = ConfigDict(frozen=True)

    modality: Modality | None = None
    """How the clip is shown. None if a result does not record it."""
    ablation: Ablation | None = None
    include_context: bool = False
    require_explanation: bool = False
    option_seed: int | None = Field(default=None)
    """The seed that shuffled the options."""
    coordinates: Coordinates | None = Field(default=None)
    """The convention in which points and boxes are read. None if the release has none."""
    asked_coordinates: Coordinates | None = Field(default=None)
    """The convention that the prompt stated, if the replies are read in another one."""
    max_frames: int | None = Field(default=None, ge=1)
    """The most pictures that one question shows, over all its clips."""
    frame_rate: float | None = Field(default=None, gt=0)
    """How many frames are shown for each second of a clip."""
    decodes: bool = Field(default=False)
    """Whether the frames are decoded from the video, and not taken from the stored ones."""
    invites_unclear: bool = Field(default=False)
    """Whether a blind run had the earlier prompt, which told the model that it could abstain."""
    inspect_prompt: bool = Field(default=False)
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
            f"{self.frame_rate:g} a second" if self.frame_rate else None,
            f"at most {count(self.max_frames, 'picture')}" if self.max_frames else None,
            "decoded" if self.decodes else None,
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
