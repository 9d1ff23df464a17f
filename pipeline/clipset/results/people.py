"""The grades by which people can be scored, as a baseline for models."""

from collections.abc import Iterable
from typing import NamedTuple

from clipset.base.text import fold
from clipset.evaluate.table.entries import Vote
from clipset.grading.session import Grading
from clipset.questions.answers import VOTER_JOINER, AnswerSheet
from clipset.questions.resolve import Asked
from clipset.records import Question


class PeopleVotes(NamedTuple):
    independent: list[Vote]
    left_out: int
    """How many votes had, or may have had, a part in the label that would mark them."""


def people_votes(grading: Grading, released: Iterable[Question]) -> PeopleVotes:
    """People's votes on the questions of a release, except those that helped to make a label."""
    prepared, graders = grading.prepared, grading.graders()
    everyone = {fold(grader.name) for grader in graders}
    settlements, merged = AnswerSheet(grading.workspace.graded_answers), _merged_rows(grading)

    def makers(asked: Asked) -> set[str]:
        footage = prepared.entry_of[asked.question.clip_id].footage
        if row := settlements.get(footage, asked.question):
            named = set(map(fold, row.get("voters", "").split(VOTER_JOINER)))
            # With no names, or the name of a sheet that is gone, it could have been anyone.
            return named if named <= everyone else everyone
        stated = asked.claims.stated
        is_merged = stated and stated.path == grading.workspace.sheet and stated.row in merged
        return everyone if is_merged and asked.question.label_origin != "generated" else set()

    votes, left_out = [], 0
    for question in released:
        asked = prepared.asked.get(question.question_id)
        # If the label has changed since the release, it is unknown who made the released one.
        if not asked or asked.question.answer != question.answer:
            continue
        involved = makers(asked)
        for grader in graders:
            if (answer := grader.vote(question.question_id)) and not grader.is_model:
                if fold(grader.name) in involved:
                    left_out += 1
                else:
                    votes.append(Vote(grader.name, question.question_id, answer))
    return PeopleVotes(votes, left_out)


def _merged_rows(grading: Grading) -> set[int]:
    """The rows of the sheet that `agree --write` has filled. Once, it kept no other record."""
    return {
        row.number for row in grading.prepared.planner.sheet.rows if row.cells.get("graded_footage")
    }
