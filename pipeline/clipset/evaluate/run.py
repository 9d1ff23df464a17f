"""A run: all that can change a model's reply. Replies count together only within one run."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from clipset.base import files
from clipset.evaluate.models.catalogue import DEFAULT_PROVIDER, VENDORS
from clipset.evaluate.models.server import flattened, variant_of
from clipset.evaluate.setup import Setup

HUB_ID = re.compile(r"\w[\w.-]*/(?!.*\.(gguf|safetensors|bin|pth?|onnx)$)[^/\\]+")


@dataclass(frozen=True)
class Run:
    model: str
    setup: Setup
    """What was shown, and how the question was put."""
    server: str | None = None
    """A vendor's name, or a digest of an address. None if the replies do not record it."""
    provider: str = DEFAULT_PROVIDER
    request_fields: str = "{}"
    """What was given with `--set`, as JSON."""
    fps: float | None = None
    """The rate at which the server was asked to sample a video."""
    temperature: float | None = None
    """None if the model used its own, or if the replies do not record it."""
    seed: int | None = None
    """None if the model did not sample."""

    @property
    def variant(self) -> str:
        return variant_of(self.provider, self.fps, json.loads(self.request_fields))

    @property
    def without_ablation(self) -> "Run":
        """The full run that this ablation is compared with."""
        return replace(self, setup=self.setup.without_ablation)

    @property
    def served_by(self) -> str | None:
        """Who served the model, in words that may be published. No address is among them."""
        if self.server and self.provider != "transformers":
            return self.server if self.server in (v.name for v in VENDORS) else "own server"
        # Many servers speak OpenAI's chat API, so that alone names nobody.
        return None if self.provider == DEFAULT_PROVIDER else self.provider

    @property
    def public_fields(self) -> dict[str, object]:
        """The values of `--set` by their dotted keys, without any address."""
        fields = flattened(json.loads(self.request_fields))
        return {key: "(an address)" if "://" in str(value) else value for key, value in fields}

    @property
    def settings(self) -> str:
        """The settings of its requests, in words that may be published."""
        words = [
            self.temperature is not None and f"temperature {self.temperature:g}",
            self.seed is not None and f"seed {self.seed}",
            *(f"{key}={value}" for key, value in self.public_fields.items()),
        ]
        return ", ".join(word for word in words if word)

    def continues(self, earlier: "Run") -> bool:
        """Whether this is the earlier run, as far as that was recorded."""
        ours, theirs = (replace(run, setup=run.setup.as_asked) for run in (self, earlier))
        return ours == replace(theirs, server=theirs.server or ours.server)


def titles(runs: Iterable[Run], *, public: bool = False) -> dict[Run, str]:
    """A name for each run: its model's, and as much more as it takes to tell the runs apart.

    Settings follow an @, and the setup stands in brackets: `model@t0.7 [frames]`.
    """
    runs = set(runs)
    models = public_names({run.model for run in runs}) if public else {}
    variants = Counter(model for model, _ in {(run.model, run.variant) for run in runs})
    alike = defaultdict(list)
    for run in runs:
        alike[run.model, run.variant, run.setup.without_ablation].append(run)

    def name(run: Run) -> str:
        words = [run.variant if variants[run.model] > 1 else ""]
        words += _differences(run, alike[run.model, run.variant, run.setup.without_ablation])
        suffix = "-".join(filter(None, words))
        return models.get(run.model, run.model) + (suffix and f"@{suffix}")

    names = {run: name(run) for run in runs}
    times = Counter(names[run] for run in runs if not is_ablation_of(run, runs))
    return {
        run: name if times[name] == 1 and not run.setup.ablation
        else f"{name} [{run.setup.describe()}]"
        for run, name in names.items()
    }  # fmt: skip


def _differences(run: Run, alike: list[Run]) -> list[str]:
    servers = sorted({other.server or "" for other in alike})
    temperatures = {other.temperature for other in alike}
    seeds = {other.seed for other in alike if other.temperature == run.temperature}
    words = [
        len(servers) > 1 and f"server{servers.index(run.server or '') + 1}",
        len(temperatures) > 1 and run.temperature is not None and f"t{run.temperature:g}",
        len(seeds) > 1 and run.seed is not None and f"seed{run.seed}",
    ]
    return [word for word in words if word]


def is_ablation_of(run: Run, runs: Collection[Run]) -> bool:
    """Whether the run is an ablation of one of these."""
    return bool(run.setup.ablation) and run.without_ablation in runs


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
