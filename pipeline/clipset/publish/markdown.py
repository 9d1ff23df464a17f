"""Markdown templates in which every value is text unless marked otherwise."""

import re
from functools import cache

import jinja2

from clipset.base import text
from clipset.base.markdown import Verbatim as Verbatim
from clipset.base.markdown import escaped as escaped


def _link(label: str, url: str | None) -> str:
    if not url or not re.fullmatch(r"https?://[^\s<>]+", url):
        return label
    target = url.translate({ord(char): f"%{ord(char):02X}" for char in "()|\\"})
    return Verbatim(f"[{escaped(label)}]({target})")


def _fenced(body: str) -> Verbatim:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", body)))
    return Verbatim(f"{fence}\n{body.strip()}\n{fence}")


def _lines(body: str) -> Verbatim:
    """Text whose line breaks are kept."""
    return Verbatim("\\\n".join(escaped(line) for line in body.splitlines() if line.strip()))


@cache
def environment(overriding: str | None = None) -> jinja2.Environment:
    """The templates of the package `overriding` come first, and may extend those in `base/`."""
    ours = jinja2.PackageLoader("clipset.publish")
    theirs = [jinja2.PackageLoader(overriding)] if overriding else []
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*theirs, ours, jinja2.PrefixLoader({"base": ours})]),
        finalize=escaped,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "verbatim": Verbatim,
        "link": _link,
        "fenced": _fenced,
        "lines": _lines,
        "counted": text.count,
        "percent": lambda share: f"{share:.1%}",
    }
    return templates
