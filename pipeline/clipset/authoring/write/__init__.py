"""The writing page: what one run of `clipset write` works with, and its review queue."""

from collections.abc import Set

from clipset.authoring.clips import Pictures, clips_in
from clipset.authoring.forms import Form, Marks
from clipset.authoring.write.editor import Editor, FormEdit
from clipset.base import files
from clipset.base.text import nfc
from clipset.base.workers import Pool
from clipset.building.footage import Library, StreamCache
from clipset.building.planner import Planner
from clipset.building.prepared import PreparedDataset
from clipset.errors import SettingsError, SheetError
from clipset.grading import review
from clipset.grading.grades import grade_files
from clipset.grading.review import ReviewItem
from clipset.grading.session import GRADER_NAME, Grading
from clipset.project import Workspace
from clipset.records import Video
from clipset.sources.listing import list_videos


class Reviewing:
    def __init__(
        self, workspace: Workspace, listed: list[Video], editor: Editor, reviewer: str
    ) -> None:
        self._workspace, self._listed = workspace, listed
        self._editor, self._reviewer = editor, reviewer
        self._flagged: tuple[object, Set[str], list[ReviewItem]] = None, set(), []
        """The state of the files and the handles from which the flagged items were worked out."""

    def items(self) -> list[ReviewItem]:
        workspace, file = self._workspace, self._editor.history.read()
        sheets = (workspace.sheet, workspace.questions, workspace.vetted, workspace.dropped)
        others = (workspace.settled, workspace.graded_answers, workspace.ledger, workspace.plan)
        read = (*sheets, *others, *grade_files(workspace.grades).values())
        state, handles = [path and files.state(path) for path in read], file.numbered().keys()
        known_state, known_handles, flagged = self._flagged
        # A question that has only been added has no flag yet.
        if state != known_state or not known_handles <= handles:
            flagged = review.flagged_items(workspace, file, self._listed)
        self._flagged = state, handles, flagged
        return flagged + review.draft_items(workspace, file)

    def item(self, key: str) -> ReviewItem:
        if item := next((item for item in self.items() if item.key == key), None):
            return item
        raise SheetError("That question was changed or reviewed meanwhile. Open it again.")

    def form(self, item: ReviewItem) -> Form:
        """What is to be reviewed. Without a handle it can be shown or copied, but not edited."""
        if item.handle:
            return self._editor.form(item.handle)
        if question := item.question:
            clips = self._grading().prepared.clips_of(question)
            return Form.of(question, clips, question.answer or "")
        assert item.entry
        return Form(clips=[Marks.of(item.entry)])

    def accept(self, item: ReviewItem) -> None:
        if item.kind == "draft":
            self._editor.decide(item.key, "accepted")
        else:
            self._dismiss(item, "Kept what was flagged")

    def reject(self, item: ReviewItem) -> None:
        if item.handle:
            self._editor.decide(item.handle, "rejected")
        else:
            key = review.drop(self._grading(), item, self._reviewer)
            step = (
                lambda: review.undrop(self._workspace, key),
                lambda: review.drop(self._grading(), item, self._reviewer),
            )
            self._editor.history.note("Dropped what was flagged", step)

    def save(self, change: FormEdit) -> tuple[str, list[str]]:
        """Save a question. Editing one that is flagged also settles the flag."""
        handle, warnings = self._editor.save(change)
        for item in self.items() if change.handle else ():
            if item.handle == handle and item.kind != "draft":
                self._dismiss(item, None)
        return handle, warnings

    def _dismiss(self, item: ReviewItem, description: str | None) -> None:
        def dismiss() -> None:
            review.dismiss(self._grading(), item, self._reviewer)

        dismiss()
        self._editor.history.note(
            description, (lambda: review.reopen(self._grading(), item), dismiss)
        )

    def grades_of(self, handle: str) -> int:
        """How many graders have answered a saved question."""
        if not (grade_files(self._workspace.grades) and self._workspace.ledger.exists()):
            return 0
        grading, number = self._grading(), self._editor.history.read().number_of(handle)
        sheet = grading.prepared.planner.written
        asked = [sheet.asked.get(row.position) for row in sheet.taken() if row.number == number]
        ids = [each.question.question_id for each in asked if each]
        return sum(about in grader.answers for grader in grading.sheets() for about in ids)

    def _grading(self) -> Grading:
        return Grading(PreparedDataset.even_if_stale(self._workspace, self._listed))


class Writing:
    def __init__(self, workspace: Workspace, pool: Pool, author: str) -> None:
        """List the videos and the found clips. No stage has to run first."""
        self.workspace, self.author, dataset = workspace, nfc(author), workspace.dataset
        if not GRADER_NAME.fullmatch(self.author):
            raise SettingsError(
                f"'{author}' cannot be an author's name. Use letters, digits, - and _, and the "
                "name under which you grade."
            )
        workspace.require_footage("write")
        with workspace.locked():
            planner = Planner(workspace, list_videos(workspace, pool))
            named = {part.video for sheet in planner.sheets for part in sheet.parts()}

            def may_have_clips(video: Video) -> bool:
                """Other remote videos are left alone until the author opens them."""
                is_used = video.key in named or dataset.sources[video.source].window
                return bool(is_used or dataset.tasks or not video.remote)

            self.found = clips_in(Library(workspace, pool, may_have_clips, whole=False))
        self.stream_cache = StreamCache(workspace, pool, planner.available)
        self.pictures = Pictures(self.stream_cache)
        self.editor = Editor(self.stream_cache, planner.listed, self.author)
        self.reviewing = Reviewing(workspace, planner.listed, self.editor, self.author)
