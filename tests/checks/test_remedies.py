"""What the audit advises does help, and its verdict is green only without a warning."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from PIL import Image

from clipset.checks import balance
from clipset.checks.probes.looks import looks_of
from clipset.checks.probes.pictures import Probe
from clipset.checks.probes.remedies import cropping, rewording
from clipset.pages import verdict_of
from clipset.records import Finding, Question
from clipset.records.settings import Crop
from tests.checks.planted import CLIPS, build, stamp
from tests.studio import NAME


def proposed(place, *boxes, crop=None, edit=None, max_side=854):
    maps = []
    for number in range(40):
        coarse = np.random.default_rng(number).integers(50, 200, (5, 6, 3), np.uint8)
        picture = Image.fromarray(coarse).resize((320, 320))
        for box in boxes if number % 2 else ():
            picture.paste("black", box)
        maps.append(looks_of([picture]).maps)
    entry = SimpleNamespace(source="own", edit=edit, width=320, height=320)
    dataset = SimpleNamespace(
        sources={"own": SimpleNamespace(crop=crop)}, media=SimpleNamespace(max_side=max_side)
    )
    return cropping(place, ["no", "yes"] * 20, np.array(maps), [entry], dataset)


def test_a_crop_takes_the_whole_mark_and_never_the_middle():
    bars = proposed((0.5, 0.01), (0, 0, 320, 30), (0, 290, 320, 320)).margins
    assert bars.keys() == {"top", "bottom"} and all(10 <= n <= 16 for n in bars.values())
    assert proposed((0.5, 0.5), (150, 150, 180, 180)) is None
    logo = (0.01, 0.5), (0, 140, 20, 180)
    assert proposed(*logo, edit="mirror").margins.keys() == {"left", "right"}
    crop = Crop(left=8, top=4)
    widened = proposed(*logo, crop=crop).sources["own"]
    assert widened["top"] == "4" and 28 <= int(widened["left"]) <= 52
    assert "crop a further" in proposed(*logo, crop=crop, max_side=320).advice


def asked(number, options):
    return Question(
        question_id=f"q{number}", clip_id=f"c{number}", group="g", split="test", task="questions",
        question=f"{number}?", options=options, lettered=bool(options),
        answer=options[0] if options else "red",
    )  # fmt: skip


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["cup {}", "hat"], "Shuffle the options"),
        (["yes", "no"], "Add questions whose answer is not 'yes'"),
        (["cup {}", "hat", "A and B"], "These options refer to each other"),
    ],
)
def test_shuffling_is_advised_only_where_it_helps(options, advice):
    questions = [asked(n, [option.format(n) for option in options]) for n in range(30)]
    finding = next(balance.check_balance(SimpleNamespace(questions=questions)))
    assert finding.fix.startswith(advice) and len(finding.questions) == 30


def test_no_advice_is_about_options_that_do_not_exist():
    probe = Probe("a blind model of the words", {0: "red"}, 1, 0, 0)
    assert "option" not in rewording(probe, [asked(0, None)])
    assert "options" in rewording(probe, [asked(0, ["red", "blue"])])


def test_the_verdict_quotes_a_shortcut():
    logo = Finding(check="shortcuts", level="warn", message="A logo answers 49 of 50.")
    assert verdict_of([logo]).level == "warn" and "49 of 50" in verdict_of([logo]).text
    assert verdict_of([logo], strict=True).level == "fail"
    assert verdict_of([logo.model_copy(update={"level": "pass"})]).level == "pass"


def test_the_proposed_crop_removes_the_mark(studio):
    finding = build(studio.source(crop={"bottom": "2%"}), stamp(lambda number: number % 2 == 0))
    assert len(finding["questions"]) == CLIPS
    setting = re.search(r"`(crop: .*?)`", finding["fix"])[1]
    assert setting in studio.run("repair", NAME).out
    studio.source(**yaml.safe_load(setting)).until("audit")
    assert not studio.findings("shortcuts", "warn")
    assert all(line["width"] * line["height"] > 0.75 * 128 * 96 for line in studio.ledger())
