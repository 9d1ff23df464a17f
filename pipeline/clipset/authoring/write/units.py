"""From a form to a row, whose times and places are the source's. Planning converts them back."""

from clipset.answers import Posed, type_of
from clipset.authoring.write.browsing import view_of
from clipset.authoring.write.forms import Form, Marks, video_id
from clipset.building.shelf import Shelf
from clipset.errors import SheetError
from clipset.questions.annotations.converting import in_sources_picture
from clipset.questions.bindings import VideoKey
from clipset.questions.resolve import no_answer_in
from clipset.questions.times import ROUNDED_END, written
from clipset.questions.written import Shown, Written

PLAIN_FIELDS = {"question", "answer_type", "tolerance", "pair", "group", "split", "note", "tags"}
"""The fields that a form and a row have in common."""


class Units:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self.keys = {video_id(key): key for key in shelf.videos}

    def row(self, form: Form) -> Written:
        return Written(
            clips=list(map(self._shown, form.clips)),
            at=self._at(form),
            answer=self._answer(form),
            options=list(filter(None, form.options)),
            alternatives=list(filter(None, form.alternatives)),
            **form.model_dump(include=PLAIN_FIELDS),
        )

    def _key(self, marks: Marks) -> VideoKey:
        if marks.video not in self.keys:
            raise SheetError("That video is not in the dataset. Reload the page.")
        return self.keys[marks.video]

    def _seconds(self, marks: Marks) -> tuple[float, float]:
        key, (start, end) = self._key(marks), marks.span
        timeline = self._shelf.reel(key).timeline
        if not start < end <= len(timeline):
            raise SheetError(
                f"Frames {start} to {end} are no clip of {key[1]}, which has {len(timeline)} "
                "frames. Mark a start, and then a later end."
            )
        return float(timeline.time(start)), float(timeline.time(end))

    def _shown(self, marks: Marks) -> Shown:
        (source, name), (start, end) = self._key(marks), map(written, self._seconds(marks))
        if len(self._shelf.videos[source, name].stills) == 1:
            start = end = ""
        return Shown(source=source, filename=name, start=start, end=end, edit=marks.edit)

    def _at(self, form: Form) -> str:
        last, frame = form.clips[-1], form.pointed_at
        if not (form.kind and form.kind.needs_frame) or last.span.end - last.span.start == 1:
            return ""
        if frame is None or frame not in range(*last.span):
            raise SheetError("A point or a box refers to one frame. Choose one in the last clip.")
        return written(float(self._shelf.reel(self._key(last)).timeline.time(frame)))

    def _answer(self, form: Form) -> str:
        kind, first, last = form.kind, form.clips[0], form.clips[-1]
        if not (kind and form.answer) or no_answer_in(form.answer):
            return form.answer
        posed = Posed(answer_type=form.answer_type, answer=form.answer)
        try:
            if (frame := form.pointed_at) is not None:
                view = view_of(self._shelf, self._key(last), frame)
                return in_sources_picture(posed, view, is_mirrored=last.edit == "mirror")
            if kind.needs_time:
                start, end = self._seconds(first)
                return in_videos_time(posed, start, end, is_reversed=first.edit == "reverse")
        except ValueError as error:
            raise SheetError(f"This answer cannot be used: {error}") from None
        return form.answer


def in_videos_time(posed: Posed, start: float, end: float, *, is_reversed: bool) -> str:
    """An answer about the clip from `start` to `end`, in the seconds of the whole video."""
    kind, seconds = type_of(posed), end - start
    label = kind.in_clip(kind.label(str(posed.answer), posed), 0, seconds, float(ROUNDED_END))
    label = kind.backwards(label, seconds) if is_reversed else label
    # Seen from the clip, the video begins at -start.
    return kind.in_clip(label, -start, seconds, float(ROUNDED_END))
