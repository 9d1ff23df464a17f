"""Matching replies with questions, and marking them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

from clipset.answers import Parsed, type_of
from clipset.answers.coordinates import CONVENTIONS
from clipset.base.text import count, suggest
from clipset.errors import ClipsetError
from clipset.evaluate.predictions import USAGE_FIELDS, Prediction
from clipset.evaluate.prompts import Benchmark, as_shown
from clipset.evaluate.run import Run
from clipset.evaluate.setup import DEFAULT_COORDINATES, Setup
from clipset.records import UNCLEAR, Question
from clipset.records.finding import JOINER, TAG
from clipset.release.manifest import ManifestRow

FAR_HIGHER, TIMES_HIGHER = 0.15, 1.5
"""Another convention is named if it adds this much accuracy, and multiplies it by this much."""


@dataclass(frozen=True)
class Mark:
    prediction: Prediction
    parsed: Parsed
    right: bool
    metrics: Mapping[str, float] = field(default_factory=dict)

    @property
    def is_unreadable(self) -> bool:
        return self.parsed.value is None and not self.prediction.ended


@dataclass
class MarkedRun:
    """One run's replies on one task. Questions are named by their ids."""

    run: Run
    task: str
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    """The marks of each question, one for each repeat."""
    withheld: dict[str, list[Mark]] = field(default_factory=dict)
    """The replies that were read, but cannot be marked without the owner's answers."""
    failed: Counter[str] = field(default_factory=Counter)
    """The calls about each question that failed, and were not made good."""
    unanswered: list[Prediction] = field(default_factory=list)
    """A failed call for each question that has no reply at all."""
    missing_repeats: Counter[str] = field(default_factory=Counter)
    unknown: set[str] = field(default_factory=set)
    repeated: set[str] = field(default_factory=set)
    not_comparable: set[str] = field(default_factory=set)
    outdated: int = 0
    """The replies that were made on other media or prompts, also if newer ones replace them."""
    usage: dict[str, float] = field(default_factory=dict)
    """The total tokens and cost of its calls, the failed ones too, where they are recorded."""

    @property
    def model(self) -> str:
        return self.run.model

    @property
    def setup(self) -> Setup:
        return self.run.setup

    @property
    def all_marks(self) -> list[Mark]:
        return [mark for marks in self.marks.values() for mark in marks]

    def add_usage(self, reply: Prediction) -> None:
        for name in USAGE_FIELDS:
            if (amount := getattr(reply, name)) is not None:
                self.usage[name] = self.usage.get(name, 0) + amount

    def scores(self) -> dict[str, float]:
        return {key: fmean(mark.right for mark in marks) for key, marks in self.marks.items()}

    def on(self, questions: Container[str]) -> "MarkedRun":
        return replace(self, marks={key: m for key, m in self.marks.items() if key in questions})

    @property
    def saw_clip(self) -> bool:
        """Whether the model saw the clip, with no ablation."""
        return not (self.setup.ablation or self.setup.is_blind)


class QuestionFinder:
    """Finds the question that a reply answers."""

    def __init__(self, benchmark: Benchmark, rows: list[ManifestRow]) -> None:
        self._tasks = benchmark.task_names
        self._clip_at = {(row.split, row.get("index")): row.clip_id for row in rows}
        self._by_id = {question.question_id: question for question in benchmark.questions(rows)}
        self._by_clip: dict[tuple[str, str], list[Question]] = defaultdict(list)
        for question in self._by_id.values():
            self._by_clip[question.clip_id, question.task].append(question)

    def find(self, reply: Prediction) -> tuple[str, Question | None]:
        if question := self._by_id.get(reply.question_id or ""):
            return question.task, question
        task = reply.task or self._tasks[-1 if reply.question_id else 0]
        if task not in self._tasks:
            raise ClipsetError(
                f"A reply by {reply.model} is for the task '{task}', which the release lacks."
                f"{suggest(task, self._tasks)} It has {', '.join(self._tasks)}."
            )
        clip_id = reply.clip_id or self._clip_at.get((str(reply.split), reply.index), "")
        found = [] if reply.question_id else self._by_clip.get((clip_id, task), [])
        if len(found) > 1:
            raise ClipsetError(
                f"A reply by {reply.model} names only the clip {clip_id}, which has "
                f"{len(found)} questions. Give each reply its `question_id`."
            )
        return task, next(iter(found), None)


def mark(
    benchmark: Benchmark, rows: list[ManifestRow], predictions: Iterable[Prediction]
) -> list[MarkedRun]:
    row_of, questions = {row.clip_id: row for row in rows}, QuestionFinder(benchmark, rows)
    runs: dict[tuple[Run, str], MarkedRun] = {}
    replies: dict[object, dict[str, tuple[Question, list[Prediction]]]] = defaultdict(dict)
    for prediction in predictions:
        task, question = questions.find(prediction)
        clips = [row_of[clip_id] for clip_id in question.clip_ids] if question else []
        if question and _had_earlier_blind_prompt(prediction, benchmark, question, clips):
            prediction = prediction.model_copy(update={"invites_unclear": True})
        name = (prediction.run, task)
        run = runs.get(name) or runs.setdefault(name, MarkedRun(*name))
        run.add_usage(prediction)
        if question is None:
            run.unknown.add(name_in(prediction))
            continue
        media, prompt = benchmark.digests(question, clips, run.setup.as_asked)
        if not _was_made_on(prediction, question, media, prompt):
            run.not_comparable.add(question.question_id)
            run.outdated += 1
        else:
            pictures = prediction.pictures or benchmark.pictures(clips, run.setup)
            made_on = {"media_digest": media, "prompt_digest": prompt, "pictures": pictures}
            _, given = replies[name].setdefault(question.question_id, (question, []))
            given.append(prediction.model_copy(update=naming(question) | made_on))
    for name, run in runs.items():
        for question, given in sorted(replies[name].values(), key=lambda pair: pair[0].key):
            _mark_question(run, question, given)
        _compare_unnumbered_repeats(run)
        run.not_comparable -= {*run.marks, *run.withheld}
    return list(runs.values())


def _compare_unnumbered_repeats(run: MarkedRun) -> None:
    """Where lines do not number their repeats, the usual count is the one that was meant."""
    read = run.marks | run.withheld
    counts = Counter(map(len, read.values()))
    usual = max(counts, key=lambda repeats: (counts[repeats], -repeats), default=0)
    for key, marks in read.items():
        if marks[-1].prediction.repeat is None:
            run.repeated |= {key} if len(marks) > usual else set()
            run.missing_repeats[key] = min(run.failed[key], max(0, usual - len(marks)))


def name_in(reply: Prediction) -> str:
    """What a reply calls its question."""
    return reply.question_id or reply.clip_id or f"{reply.split}/{reply.index}"


def _was_made_on(reply: Prediction, question: Question, media: str, prompt: str) -> bool:
    return (
        reply.media_digest in (None, "", media)
        and reply.prompt_digest in (None, "", prompt)
        and reply.shown_options in (None, list(question.options or ()))
    )


def _had_earlier_blind_prompt(
    reply: Prediction, benchmark: Benchmark, question: Question, clips: list[ManifestRow]
) -> bool:
    """Replies from before the blind prompt changed do not say so, but their digest shows it."""
    if not (reply.is_blind and reply.prompt_digest):
        return False
    earlier = reply.setup.as_asked.model_copy(update={"invites_unclear": True})
    return reply.prompt_digest == benchmark.digests(question, clips, earlier)[1]


def naming(question: Question) -> dict[str, str]:
    """The fields by which a reply names its question."""
    by_id = {"question_id": question.question_id} if question.is_own else {}
    return {"clip_id": question.clip_id, "task": question.task, **by_id}


def _mark_question(run: MarkedRun, question: Question, given: list[Prediction]) -> None:
    """Mark the replies to one question, and add the marks to `run`.

    A repeat that was asked again counts by its whole replies, if it has any.
    """
    tries, key = defaultdict(list), question.question_id
    for position, reply in enumerate(given):
        tries[("line", position) if reply.repeat is None else reply.repeat].append(reply)
    counted, answered = list[Prediction](), 0
    for replies in tries.values():
        whole = list({r.line(): r for r in replies if not (r.failed or r.ended)}.values())
        kept = whole or [reply for reply in replies if reply.ended][-1:]
        counted, answered = counted + kept, answered + bool(kept)
        run.repeated |= {key} if sum(not (r.failed or r.ended) for r in replies) > 1 else set()
    run.failed += Counter({key: len(tries) - answered})
    run.unanswered += [] if answered else given[-1:]
    planned = max(len(tries), *(reply.repeats or 0 for reply in given))
    run.missing_repeats[key] = planned - answered
    kind, shown = type_of(question), as_shown(question, run.setup)
    for reply in counted:
        if planned > answered and reply.repeat is not None:
            reply = reply.model_copy(update={"repeats": planned})  # So that saving it forgets none.
        text = "" if reply.ended else str(reply.response)
        parsed = kind.parse(text, shown, explained=run.setup.require_explanation)
        if question.answer is None:
            run.withheld.setdefault(key, []).append(Mark(reply, parsed, False))
        else:
            run.marks.setdefault(key, []).append(
                Mark(reply, parsed, *kind.mark(parsed.value, shown))
            )


def read_in(prediction: Prediction, coordinates: str | None) -> Prediction:
    """The reply, to be read in `coordinates`. Without them, it keeps the convention it records."""
    asked = prediction.as_asked.coordinates
    read = coordinates or prediction.coordinates or DEFAULT_COORDINATES
    return prediction.model_copy(
        update={"coordinates": read, "asked_coordinates": None if asked == read else asked}
    )


def off_scale(questions: Iterable[Question], runs: Iterable[MarkedRun]) -> Iterator[str]:
    """A message for each run whose places or times mostly lie outside the clip.

    No true answer is used, so anyone may be told.
    """
    by_id = {question.question_id: question for question in questions}
    for run in runs:
        read = [(by_id[k], m) for k, marks in (run.marks | run.withheld).items() for m in marks]
        for is_place, noun in ((True, "points and boxes"), (False, "times")):
            given = [
                (question, mark)
                for question, mark in read
                if (type_of(question).needs_frame if is_place else type_of(question).needs_time)
                and (mark.parsed.is_off_scale or mark.parsed.value not in (None, UNCLEAR))
            ]
            outside = [pair for pair in given if pair[1].parsed.is_off_scale]
            if 2 * len(outside) > len(given):
                yield (
                    f"{len(outside):,} of the {len(given):,} {noun} that {run.model} gave lie "
                    f"{'outside the picture' if is_place else 'past the end of the clip'}, so they "
                    f"are unreadable. {(_likely_convention if is_place else _likely_unit)(outside)}"
                )


def _fitting(outside: list[tuple[Question, Mark]], **scale: Any) -> bool:
    """Whether most of these replies can be read on another scale."""
    values = (
        type_of(question).parse(str(mark.prediction.response), replace(question, **scale)).value
        for question, mark in outside
    )
    return 2 * sum(value is not None for value in values) > len(outside)


def _likely_convention(outside: list[tuple[Question, Mark]]) -> str:
    fitting = [name for name in CONVENTIONS if _fitting(outside, coordinates=name)]
    if not fitting:
        return "No convention of --coordinates fits them."
    others = f", or else {' or '.join(fitting[1:])}" if fitting[1:] else ""
    return f"They are likely in another convention: give --coordinates {fitting[0]}{others}."


def _likely_unit(outside: list[tuple[Question, Mark]]) -> str:
    unit = "per cent of the clip" if _fitting(outside, clip_seconds=100) else "milliseconds"
    return f"They are likely in another unit, such as {unit} or frames. Convert them to seconds."


def conventions_in_doubt(questions: Iterable[Question], runs: list[MarkedRun]) -> Iterator[str]:
    """A warning for each run that would score far higher in another convention."""
    places = {q.question_id: q for q in questions if type_of(q).needs_frame}
    for run in runs:
        best, accuracy = better_convention(places, run)
        if best:
            used, answered = run.setup.coordinates or DEFAULT_COORDINATES, places.keys() & run.marks
            yield (
                f"{run.model} scores {accuracy[used]:.0%} on {count(len(answered), 'question')} "
                f"about a point or a box, read as {used}. Read as {best}, it would score "
                f"{accuracy[best]:.0%}. Nothing was switched. If the model uses that convention, "
                f"run `clipset eval` or `clipset score` again with --coordinates {best}."
            )


def better_convention(
    places: Mapping[str, Question], run: MarkedRun
) -> tuple[str | None, dict[str, float]]:
    """The convention in which the run would score far higher, if any, and its score in each."""
    answered = [(places[key], marks) for key, marks in run.marks.items() if key in places]
    if not (answered and run.saw_clip):
        return None, {}
    accuracy: dict[str, float] = {
        name: fmean(_share_right(replace(q, coordinates=name), marks) for q, marks in answered)
        for name in CONVENTIONS
    }
    used = accuracy[run.setup.coordinates or DEFAULT_COORDINATES]
    best = max(accuracy, key=accuracy.__getitem__)
    # Among several questions, one more right answer could be luck.
    least_gain = max(FAR_HIGHER, min(1.0, 1.5 / len(answered)))
    return best if accuracy[best] >= max(used + least_gain, used * TIMES_HIGHER) else None, accuracy


def _share_right(question: Question, marks: list[Mark]) -> float:
    kind = type_of(question)
    values = (kind.parse(str(mark.prediction.response), question).value for mark in marks)
    return fmean(kind.mark(value, question).right for value in values)


def without_flagged(
    benchmark: Benchmark, runs: list[MarkedRun], faults: Collection[str]
) -> tuple[Benchmark, list[MarkedRun]]:
    """The benchmark and its runs, as if it had no question that is tagged with one of `faults`."""
    questions = benchmark.listed
    if not any(TAG in question.tags for question in questions):
        raise ClipsetError(
            "--without: no question of this release has the tag `vetting`. Its owner adds it with "
            "`clipset vet NAME --write` and a build. In a withheld split, only the owner has it."
        )
    gone = {
        question.question_id
        for question in questions
        if any(fault in faults for fault in question.tags.get(TAG, "").split(JOINER))
    }
    left = [question for question in questions if question.question_id not in gone]
    if not left:
        raise ClipsetError("--without: every question is flagged, so none is left. Name fewer.")
    kept = {question.question_id for question in left}
    return replace(benchmark, listed=left), [run.on(kept) for run in runs]
