"""Keeping users' text plain in Markdown."""

import re

SPECIAL = re.compile(
    r"[\\`*\[\]<>|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#=+-]|(?<=^\d)[.)](?= )"
)


class Verbatim(str):
    """Markdown that a template inserts without escaping it."""


def escaped(value: object) -> str:
    if isinstance(value, Verbatim):
        return value
    return SPECIAL.sub(r"\\\g<0>", " ".join(str(value).split()))
