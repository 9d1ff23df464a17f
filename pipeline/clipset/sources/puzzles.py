"""Generated puzzles. Each is a video of one picture, whose label is known by construction."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clipset import files
from clipset.config import PUZZLE_TASK
from clipset.project import Workspace
from clipset.puzzles import REVISION
from clipset.puzzles.dealing import Dealt, commitment, deal
from clipset.records import SPLITS, Generator, Label, Origin, Puzzle, Video
from clipset.sources.place import Place


def list_videos(place: Place) -> list[Video]:
    workspace, seeds = place.workspace, _seeds(place.workspace)
    origin = Origin(revision=REVISION, credit="Drawn by clipset", generated=True)
    videos, drawings = [], {}
    for dealt in dealt_puzzles(workspace):
        name = f"{dealt.split}/{dealt.index:06d}.png"
        path = place.download_path(f"{REVISION}-{commitment(seeds[dealt.split])[:12]}/{name}")
        puzzle = Puzzle(
            split=dealt.split,
            index=dealt.index,
            family=dealt.family,
            tier=dealt.tier,
            question=dealt.scene.question,
            fingerprint=workspace.project.ids.scene(dealt.digest),
        )
        labels = {PUZZLE_TASK: Label(value=dealt.answer, origin="generated")}
        video = place.file_video(name, path, origin)
        videos.append(video.model_copy(update={"puzzle": puzzle, "labels": labels}))
        drawings[path] = _Drawing(path, dealt)
    place.generate("Drawing puzzles", drawings)
    return videos


def dealt_puzzles(workspace: Workspace) -> Iterator[Dealt]:
    """Scenes are never stored. Whatever needs them deals them again."""
    assert workspace.dataset.puzzles
    _, source = workspace.dataset.puzzles
    seeds = _seeds(workspace)
    for split, count in source.counts.items():
        yield from deal(seeds[split], split, count)


def generator_of(workspace: Workspace) -> Generator | None:
    if not workspace.dataset.puzzles:
        return None
    _, source = workspace.dataset.puzzles
    return Generator(
        revision=REVISION,
        commitments={split: commitment(seed) for split, seed in _seeds(workspace).items()},
        withheld=[split for split in SPLITS if split in source.withhold],
    )


def _seeds(workspace: Workspace) -> dict[str, bytes]:
    assert workspace.dataset.puzzles
    name, source = workspace.dataset.puzzles
    ids = workspace.project.ids
    return {s: ids.seed(workspace.name, name, s) for s in SPLITS if s in source.counts}


@dataclass(frozen=True)
class _Drawing:
    path: Path
    dealt: Dealt
    patience: float = 1

    def __call__(self) -> None:
        files.write(self.path, self.dealt.png())
