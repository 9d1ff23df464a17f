"""Proposing a new project's `questions` from the annotation file that it starts with."""

from contextlib import suppress
from pathlib import Path

from clipset.config.dataset import Questions
from clipset.errors import SheetError
from clipset.labels.questions.columns import likely_tags, propose
from clipset.labels.questions.file import read_frame
from clipset.labels.questions.rows import answer_forms
from clipset.labels.sheets.survey import names_a_file_in
from clipset.labels.sheets.table import column_name

TO_FILL_IN = {
    "filename": "FILL IN the heading of the videos' names",
    "question": "FILL IN the heading of the questions",
    "answer": "FILL IN the heading of the answers",
}
"""What stands in `columns` for a column that was not found. The build quotes it as it stops."""


def propose_settings(path: Path, videos: Path, encoding: str | None) -> dict[str, object]:
    """The settings that the file itself shows. The build asks for any that it does not."""
    frame = read_frame(path, None, encoding)
    if frame.empty:
        raise SheetError(f"--questions: {path} has no questions. Add some, or name another file.")
    mapping = propose(frame, names_a_file_in(videos))
    renamed = {ours: theirs for ours, theirs in mapping.items() if column_name(str(theirs)) != ours}
    lacking = {ours: blank for ours, blank in TO_FILL_IN.items() if ours not in mapping}
    settings = Questions(
        file=path.name, columns=renamed | lacking, tags=likely_tags(frame, mapping)
    )
    # With a mapping that is not complete, the answers cannot be read yet.
    with suppress(SheetError):
        if len(forms := answer_forms(frame, settings, path)) == 1:
            settings = settings.model_copy(update={"answers": forms[0]})
    return settings.model_dump(exclude_defaults=True, exclude={"file"})
