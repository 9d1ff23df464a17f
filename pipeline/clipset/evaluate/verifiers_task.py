"""Samples as verifiers 0.4 tasks. This file is copied into packages that run without clipset."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import openai
import verifiers.v1 as vf
from verifiers.v1.configs.harness import HarnessConfig
from verifiers.v1.harness import Harness
from verifiers.v1.runtimes import ProgramResult

from ..answers import samples
from ..answers.base import Marked, Parsed, Posed

PARTIAL_CREDIT = ("mra", "mean_iou", "box_iou", "pairwise_order", "f1")


class ClipData(vf.TaskData):
    answer: str | None
    format_reward_weight: float
    asked: dict[str, Any]
    """The fields by which `clipset score` matches a trace with its question."""
    marker: str | None
    posed: dict[str, Any]
    """All that the answer type needs, such as the options or a tolerance."""


class ClipTask(vf.Task[ClipData]):
    @classmethod
    def of(cls, sample: samples.Sample, media: Callable[[str], bytes], config: Any) -> "ClipTask":
        content: list[Any] = []
        for heading, name in zip(sample["headings"], sample["media"], strict=True):
            kind = "png" if name.endswith(".png") else "jpeg"
            url = f"data:image/{kind};base64,{base64.b64encode(media(name)).decode()}"
            content += [{"type": "text", "text": heading}] if heading else []
            content.append({"type": "image_url", "image_url": {"url": url}})
        content.append({"type": "text", "text": sample["prompt"]})
        data = ClipData(
            id=sample["id"],
            prompt=[{"role": "user", "content": content}],
            answer=sample["posed"]["answer"],
            format_reward_weight=config.format_reward_weight,
            **{name: sample[name] for name in ("asked", "marker", "posed")},
        )
        return cls(data, config.task)

    @property
    def key(self) -> str:
        return str(self.data.id)

    def parsed(self, trace: vf.Trace) -> Parsed:
        kind, explained = samples.kind_of(dict(self.data)), self.data.asked["require_explanation"]
        return kind.parse(trace.last_reply or "", Posed(**self.data.posed), explained=explained)

    def marked(self, trace: vf.Trace) -> Marked:
        if self.data.answer is None:
            return Marked(False)
        kind = samples.kind_of(dict(self.data))
        return kind.mark(self.parsed(trace).value, Posed(**self.data.posed))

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


class SamplesConfig(vf.TasksetConfig):
    """The options that choose among a package's samples."""

    modality: str
    split: str
    tasks: str
    """Names with commas between them, or `all`."""
    max_examples: int = -1
    seed: int = 0
    min_difficulty: float | None = None
    max_difficulty: float | None = None
    format_reward_weight: float = 0


def chosen_tasks(folder: Path, pinned: dict[str, str], config: SamplesConfig) -> Iterator[ClipTask]:
    """The tasks that `config` chooses from a package. `pinned` has each modality's checksum."""
    if config.modality not in pinned:
        raise SystemExit(f"Error: `modality` must be one of {', '.join(pinned)}.")
    path, tasks = folder / f"samples-{config.modality}.jsonl", config.tasks.split(",")
    band = config.min_difficulty, config.max_difficulty
    low, high = band[0] or 0, 1 if band[1] is None else band[1]
    chosen = [
        sample
        for sample in samples.read_samples(path, pinned[config.modality])
        if config.split in ("all", sample["split"])
        and (tasks == ["all"] or sample["asked"]["task"] in tasks)
        and (band == (None, None) or ((d := sample["difficulty"]) is not None and low <= d <= high))
    ]
    if not chosen:
        raise SystemExit("Error: no question fits these options. The package's README lists them.")
    if config.max_examples > 0:
        # The same sample as `clipset eval` draws.
        lots = (json.dumps([config.seed, *sample["lot"]]).encode() for sample in chosen)
        order = sorted(
            zip((hashlib.sha256(lot).hexdigest() for lot in lots), range(len(chosen)), strict=True)
        )
        chosen = [chosen[place] for _, place in order[: config.max_examples]]
        for sample in chosen:
            sample["asked"] |= {"seed": config.seed}
    for sample in chosen:
        samples.media_of(sample, folder)
        yield ClipTask.of(sample, lambda name: (folder / name).read_bytes(), config)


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
