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
from clipset.evaluate.options import Options
from clipset.evaluate.runner import asked
from clipset.project.releases import open_release
from clipset.release.info import INFO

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


class ClipTaskset(vf.Taskset[ClipTask, ClipConfig]):
    def load(self) -> Iterator[ClipTask]:
        config = self.config
        release = open_release(config.data_dir or config.release)
        pinned = "" if config.data_dir else config.release_sha256
        if pinned and files.checksum(release.root / INFO) != pinned:
            raise ClipsetError(
                f"{config.release} is not the release that was pinned. Run `clipset env` again."
            )
        values = {name: getattr(config, name) for name in _OPTIONS}
        selection = Selection(release, Options.parse(**values, task=config.tasks))
        if selection.setup.modality == "video":
            raise SettingsError(
                "verifiers takes no video. Use `clipset eval --modality video`, "
                "or choose another modality."
            )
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
