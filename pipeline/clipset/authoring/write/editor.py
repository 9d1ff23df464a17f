"""One author's changes to written.csv. Each is on disk at once, and can be taken back."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from difflib import SequenceMatcher
from functools import partial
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
from clipset.questions.cells import NUMBER, as_items
from clipset.questions.resolve import no_answer_in
from clipset.questions.table import column_name
from clipset.questions.written import Numbered, Written, WrittenFile
from clipset.records import Edit, Video
from clipset.records.names import TAG_PREFIX
from clipset.records.question import ReviewStatus
from clipset.records.settings import Dataset

Step = tuple[Callable[[], object], Callable[[], object]]
"""How to take a part of a change back, and how to make it again."""
PROVENANCE = {
    "first_asked", "label_origin", "made_how", "made_by", "review_status", "reviewed_by",
    "rewrite_of", "derived_from",
}  # fmt: skip
SHARED_BY_TWINS = {
    "question",
    "answer_type",
    "options",
    "tolerance",
    "group",
    "split",
    "tags",
    "at",
}
LEAST_LIKENESS = 0.4
"""A draft of which a smaller share of the words is left has become its editor's own question."""


class UndoStack:
    def __init__(self, workspace: Workspace, videos: list[Video]) -> None:
        self._workspace, self._videos = workspace, videos
        self._on_disk: tuple[str, WrittenFile] | None = None
        self._done: list[tuple[str, list[Step]]] = []
        self._undone: list[tuple[str, list[Step]]] = []
        """New changes do not clear it, as a stray undo may be noticed only later."""

    @property
    def latest(self) -> str | None:
        return self._done[-1][0] if self._done else None

    @property
    def latest_undone(self) -> str | None:
        return self._undone[-1][0] if self._undone else None

    def read(self) -> WrittenFile:
        """written.csv, to edit. It is read again only if someone else has written to it."""
        state = files.state(path := self._workspace.written)
        if not (kept := self._on_disk) or kept[0] != state:
            kept = state, WrittenFile(path, self._workspace.dataset.encoding, self._videos)
            self._on_disk = kept
        return kept[1].copy()

    @contextmanager
    def changing(self, description: str) -> Iterator[WrittenFile]:
        """Yield written.csv, and save it if the block succeeds.

        Undoing touches only the rows that changed, so the work of others meanwhile is kept.
        """
        with self._locked() as file:
            before = file.numbered()
            yield file
            after = file.numbered()

        old, new = _only_in(before, after), _only_in(after, before)
        if old or new:
            self.note(description, (partial(self._swap, new, old), partial(self._swap, old, new)))

    def _swap(self, gone: Numbered, back: Numbered) -> None:
        with self._locked() as file:
            file.table.remove(list(map(file.number_of, gone)))
            for number, cells in back.values():
                file.restore(number, cells)

    def note(self, description: str | None, step: Step) -> None:
        """Remember how to undo and redo a change. Without a description, it is part of the last."""
        if description or not self._done:
            self._done.append((description or "Kept what was flagged", []))
        self._done[-1][1].append(step)

    def undo(self) -> None:
        if not self._done:
            raise SheetError("There is nothing to undo.")
        for take_back, _ in reversed((change := self._done.pop())[1]):
            take_back()
        self._undone.append(change)

    def redo(self) -> None:
        if not self._undone:
            raise SheetError("There is nothing to bring back.")
        for _, make_again in (change := self._undone.pop())[1]:
            make_again()
        self._done.append(change)

    @contextmanager
    def _locked(self) -> Iterator[WrittenFile]:
        with self._workspace.project.lock(f"{self._workspace.name}-written", quietly=True):
            file = self.read()
            yield file
            self._on_disk = None  # A save that fails may have written a part.
            file.save()
            self._on_disk = files.state(self._workspace.written), file.copy()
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
        number, row = file.number_of(handle), file.row(handle)
        if fold(row.review_status) == "rejected":  # A build passes over it.
            file.table.put(number, "review_status", "")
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
        if saved := self._saved_before(change):
            return saved, []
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
            file.table.remove(list(map(file.number_of, [handle, *_twins_of(file, handle)])))

    def decide(self, handle: str, status: ReviewStatus) -> None:
        row = self._saved(handle)
        verdict = self._verdict(row, status)
        with self.history.changing(_titled(status.capitalize(), row.question)) as file:
            number = file.replace(handle, row.model_copy(update=verdict))
            if status == "accepted":
                DryRun(self._stream_cache, self._listed, file, [number]).refuse_clashes(number)

    def _saved(self, handle: str) -> Written:
        return self.history.read().row(handle)

    def _saved_before(self, change: FormEdit) -> str | None:
        """The row that this very change has made, if the page never heard that it was saved."""
        file = self.history.read()
        if change.handle in file.numbered():
            return None
        wanted = _content(self.units.row(_paired(change)))
        alike = file.rows("question", change.question.question).items()
        live = ((h, row) for h, row in alike if fold(row.review_status) != "rejected")
        return next(
            (
                h
                for h, row in live
                if _content(row) == wanted
                and fold(self._author) in map(fold, (row.made_by, row.reviewed_by))
            ),
            None,
        )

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
        form, twin, handle = _paired(change), change.twin, change.handle
        old = self.form(handle) if handle else None
        _refuse_unfinished(form, old, self._stream_cache.workspace.dataset)
        form = form if change.keep_order else _with_fair_order(form, old)
        if handle and old:
            twins = _twins_of(file, handle) if form.pair == old.pair else []
            row = self._edited(self._saved(handle), old, form, change.mends)
            forms = dict(self._following(file, each, form, old, change.mends) for each in twins)
            forms[number := file.replace(handle, row)] = form
        else:
            forms = {(number := file.add(self._new(form))): form}
        if twin:
            twin_form = _twin_of(form, twin)
            forms[file.add(self._new(twin_form))] = twin_form
        trial = DryRun(self._stream_cache, self._listed, file, forms)
        for each, marked in forms.items():
            trial.planned(each).refuse_other_frames(marked)
            trial.refuse_clashes(each)
        return trial, trial.planned(number), number

    def _following(
        self, file: WrittenFile, handle: str, edited: Form, before: Form, mends: bool
    ) -> tuple[int, Form]:
        """Give a twin the other's changes. It keeps its own answer, as far as that still fits."""
        old, saved = self.form(handle), file.row(handle)
        first = edited.clips[0].model_copy(update={"edit": old.clips[0].edit})
        renamed = dict(zip(before.options, edited.options, strict=False))
        picked = as_items(old.answer) if old.kind and old.kind.lists_options else [old.answer]
        picked = [text if text in edited.options else renamed.get(text, "") for text in picked]
        fits = (edited.answer_type, edited.at) == (before.answer_type, before.at)
        answer = old.answer if fits else ""
        if answer and edited.options:
            is_list = edited.answer_type != "choice"
            answer = "" if "" in picked else json.dumps(picked) if is_list else picked[0]
        is_timed = bool(answer and edited.kind and edited.kind.needs_time)
        shared = edited.model_dump(include=SHARED_BY_TWINS) | {"clips": [first, *edited.clips[1:]]}
        form = old.model_copy(update=shared | {"answer": "" if is_timed else answer})
        row = self._edited(
            saved, old.model_copy(update={"answer": ""}) if is_timed else old, form, mends
        )
        # The row has the video's seconds, which stay on their event when the clip's ends move.
        row = row.model_copy(update={"answer": saved.answer}) if is_timed else row
        return file.replace(handle, row), form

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
        if fold(row.made_how) == "drafted" and not mends and _is_rewritten(old, form):
            cells = {
                name: cell for name, cell in cells.items() if name in ("clips", "at", "rewrite_of")
            }
            cells |= {"made_how": "written", "made_by": self._author}
        elif fold(row.made_how) == "derived" and not is_same_question:
            # Its answer no longer follows from what is known, but from the author's word.
            cells |= {"made_how": "written", "made_by": self._author, "label_origin": ""}
        elif (
            fold(row.made_how) == "drafted"
            or fold(row.review_status) == "rejected"
            or not (is_same_question or row.made_by == self._author)
        ):
            cells |= self._verdict(row, "accepted")
        return self.units.row(form).model_copy(update=cells)


def _with_fair_order(form: Form, old: Form | None) -> Form:
    """People type the answer first. Once saved, the options stay put unless all are replaced."""
    options = list(filter(None, form.options))
    if old and not set(options).isdisjoint(old.options):
        return form
    clips = [(marks.video, marks.span) for marks in form.clips]
    return form.model_copy(update={"options": in_fair_order(options, form.question, clips)})


def _only_in(rows: Numbered, others: Numbered) -> Numbered:
    """The rows whose handles `others` lacks, in the file's order."""
    handles = sorted(rows.keys() - others.keys(), key=lambda handle: rows[handle][0])
    return {handle: rows[handle] for handle in handles}


def _paired(change: FormEdit) -> Form:
    form = change.question
    if not change.twin or form.pair:
        return form
    return form.model_copy(update={"pair": "twins-" + files.digest(form.model_dump())[:8]})


def _refuse_unfinished(form: Form, old: Form | None, dataset: Dataset) -> None:
    """Say in the form's own terms what a build would say in those of its files."""
    options, kind = set(filter(None, form.options)), form.kind
    if (form.answer_type == "choice" or (kind and kind.lists_options)) and len(options) < 2:
        raise SheetError("Give two different options or more, one on each line.")
    usual = dataset.questions and dataset.questions.tolerance
    typed = form.tolerance.replace(",", ".").removesuffix("s").strip() or str(usual)
    if kind and kind.needs_tolerance and not (NUMBER.fullmatch(typed) and float(typed) > 0):
        raise SheetError("Say how many seconds a reply may be off, such as 0.5.")
    is_kept = form.answer in options or (old and old.answer == form.answer)
    if no_answer_in(form.answer) and not is_kept:
        raise SheetError(
            f"'{form.answer}' marks a question that has no answer, so this one would not be "
            "released. Give another answer, or make it one of the options of a choice."
        )
    if form.answer_type == "choice" and form.answer and not is_kept:
        raise SheetError("The answer is none of the options. Pick one.")


def _content(row: Written) -> dict[str, object]:
    return row.model_dump(exclude=PROVENANCE) | {"options": sorted(row.options)}


def _is_rewritten(old: Form, new: Form) -> bool:
    before, after = (
        re.findall(r"\w+", fold(" ".join([f.question, *(f.options or [f.answer])])))
        for f in (old, new)
    )
    return SequenceMatcher(None, before, after).ratio() < LEAST_LIKENESS


def _twins_of(file: WrittenFile, handle: str) -> list[str]:
    """The other half of the row's pair, if that is the same question on an edit of its clip."""
    row = file.row(handle)

    def unedited(each: Written) -> list[object]:
        return [each.question, *(clip.model_dump(exclude={"edit"}) for clip in each.clips)]

    return [
        other
        for other, half in (file.rows("pair", row.pair) if row.pair else {}).items()
        if half.clips != row.clips and unedited(half) == unedited(row)
        if fold(half.review_status) != "rejected"
    ]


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
    wanted = set(numbers)
    by_number = {row[0]: handle for handle, row in file.numbered().items() if row[0] in wanted}
    return [by_number[number] for number in numbers]


def _titled(verb: str, question: str) -> str:
    return f"{verb} '{shorten(question, 60, placeholder='...')}'"
