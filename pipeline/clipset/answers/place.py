"""A place in one frame: a point, which must lie in a region, or a box, which must overlap one."""

import json
import math
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import combinations, product

from . import coordinates, regions
from .base import AnswerType, Guess, Marked, Posed
from .reading import UNCLEAR, Statement, surest_first
from .regions import ROUNDING, Shape, Spot, shapes_of, written

RIGHT_FROM = 0.5 - ROUNDING
"""The least IoU of a right box."""
CLICKS_AGREE_WITHIN = 0.05
BEYOND_THE_EDGE = 0.05
"""How far outside the picture a reply may reach, as models round their numbers."""
PASSAGE_END = re.compile(r"(?<=[.!?])[*_]*\s+")
OFFERED = re.compile(r"[\d)\]>],? or (?:maybe |perhaps |at )?[(\[<\d]")


class Place(AnswerType):
    needs_frame = True
    accepts_near = True

    @abstractmethod
    def first_of(self, places: list[Shape]) -> Shape | None:
        """The answer among the places that a reply names."""

    def read(self, statement: Statement, question: Posed) -> str | None:
        """Of several places, the first is the answer, unless they are offered as "this or that"."""
        passages = [statement.text]
        if not statement.marked:
            passages = [*surest_first(PASSAGE_END.split(statement.text)), statement.text]
        for passage in passages:
            if shape := self.first_of(coordinates.places_in(passage, question)):
                return None if OFFERED.search(passage) else written([shape])
        return UNCLEAR if statement.line() == UNCLEAR else None

    def is_in_scale(self, value: str, question: Posed) -> bool:
        numbers = (number for shape in shapes_of(value) for spot in shape for number in spot)
        return all(-BEYOND_THE_EDGE <= number <= 1 + BEYOND_THE_EDGE for number in numbers)

    def in_picture(self, label: str, place: Callable[[float, float], Spot]) -> str:
        shapes = shapes_of(label)
        if len(shapes[0]) == 1:
            raise ValueError(
                f"its answer {label} is one point, which no reply would hit exactly. "
                "Give the region that counts, such as [left, top, right, bottom]."
            )
        moved = [regions.within_picture([place(*spot) for spot in shape]) for shape in shapes]
        if not any(moved):
            raise ValueError(
                f"its answer {label} lies outside the published picture. "
                "Correct it, or crop less of the picture."
            )
        return written([shape for shape in moved if shape])


class Point(Place):
    widget = "point"

    def label(self, typed: str, question: Posed) -> str:
        """A region. A grader may also give a click, which cannot be a published answer."""
        form = "[left, top, right, bottom], a polygon [[x, y], ...], or a list of those"
        return written(_checked(typed, f"a region. Write {form}"))

    def instruction(self, question: Posed) -> str:
        form = "[y, x]" if coordinates.is_y_first(question) else "[x, y]"
        scale = coordinates.explained(question)
        return f"Answer with one point in the last picture, as {form}. {scale}"

    def target(self, question: Posed) -> str:
        return coordinates.spelt([regions.spot_inside(shapes_of(str(question.answer)))], question)

    def first_of(self, places: list[Shape]) -> Shape | None:
        """A model that can only draw boxes points with the centre of its box."""
        points = [place for place in places if len(place) == 1]
        return [regions.centre_of((points or places)[0])] if places else None

    def mark(self, value: str | None, question: Posed) -> Marked:
        if value in (None, UNCLEAR):
            return Marked(False)
        spot = regions.spot_inside(shapes_of(str(value)))
        return Marked(regions.contains(shapes_of(str(question.answer)), spot))

    def chance(self, question: Posed) -> float:
        return min(1.0, regions.area_of(shapes_of(question.answer))) if question.answer else 0.0

    def blind_guesses(self, known: Sequence[Posed]) -> dict[str, Guess]:
        def its_point(question: Posed) -> Guess:
            return _always(written([[regions.spot_inside(shapes_of(str(question.answer)))]]))

        guesses = {"always pointing at the centre": _always("[0.5, 0.5]")}
        if known:
            guesses["always pointing at one place"] = self.best_guess(its_point, known)
        return guesses

    def agree(self, one: str, other: str) -> bool:
        first, second = sorted(map(shapes_of, (one, other)), key=lambda shapes: len(shapes[0]))
        if len(second[0]) == 1:
            return math.dist(first[0][0], second[0][0]) <= CLICKS_AGREE_WITHIN
        if len(first[0]) == 1:
            return regions.contains(second, first[0][0])
        return regions.overlap(first, second) >= RIGHT_FROM


class Box(Place):
    widget = "box"

    def label(self, typed: str, question: Posed) -> str:
        expected = "a box. Write [left, top, right, bottom]"
        shapes = _checked(typed, expected)
        if [len(shape) for shape in shapes] != [2]:
            raise ValueError(f"'{typed}' is not {expected}.")
        return written(shapes)

    def instruction(self, question: Posed) -> str:
        y_first = coordinates.is_y_first(question)
        form = "[ymin, xmin, ymax, xmax]" if y_first else "[xmin, ymin, xmax, ymax]"
        scale = coordinates.explained(question)
        return f"Answer with one box in the last picture, as {form}. {scale}"

    def target(self, question: Posed) -> str:
        return coordinates.spelt(shapes_of(str(question.answer))[0], question)

    def first_of(self, places: list[Shape]) -> Shape | None:
        """Two points are a box's opposite corners, and four points are all its corners."""
        if boxes := [place for place in places if len(place) == 2]:
            return regions.box_around(boxes[0])
        return regions.box_around(p[0] for p in places) if len(places) in (2, 4) else None

    def mark(self, value: str | None, question: Posed) -> Marked:
        iou = 0.0 if value in (None, UNCLEAR) else _iou(str(value), str(question.answer))
        return Marked(iou >= RIGHT_FROM, {"box_iou": iou})

    def chance(self, question: Posed) -> float:
        """The chance of a box whose corners are two random points."""
        return _chance_of_box(question.answer) if question.answer else 0.0

    def blind_guesses(self, known: Sequence[Posed]) -> dict[str, Guess]:
        guesses = {
            "always boxing the centre": _always("[0.25, 0.25, 0.75, 0.75]"),
            "always boxing the whole picture": _always("[0, 0, 1, 1]"),
        }
        if known:
            guesses["a constant box"] = self.best_guess(lambda q: _always(str(q.answer)), known)
        return guesses

    def agree(self, one: str, other: str) -> bool:
        return _iou(one, other) >= RIGHT_FROM


POINT, BOX = Point(), Box()


def _always(value: str) -> Guess:
    return lambda _: value


def _checked(typed: str, expected: str) -> list[Shape]:
    text = typed.strip().translate(str.maketrans("()", "[]"))
    if not text.startswith("["):
        text = f"[{text}]"
    text = re.sub(r"(?<!\d)\.(?=\d)", "0.", re.sub(r"(?<=\d)\s+(?=[\d.])", ", ", text))
    try:
        shapes = shapes_of(text)
    except (ValueError, RecursionError):
        raise ValueError(f"'{typed}' is not {expected}.") from None
    for shape in shapes:
        if min(min(spot) for spot in shape) < 0:
            raise ValueError(f"'{typed}' has a negative coordinate. Correct it.")
        if len(shape) == 2 and not (shape[0][0] < shape[1][0] and shape[0][1] < shape[1][1]):
            raise ValueError(
                f"in '{typed}', right is not more than left, or bottom is not more than top. "
                "Write [left, top, right, bottom]. If a file has widths and heights, add "
                "`box_format: xywh` under `questions` in params.yaml."
            )
        if len(shape) > 2 and regions.area_of([shape]) < ROUNDING:
            raise ValueError(f"in '{typed}', a polygon has no area. Correct it.")
    return shapes


def _iou(one: str, other: str) -> float:
    return regions.box_overlap(shapes_of(one)[0], shapes_of(other)[0])


@lru_cache(maxsize=4096)
def _chance_of_box(label: str, steps: int = 16) -> float:
    """Count the right boxes on a grid that covers every place where a right box can lie."""
    left, top, right, bottom = json.loads(label)
    sides, cell = [], 1.0
    for low, high in ((left, right), (top, bottom)):
        size = high - low
        start, end = max(0.0, low - size), min(1.0, high + size)
        marks = [start + (end - start) * (step + 0.5) / steps for step in range(steps)]
        shares = [
            ((min(b, high) - max(a, low)) / size, (b - a) / size) for a, b in combinations(marks, 2)
        ]
        sides.append([(shared, length) for shared, length in shares if shared >= RIGHT_FROM])
        cell *= 2 * ((end - start) / steps) ** 2  # Either corner may be drawn first.
    # The IoU is a half or more if three times the shared area reaches the sum of both areas.
    return cell * sum(
        3 * x * y >= 1 + width * height for (x, width), (y, height) in product(*sides)
    )
