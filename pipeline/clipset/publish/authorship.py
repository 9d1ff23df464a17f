"""How a release's questions were made, in a form that names no person."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from clipset.base.text import fold
from clipset.evaluate.predictions import public_name
from clipset.records import Question
from clipset.records.authorship import Authorship, How
from clipset.release.info import Making

DERIVED_KINDS = ("first", "order", "when", "count", "instruction", "next")
"""The values that `derive` gives to the tag `derived`."""
UNNAMED = "an unnamed model"
Way = tuple[How, str, str, bool]
"""How a question was made, by which model, as which kind, and whether a person accepted it."""


def makings(questions: Sequence[Question], models: Collection[str]) -> list[Making]:
    """Count the questions by how they were made. `models` are the authors that are not people."""
    made = [(q, q.authorship) for q in questions if q.authorship]
    authors = {fold(authorship.by) for _, authorship in made if authorship.how == "written"}
    reviewers = {fold(authorship.reviewer) for _, authorship in made}
    people = (authors | reviewers).difference(map(fold, models))
    ids: dict[Way, list[str]] = defaultdict(list)
    for question, authorship in made:
        ids[_way(authorship, question.tags.get("derived", ""), people)].append(question.question_id)
    return [
        Making(
            how=how,
            questions=len(of_way),
            model=model,
            accepted=accepted,
            kind=kind,
            question_ids=sorted(of_way) if model else [],
        )
        for (how, model, kind, accepted), of_way in sorted(ids.items(), reverse=True)
    ]


def _way(authorship: Authorship, kind: str, people: Collection[str]) -> Way:
    how, maker = authorship.how, fold(authorship.by)
    if how == "derived":
        return how, "", kind if kind in DERIVED_KINDS else "", False
    if how == "written" and maker in people:
        return how, "", "", False
    model = public_name(authorship.by) if maker not in people else ""
    return how, model or UNNAMED, "", authorship.status == "accepted"
