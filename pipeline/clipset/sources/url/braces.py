"""Addresses that stand for several, such as shard-{000..009}.tar and {train,test}.tar."""

import re
from itertools import product
from math import prod

MOST_ADDRESSES = 100_000
GROUP = re.compile(r"(?<!\$)\{(\d{1,18}\.\.\d{1,18}|[^{}]*,[^{}]*)\}")


def expand(address: str) -> list[str]:
    """Expand the braces in an address. A link's query, after `?`, stays as it is."""
    path, mark, query = address.partition("?") if "://" in address else (address, "", "")
    parts = GROUP.split(path)
    options = [_options(part) if at % 2 else [part] for at, part in enumerate(parts)]
    _refuse_too_many(prod(map(len, options)))
    return ["".join(chosen) + mark + query for chosen in product(*options)]


def _options(group: str) -> list[str]:
    if "," in group:
        return group.split(",")
    ends = group.split("..")
    low, high = sorted(map(int, ends))
    _refuse_too_many(high - low + 1)
    padded = any(len(end) > 1 and end.startswith("0") for end in ends)
    width = max(map(len, ends)) if padded else 0
    return [str(number).zfill(width) for number in range(low, high + 1)]


def _refuse_too_many(total: int) -> None:
    if total > MOST_ADDRESSES:
        raise ValueError(f"its braces stand for over {MOST_ADDRESSES:,} addresses. Name fewer.")
