"""report.html: one private page with the verdicts, the plots and a gallery."""

from collections import Counter, defaultdict
from typing import Any

import jinja2
from PIL import Image

from clipset.base import files
from clipset.checks import AuditContext
from clipset.probes.inspection import thumbnail
from clipset.records import Finding, LabelledClip, LedgerEntry, names

MOST_CLIPS_SHOWN_LARGE, LARGE_SIDE = 200, 720
MOST_LABELS_PLOTTED = 12
NO_LABEL = "(no label)"


def write_report(subject: AuditContext, findings: list[Finding]) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("clipset.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    items = {item.clip_id: item for item in subject.items}
    withheld = {item.clip_id for item in subject.items if item.split in subject.dataset.withheld}
    clips = (
        _caption(entry, items.get(entry.clip_id), entry.clip_id in withheld)
        | {"id": entry.clip_id, "source": entry.source, "picture": _picture(subject, entry)}
        for entry in subject.entries
    )
    page = templates.get_template("report.html").stream(
        name=subject.workspace.name,
        dataset=subject.dataset,
        released=len(subject.items),
        prepared=len(subject.entries),
        findings=findings,
        levels=Counter(finding.level for finding in findings),
        plots=_plots(subject),
        clips=clips,
    )
    with files.replacing(subject.workspace.report) as temporary:
        page.dump(str(temporary), encoding="utf-8")


def _caption(entry: LedgerEntry, item: LabelledClip | None, withheld: bool) -> dict[str, Any]:
    """The gallery can filter by each of the `labels`."""
    labels = [f"{task}: {one.value}" for task, one in item.labels.items()] if item else [NO_LABEL]
    if item and (own_question := item.video.own_question):
        answer = "(answer withheld)" if withheld else next(iter(item.labels.values())).value
        return {
            "where": f"{entry.filename}. {own_question.question} {answer}",
            "labels": [own_question.split, own_question.family, f"tier {own_question.tier}"],
        }
    seconds = f"{entry.start_sec:.2f} to {entry.end_sec:.2f} s"
    return {"where": f"{entry.filename}, {seconds}", "labels": labels}


def _picture(subject: AuditContext, entry: LedgerEntry) -> str:
    looks = subject.inspections[entry.clip_id].looks
    if not looks or len(subject.entries) > MOST_CLIPS_SHOWN_LARGE:
        return ""
    name = names.IMAGE if names.IMAGE in entry.files else names.FILMSTRIP
    with Image.open(subject.workspace.media / entry.clip_id / name) as picture:
        return thumbnail(picture, LARGE_SIDE, quality=70)


def _plots(subject: AuditContext) -> dict[str, dict[str, Any]]:
    rows = subject.rows
    if subject.dataset.question_source:
        return {"families by split": _plot([(row["split"], row["family"]) for row in rows])}
    source_of = {row["clip_id"]: row["source"] for row in rows}
    return {
        task: _plot(
            [
                (source_of[one.clip_id], one.answer_type if one.is_own else str(one.answer))
                for one in subject.of_task(task)
            ]
        )
        for task in subject.dataset.task_names
    }


def _plot(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    """A bar for each first item, divided by the second."""
    totals = Counter(value for _, value in pairs)
    labels = [label for label, _ in totals.most_common(MOST_LABELS_PLOTTED)]
    bars: dict[str, Counter[str]] = defaultdict(Counter)
    for bar, value in pairs:
        bars[bar][value if value in labels else "(others)"] += 1
    return {
        "labels": labels + ["(others)"] * (len(totals) > len(labels)),
        "sources": dict(sorted(bars.items())),
        "widest": max((counts.total() for counts in bars.values()), default=1),
    }
