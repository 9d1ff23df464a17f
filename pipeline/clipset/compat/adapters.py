"""Functions and classes whose successors take other arguments. Nothing in clipset calls them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datasets import Features

from clipset.audit.results import flat_results, task_results
from clipset.config import Dataset
from clipset.evaluate.marking import MarkedRun
from clipset.evaluate.prompts import Benchmark
from clipset.network.hub_api import commit_of
from clipset.packing import documents, features, shards
from clipset.packing.about import About
from clipset.packing.contents import Contents, Result
from clipset.packing.leaks import LeakFinder
from clipset.project import Workspace
from clipset.project.pins import Pin
from clipset.puzzles import FAMILIES
from clipset.records import Form, Generator, Question, Row, Video
from clipset.release.info import ReleaseInfo
from clipset.sources import hub, lerobot
from clipset.sources.base import sources_of
from clipset.sources.context import SourceContext


def write_shards(workspace: Workspace, rows: list[Row], folder: Path) -> dict[str, str]:
    configs = features.features_of(workspace.dataset, rows[0])
    root, last = workspace.prepared, workspace.release
    return shards.pack_shards(configs, rows, folder, root=root, last=last, cache=workspace.shards)


def render(
    workspace: Workspace, info: ReleaseInfo, contents: Contents, about: About
) -> dict[str, str]:
    return documents.render_pages(workspace.dataset, info, contents.public(), about)


def card_results(
    dataset: Dataset, rows: list[Row], runs: list[MarkedRun], benchmark: Benchmark | None = None
) -> list[Result]:
    return flat_results(task_results(benchmark or Benchmark.of(dataset), rows, runs))


class LeakScanner(LeakFinder):
    def __init__(self, workspace: Workspace, contents: Contents) -> None:
        super().__init__(workspace.name, workspace.dataset, contents, workspace.project.ids.key)


def arrow_schema(columns: Mapping[str, Any]) -> Any:
    return Features(columns).arrow_schema


def form_of(row: Row) -> Form:
    return FAMILIES[row["family"]].FORM if row.get("fingerprint") else "choice"


def pin(source: hub.HubSource | lerobot.LerobotSource) -> Pin:
    return {"commit": commit_of(str(source.repo), source.revision)}


def list_puzzles(context: SourceContext) -> list[Video]:
    return sources_of(context.workspace.dataset)[context.name].list_videos(context)


def generator_of(workspace: Workspace) -> Generator | None:
    name = next(iter(workspace.dataset.sources))
    return sources_of(workspace.dataset)[name].generator(
        workspace.project.ids, workspace.name, name
    )


@dataclass(frozen=True)
class Kind:
    arrow: Any
    feature: dict[str, Any]
    card: dict[str, Any]


def step_of(question: Question) -> str:
    return question.step
