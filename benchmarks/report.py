"""How soon a large report opens in Chromium, and how soon its filters answer."""

import random
import shutil
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from benchmarks.measuring import table, wall_seconds
from clipset.checks.report import embedded, template
from clipset.checks.report_data import REVIEW_KINDS, columns

CLIPS, QUESTIONS, RUNS, ROUNDS = 10_000, 100_000, 3, 3
OPEN, INDEX = "open", "search index, after opening"
TARGETS, FILTER_TARGET = {OPEN: "3", INDEX: "none"}, "0.2"
FILTERS = [
    ("search", "w17 w4"),
    ("search", "absent"),
    ("search", "w"),
    ("label", "skill: s3"),
    ("source", "source1"),
    ("finding", "0"),
    ("review", "flag"),
    ("replies", "wrong:model1"),
    ("replies", "against"),
    ("sort", "file"),
    ("sort", "difficulty"),
]
SET_AND_DRAW = """async ([id, value]) => {
  const start = performance.now();
  Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event("input"));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return (performance.now() - start) / 1000;
}"""


def generated() -> dict[str, Any]:
    """Each question has its own wording, four options, and a reply of 20 words from each run."""
    chance, words = random.Random(0), [f"w{n}" for n in range(5000)]

    def text(length: int) -> str:
        return " ".join(chance.choices(words, k=length))

    clips: list[dict[str, Any]] = [
        {"id": f"c{n:011x}", "source": f"source{n % 5}", "name": f"take{n * 7919 % CLIPS}.mp4"}
        | {"span": [0, 1 + n % 9], "still": "filmstrip.jpg"}
        for n in range(CLIPS)
    ]
    questions: list[dict[str, Any]] = [
        {
            "id": f"q{n:011x}",
            "clipIds": (clips[n * CLIPS // QUESTIONS]["id"],),
            "text": text(10),
            "options": (options := tuple(text(3) for _ in range(4))),
            "isOwn": True,
            "answer": options[0],
            "labels": (f"skill: s{n % 12}", f"level: {n % 5}"),
            "origin": "human",
            "remarks": (("flag", "Flag by ana: ambiguous"),) if n % 50 == 0 else (),
            **dict.fromkeys(("tolerance", "needsFrame", "obstacle", "withheld")),
        }
        for n in range(QUESTIONS)
    ]
    replies = [
        {"question": n, "run": number, "said": text(20), "right": (right := chance.random() < 0.6)}
        | {"read": question["options"][not right], "abstained": False}
        for n, question in enumerate(questions)
        for number in range(RUNS)
    ]
    named = {"clips": [c["id"] for c in clips], "questions": [q["id"] for q in questions[::5]]}
    return {
        "clips": clips,
        "questions": columns(questions),
        "replies": columns(replies),
        "runs": [{"name": f"model{n}", "setup": "frames", "sawClip": True} for n in range(RUNS)],
        "findings": [{"check": "balance", "message": "One letter is right too often.", **named}],
        "reviewKinds": REVIEW_KINDS,
        "left": [],
    }


def run(inputs: Path, scratch: Path) -> None:
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("The report's benchmark needs `chromium`. Install it, and run it again.")
    path, parts = scratch / "report.html", embedded(generated())
    head = f'<!doctype html><meta charset="utf-8"><style>{parts["style"]}</style>'
    path.write_text(head + template("report_lists.html").render(parts), encoding="utf-8")
    times = defaultdict(list)
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
        for _ in range(ROUNDS):
            page, start = browser.new_page(), wall_seconds()
            page.goto(f"{path.as_uri()}#view=questions", timeout=0)
            page.wait_for_selector("#questions article")
            times[OPEN].append((opened := wall_seconds()) - start)
            page.wait_for_function("() => performance.getEntriesByName('indexed').length")
            times[INDEX].append(wall_seconds() - opened)
            for control, value in FILTERS:
                times[f"{control}: {value}"].append(page.evaluate(SET_AND_DRAW, [control, value]))
                page.evaluate(SET_AND_DRAW, [control, ""])
            page.close()
        browser.close()
    table(
        f"A report of {CLIPS:,} clips, {QUESTIONS:,} questions and {RUNS * QUESTIONS:,} replies "
        f"({path.stat().st_size / 1e6:.0f} MB)",
        ["Step", f"Seconds, median of {ROUNDS}", "Target"],
        (
            [step, f"{statistics.median(taken):.2f}", TARGETS.get(step, FILTER_TARGET)]
            for step, taken in times.items()
        ),
    )
