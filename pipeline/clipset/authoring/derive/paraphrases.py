"""Telling instructions that differ from those that may be one task in other words."""

import re
from functools import cache

from clipset.base.text import fold

FILLER = frozenset(
    """a an the it its them this that these those some one and then please now from of to at with
    for in into inside on onto top over up down is are be your you robot arm gripper use using
    object item thing pick take grab grasp get lift raise hold put place set drop move bring
    transfer carry lay leave position insert stack remove out away""".split()  # noqa: SIM905
)
"""Words by which two instructions can differ and still mean the same."""
SYNONYMS = (
    "cup mug glass", "block cube brick", "close shut", "wipe clean scrub", "push slide shove press",
    "pull drag", "turn rotate twist switch flip", "cloth towel rag napkin", "bin trash garbage",
    "table counter countertop desk surface", "pot pan saucepan", "plate dish", "marker pen",
    "box container carton", "lid cap cover", "fridge refrigerator", "cabinet cupboard",
    "sofa couch", "big large", "small little", "grey gray", "pour empty", "tap faucet",
)  # fmt: skip


def _stem(word: str) -> str:
    """Enough of a stem for cup and cups, or close and closing, to be equal."""
    stem = re.sub(r"(?<=\w{3})(ing|ed|es|e|(?<!s)s)$", "", word)
    return re.sub(r"([a-z])\1$", r"\1", stem)


_MEANING = {_stem(word): line for line in SYNONYMS for word in line.split()}
_FILLER = frozenset(map(_stem, FILLER))
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"


@cache
def _content(instruction: str) -> frozenset[str]:
    stems = map(_stem, re.findall(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+", fold(instruction)))
    return frozenset(_MEANING.get(stem, stem) for stem in stems if stem not in _FILLER)


def differ(one: str, other: str) -> bool:
    """Whether each names something that the other does not, so that neither includes the other."""
    first, second = _content(one), _content(other)
    return bool(first - second and second - first)
