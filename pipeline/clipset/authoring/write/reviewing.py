"""An author's decisions on the review queue."""

from clipset.authoring.write.editor import Change, Editor
from clipset.authoring.write.forms import Form, Marks
from clipset.building.prepared import PreparedDataset
from clipset.errors import SheetError
from clipset.grading import review
from clipset.grading.review import ReviewItem
from clipset.grading.session import Grading
from clipset.project import Workspace
from clipset.records import Video


class Reviewing:
    def __init__(
        self, workspace: Workspace, listed: list[Video], editor: Editor, reviewer: str
    ) -> None:
        self._workspace, self._listed = workspace, listed
        self._editor, self._reviewer = editor, reviewer

    def items(self) -> list[ReviewItem]:
        return review.review_items(self._workspace, self._listed)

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
            history = self._editor.history
            history.note("Dropped what was flagged", lambda: review.undrop(self._workspace, key))

    def save(self, change: Change) -> tuple[str, list[str]]:
        """Save a question. Editing one that is flagged also settles the flag."""
        handle, warnings = self._editor.save(change)
        for item in self.items() if change.handle else ():
            if item.handle == handle and item.kind != "draft":
                self._dismiss(item, None)
        return handle, warnings

    def _dismiss(self, item: ReviewItem, description: str | None) -> None:
        review.dismiss(self._grading(), item, self._reviewer)
        self._editor.history.note(description, lambda: review.reopen(self._grading(), item))

    def _grading(self) -> Grading:
        return Grading(PreparedDataset.even_if_stale(self._workspace, self._listed))
