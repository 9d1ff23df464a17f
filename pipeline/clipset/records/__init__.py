"""The records that pass from stage to stage."""

from clipset.base.record import Record
from clipset.records.agreement import Agreement
from clipset.records.authorship import Authorship
from clipset.records.clip import (
    CLIP_ID,
    EDITS,
    Clip,
    Cut,
    Edit,
    Excerpt,
    LedgerEntry,
    Region,
    Span,
    View,
)
from clipset.records.columns import (
    GRADE_COLUMNS,
    MANIFEST_FIELDS,
    OWN_QUESTION_FIELDS,
    QUESTION_COLUMNS,
    QUESTION_FIELDS,
    RESERVED_COLUMNS,
    SHEET_COLUMNS,
    SPAN_COLUMNS,
    Row,
)
from clipset.records.finding import Finding, Level
from clipset.records.label import PROVISIONAL_ORIGINS, UNCLEAR, UNSETTLED, Claim, Label, LabelOrigin
from clipset.records.labelled import LabelledClip
from clipset.records.origin import Evidence, Origin
from clipset.records.plan import REJECTIONS_SHOWN, Plan, Rejection
from clipset.records.question import (
    OWN_TASK,
    SPLITS,
    Form,
    Generator,
    OwnQuestion,
    Question,
    Split,
    question_id,
)
from clipset.records.terms import Terms
from clipset.records.video import Download, Episode, LocalCopy, Video

__all__ = [
    "CLIP_ID",
    "EDITS",
    "GRADE_COLUMNS",
    "MANIFEST_FIELDS",
    "OWN_QUESTION_FIELDS",
    "OWN_TASK",
    "PROVISIONAL_ORIGINS",
    "QUESTION_COLUMNS",
    "QUESTION_FIELDS",
    "REJECTIONS_SHOWN",
    "RESERVED_COLUMNS",
    "SHEET_COLUMNS",
    "SPAN_COLUMNS",
    "SPLITS",
    "UNCLEAR",
    "UNSETTLED",
    "Agreement",
    "Authorship",
    "Claim",
    "Clip",
    "Cut",
    "Download",
    "Edit",
    "Episode",
    "Evidence",
    "Excerpt",
    "Finding",
    "Form",
    "Generator",
    "Label",
    "LabelOrigin",
    "LabelledClip",
    "LedgerEntry",
    "Level",
    "LocalCopy",
    "Origin",
    "OwnQuestion",
    "Plan",
    "Question",
    "Record",
    "Region",
    "Rejection",
    "Row",
    "Span",
    "Split",
    "Terms",
    "Video",
    "View",
    "question_id",
]  # fmt: skip
