"""The answer types that point, order, tick and time, from the file to the card."""

import json
from dataclasses import replace

import clipset
from clipset.answers import type_of
from clipset.evaluate.runner import asked
from tests.studio import NAME

REGIONS = [[0.1, 0.6, 0.3, 0.9], [0.7, 0.1, 0.9, 0.3], [0.6, 0.1, 0.8, 0.4]]
OPTIONS = {"options": ["lift", "turn", "drop"]}
ROWS = [
    *(
        {"question": f"Where is cup {n}?", "answer_type": kind, "at": 1, "answer": region}
        for n, (kind, region) in enumerate(zip(["point", "point", "box"], REGIONS, strict=True))
    ),
    {"question": "Order?", "answer_type": "order", **OPTIONS, "answer": ["lift", "turn", "drop"]},
    {"question": "Which?", "answer_type": "several", **OPTIONS, "answer": ["lift", "drop"]},
    {"question": "When?", "answer_type": "moment", "answer": 1.5, "tolerance": 0.2},
]
NEARLY = {"order": "turn, lift, drop", "several": "lift", "moment": "1.7"}


def test_a_convention_is_asked_for_recorded_and_never_switched(studio):
    studio.video("a.mp4")
    studio.ask(*({"filename": "a"} | row for row in ROWS)).until()
    assert len(studio.findings("guesses")) == 5
    assert not studio.findings("scoring", "fail")

    in_gemini = clipset.load(studio.release, coordinates="yx1000")
    assert sum("[y, x]" in one.prompt and "to 1000" in one.prompt for one in in_gemini) == 2
    said = {
        one.question_id: NEARLY.get(one.question.answer_type)
        or type_of(one.question).target(replace(one.question, coordinates="yx1000"))
        for one in in_gemini
    }
    assert sum(one.reward(said[one.question_id]) for one in in_gemini) == 4

    def replies(examples):
        lines = (asked(e) | {"model": "m", "response": said[e.question_id]} for e in examples)
        return studio.write("replies.jsonl", "".join(json.dumps(line) + "\n" for line in lines))

    obeyed = clipset.score(studio.release, replies(in_gemini))["m"]["questions"]
    assert (obeyed.accuracy, obeyed.coordinates) == (4 / 6, "yx1000")
    assert (obeyed.box_iou, obeyed.pairwise_order, obeyed.f1) == (1, 2 / 3, 2 / 3)

    ignored = replies(clipset.load(studio.release))
    for command in (("score", NAME, ignored, "--save"), ("verify", NAME, "--replies", ignored)):
        refused = studio.run(*command, status=1)
        assert "--coordinates xy1000, or else yx1000" in refused.out + refused.err
    assert not studio.workspace.scores.exists()
    studio.run("score", NAME, ignored, "--coordinates", "xy1000", "--save")
    warned = studio.run("score", NAME, ignored, "--json")
    assert warned.json()["m"]["questions"]["accuracy"] == 1 / 6
    assert "--coordinates yx1000" in warned.err
    read_again = studio.run("score", NAME, ignored, "--coordinates", "yx1000", "--save")
    assert "66.7% on 6 questions" in read_again.out
    assert "would score" not in read_again.err

    studio.until()
    _, result = (line for line in studio.card().splitlines() if "| m |" in line)
    assert "coordinates yx1000, asked for xy1" in result
    assert "pairwise order 66.7%, F1 66.7%" in result
