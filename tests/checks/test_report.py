"""The report is true, and leads to the evidence."""

import json
import re
import shutil

import numpy as np
from PIL import Image

from tests.checks.planted import build, stamp
from tests.studio import NAME
from tests.videos import write_lerobot

GOES = "Nothing stops this release"


def test_an_outdated_verdict_never_stands(studio):
    def report():
        return studio.workspace.report.read_text()

    studio.labelled(2).until()
    assert GOES in report() and "labels.csv (SHA-256 " in report()
    studio.run("audit", NAME, "--strict", status=1)
    assert GOES not in report() and "--strict stopped" in report()
    for command, row in (("pack", "take0.mp4,no"), ("fetch", "take0.mp4,maybe")):
        studio.labelled(2).until()
        studio.sheet("filename,answer", row).run(command, NAME, status=1)
        assert GOES not in report() and "out of date" in report()
    studio.labelled(2).until("fetch")
    studio.until()
    assert GOES in report()


def test_a_clip_opens_with_its_replies_and_the_view_is_in_the_address(studio, page, tmp_path):
    studio.labelled(4).video("broken.mp4").write_bytes(b"x")
    studio.sheet("filename,answer", "take0,yes", "take1,no", "take2,unclear", "take3,yes").set(
        skip_bad=True
    ).until()
    rows = studio.by_file()
    lines = (
        {
            "clip_id": row["clip_id"],
            "model": model,
            "response": "hm" if (name, model) == ("take3.mp4", "b") else "It is yes",
        }
        for name, row in rows.items()
        for model in "ab"
    )
    studio.run(
        "score",
        NAME,
        studio.write("r.jsonl", "\n".join(map(json.dumps, lines))),
        "--save",
        "--partial",
    )
    studio.until()
    page.goto(studio.workspace.report.as_uri())
    assert "`" not in page.inner_text("body") and "66.7%" in page.inner_text("#results")
    assert re.search(r"broken.mp4\s+rejected.*take2.*unclear", page.inner_text("#left"), re.DOTALL)
    page.select_option("#replies", label="wrong for b")
    assert "take1.mp4" in page.inner_text("figure")
    page.select_option("#replies", label="unreadable for b")
    assert "take3.mp4" in page.inner_text("figure")
    page.select_option("#replies", "against")
    page.locator("figure").focus()
    page.keyboard.press("Enter")
    page.reload()
    assert "take1.mp4" in page.inner_text("#detail") and "read as yes: wrong" in page.inner_text(
        "#detail"
    )
    page.wait_for_function("() => document.querySelector('video').currentTime > 0")
    page.locator("#seek").fill("10")
    for key in "..,-":
        page.keyboard.press(key)
    assert page.inner_text("#time") == "1.10 / 3.00 s" and "0.5" in page.inner_text("#speed")
    assert page.locator("#detail .frames img:visible").count() == 12
    page.keyboard.press("Escape")
    page.wait_for_function("() => location.hash === '#replies=against'")
    page.goto(
        f"{shutil.copy(studio.workspace.report, tmp_path / 'copy.html').as_uri()}"
        f"#clip={rows['take0.mp4']['clip_id']}"
    )
    page.locator("#detail .absent", has_text="cannot be shown").wait_for()


def test_warnings_open_their_evidence(studio, page):
    studio.video("twin0.mp4", seed=1), studio.video("twin1.mp4", seed=1)
    build(studio, stamp(lambda number: number % 2 == 0))
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto(studio.workspace.report.as_uri())
    page.click(".finding:has-text('exact repeats') button")
    assert page.locator("#evidence .pair", has_text="twin").locator("figure").count() == 2
    page.click(".finding:has-text('without watching') button")
    assert page.locator(".strip a").count() == 40 and "clipset find" in page.inner_text("#evidence")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_an_episode_is_placed_in_its_real_file(studio):
    write_lerobot(studio.root / "robot", [20, 20], fps=10)
    source = {"type": "lerobot", "path": "robot", "license": "CC0-1.0"}
    studio.set(sources={"arm": source}).sheet(
        "filename,start,end,answer", "episode_000001/top,0.5,1,yes"
    ).until("audit")
    assert "file-000.mp4, from 2.500 s (frames 25 up to 30)" in studio.workspace.report.read_text()


def test_the_cards_links_live_and_labels_are_drawn_in_any_script(studio):
    pictures = []
    studio.labelled(1).source(license="MIT")
    for label in ("\u732b", "\u72ac", "\u0436", "\u0449"):
        studio.set(tasks={"t": {"question": "?", "choices": [label, "x"]}}).sheet(
            "filename,answer", f"take0,{label}"
        ).until()
        studio.run("preview", NAME, "--out", "p.png")
        pictures.append(np.asarray(Image.open(studio.root / "p.png")).tobytes())
    assert len(set(pictures)) == 4
    cards = studio.workspace.cards
    links = re.findall(
        r"\]\((?!http)([^)]+)\)", "".join(path.read_text() for path in cards.glob("*.md"))
    )
    assert len(links) >= 4 and all((cards / link).exists() for link in links)
