"""Adding drafts to written.csv, unless they repeat a question or would stop a build."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

from clipset.answers.text import normalised
from clipset.authoring.draft.replies import Proposal, Unusable
from clipset.base.text import fold
from clipset.finding.library import Library
from clipset.labels.questions.rows import read_written
from clipset.labels.questions.written import Shown, Written, WrittenFile
from clipset.labels.sheets.bindings import VideoKey
from clipset.labels.sheets.sheet import QuestionRow
from clipset.labels.sheets.times import written
from clipset.planning.planner import Planner
from clipset.records import Clip, Question, Span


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

    def is_repeated_by(self, proposal: Proposal, clip: Clip) -> bool:
        """The same wording about other footage is a new question only if its answer differs."""
        has_its_answer = normalised(self.asked.answer or "") == normalised(proposal.answer)
        return (has_its_answer or self.overlaps(clip)) and normalised(proposal.question) in map(
            normalised, self.asked.wordings
        )


class DraftRows:
    """One model's drafts. The file is read again for each, as people may edit it meanwhile."""

    def __init__(self, library: Library, model: str) -> None:
        self._workspace, self._model = library.workspace, model
        self._videos = library.planner.listed
        self._reels = {reel.video.key: reel for reel in library.reels}
        self._brought = list(self._placed(library.planner.questions.taken()))
        file = self._open()
        self.earlier = self._earlier(file)
        self.count_at_start = sum(
            fold(row.made_how) == "drafted" and fold(row.made_by) == fold(model)
            for row in file.rows().values()
        )

    def add(self, proposal: Proposal, clip: Clip) -> None:
        """Save a draft, or raise `Unusable`."""
        with self._workspace.project.lock(f"{self._workspace.name}-written", quietly=True):
            file = self._open()
            self.earlier = self._earlier(file)
            if self._is_repeat(proposal, clip):
                raise Unusable("its question had been asked already")
            row = self._checked(file, file.add(self._row(proposal, clip)), clip)
            if not row or (row.asked.options, row.asked.answer) != proposal[1:]:
                raise Unusable("a build would have refused or misread it")
            file.save()
        self.earlier += self._placed([row])

    def _open(self) -> WrittenFile:
        return WrittenFile(self._workspace.written, self._workspace.dataset.encoding)

    def _is_repeat(self, proposal: Proposal, clip: Clip) -> bool:
        of_tasks = (normalised(task.question) for task in self._workspace.dataset.tasks.values())
        return normalised(proposal.question) in of_tasks or any(
            question.is_repeated_by(proposal, clip) for question in self.earlier
        )

    def _row(self, proposal: Proposal, clip: Clip) -> Written:
        is_photo = len(self._reels[clip.video_key].video.stills) == 1
        start, end = ("", "") if is_photo else (written(clip.start_sec), written(clip.end_sec))
        return Written(
            clips=[Shown(source=clip.source, filename=clip.filename, start=start, end=end)],
            answer_type="choice",
            made_how="drafted",
            made_by=self._model,
            **proposal._asdict(),
        )

    def _checked(self, file: WrittenFile, number: int, clip: Clip) -> QuestionRow | None:
        """The row as a build would read it, or None if it is faulty. Other faults are raised."""
        planner, reel = Planner(self._workspace, self._videos, file.table), self._reels[clip.video_key]
        planner.plan([reel.video], lambda _: reel.copy)
        if any(at == number for at, _ in planner.written.problems):
            return None
        planner.check_sheets()
        return next(row for row in planner.written.taken() if row.number == number)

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
                if part.video and (reel := self._reels.get(part.video)):
                    span = part.span_in(reel.timeline) if part.times else Span(0, len(reel.timeline))
                    yield Earlier(part.video, span, row.asked)
