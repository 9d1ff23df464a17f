"""Proposing a new project's `questions` from the annotation file that it starts with."""

from pathlib import Path

from clipset.base.console import notice
from clipset.base.text import some
from clipset.config.dataset import Questions
from clipset.errors import SettingsError
from clipset.labels.questions.columns import likely_tags, propose
from clipset.labels.questions.file import read_frame
from clipset.labels.questions.rows import answer_forms, undecided
from clipset.labels.sheets.survey import names_a_file_in
from clipset.labels.sheets.table import column_name


def propose_settings(path: Path, videos: Path, encoding: str | None) -> dict[str, object]:
    frame = read_frame(path, None, encoding)
    is_video = names_a_file_in(videos)
    mapping = propose(frame, is_video)
    if lacking := [name for name in ("filename", "question", "answer") if name not in mapping]:
        raise SettingsError(
            f"--questions: no column of {path} looks like the {' or the '.join(lacking)}. It has "
            f"{some(frame.columns, 20)}. Rename one, or map it under `questions` in a project."
        )
    settings = Questions(
        file=path.name,
        columns={
            ours: theirs for ours, theirs in mapping.items() if column_name(str(theirs)) != ours
        },
        tags=likely_tags(frame, mapping),
    )
    forms = answer_forms(frame, settings, path)
    if len(forms) > 1:
        notice(f"{undecided(forms)} The build stops until you do.")
    settings = settings.model_copy(update={"answers": forms[0] if len(forms) == 1 else None})
    return settings.model_dump(exclude_defaults=True, exclude={"file"})
