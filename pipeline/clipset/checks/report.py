"""report.html: one private page with the verdicts, the plots and a gallery."""

from collections import Counter, defaultdict
from typing import Any

import jinja2
from PIL import Image

from clipset import files, names
from clipset.checks.inspection import thumbnail
from clipset.checks.subject import Subject
from clipset.records import Entry, Finding

MOST_CLIPS_SHOWN_LARGE, LARGE_SIDE = 200, 720
MOST_LABELS_PLOTTED = 12
NO_LABEL = "(no label)"


def write_report(subject: Subject, findings: list[Finding]) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("clipset.checks"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    labels = {
        item.clip_id: {task: one.value for task, one in item.labels.items()}
        for item in subject.items
    }
    clips = (
        {
            "id": entry.clip_id,
            "source": entry.source,
            "where": f"{entry.filename}, {entry.start_sec:.2f} to {entry.end_sec:.2f} s",
            "labels": [f"{task}: {value}" for task, value in labels.get(entry.clip_id, {}).items()]
            or [NO_LABEL],
            "picture": _picture(subject, entry),
        }
        for entry in subject.entries
    )
    page = templates.get_template("report.html").stream(
        name=subject.workspace.name,
        dataset=subject.dataset,
        released=len(subject.items),
        prepared=len(subject.entries),
        findings=findings,
        levels=Counter(finding.level for finding in findings),
        plots={task: _plot(subject, task) for task in subject.dataset.tasks},
        clips=clips,
    )
    with files.replacing(subject.workspace.report) as temporary:
        page.dump(str(temporary), encoding="utf-8")


def _picture(subject: Subject, entry: Entry) -> str:
    looks = subject.inspections[entry.clip_id].looks
    if not looks or len(subject.entries) > MOST_CLIPS_SHOWN_LARGE:
        return looks.thumbnail if looks else ""
    name = names.IMAGE if names.IMAGE in entry.files else names.FILMSTRIP
    with Image.open(subject.workspace.media / entry.clip_id / name) as picture:
        return thumbnail(picture, LARGE_SIDE, quality=70)


def _plot(subject: Subject, task: str) -> dict[str, Any]:
    totals = Counter(item.labels[task].value for item in subject.items)
    labels = [label for label, _ in totals.most_common(MOST_LABELS_PLOTTED)]
    by_source: dict[str, Counter[str]] = defaultdict(Counter)
    for item in subject.items:
        value = item.labels[task].value
        by_source[item.entry.source][value if value in labels else "(others)"] += 1
    return {
        "labels": labels + ["(others)"] * (len(totals) > len(labels)),
        "sources": dict(sorted(by_source.items())),
        "widest": max((counts.total() for counts in by_source.values()), default=1),
    }
