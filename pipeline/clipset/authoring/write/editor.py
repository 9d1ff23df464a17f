"""One author's changes to written.csv."""

from collections.abc import Sequence
from textwrap import shorten

from pydantic import BaseModel

from clipset.authoring.options import in_fair_order
from clipset.authoring.trial import Planned, Trial
from clipset.authoring.write.forms import Form, Text
from clipset.authoring.write.history import History
from clipset.authoring.write.units import Units
from clipset.base import files
from clipset.base.text import count, fold
from clipset.building.shelf import Shelf
from clipset.errors import SheetError
from clipset.questions.table import column_name
from clipset.questions.written import Written, WrittenFile
from clipset.records import Edit, Video
from clipset.records.authorship import ReviewStatus
from clipset.records.columns import TAG_PREFIX


class Twin(BaseModel):
    edit: Edit
    answer: Text = ""


class Change(BaseModel):
    """A new question, or with a `handle` the new form of a saved one."""

    question: Form
    handle: str | None = None
    mends: bool = False
    """Whether only the wording is mended, so that the id and the grades are kept."""
    keep_order: bool = False
    twin: Twin | None = None


class Editor:
    def __init__(self, shelf: Shelf, listed: list[Video], author: str) -> None:
        """`listed` are all the sources' videos, the excluded ones too."""
        self._shelf, self._listed, self._author = shelf, listed, author
        self.units, self.history = Units(shelf), History(shelf.workspace, listed)

    def form(self, handle: str) -> Form:
        file = self.history.read()
        number, row = file.number_of(handle), file.rows()[handle]
        planned = Trial(self._shelf, self._listed, file, [number]).planned(number)
        asked = planned.asked
        form = Form.of(asked.question, planned.clips, asked.claims.stated_answer)
        kept = row.model_dump(include={"pair", "group", "split", "note", "tolerance"})
        return form.model_copy(update=kept | {"options": row.options or form.options})

    def rehearse(self, change: Change) -> tuple[Trial, Planned]:
        """What saving would do. It raises what saving would raise."""
        trial, planned, _ = self._apply(self.history.read(), change)
        return trial, planned

    def save(self, change: Change) -> tuple[str, list[str]]:
        """Return the row's new handle, and warnings about it."""
        description = _titled("Edited" if change.handle else "Added", change.question.question)
        with self.history.changing(description) as file:
            trial, planned, number = self._apply(file, change)
            trial.bind_answers()
        return _handles(file, [number])[0], planned.warnings

    def tag(self, handles: Sequence[str], name: str, value: str) -> list[str]:
        with self.history.changing(f"Tagged {count(len(handles), 'question')}") as file:
            rows = file.numbered()
            numbers = [rows[h][0] if h in rows else file.number_of(h) for h in handles]
            for number in numbers:
                file.table.put(number, column_name(TAG_PREFIX + name), value)
        return _handles(file, numbers)

    def delete(self, handle: str) -> None:
        with self.history.changing(_titled("Deleted", self._saved(handle).question)) as file:
            file.remove(handle)

    def decide(self, handle: str, status: ReviewStatus) -> None:
        row = self._saved(handle)
        verdict = self._verdict(row, status)
        with self.history.changing(_titled(status.capitalize(), row.question)) as file:
            number = file.replace(handle, row.model_copy(update=verdict))
            if status == "accepted":
                Trial(self._shelf, self._listed, file, [number]).refuse_clashes(number)

    def _saved(self, handle: str) -> Written:
        file = self.history.read()
        file.number_of(handle)
        return file.rows()[handle]

    def _verdict(self, row: Written, status: ReviewStatus) -> dict[str, str]:
        models = map(fold, self._shelf.workspace.dataset.model_graders)
        if (fold(row.made_how), status) == ("drafted", "accepted") and fold(self._author) in models:
            raise SheetError(
                f"Only a person can accept a draft, and '{self._author}' is in `model_graders`."
            )
        made_how = row.made_how or "written"
        return {"made_how": made_how, "review_status": status, "reviewed_by": self._author}

    def _apply(self, file: WrittenFile, change: Change) -> tuple[Trial, Planned, int]:
        """Put the change into the file, and check it. The results are those of its first row."""
        form, twin, handle = change.question, change.twin, change.handle
        old = self.form(handle) if handle else None
        form = form if change.keep_order else _with_fair_order(form, old)
        if twin and not form.pair:
            form = form.model_copy(update={"pair": "twins-" + files.digest(form.model_dump())[:8]})
        if handle and old:
            number = file.replace(
                handle, self._edited(self._saved(handle), old, form, change.mends)
            )
        else:
            number = file.add(self._new(form))
        forms = {number: form}
        if twin:
            twin_form = _twin_of(form, twin)
            forms[file.add(self._new(twin_form))] = twin_form
        trial = Trial(self._shelf, self._listed, file, forms)
        for each, marked in forms.items():
            trial.planned(each).refuse_other_frames(marked)
            trial.refuse_clashes(each)
        return trial, trial.planned(number), number

    def _new(self, form: Form) -> Written:
        made = {"made_how": "written", "made_by": self._author}
        return self.units.row(form).model_copy(update=made)

    def _edited(self, row: Written, old: Form, form: Form, mends: bool) -> Written:
        """The saved row with the form's changes. Unchanged times and places keep their text."""
        same_clips = (form.clips, form.pointed_at) == (old.clips, old.pointed_at)
        same_options = sorted(filter(None, form.options)) == sorted(old.options)
        same_answer = same_clips and (form.answer, form.answer_type) == (
            old.answer,
            old.answer_type,
        )
        same_wording = form.question == old.question
        if mends and not (same_clips and same_options):
            raise SheetError(
                "With other clips or options it is another question, so its id and grades cannot "
                "be kept. Save it without saying that it is only mended."
            )
        kept = {"made_how", "made_by", "review_status", "reviewed_by", "rewrite_of"}
        kept |= {"clips", "at"} if same_clips else set()
        kept |= {"answer", "label_origin"} if same_answer else set()
        cells = {name: getattr(row, name) for name in kept}
        if same_wording or mends:
            cells["first_asked"] = row.first_asked or ("" if same_wording else old.question)
        is_same_question = same_answer and same_options and (same_wording or mends)
        if fold(row.made_how) == "derived" and not is_same_question:
            # Its answer no longer follows from what is known, but from the author's word.
            cells |= {"made_how": "written", "made_by": self._author, "label_origin": ""}
        elif fold(row.made_how) == "drafted" or not (
            is_same_question or row.made_by == self._author
        ):
            cells |= self._verdict(row, "accepted")
        return self.units.row(form).model_copy(update=cells)


def _with_fair_order(form: Form, old: Form | None) -> Form:
    """People type the answer first. Once saved, the options move only if one of them changes."""
    options = list(filter(None, form.options))
    if old and sorted(options) == sorted(old.options):
        return form
    clips = [(marks.video, marks.span) for marks in form.clips]
    return form.model_copy(update={"options": in_fair_order(options, form.question, clips)})


def _twin_of(form: Form, twin: Twin) -> Form:
    first, *others = form.clips
    if first.edit not in ("", twin.edit):
        raise SheetError("A clip cannot be both reversed and mirrored. Choose one edit.")
    if twin.edit == "reverse" and first.span.end - first.span.start == 1:
        raise SheetError("A single frame cannot be reversed. Mark a longer clip.")
    edited = first.model_copy(update={"edit": "" if first.edit else twin.edit})
    return form.model_copy(
        update={"clips": [edited, *others], "answer": twin.answer, "alternatives": []}
    )


def _handles(file: WrittenFile, numbers: Sequence[int]) -> list[str]:
    by_number = {number: handle for handle, (number, _) in file.numbered().items()}
    return [by_number[number] for number in numbers]


def _titled(verb: str, question: str) -> str:
    return f"{verb} '{shorten(question, 60, placeholder='...')}'"
