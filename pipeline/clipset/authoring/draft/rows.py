"""Adding drafts to written.csv, unless they repeat a question or would stop a build."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

from clipset.answers.text import normalised
from clipset.authoring.draft.prompt import Draft, Unusable
from clipset.authoring.dry_run import DryRun
from clipset.authoring.forms import Form, Marks, Units
from clipset.authoring.write.editor import UndoStack
from clipset.base.text import fold
from clipset.building.footage import Library, StreamCache
from clipset.errors import SheetError
from clipset.grading.review import Flagged
from clipset.questions.annotations.rows import read_written
from clipset.questions.bindings import VideoKey
from clipset.questions.sheets.sheet import QuestionRow
from clipset.questions.written import WrittenFile
from clipset.records import Clip, Question, Span

MISREAD = "a build would have refused or misread it"


class Earlier(NamedTuple):
    """A question that the dataset has, or that was rejected, with one of its clips."""

    video: VideoKey
    span: Span
    asked: Question

    @property
    def is_draft(self) -> bool:
        return bool(self.asked.authorship and self.asked.authorship.how == "drafted")

    def overlaps(self, clip: Clip) -> bool:
        start, end = self.span
        return self.video == clip.video_key and start < clip.end_frame and clip.start_frame < end

    def is_repeated_by(self, proposal: Draft, clip: Clip) -> bool:
        """The same wording about other footage is a new question only if its answer differs."""
        has_its_answer = normalised(self.asked.answer or "") == normalised(proposal.answer)
        return (has_its_answer or self.overlaps(clip)) and normalised(proposal.question) in map(
            normalised, self.asked.wordings
        )


class DraftRows:
    """One model's drafts. The file is read again for each, as people may edit it meanwhile."""

    def __init__(self, library: Library, stream_cache: StreamCache, model: str) -> None:
        self._workspace, self._stream_cache, self._model = library.workspace, stream_cache, model
        self._videos = library.planner.listed
        self._streams = {stream.video.key: stream for stream in library.streams}
        self._brought = list(self._placed(library.planner.questions.taken()))
        file = UndoStack(self._workspace, self._videos).read()
        self.earlier = self._earlier(file)
        self.count_at_start = sum(
            fold(row.made_how) == "drafted"
            and fold(row.made_by) == fold(model)
            and not row.rewrite_of
            for row in file.rows().values()
        )
        self.rewritten = {
            row.rewrite_of for row in file.rows().values() if fold(row.review_status) != "rejected"
        }
        """The keys of the questions that have a rewrite."""

    def add(self, proposal: Draft, clip: Clip, old: Flagged | None = None) -> None:
        """Save a draft, or raise `Unusable`. Once accepted, it replaces the question `old`."""
        with UndoStack(self._workspace, self._videos).changing("Drafted") as file:
            self.earlier = self._earlier(file)
            # A rewrite may keep the wording, if its options are new.
            if self._is_copy(proposal, clip) if old else self._is_repeat(proposal, clip):
                raise Unusable("its question had been asked already")
            question = self._put(file, proposal, clip, old)
        self.earlier.append(Earlier(clip.video_key, clip.span, question))

    def _is_repeat(self, proposal: Draft, clip: Clip) -> bool:
        of_tasks = (normalised(task.question) for task in self._workspace.dataset.tasks.values())
        return normalised(proposal.question) in of_tasks or any(
            question.is_repeated_by(proposal, clip) for question in self.earlier
        )

    def _is_copy(self, proposal: Draft, clip: Clip) -> bool:
        options = set(map(normalised, proposal.options))
        return any(
            question.overlaps(clip)
            and question.is_repeated_by(proposal, clip)
            and set(map(normalised, question.asked.options or ())) == options
            for question in self.earlier
        )

    def _put(self, file: WrittenFile, proposal: Draft, clip: Clip, old: Flagged | None) -> Question:
        """Add the row to the open file, and return its question as a build would read it."""
        form = Form(clips=[Marks.of(clip)], answer_type="choice", **proposal._asdict())
        made: dict[str, object] = {"made_how": "drafted", "made_by": self._model}
        if old:
            # Without its split, the rewrite of a withheld question would publish the answer.
            tags = {name: value for name, value in old.question.tags.items() if name != "derived"}
            made |= {"split": old.question.split, "group": old.question.group, "tags": tags}
            made |= {"rewrite_of": old.rows[0].key}
        number = file.add(Units(self._stream_cache).row(form).model_copy(update=made))
        trial = DryRun(self._stream_cache, self._videos, file, [number])
        try:
            planned = trial.planned(number)
            planned.refuse_other_frames(form)
            trial.refuse_clashes(number)
        except SheetError:
            raise Unusable(MISREAD) from None
        asked = planned.asked
        if (asked.question.options, asked.claims.stated_answer) != (form.options, form.answer):
            raise Unusable(MISREAD)
        trial.bind_answers()
        return asked.question

    def _earlier(self, file: WrittenFile) -> list[Earlier]:
        # The reader passes over rejected rows, so it is given a copy in which none is rejected.
        table = copy.deepcopy(file.table)
        for number, cells in list(table.rows()):
            if any(cells):
                table.put(number, "review_status", "")
        rows = read_written(table, self._workspace.dataset, self._videos).taken()
        return [*self._brought, *self._placed(rows)]

    def _placed(self, rows: list[QuestionRow]) -> Iterator[Earlier]:
        for row in rows:
            for part in row.parts:
                if part.video and (stream := self._streams.get(part.video)):
                    span = (
                        part.span_in(stream.timeline)
                        if part.times
                        else Span(0, len(stream.timeline))
                    )
                    yield Earlier(part.video, span, row.asked)
