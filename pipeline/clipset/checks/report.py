"""report.html: one private page with the verdict and the evidence, and its copy for a reviewer.

The copy's only input is a release, so it can hold nothing private.
"""

import datetime
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from PIL import Image

from clipset import pages
from clipset.base import files
from clipset.base.console import progress
from clipset.base.libraries import tool_versions
from clipset.building.sharing import mark_media
from clipset.checks import AuditContext
from clipset.checks.probes.inspection import thumbnail
from clipset.checks.report_data import columns, marked_pictures, question_row, report_data
from clipset.errors import ClipsetError
from clipset.pages import verdict_of
from clipset.publish.sections import sections
from clipset.records import Finding, Row
from clipset.records.finding import FAULT_WORDS
from clipset.release.reader import Release

STATIC = Path(pages.__file__).with_name("static")
PARTS = (
    "data",
    "address",
    "matching",
    "playing",
    "media",
    "cards",
    "evidence",
    "detail",
    "filters",
    "main",
)
SCRIPTS = ("dom.js", "shapes.js", "keys.js", "playbar.js", *(f"report/{name}.js" for name in PARTS))
STYLES = ("page.css", "report.css")
MOST_REMARKS_LISTED = 10
MOST_LABELS_PLOTTED = 12
COLOURS = 8
FINDING_FIELDS = {"check", "message", "clips", "questions", "evidence"}
STILLS = ("image", "filmstrip")
LARGEST_SIDE, SMALLEST_SIDE, MOST_AT_LARGEST = 1280, 240, 100
"""With more clips the pictures shrink, so that the page stays small enough to send."""


def write_report(subject: AuditContext, findings: list[Finding], *, strict: bool = False) -> None:
    workspace, plots = subject.workspace, _plots(subject)
    levels = Counter(finding.level for finding in findings)
    labels = sorted({label for plot in plots.values() for label in plot["labels"]})
    colours = {label: number % COLOURS for number, label in enumerate(labels)}
    names = _lasting_names(findings)
    data = report_data(subject) | {
        "findings": [
            finding.model_dump(include=FINDING_FIELDS)
            | marked_pictures(subject, finding)
            | {"id": name}
            for finding, name in zip(findings, names, strict=True)
        ],
        "colours": colours,
        "marker": mark_media(workspace.media, subject.entries),
    }
    inputs = (workspace.project.params, workspace.sheet, workspace.questions, workspace.written)
    page = template("report.html").stream(
        name=workspace.name,
        dataset=subject.dataset,
        released=len(subject.items),
        prepared=len(subject.entries),
        findings=findings,
        finding_names=names,
        levels=levels,
        verdict=verdict_of(findings, strict=strict),
        made=f"{datetime.datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
        inputs={
            workspace.project.relative(path): files.checksum(path)[:8]
            for path in inputs
            if path and path.exists()
        },
        version=tool_versions()["clipset"],
        plots=plots,
        colours=colours,
        results={results.task: sections(results) for results in subject.results},
        remarked=subject.remarked,
        flagged=subject.flagged,
        fault_words=FAULT_WORDS,
        most_remarks=MOST_REMARKS_LISTED,
        has_runs=bool(data["runs"]),
        **embedded(data),
    )
    with files.replacing(workspace.report) as temporary:
        page.dump(str(temporary), encoding="utf-8")


def _lasting_names(findings: list[Finding]) -> list[str]:
    """A name for each finding that outlives a change of its figures, so that a bookmark holds."""
    names, times = [], Counter[str]()
    for finding in findings:
        words = re.sub(r"\b(is|are|has|have)\b|[\d.,%]+|s\b", "", finding.message).split()
        times[name := f"{finding.check}-{files.digest(words)[:6]}"] += 1
        names.append(name if times[name] == 1 else f"{name}-{times[name]}")
    return names


@cache
def template(name: str) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("clipset.pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["coded"] = _with_code_tags
    return templates.get_template(name)


def embedded(data: dict[str, Any]) -> dict[str, Markup]:
    """The style, script and data. The page is one file, so that it opens when it is copied."""
    scripts = "".join((STATIC / name).read_text(encoding="utf-8") for name in SCRIPTS)
    return {
        "style": Markup("".join((STATIC / name).read_text(encoding="utf-8") for name in STYLES)),
        "script": Markup(re.sub(r"^import .*\n", "", scripts, flags=re.MULTILINE)),
        "data": Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")),
    }


def _with_code_tags(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _plots(context: AuditContext) -> dict[str, dict[str, Any]]:
    if context.dataset.question_source:
        return {"families by split": _plot([(row.split, row["family"]) for row in context.rows])}
    source_of = {row.clip_id: row.source for row in context.rows}
    return {
        task: _plot(
            [
                (source_of[q.clip_id], q.answer_type if q.is_own else str(q.answer))
                for q in context.of_task(task)
            ]
        )
        for task in context.dataset.task_names
    }


def _plot(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    """Data for a stacked bar chart. Each pair is the name of a bar and a value in that bar."""
    totals = Counter(value for _, value in pairs)
    labels = sorted(label for label, _ in totals.most_common(MOST_LABELS_PLOTTED))
    bars: dict[str, Counter[str]] = defaultdict(Counter)
    for bar, value in pairs:
        bars[bar][value if value in labels else "(others)"] += 1
    return {
        "labels": [*labels, "(others)"] if len(totals) > len(labels) else labels,
        "sources": dict(sorted(bars.items())),
        "widest": max((counts.total() for counts in bars.values()), default=1),
    }


def write_reviewer_copy(release: Release, out: Path) -> None:
    if release.is_bare:
        raise ClipsetError(f"{release.root} has no release.json. Name a release of clipset's.")
    has_splits = any(question.split != "test" for question in release.questions)
    questions = (
        question_row(question, None, release.info.withheld, has_splits) | {"remarks": ()}
        for question in release.questions
    )
    data = {
        "clips": list(_clips(release)),
        "questions": columns(list(questions)),
        **{name: [] for name in ("runs", "left", "findings")},
        **{name: {} for name in ("replies", "reviewKinds", "colours")},
        "marker": None,
    }
    page = template("reviewer_copy.html").render(
        info=release.info, card=_card(release), is_public=True, **embedded(data)
    )
    files.write(out, page)


def _clips(release: Release) -> Iterator[Row]:
    shrinking = min(1, MOST_AT_LARGEST / max(1, len(release.rows))) ** 0.5
    side = max(SMALLEST_SIDE, round(LARGEST_SIDE * shrinking))
    with progress("Drawing the clips", len(release.rows)) as advance:
        for row, media in release.with_media(release.rows, STILLS):
            name = next(filter(None, map(row.get, STILLS)))
            with Image.open(io.BytesIO(media[name])) as picture:
                yield {
                    "id": row.clip_id,
                    "source": row.source or "",
                    "name": "",
                    "span": [0, row.get("duration_sec") or 0],
                    "size": picture.size if row.is_one_picture else None,
                    "picture": thumbnail(picture, side, quality=70),
                    "credit": row.get("attribution"),
                }
            advance(1)


def _card(release: Release) -> Markup:
    """The card as HTML, without the pictures and links that lead to the release's other files."""
    *_, body = release.file("README.md").read_text(encoding="utf-8").split("---\n", 2)
    markdown = MarkdownIt("js-default")  # This preset escapes any HTML in the text.
    tokens = markdown.parse(body)
    for token in tokens:
        for child in token.children or ():
            if child.type == "link_open" and not str(child.attrs["href"]).startswith("http"):
                child.attrs = {}
        token.children = token.children and [c for c in token.children if c.type != "image"]
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))
