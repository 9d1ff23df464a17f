"""Recognising a model that drafted or filtered the questions that it is scored on."""

import re
from collections.abc import Sequence

from clipset.base.text import fold
from clipset.evaluate.predictions import public_name
from clipset.release.info import Filter, Making

DIGEST = re.compile(r" \([0-9a-f]{6}\)$")
"""What `public_names` adds to tell apart two models of one name."""
VARIANT = re.compile(r"(?<=.)@.*")
"""What `with_variants_apart` adds to the name of a model that was run in several ways."""


def drafted_by(model: str, authorship: Sequence[Making]) -> set[str]:
    """The ids of the questions that a model of this name made."""
    return {
        question_id
        for making in authorship
        if _bare_name(making.model) == _bare_name(model)
        for question_id in making.question_ids
    }


def vetted_by(model: str, filters: Sequence[Filter]) -> list[str]:
    """The tests for which a model of this name was used to filter the questions."""
    own = (used for used in filters if _bare_name(used.model) == _bare_name(model))
    return list(dict.fromkeys(test for used in own for test in used.tests))


def _bare_name(model: str) -> str:
    """The name without its owner, folders or letter case, which differ between servers."""
    return fold(DIGEST.sub("", public_name(VARIANT.sub("", model))).rpartition("/")[2])
