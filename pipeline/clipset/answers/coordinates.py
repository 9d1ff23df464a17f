"""The conventions for coordinates, and the syntaxes in which models write them.

Numbers alone do not reveal their scale or their order. So the run's convention decides both,
except where a reply spells them out: named axes, percent signs, and PaliGemma's tokens.
"""

import re
from typing import NamedTuple

from .base import Posed
from .regions import Shape, Spot


class Convention(NamedTuple):
    scale: int | None
    """The number at the picture's right and bottom edges. None means pixels."""
    y_first: bool = False


CONVENTIONS = {
    "xy1": Convention(1),
    "xy100": Convention(100),
    "xy1000": Convention(1000),
    "yx1000": Convention(1000, y_first=True),
    "pixels": Convention(None),
}
LOC_SCALE = 1024

NUMBER = r"-?(?:\d{1,6}(?:\.\d{1,20})?|\.\d{1,20})(?![\d])"
VALUE = rf"{NUMBER}(?: ?%| ?px)?"
GAP = r"[\"']?(?:\s{0,40}[,;]\s{0,40}|\s{1,40})[\"']?"
PAIR = rf"[(\[]\s*[\"']?{VALUE}{GAP}{VALUE}[\"']?\s*[)\]]"
FOUR = rf"[(\[]\s*[\"']?{VALUE}(?:{GAP}{VALUE}){{3}}[\"']?\s*[)\]]"
LATEX_SPACE = re.compile(r"\\(?:[ ,;!]|left|right)")
BRACKETED = re.compile(f"{FOUR}|{PAIR}")
BARE = re.compile(rf"(?<![\w.-]){VALUE}(?:{GAP}{VALUE})+")
QWEN_BOX = re.compile(r"(?<!\[)\(\d+,\d+\),\(\d+,\d+\)(?!,\()")
LOC_TOKENS = re.compile(r"(?:<loc\d{4}>\s?){2,4}")
MOLMO_2 = re.compile(r"<(?:points|tracks)\b[^<>]{0,200}?coords=\\?\"([\d\s.,:;]+)")
NAMED = re.compile(
    r"(?<![a-z])(x|y|[xy]_?(?:[012]|min|max)|left|top|right|bottom|width|height|w|h)"
    rf"(?:[ -]coordinate)?[\"'*\\]*\s?(?:[=:\u2248]|is\b)[\s\"'*\\]{{0,5}}({VALUE})"
)
CORNER_NAMES = (
    ("left", "top", "right", "bottom"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
)
NOT_A_PLACE = re.compile(
    rf"(?:range(?: of)?|scale(?: of)?|normali[sz]ed(?: to)?|between) \[0, ?10*\]"
    rf"|(?:size|resolution|dimensions)(?: is| are| of|:)? {PAIR}"
    rf"|{PAIR} (?:is|being|as|at) the (?:top.left|bottom.right)(?: corner)?"
    r" of the (?:image|picture)"
    rf"|\bnot (?:at )?(?:{FOUR}|{PAIR})"
)
"""Numbers that repeat the convention or the picture's size, or that are denied."""


def edges_of(question: Posed) -> Spot:
    """The coordinates of the picture's bottom right corner, as x and y."""
    scale = CONVENTIONS[question.coordinates].scale
    width, height = (scale, scale) if scale else question.picture_size or (1, 1)
    return width, height


def explained(question: Posed) -> str:
    """The sentence of a prompt that states the convention."""
    width, height = edges_of(question)
    kind = {"xy1": "fractions", "pixels": "pixels"}.get(question.coordinates, "numbers")
    return (
        f"Use {kind}: x runs from 0 at the picture's left edge to {width} at its right edge, "
        f"and y from 0 at its top to {height} at its bottom. "
    )


def spelt(shape: Shape, question: Posed) -> str:
    """A point or a box, as a reply in the question's convention gives it."""
    (width, height), step = edges_of(question), -1 if is_y_first(question) else 1
    decimals = 4 if width == 1 else 2
    numbers = [number for x, y in shape for number in (x * width, y * height)[::step]]
    return f"[{', '.join(f'{round(number, decimals):g}' for number in numbers)}]"


def is_y_first(question: Posed) -> bool:
    return CONVENTIONS[question.coordinates].y_first


def places_in(text: str, question: Posed) -> list[Shape]:
    """The points and the pairs of corners in a lower-case text, as fractions of the picture."""
    text, edges = NOT_A_PLACE.sub(" ", LATEX_SPACE.sub(" ", text)), edges_of(question)

    def shape(values: list[str], y_first: bool = False, edges: Spot = edges) -> Shape:
        pairs = zip(values[y_first::2], values[not y_first :: 2], strict=False)
        return [(_fraction(x, edges[0]), _fraction(y, edges[1])) for x, y in pairs]

    if tokens := LOC_TOKENS.findall(text):
        return [shape(re.findall(r"\d+", run), True, (LOC_SCALE, LOC_SCALE)) for run in tokens]
    if listed := MOLMO_2.search(text):
        # Each picture has its number, then an id, x and y for each point. The frame comes last.
        values = re.split(r"[\t,:;]", listed[1].strip(" \t,:;"))[-1].split()[1:]
        whole = len(values) % 3 == 0 and all(re.fullmatch(NUMBER, value) for value in values)
        return [shape(values[at + 1 : at + 3]) for at in range(0, len(values), 3) if whole]
    if named := _named(text, edges):
        return named
    runs = QWEN_BOX.findall(text) or BRACKETED.findall(text) or BARE.findall(text)
    found = [re.findall(VALUE, run) for run in runs]
    return [shape(values, is_y_first(question)) for values in found if len(values) in (2, 4)]


def _named(text: str, edges: Spot) -> list[Shape]:
    """The places whose numbers have names, such as `x="12"` or `"left": 0.1`."""
    groups: list[dict[str, float]] = [{}]
    for typed, value in NAMED.findall(text):
        name = {"w": "width", "h": "height"}.get(typed, typed.replace("_", ""))
        if name in groups[-1]:
            groups.append({})
        groups[-1][name] = _fraction(value, edges[name.startswith(("y", "top", "bottom", "h"))])
    return [shape for group in groups for shape in _shapes_named(group, "<points" in text)]


def _shapes_named(group: dict[str, float], are_points: bool) -> list[Shape]:
    for names in () if are_points else CORNER_NAMES:
        if group.keys() >= set(names):
            left, top, right, bottom = (group[name] for name in names)
            return [[(left, top), (right, bottom)]]
    for x, y in (("x", "y"), ("left", "top")):
        if group.keys() >= {x, y, "width", "height"}:
            return [[(group[x], group[y]), (group[x] + group["width"], group[y] + group["height"])]]
    return [
        [(group[f"x{number}"], group[f"y{number}"])]
        for number in ("", "1", "2")
        if group.keys() >= {f"x{number}", f"y{number}"}
    ]


def _fraction(value: str, edge: float) -> float:
    return float(value.rstrip(" %px")) / (100 if value.endswith("%") else edge)
