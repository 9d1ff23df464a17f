"""Matching replies with questions, and marking them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean

from clipset.answers import Parsed, type_of
from clipset.answers.coordinates import CONVENTIONS
from clipset.base.text import count, suggest
from clipset.errors import ClipsetError
from clipset.evaluate.predictions import USAGE_FIELDS, Prediction, with_variants_apart
from clipset.evaluate.prompts import Benchmark, as_shown
from clipset.evaluate.setup import DEFAULT_COORDINATES, Setup
from clipset.records import Question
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
        return self.parsed.value is None and not self.prediction.is_cut_off


@dataclass
class MarkedRun:
    """One model's replies on one task, in one setup. Questions are named by their ids."""

    model: str
    task: str
    setup: Setup
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    """The marks of each question, one for each repeat."""
    failed: int = 0
    unknown: set[str] = field(default_factory=set)
    repeated: set[str] = field(default_factory=set)
    not_comparable: set[str] = field(default_factory=set)
    withheld: set[str] = field(default_factory=set)
    usage: dict[str, float] = field(default_factory=dict)
    """The total tokens and cost of its calls, the failed ones too, where they are recorded."""

    def add_usage(self, reply: Prediction) -> None:
        for name in USAGE_FIELDS:
            if (amount := getattr(reply, name)) is not None:
                self.usage[name] = self.usage.get(name, 0) + amount

    def scores(self) -> dict[str, float]:
        return {key: fmean(mark.right for mark in marks) for key, marks in self.marks.items()}

    def on(self, clips: Collection[str]) -> "MarkedRun":
        kept = {
            key: marks for key, marks in self.marks.items() if marks[0].prediction.clip_id in clips
        }
        return replace(self, marks=kept)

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
    runs: dict[tuple[str, str, Setup], MarkedRun] = {}
    replies: dict[object, dict[str, tuple[Question, list[Prediction]]]] = defaultdict(dict)
    for prediction in with_variants_apart(predictions):
        task, question = questions.find(prediction)
        clips = [row_of[clip_id] for clip_id in question.clip_ids] if question else []
        if question and _had_earlier_blind_prompt(prediction, benchmark, question, clips):
            prediction = prediction.model_copy(update={"invites_unclear": True})
        setup = prediction.setup
        name = (prediction.model, task, setup)
        run = runs.get(name) or runs.setdefault(name, MarkedRun(*name))
        run.add_usage(prediction)
        if question is None:
            run.unknown.add(name_in(prediction))
            continue
        media, prompt = benchmark.digests(question, clips, setup.as_asked)
        if not _was_made_on(prediction, question, media, prompt):
            run.not_comparable.add(question.question_id)
        elif question.answer is None:
            run.withheld.add(question.question_id)
        else:
            placed = naming(question) | {"media_digest": media, "prompt_digest": prompt}
            _, given = replies[name].setdefault(question.question_id, (question, []))
            given.append(prediction.model_copy(update=placed))
    for name, run in runs.items():
        for question, given in sorted(replies[name].values(), key=lambda pair: pair[0].key):
            _mark_question(run, question, given)
        counts = Counter(map(len, run.marks.values()))
        usual_repeats = max(counts, key=lambda repeats: (counts[repeats], -repeats), default=0)
        run.repeated |= {
            key
            for key, marks in run.marks.items()
            if len(marks) > usual_repeats and marks[-1].prediction.repeat is None
        }
        run.not_comparable -= run.marks.keys()
    return list(runs.values())


def name_in(reply: Prediction) -> str:
    """What a reply calls its question."""
    return reply.question_id or reply.clip_id or f"{reply.split}/{reply.index}"


def is_comparable(
    reply: Prediction, benchmark: Benchmark, question: Question, clips: list[ManifestRow]
) -> bool:
    """Whether the reply was made on today's media and prompt, as far as it records them."""
    if _had_earlier_blind_prompt(reply, benchmark, question, clips):
        return True
    digests = benchmark.digests(question, clips, reply.setup.as_asked)
    return _was_made_on(reply, question, *digests)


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

    Of replies with the same repeat number, the last counts. It has failed only if all of them did.
    """
    answered: dict[object, Prediction] = {}
    failed = set()
    for position, prediction in enumerate(given):
        repeat = ("line", position) if prediction.repeat is None else prediction.repeat
        if prediction.failed:
            failed.add(repeat)
            continue
        # A reply that was cut off gives way to a whole one, whichever came first.
        if repeat in answered and not answered[repeat].is_cut_off:
            if prediction.is_cut_off:
                continue
            run.repeated.add(question.question_id)
        answered[repeat] = prediction
    run.failed += len(failed - answered.keys())
    kind, explained = type_of(question), run.setup.require_explanation
    question = as_shown(question, run.setup)
    for prediction in answered.values():
        reply = "" if prediction.is_cut_off else str(prediction.response)
        parsed = kind.parse(reply, question, explained=explained)
        marked = Mark(prediction, parsed, *kind.mark(parsed.value, question))
        run.marks.setdefault(question.question_id, []).append(marked)


def read_in(prediction: Prediction, coordinates: str | None) -> Prediction:
    """The reply, to be read in `coordinates`. Without them, it keeps the convention it records."""
    asked = prediction.as_asked.coordinates
    read = coordinates or prediction.coordinates or DEFAULT_COORDINATES
    return prediction.model_copy(
        update={"coordinates": read, "asked_coordinates": None if asked == read else asked}
    )


def conventions_in_doubt(questions: Iterable[Question], runs: list[MarkedRun]) -> Iterator[str]:
    """A warning for each run that would score far higher in another convention."""
    places = {q.question_id: q for q in questions if type_of(q).needs_frame}
    for run in (run for run in runs if run.saw_clip):
        answered = [(places[key], marks) for key, marks in run.marks.items() if key in places]
        if not answered:
            continue
        accuracy = {
            name: fmean(_share_right(replace(q, coordinates=name), marks) for q, marks in answered)
            for name in CONVENTIONS
        }
        used = run.setup.coordinates or DEFAULT_COORDINATES
        best = max(accuracy, key=accuracy.__getitem__)
        # Among several questions, one more right answer could be luck.
        least_gain = max(FAR_HIGHER, min(1.0, 1.5 / len(answered)))
        if accuracy[best] >= max(accuracy[used] + least_gain, accuracy[used] * TIMES_HIGHER):
            yield (
                f"{run.model} scores {accuracy[used]:.0%} on {count(len(answered), 'question')} "
                f"about a point or a box, read as {used}. Read as {best}, it would score "
                f"{accuracy[best]:.0%}. Nothing was switched. If the model uses that convention, "
                f"run `clipset eval` or `clipset score` again with --coordinates {best}."
            )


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
    return replace(benchmark, listed=left), [
        replace(run, marks={k: marks for k, marks in run.marks.items() if k not in gone})
        for run in runs
    ]
