"""`clipset baseline`: the replies of a student, or of any program, as a model's.

A program reads questions and writes answers, one JSON line each.
"""

import json
import shlex
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import pairwise
from pathlib import Path

from clipset.base import files
from clipset.base.console import notice, progress
from clipset.base.text import count, slug
from clipset.base.workers import Pool
from clipset.building import sharing
from clipset.building.footage import Library
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.examples import Example, Selection
from clipset.evaluate.harnesses import SUFFIXES
from clipset.evaluate.models import Medium, text_of
from clipset.evaluate.models.server import Server
from clipset.evaluate.predictions import Prediction
from clipset.evaluate.prompts import Benchmark, fields_for
from clipset.evaluate.run import public_name
from clipset.evaluate.runner import Tally, answers_of, asked
from clipset.evaluate.setup import Options, Setup
from clipset.grading.grades import Grade, place_of
from clipset.grading.session import Grading
from clipset.project import Workspace
from clipset.questions.table import csv_text
from clipset.records import Clip, Row
from clipset.records.settings import Dataset
from clipset.release.manifest import ManifestRow, question_in
from clipset.release.reader import Release
from clipset.results.runs import Evaluation, score_files
from clipset.results.student import Separation, Student, StudentInfo, cut_stills, draw, from_sheet


def ask_program(
    command: str, name: str, examples: Iterable[Example], timeout: float
) -> list[Prediction]:
    """Ask a program every question, with a `timeout` for each. No answer is a failed call."""
    calls = {}
    with tempfile.TemporaryDirectory() as folder:
        requests = Path(folder, "requests.jsonl")
        with requests.open("w", encoding="utf-8") as file:
            for example in examples:
                calls[example.question_id] = Prediction(
                    **asked(example), model=name, kind="program"
                )
                print(json.dumps(_request(example, Path(folder))), file=file)
        answers, fault = _run(command, requests, len(calls), timeout)
    return [
        call.model_copy(update={"response": answers[key]} if key in answers else {"error": fault})
        for key, call in calls.items()
    ]


def _request(example: Example, folder: Path) -> Row:
    starts = [*(example.headings or [0]), len(example.media)]
    clips = [
        _saved(example.media[start:end], folder / clip_id)
        for clip_id, (start, end) in zip(example.clip_ids, pairwise(starts), strict=True)
    ]
    return {
        "id": example.question_id,
        "question": example.question.question,
        "options": example.choices,
        "frames": [path for paths in clips for path in paths],
    } | ({"clips": clips} if len(clips) > 1 else {})


def _saved(media: list[Medium], stem: Path) -> list[str]:
    paths = [f"{stem}-{n:03d}{SUFFIXES[mime]}" for n, (mime, _) in enumerate(media)]
    for path, (_, data) in zip(paths, media, strict=True):
        Path(path).write_bytes(data)
    return paths


def _run(command: str, requests: Path, total: int, timeout: float) -> tuple[dict[str, str], str]:
    answers = {}
    with requests.open("rb") as given, progress("Asking", total) as advance:
        try:
            process = subprocess.Popen(
                shlex.split(command) or [""], stdin=given, stdout=subprocess.PIPE
            )
        except (OSError, ValueError) as error:
            raise SettingsError(
                f"--run: '{command}' cannot be started ({error}). Correct it."
            ) from None
        with process:
            assert process.stdout
            while True:
                watchdog = threading.Timer(timeout, process.kill)
                watchdog.start()
                try:
                    line = process.stdout.readline()
                finally:
                    watchdog.cancel()
                if not line:
                    break
                # Libraries print too, so only a line of the right shape counts.
                with suppress(ValueError, KeyError, TypeError):
                    reply = json.loads(line)
                    answer = reply["answer"]
                    answers[reply["id"]] = text_of(
                        answer if isinstance(answer, str) else json.dumps(answer)
                    )
                    advance(1)
    return (
        answers,
        f"the program ended with status {process.returncode}, or passed --timeout, "
        "without an answer",
    )


@dataclass(frozen=True)
class Training:
    """The settings for training a student model, and the source of its labels."""

    name: str
    architecture: str
    weights: Path | None = None
    teacher: Server | None = None
    sheet: Path | None = None
    task: str | None = None
    count: int = 300
    gap: Fraction = Fraction(0)
    epochs: int = 6
    seed: int = 0


def run_program(
    release: Release, command: str, name: str, task: str | None, timeout: float
) -> Evaluation:
    replies = ask_program(command, name, _test_examples(release, task), timeout)
    return _evaluation(release, name, replies)


def train_student(
    workspace: Workspace, release: Release, pool: Pool, training: Training
) -> Evaluation:
    dataset = workspace.dataset
    task = training.task or dataset.first_task
    if task not in dataset.tasks or not dataset.tasks[task].choices:
        raise SettingsError(
            f"A student learns one task with fixed choices. {workspace.name} has "
            f"{', '.join(dataset.tasks) or 'none'}."
        )
    folder = workspace.runs / "training"
    with workspace.locked():
        # Only the spans of the test clips are read here. Their labels never reach the student.
        sharing.require(workspace, "pack")
        library = Library(workspace, pool)
        separation = Separation(library)
        labels, rows = _training_labels(library, separation, training, task, folder)
    if len(set(labels.values())) < 2:
        raise ClipsetError(
            f"The student has {count(len(labels), 'labelled span')} to learn from, and needs two "
            "labels among them. Add footage beside the test clips, or lower --gap."
        )
    streams = {stream.video.key: stream for stream in library.streams}
    distances = [
        d for clip in labels if (d := separation.of(streams[clip.video_key], clip.span)) is not None
    ]
    info = StudentInfo(
        name=training.name,
        architecture=training.architecture,
        task=task,
        choices=dataset.tasks[task].choices,
        teacher=public_name(training.teacher.model) if training.teacher else "a sheet",
        seed=training.seed,
        epochs=training.epochs,
        spans=Counter(labels.values()),
        least_gap_seconds=float(training.gap),
        smallest_distance_seconds=float(min(distances)) if distances else None,
    )
    student, home = Student(info, training.weights), workspace.runs / slug(training.name)
    student.train(
        [
            (partial(_frames, dataset, rows[clip.clip_id], folder), label)
            for clip, label in labels.items()
        ]
    )
    student.save(home)
    _write_spans(home / "training.csv", task, labels)
    notice(f"{info.method} It is saved in {workspace.project.relative(home)}.")
    replies = [
        Prediction(
            **asked(example), model=training.name, kind="student", method=info.method,
            response=f"<answer>{student.answer([data for _, data in example.media])[0]}</answer>",
        )
        for example in _test_examples(release, task)
    ]  # fmt: skip
    return _evaluation(release, training.name, replies, workspace.runs)


def label_by_student(workspace: Workspace, name: str) -> Counter[str]:
    """Have a saved student give unlabelled clips a provisional label, with its confidence."""
    student, grading = Student.load(workspace.runs / slug(name)), Grading.open(workspace)
    task = workspace.dataset.tasks.get(student.info.task)
    if not task or task.choices != student.info.choices:
        raise SettingsError(
            f"The task '{student.info.task}' has changed since {name} was trained. Train it again."
        )
    due, grade = [q for q in grading.unanswered() if q.task == student.info.task], Grade()
    with progress("Labelling", len(due)) as advance:
        for question in due:
            frames = _frames(workspace.dataset, grading.prepared.rows_of(question)[0], Path())
            answer, certainty = student.answer(frames)
            grade.answers[question.question_id], grade.certainty[question.clip_id] = (
                answer,
                certainty,
            )
            advance(1)
    return grading.take_models_labels(name, grade)


def _training_labels(
    library: Library, separation: Separation, training: Training, task: str, folder: Path
) -> tuple[dict[Clip, str], dict[str, ManifestRow]]:
    workspace = library.workspace
    sheet = training.sheet or workspace.default_sheet.with_name("training.csv")
    if not training.teacher and (training.sheet or sheet.exists()):
        labels = from_sheet(library, separation, sheet, task, training.gap)
        rows = cut_stills(library, list(labels), folder)
        return {clip: label for clip, label in labels.items() if clip.clip_id in rows}, rows
    clips = draw(library, separation, training.count, training.gap)
    rows = cut_stills(library, clips, folder)
    if training.teacher:
        return _teacher_labels(
            workspace, training.teacher, [c for c in clips if c.clip_id in rows], rows, task, folder
        ), rows
    if clips:
        _write_spans(sheet, task, dict.fromkeys(clips, ""))
        raise ClipsetError(
            f"The student has no teacher. Name one with --teacher and --base-url, or label the "
            f"{count(len(clips), 'span')} in {workspace.project.relative(sheet)} and run "
            "this again. "
            f"Their pictures are in {workspace.project.relative(folder)}."
        )
    return {}, rows


def _teacher_labels(
    workspace: Workspace,
    teacher: Server,
    clips: list[Clip],
    rows: dict[str, ManifestRow],
    task: str,
    folder: Path,
) -> dict[Clip, str]:
    modality = workspace.dataset.default_modality
    # Training spans are cut without their video.
    setup = Setup(modality="filmstrip" if modality == "video" else modality)
    benchmark = Benchmark.of(workspace.dataset)
    asked = {clip: question_in(rows[clip.clip_id], task, benchmark.tasks[task]) for clip in clips}
    examples = (
        Example.on_disk(benchmark, question, [rows[question.clip_id]], setup, folder)
        for question in asked.values()
    )
    answers, tally = answers_of(teacher, examples, len(clips), folder / "teacher")
    if tally.failed:
        raise ClipsetError(
            f"{count(tally.failed, 'call')} to the teacher failed ({tally.last_error}). "
            "Run the command again to retry them."
        )
    labels = {clip: answers.get(asked[clip].question_id) for clip in clips}
    choices = workspace.dataset.tasks[task].choices
    return {clip: label for clip, label in labels.items() if label and label in choices}


def _frames(dataset: Dataset, row: ManifestRow, folder: Path) -> list[bytes]:
    setup = Setup(modality="frames" if row.frames else "tiles")
    stored = {path: (folder / path).read_bytes() for path, _ in row.media(fields_for(row, setup))}
    return [data for _, data in Benchmark.of(dataset).media(row, stored, setup)]


def _test_examples(release: Release, task: str | None) -> Iterator[Example]:
    modality = "frames" if release.rows[0].frames else "tiles"
    return Selection(release, Options.parse(task=task, modality=modality)).examples()


def _write_spans(path: Path, task: str, labels: Mapping[Clip, str]) -> None:
    rows = ([*place_of(clip).values(), label, clip.clip_id] for clip, label in labels.items())
    files.write(path, csv_text(["source", "filename", "start", "end", task, "pictures"], rows))


def _evaluation(
    release: Release, name: str, replies: list[Prediction], folder: Path | None = None
) -> Evaluation:
    out = (folder or Path("runs", slug(release.info.name))) / f"{slug(name)}.jsonl"
    files.write(out, "".join(reply.line() for reply in replies))
    errors = [str(reply.error) for reply in replies if reply.failed]
    tally = Tally(len(replies) - len(errors), failed=len(errors), last_error="".join(errors[-1:]))
    return Evaluation(out, tally, score_files(release, [out]) if tally.answered else {})
