"""What vetting adds to a release: a tag, and the names of the models that were used."""

from collections import defaultdict
from collections.abc import Sequence

from clipset.building.prepared import PreparedDataset
from clipset.errors import SettingsError
from clipset.grading.vetted import Flagged
from clipset.questions.vetted import MODEL_JOINER, Vetted
from clipset.records import Question
from clipset.records.vetting import FAULTS, JOINER, TAG, UNFLAGGED
from clipset.release.info import Filter


def vetting_tags(
    rows: Sequence[Vetted], flagged: Sequence[Flagged], questions: Sequence[Question]
) -> dict[str, str]:
    """Each question's tag, by its id. It is empty until `vet --write` has tagged something."""
    # Lapsed rows count here, or editing a withheld answer could remove a published column.
    if not any(row.tagged for row in rows):
        return {}
    if any(TAG in question.tags for question in questions):
        raise SettingsError(
            f"`vet --write` has taken the tag '{TAG}', which your questions use too. Rename yours."
        )
    tags = dict.fromkeys((question.question_id for question in questions), UNFLAGGED)
    for _, question, findings in flagged:
        if tagged := {row.finding for row in findings if row.tagged}:
            tags[question.question_id] = JOINER.join(name for name in FAULTS if name in tagged)
    return tags


def filter_models(
    rows: Sequence[Vetted], prepared: PreparedDataset, questions: Sequence[Question]
) -> list[Filter]:
    """The models behind findings that were tagged, or whose question has left the release."""
    released = set(map(prepared.key_of, questions)) if rows else set()
    tests = defaultdict(set)
    for row in rows:
        if row.tagged or row.key not in released:
            for model in filter(None, row.models.split(MODEL_JOINER)):
                tests[model].add(row.finding)
    return [
        Filter(model=model, tests=[name for name in FAULTS if name in tests[model]])
        for model in sorted(tests)
    ]
