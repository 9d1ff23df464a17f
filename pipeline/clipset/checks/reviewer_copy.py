"""The report for a reviewer. Its only input is a release, so it can hold nothing private."""

import io
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup
from PIL import Image

from clipset.base import files
from clipset.base.console import progress
from clipset.checks.probes.inspection import thumbnail
from clipset.checks.report import embedded, template
from clipset.checks.report_questions import columns, question_row
from clipset.errors import ClipsetError
from clipset.records import Row
from clipset.release.reader import Release

STILLS = ("image", "filmstrip")
LARGEST_SIDE, SMALLEST_SIDE, MOST_AT_LARGEST = 1280, 240, 100
"""With more clips the pictures shrink, so that the page stays small enough to send."""


def write_reviewer_copy(release: Release, out: Path) -> None:
    if release.is_bare:
        raise ClipsetError(f"{release.root} has no release.json. Name a release of clipset's.")
    questions = (
        question_row(question, None, release.info.withheld) | {"remarks": ()}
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
