"""The geometry of points, boxes and polygons in a picture."""

import json
import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, TypeGuard

Spot = tuple[float, float]
Bounds = tuple[float, float, float, float]
"""Left, top, right and bottom."""
Shape = list[Spot]
"""One spot is a click, two are a box's top left and bottom right, and more are a polygon."""

DECIMALS = 5
ROUNDING = 1e-9
ON_EDGE = 1e-13
STRIPS = 40


def shapes_of(label: str) -> list[Shape]:
    """The shapes in a JSON label. A ValueError says that it holds something else."""
    value = json.loads(label)
    if shape := _shape(value):
        return [shape]
    shapes = [_shape(part) for part in value] if isinstance(value, list) else []
    if shapes and all(shapes) and (len(shapes) == 1 or min(map(len, shapes)) > 1):
        return shapes
    raise ValueError(f"'{label}' is not a point, a box, a polygon or a list of boxes and polygons.")


def _shape(value: Any) -> Shape:
    if _are_numbers(value, 2) or _are_numbers(value, 4):
        return list(zip(value[::2], value[1::2], strict=True))
    if isinstance(value, list) and len(value) > 2 and all(_are_numbers(v, 2) for v in value):
        return [(x, y) for x, y in value]
    return []


def _are_numbers(value: Any, count: int) -> TypeGuard[list[float]]:
    return (
        isinstance(value, list)
        and len(value) == count
        and all(type(number) in (int, float) and abs(number) < 1e12 for number in value)
    )


def written(shapes: Sequence[Shape]) -> str:
    """The label that `shapes_of` reads."""

    def listed(shape: Shape) -> list[Any]:
        spots = [[round(float(number), DECIMALS) + 0.0 for number in spot] for spot in shape]
        return spots if len(spots) > 2 else [number for spot in spots for number in spot]

    return json.dumps(listed(shapes[0]) if len(shapes) == 1 else [listed(s) for s in shapes])


def bounds_of(spots: Iterable[Spot]) -> Bounds:
    across, down = zip(*spots, strict=True)
    return min(across), min(down), max(across), max(down)


def box_around(spots: Iterable[Spot]) -> Shape:
    left, top, right, bottom = bounds_of(spots)
    return [(left, top), (right, bottom)]


def centre_of(shape: Shape) -> Spot:
    left, top, right, bottom = bounds_of(shape)
    return (left + right) / 2, (top + bottom) / 2


def corners_of(shape: Shape) -> Shape:
    """The shape as a polygon."""
    if len(shape) != 2:
        return shape
    (left, top), (right, bottom) = shape
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def _edges(shape: Shape) -> list[tuple[Spot, Spot]]:
    corners = corners_of(shape)
    return list(zip(corners, corners[1:] + corners[:1], strict=True))


def contains(shapes: Iterable[Shape], spot: Spot) -> bool:
    """Whether the spot is in one of the shapes. A spot on an edge is inside."""
    x, y = spot
    for shape in shapes:
        left, top, right, bottom = bounds_of(shape)
        if not (left <= x <= right and top <= y <= bottom):
            continue
        if len(shape) <= 2 or any(start <= x <= end for start, end in _runs(shape, y)):
            return True
        if any(
            math.dist(a, spot) + math.dist(spot, b) - math.dist(a, b) < ON_EDGE
            for a, b in _edges(shape)
        ):
            return True
    return False


def _runs(shape: Shape, y: float) -> list[tuple[float, float]]:
    """The stretches of the level line at `y` that lie inside the shape."""
    crossings = sorted(
        x1 + (y - y1) * (x2 - x1) / (y2 - y1)
        for (x1, y1), (x2, y2) in _edges(shape)
        if (y1 > y) != (y2 > y)
    )
    return list(zip(crossings[::2], crossings[1::2], strict=True))


def _strips(shapes: Sequence[Shape]) -> list[tuple[float, float]]:
    """The middle and the height of thin level strips, none of which has a corner inside."""
    levels = {y for shape in shapes for _, y in shape}
    top, bottom = min(levels), max(levels)
    steps = range(STRIPS if len(shapes) > 1 or len(shapes[0]) > 2 else 0)
    cuts = sorted(levels | {top + (bottom - top) * step / STRIPS for step in steps})
    return [((a + b) / 2, b - a) for a, b in pairwise(cuts)]


def area_of(shapes: Sequence[Shape]) -> float:
    """The area that the shapes cover. Where they overlap, it counts once."""
    area = 0.0
    for y, height in _strips(shapes):
        reached = -math.inf
        for start, end in sorted(run for shape in shapes for run in _runs(shape, y)):
            area += height * max(0.0, end - max(start, reached))
            reached = max(reached, end)
    return area


def overlap(one: Sequence[Shape], other: Sequence[Shape]) -> float:
    """The intersection over union of two regions."""
    union = area_of([*one, *other])
    return max(0.0, area_of(one) + area_of(other) - union) / union if union else 0.0


def box_overlap(one: Shape, other: Shape) -> float:
    """The intersection over union of two boxes."""
    ((a, b), (c, d)), ((e, f), (g, h)) = one, other
    shared = max(0.0, min(c, g) - max(a, e)) * max(0.0, min(d, h) - max(b, f))
    return shared / ((c - a) * (d - b) + (g - e) * (h - f) - shared) if shared else 0.0


def spot_inside(shapes: Sequence[Shape]) -> Spot:
    """A spot well inside the largest shape, even if that is bent around its own centre."""
    shape = max(shapes, key=lambda shape: area_of([shape]))
    if len(shape) <= 2:
        return centre_of(shape)
    _, top, _, bottom = bounds_of(shape)
    runs = [(start, end, y) for y, _ in _strips([shape]) for start, end in _runs(shape, y)]
    start, end, y = max(runs, key=lambda r: (r[1] - r[0]) * min(r[2] - top, bottom - r[2]))
    return (start + end) / 2, y


def within_picture(shape: Shape) -> Shape:
    """The part of a box or a polygon that lies between 0 and 1. It is empty if there is none."""
    kept = corners_of(shape)
    for axis, limit, side in ((0, 0, 1), (0, 1, -1), (1, 0, 1), (1, 1, -1)):
        edges, kept = zip(kept, kept[1:] + kept[:1], strict=True), []
        for a, b in edges:
            depth_a, depth_b = side * (a[axis] - limit), side * (b[axis] - limit)
            if depth_a >= 0:
                kept.append(a)
            if depth_a * depth_b < 0:
                part = depth_a / (depth_a - depth_b)
                kept.append((a[0] + part * (b[0] - a[0]), a[1] + part * (b[1] - a[1])))
    if len(kept) < 3 or area_of([kept]) < ROUNDING:
        return []
    return box_around(kept) if len(shape) == 2 else kept
