"""An existing corpus: a manifest.jsonl of `clip_id`, `frames` and `answer` beside JPEGs."""

from fractions import Fraction
from typing import Literal

from clipset.base import files
from clipset.base.text import nfc
from clipset.errors import SheetError, problem_list
from clipset.records import Evidence, Label, Origin, Video
from clipset.records.settings.fields import Rate, Text
from clipset.sources.base import Source
from clipset.sources.context import SourceContext


class CorpusSource(Source):
    """A folder of JPEG frames, with a `manifest.jsonl` of `clip_id`, `frames` and `answer`."""

    type: Literal["corpus"]
    path: Text
    """The folder. A line may also have `group`, `source_license` and `attribution`."""
    fps: Rate = Fraction(3)
    """The rate of the frames."""

    def list_videos(self, context: SourceContext) -> list[Video]:
        return list_videos(context, self)


def list_videos(context: SourceContext, source: CorpusSource) -> list[Video]:
    folder = context.folder(source.path)
    manifest = folder / "manifest.jsonl"
    if not manifest.is_file():
        raise context.wrong("path", f"{folder} has no manifest.jsonl. Point to a corpus folder.")
    dataset = context.workspace.dataset
    videos, problems = [], []
    for number, row in enumerate(files.read_jsonl(manifest), 1):
        name, frames = row.get("clip_id"), row.get("frames")
        if name in (None, "") or not frames or not isinstance(frames, list):
            problems.append(f"row {number}: it needs `clip_id` and a list of `frames`.")
            continue
        if outside := [frame for frame in frames if not files.stays_inside(str(frame))]:
            problems.append(f"row {number}: '{outside[0]}' is outside the folder. Move it inside.")
            continue
        labels = {}
        for task_name, task in dataset.tasks.items():
            typed = row.get(
                task_name, row.get("answer") if task_name == dataset.first_task else None
            )
            if typed in (None, ""):
                continue
            if choice := task.choice(str(typed)):
                labels[task_name] = Label(value=choice, origin=dataset.label_origin)
            else:
                problems.append(f"row {number}: '{typed}' is not one of {', '.join(task.choices)}.")
        license, credit = row.get("source_license"), row.get("attribution")
        videos.append(
            Video(
                source=context.name,
                name=nfc(str(name)),
                recording=nfc(str(row.get("group") or name)),
                path=context.workspace.project.relative(folder),
                stills=tuple(str(frame).replace("\\", "/") for frame in frames),
                still_rate=source.fps,
                origin=Origin(
                    declared=Evidence(license=str(license)) if license else None,
                    credit=str(credit) if credit else None,
                ),
                labels=labels,
            )
        )
    if problems:
        raise SheetError(problem_list(manifest, problems))
    return videos
