"""One author's changes to written.csv. Each is on disk at once, and can be taken back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from textwrap import shorten

from pydantic import BaseModel

from clipset.authoring.dry_run import DryRun, Planned, in_fair_order
from clipset.authoring.forms import Form, Text, Units
from clipset.base import files
from clipset.base.text import count, fold
from clipset.building.footage import StreamCache
from clipset.building.freshness import expire_report
from clipset.errors import SheetError
from clipset.project import Workspace
from clipset.questions.table import column_name
from clipset.questions.written import Written, WrittenFile
from clipset.records import Edit, Video
from clipset.records.names import TAG_PREFIX
from clipset.records.question import ReviewStatus


class UndoStack:
    def __init__(self, workspace: Workspace, videos: list[Video]) -> None:
        self._workspace, self._videos = workspace, videos
        self._done: list[tuple[str, list[Callable[[], None]]]] = []

    @property
    def latest(self) -> str | None:
        return self._done[-1][0] if self._done else None

    def read(self) -> WrittenFile:
        return WrittenFile(self._workspace.written, self._workspace.dataset.encoding, self._videos)

    @contextmanager
    def changing(self, description: str) -> Iterator[WrittenFile]:
        """Yield written.csv, and save it if the block succeeds.

        Undoing touches only the rows that changed, so the work of others meanwhile is kept.
        """
        with self._locked() as file:
            before = file.numbered()
            yield file
            after = file.numbered()

        def take_back() -> None:
            with self._locked() as file:
                file.table.remove([file.number_of(handle) for handle in after.keys() - before])
                for number, cells in (row for handle, row in before.items() if handle not in after):
                    file.restore(number, cells)

        self.note(description, take_back)

    def note(self, description: str | None, take_back: Callable[[], None]) -> None:
        """Remember how to undo a change. Without a description, it is part of the one before."""
        if description:
            self._done.append((description, []))
        self._done[-1][1].append(take_back)

    def undo(self) -> None:
        if not self._done:
            raise SheetError("There is nothing to undo.")
        for take_back in reversed(self._done.pop()[1]):
            take_back()

    @contextmanager
    def _locked(self) -> Iterator[WrittenFile]:
        with self._workspace.project.lock(f"{self._workspace.name}-written", quietly=True):
            file = self.read()
            yield file
            file.save()
        expire_report(self._workspace, "Questions have been changed since.")


class Twin(BaseModel):
    edit: Edit
    answer: Text = ""


class FormEdit(BaseModel):
    """A new question, or with a `handle` the new form of a saved one."""

    question: Form
    handle: str | None = None
    mends: bool = False
    """Whether only the wording is mended, so that the id and the grades are kept."""
    keep_order: bool = False
    twin: Twin | None = None


class Editor:
    def __init__(self, stream_cache: StreamCache, listed: list[Video], author: str) -> None:
        """`listed` are all the sources' videos, the excluded ones too."""
        self._stream_cache, self._listed, self._author = stream_cache, listed, author
        self.units, self.history = Units(stream_cache), UndoStack(stream_cache.workspace, listed)

    def form(self, handle: str) -> Form:
        file = self.history.read()
        number, row = file.number_of(handle), file.rows()[handle]
        planned = DryRun(self._stream_cache, self._listed, file, [number]).planned(number)
        asked = planned.asked
        form = Form.of(asked.question, planned.clips, asked.claims.stated_answer)
        kept = row.model_dump(include={"pair", "group", "split", "note", "tolerance"})
        return form.model_copy(update=kept | {"options": row.options or form.options})

    def rehearse(self, change: FormEdit) -> tuple[DryRun, Planned]:
        """What saving would do. It raises what saving would raise."""
        trial, planned, _ = self._apply(self.history.read(), change)
        return trial, planned

    def save(self, change: FormEdit) -> tuple[str, list[str]]:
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
                DryRun(self._stream_cache, self._listed, file, [number]).refuse_clashes(number)

    def _saved(self, handle: str) -> Written:
        file = self.history.read()
        file.number_of(handle)
        return file.rows()[handle]

    def _verdict(self, row: Written, status: ReviewStatus) -> dict[str, str]:
        models = map(fold, self._stream_cache.workspace.dataset.model_graders)
        if (fold(row.made_how), status) == ("drafted", "accepted") and fold(self._author) in models:
            raise SheetError(
                f"Only a person can accept a draft, and '{self._author}' is in `model_graders`."
            )
        made_how = row.made_how or "written"
        return {"made_how": made_how, "review_status": status, "reviewed_by": self._author}

    def _apply(self, file: WrittenFile, change: FormEdit) -> tuple[DryRun, Planned, int]:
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
        trial = DryRun(self._stream_cache, self._listed, file, forms)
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
        kept = {"made_how", "made_by", "review_status", "reviewed_by", "rewrite_of", "derived_from"}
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
