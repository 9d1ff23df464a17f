"""A release as a verifiers 0.4 taskset. It needs the `verifiers` extra."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import openai
import verifiers.v1 as vf
from pydantic import create_model, model_validator
from verifiers.v1.configs.harness import HarnessConfig
from verifiers.v1.harness import Harness
from verifiers.v1.runtimes import ProgramResult

from clipset.answers import Marked, Parsed, Posed, type_of
from clipset.base import files
from clipset.base.console import notice
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.examples import Selection
from clipset.evaluate.runner import asked
from clipset.evaluate.setup import Options
from clipset.project.releases import open_release
from clipset.release.diff import content_digest
from clipset.release.info import INFO
from clipset.release.reader import Release

__all__ = ["ClipTaskset", "OneCall"]

PARTIAL_CREDIT = ("mra", "mean_iou", "box_iou", "pairwise_order", "f1")


class ClipData(vf.TaskData):
    answer: str | None
    choices: list[str]
    form: str
    """The answer type."""
    format_reward_weight: float
    asked: dict[str, Any]
    """The fields by which `clipset score` matches a trace with its question."""
    alternatives: list[str] = []
    lettered: bool = False
    posed: dict[str, Any] = {}
    """All that the answer type needs, such as a tolerance or the convention for coordinates."""


class ClipTask(vf.Task[ClipData]):
    @property
    def key(self) -> str:
        return f"{self.data.id}/{self.data.asked['task']}"

    @property
    def posed(self) -> Posed:
        data = self.data
        return replace(
            Posed(**data.posed),
            answer_type=data.form,
            options=data.choices,
            answer=data.answer,
            alternatives=data.alternatives,
            lettered=data.lettered,
        )

    def parsed(self, trace: vf.Trace) -> Parsed:
        explained = self.data.asked["require_explanation"]
        return type_of(self.posed).parse(trace.last_reply or "", self.posed, explained=explained)

    def marked(self, trace: vf.Trace) -> Marked:
        if self.data.answer is None:
            return Marked(False)
        return type_of(self.posed).mark(self.parsed(trace).value, self.posed)

    @vf.reward(weight=1.0)
    async def exact_match(self, trace: vf.Trace) -> float:
        return float(self.marked(trace).right)

    @vf.metric
    async def closeness(self, trace: vf.Trace) -> float:
        """The answer type's partial credit. If it has none, 1 if right and 0 if not."""
        right, metrics = self.marked(trace)
        return float(next((metrics[name] for name in PARTIAL_CREDIT if name in metrics), right))

    @vf.reward(weight=1.0)
    async def format(self, trace: vf.Trace) -> float:
        return float(self.data.format_reward_weight * self.parsed(trace).well_formed)

    @vf.metric
    async def abstained(self, trace: vf.Trace) -> float:
        return float(self.parsed(trace).abstained)


_OPTIONS: dict[str, Any] = {
    option.name: (option.type, option.default)
    for option in fields(Options)
    if option.name != "task"
}
_OptionsConfig: Any = create_model("OptionsConfig", __base__=vf.TasksetConfig, **_OPTIONS)


class ClipConfig(_OptionsConfig):
    release: str = ""
    release_sha256: str = ""
    """The SHA-256 of release.json. If it is given, any other release is refused."""
    content_sha256: str = ""
    """The digest of the clips, questions and answers. If it is given, others are refused."""
    data_dir: str = ""
    tasks: str | list[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _task_by_name(cls, values: Any) -> Any:
        """verifiers keeps its own settings under `task`, so names given there move to `tasks`."""
        if isinstance(values, dict) and isinstance(values.get("task"), str | list):
            return {key: value for key, value in values.items() if key != "task"} | {
                "tasks": values["task"]
            }
        return values


class _Refusal(SystemExit, ClipsetError):
    """An error that ends vf-eval with its message and no traceback. Python code can catch it."""


class _WrongSettings(_Refusal, SettingsError):
    """A refusal because of a setting."""


def _select(config: ClipConfig) -> Selection:
    release = open_release(config.data_dir or config.release)
    if not config.data_dir:
        _check_pins(config, release)
    values = {name: getattr(config, name) for name in _OPTIONS}
    selection = Selection(release, Options.parse(**values, task=config.tasks))
    if selection.setup.modality == "video":
        raise SettingsError(
            "verifiers takes no video. Use `clipset eval --modality video`, "
            "or choose another modality."
        )
    return selection


def _check_pins(config: ClipConfig, release: Release) -> None:
    if config.content_sha256 and content_digest(release) != config.content_sha256:
        raise ClipsetError(
            f"The clips, questions or answers of {release.info.name} have changed since this "
            f"environment was pinned. Update its folder with `clipset env {config.release} "
            "--to FOLDER`, and install it again."
        )
    if config.release_sha256 and files.checksum(release.root / INFO) != config.release_sha256:
        raise ClipsetError(
            f"{config.release} is not the release that was pinned. Run `clipset env` again, with "
            "a new folder. That environment will accept any rebuild with the same questions."
        )


class ClipTaskset(vf.Taskset[ClipTask, ClipConfig]):
    def load(self) -> Iterator[ClipTask]:
        config = self.config
        try:
            selection = _select(config)
        except SettingsError as error:
            raise _WrongSettings(f"Error: {error}") from None
        except ClipsetError as error:
            raise _Refusal(f"Error: {error}") from None
        if any(question.answer is None for question in selection.questions):
            notice(
                "Some answers are withheld, and `exact_match` is 0 for those. "
                "The dataset's owner can score the traces with `clipset score`."
            )
        for example in selection.examples():
            data = ClipData(
                id=example.question.key,
                alternatives=list(example.question.alternatives),
                lettered=example.question.lettered,
                prompt=example.messages,
                answer=example.answer,
                choices=example.choices,
                form=example.question.answer_type,
                format_reward_weight=example.format_reward_weight,
                asked=asked(example) | {"seed": config.seed},
                posed=example.posed,
            )
            yield ClipTask(data, config.task)


class OneCall(Harness[HarnessConfig]):
    """A harness that makes one chat call. The one in verifiers installs packages first."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: Any,
        trace: vf.Trace,
        runtime: Any,
        endpoint: str,
        secret: str,
        mcp_urls: Any,
        data: vf.TaskData,
        **_: Any,
    ) -> ProgramResult:
        system, prompt = self.resolve_prompt(data)
        messages: Any = [{"role": "system", "content": system}] if system else []
        messages += [message.model_dump(exclude_none=True) for message in prompt]
        async with openai.AsyncOpenAI(base_url=endpoint, api_key=secret) as client:
            await client.chat.completions.create(model=ctx.model, messages=messages)
        return ProgramResult(exit_code=0, stdout="", stderr="")
