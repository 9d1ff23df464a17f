"""What a model would get for a question that is not yet saved."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from clipset.answers import type_of
from clipset.authoring.clips import CutClip, Pictures
from clipset.authoring.dry_run import length_warnings
from clipset.authoring.forms import Form
from clipset.authoring.write.editor import Editor, FormEdit
from clipset.errors import SheetError
from clipset.evaluate.examples import Example
from clipset.evaluate.setup import DEFAULT_COORDINATES, Modality, Setup
from clipset.media.timeline import Playback
from clipset.questions.resolve import no_answer_in
from clipset.records import Question
from clipset.records.settings import Media

MISSING = "..."
"""Stands for a wording or an option that is not yet typed."""
Sample = tuple[int, float]
"""A frame of the source, and its time in the cut clip."""


@dataclass(frozen=True)
class Preview:
    example: Example
    samples: list[list[Sample]]
    """The pictures that the model gets of each clip."""
    longest_gap: float
    warnings: list[str]
    problem: str | None
    """Why the question cannot be saved as it stands."""


def modalities_of(media: Media, default: Modality = "filmstrip") -> list[Modality]:
    """The modalities in which the clips can be shown, the default first."""
    optional: dict[Modality, object] = {"frames": media.frames, "video": media.video}
    stored: list[Modality] = ["filmstrip", "tiles", *(name for name in optional if optional[name])]
    return sorted(stored, key=lambda name: name != default)


def cut_clips(
    editor: Editor, pictures: Pictures, change: FormEdit
) -> tuple[Question, list[CutClip], list[str]]:
    """The change's question, its clips as they would be released, and warnings about it."""
    trial, planned = editor.rehearse(change)
    clips = [pictures.cut(clip, trial.edits_of(clip.source)) for clip in planned.clips]
    return planned.asked.question, clips, planned.warnings


def preview(
    editor: Editor, pictures: Pictures, change: FormEdit, modality: Modality, media: Media
) -> Preview:
    form, problem = change.question, None
    try:
        question, clips, warnings = cut_clips(editor, pictures, change)
    except SheetError as error:
        unfinished = FormEdit(question=_completed(form), keep_order=change.keep_order)
        question, clips, _ = cut_clips(editor, pictures, unfinished)
        problem, warnings = str(error), []
    example = pictures.example(
        question, clips, Setup(modality=modality, coordinates=DEFAULT_COORDINATES)
    )
    samples = [samples_of(clip, modality, media) for clip in clips]
    gaps = [
        later - earlier
        for clip, taken in zip(clips, samples, strict=True)
        for earlier, later in pairwise([0, *(time for _, time in taken), clip.entry.duration or 0])
    ]
    warnings += length_warnings(form.options, form.answer)
    warnings += _unseen(question, [time for _, time in samples[0]])
    return Preview(example, samples, max(gaps), warnings, problem)


def samples_of(clip: CutClip, modality: Modality, media: Media) -> list[Sample]:
    entry = clip.entry
    playback = Playback.of_entry(entry, clip.timeline)
    if entry.is_photo:
        return [(entry.start_frame, 0)]
    if modality == "video":
        return [(entry.start_frame + n, float(time)) for n, time in playback.video(media.fps)]
    frames = entry.sampled_frames if modality == "frames" else entry.filmstrip_frames
    return list(zip(frames, map(float, playback.sample_times(len(frames))), strict=True))


def _completed(form: Form) -> Form:
    """A sound question with as much of an unfinished form as a prompt shows."""
    kind = form.kind
    has_options = form.answer_type == "choice" or bool(kind and kind.lists_options)
    options = list(dict.fromkeys(filter(None, form.options))) if has_options else []
    if has_options and len(options) < 2:
        options += [MISSING * 2, MISSING][len(options) :]
    has_tolerance = form.tolerance.replace(".", "", 1).isdecimal() and float(form.tolerance) > 0
    last = form.clips[-1].span
    return Form(
        clips=form.clips,
        question=form.question or MISSING,
        answer_type=form.answer_type or "text",
        options=options,
        at=form.at if form.at in range(*last) else last.start,
        tolerance=form.tolerance if has_tolerance else "1",
    )


def _unseen(question: Question, times: Sequence[float]) -> list[str]:
    """A warning for each part of the answer that falls between the sampled pictures."""
    answer = question.answer
    if not answer or no_answer_in(answer) or question.answer_type not in ("span", "moment"):
        return []
    if type_of(question).needs_tolerance:
        within = question.tolerance_sec or 0
        spans = [(max(0, float(answer) - within), float(answer) + within)]
    else:
        spans = json.loads(answer)
    return [
        f"The model gets no picture from {start:g} to {end:g} s, so it cannot see the answer. "
        "Shorten the clip, or sample more frames."
        for start, end in spans
        if not any(start <= round(time, 3) <= end for time in times)
    ]
