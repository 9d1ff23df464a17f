"""Replies of real models, and cases modelled on them."""

import csv
from pathlib import Path

import pytest

from benchmarks.replies import readings
from clipset.answers import Posed, type_of

SHARED = Path(__file__).parents[3] / "shared"
REPLIES, CASES = SHARED / "samples/replies", SHARED / "cases/annotations/replies.tsv"


@pytest.mark.skipif(not REPLIES.is_dir(), reason="needs ../shared/samples/replies")
def test_replies_kept_aside_are_read_as_their_benchmarks_read_them():
    aside = list(readings(REPLIES, "aside"))
    assert len(aside) > 1000
    assert sum(reading.is_misread for reading in aside) <= 0.01 * len(aside)
    assert sum(reading.is_unread for reading in aside) <= 0.02 * len(aside)


@pytest.mark.skipif(not CASES.is_file(), reason="needs ../shared/cases")
def test_each_kind_of_hard_reply_is_read_rightly():
    cases = list(
        csv.DictReader(CASES.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    )
    misread = []
    for case in cases:
        options = case["options"].split("|") if case["options"] else None
        question = Posed(
            answer_type=case["type"], options=options, lettered=bool(options), answer=case["right"]
        )
        value = type_of(question).parse(case["reply"].replace("\\n", "\n"), question).value
        if value != case["right"]:
            misread.append((case["reply"], value))
    assert cases and misread == []
