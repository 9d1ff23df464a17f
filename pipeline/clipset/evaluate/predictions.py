"""Reading a model's replies from JSON lines, or from the log of a harness."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, ValidationError

from clipset.answers.reading import CUT_OFF, failure
from clipset.base import files
from clipset.errors import ClipsetError
from clipset.evaluate.logs import logged_replies
from clipset.evaluate.models.messages import text_of
from clipset.evaluate.models.server import variant_of
from clipset.evaluate.setup import Setup

HUB_ID = re.compile(r"\w[\w.-]*/(?!.*\.(gguf|safetensors|bin|pth?|onnx)$)[^/\\]+")

USAGE_FIELDS = ("input_tokens", "output_tokens", "reasoning_tokens", "cost")


def public_name(model: str) -> str:
    """The model's name without its folders. A server may name a model by a private path."""
    return model if HUB_ID.fullmatch(model) else re.split(r"[/\\]", model.rstrip("/\\"))[-1]


def public_names(models: Collection[str]) -> dict[str, str]:
    """The public name of each model. Models that would share a name get a digest added."""
    names = {model: public_name(model) for model in models}
    times = Counter(map(public_name, models))
    for model, name in names.items():
        if times[name] > 1 and name != model:
            names[model] = f"{name} ({files.digest(model)[:6]})"
    return names


class Prediction(Setup):
    """One reply of a model to one question.

    It needs `model`, `response`, and a `question_id`, a `clip_id`, or `split` and `index`.
    """

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    question_id: str | None = None
    clip_id: str | None = None
    split: str | None = None
    index: int | None = None
    model: str
    kind: Literal["student", "program"] | None = None
    """What gave the reply. None for a vision-language model."""
    method: str | None = None
    """For the card: how a student was trained, and kept apart from the test clips."""
    task: str | None = None
    response: str | None = None
    """None where the call failed, which is not a wrong answer."""
    error: str | None = None
    cut_off_wrong: bool = False
    """Whether this reply was cut off, and the user chose to count that as a wrong answer."""
    repeat: int | None = None
    seed: int | None = None
    """The run's `seed`, which chose its sample of questions."""
    sample: int | None = None
    """How many questions of this task the run chose, if it chose only some."""
    temperature: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    """The temperature and the two token limits are the values that were sent to the server."""
    provider: str | None = None
    request_fields: dict[str, Any] = {}
    """What was given with `--set`."""
    fps: float | None = None
    """The rate at which the server was asked to sample any video."""
    request_seed: int | None = None
    """The seed that was sent with this call."""
    refused: list[str] = []
    """The request settings that were left out because the model refuses them."""
    media_digest: str | None = None
    prompt_digest: str | None = None
    shown_options: list[str] | None = None
    """The options in the order shown, where a harness made the prompt and logged them."""
    seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    """They are a part of the output tokens."""
    cost: float | None = None
    finish: str | None = None
    """The provider's own word for why the reply ended."""
    served_by: str | None = None
    """The provider to which a router passed the call."""

    @property
    def variant(self) -> str:
        return variant_of(self.provider, self.fps, self.request_fields)

    @property
    def setup(self) -> Setup:
        return Setup.model_construct(**{name: getattr(self, name) for name in Setup.model_fields})

    @property
    def failed(self) -> bool:
        return not self.cut_off_wrong and (self.response is None or bool(self.error))

    @property
    def is_cut_off(self) -> bool:
        return self.error == CUT_OFF

    def counting_cut_off(self) -> Self:
        """This reply, as a wrong answer if it was cut off."""
        return self.model_copy(update={"cut_off_wrong": True}) if self.is_cut_off else self

    def line(self) -> str:
        return self.model_dump_json(exclude_defaults=True) + "\n"


def with_variants_apart(predictions: Iterable[Prediction]) -> list[Prediction]:
    """If a model was run in several variants, each is named as a model of its own."""
    replies = list(predictions)
    variants = Counter(model for model, _ in {(reply.model, reply.variant) for reply in replies})
    return [
        reply.model_copy(update={"model": f"{reply.model}@{reply.variant}"})
        if variants[reply.model] > 1 and reply.variant
        else reply
        for reply in replies
    ]


def read_predictions(path: Path) -> Iterator[Prediction]:
    for number, read in enumerate(logged_replies(path), 1):
        try:
            fields = read()
            if "response" not in fields and "error" not in fields:
                raise KeyError("response")
            if isinstance(fields.get("response"), str | list):
                text = fields["response"] = text_of(fields["response"])
                fields["error"] = fields.get("error") or failure(fields.get("finish_reason"), text)
            prediction = Prediction.model_validate(fields)
            named = prediction.question_id or prediction.clip_id
            if named is None and None in (prediction.split, prediction.index):
                raise KeyError("clip_id")
        except (ValidationError, LookupError, TypeError, AttributeError) as error:
            field = (
                error.errors()[0]["loc"][0] if isinstance(error, ValidationError) else error.args[0]
            )
            raise ClipsetError(
                f"{path}, row {number}: `{field}` is missing or wrong. "
                "A line needs `model`, `response`, and `question_id` or else `clip_id` and `task`."
            ) from None
        yield prediction
