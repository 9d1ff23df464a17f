"""Reading who made a row's question, and what that means for its label."""

from collections.abc import Collection
from typing import get_args

from clipset.base.text import fold
from clipset.questions.annotations.entries import Entry
from clipset.records.authorship import Authorship, How, ReviewStatus


def authorship_in(entry: Entry, models: Collection[str]) -> Authorship | None:
    """None if the row does not say how it was made. `models` are names that are not people."""
    typed_how, typed_status = fold(entry.text("made_how")), fold(entry.text("review_status"))
    how: How | None = next((how for how in get_args(How) if how == typed_how), None)
    statuses: tuple[ReviewStatus, ...] = get_args(ReviewStatus)
    status = next((word for word in statuses if word == typed_status), None)
    if not typed_how and not typed_status:
        return None
    if status is None:
        raise ValueError(
            f"'{typed_status}' is no `review_status`. Use accepted or rejected, or leave it empty."
        )
    if how is None:
        raise ValueError(f"its `made_how` is '{typed_how}'. Use {', '.join(get_args(How))}.")
    reviewer = entry.text("reviewed_by")
    if status == "accepted" and fold(reviewer) in map(fold, models):
        status = ""  # Only a person can accept a draft.
    return Authorship(how, entry.text("made_by"), status, reviewer, entry.text("rewrite_of"))


def label_origin_of(authorship: Authorship | None, models: Collection[str]) -> str | None:
    """Who gave the answer, if the way in which the question was made tells that."""
    if not authorship or authorship.how == "derived":
        return None
    is_by_model = authorship.how == "written" and fold(authorship.by) in map(fold, models)
    return "model" if is_by_model or authorship.awaits_review else "human"
