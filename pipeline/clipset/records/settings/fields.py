"""The types of settings' values, each with the advice that a wrong value gets."""

import codecs
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from clipset.base.files import stays_inside
from clipset.base.text import suggest
from clipset.records import QUESTION_FIELDS, RESERVED_COLUMNS, SPLITS, Split

KeyPath = tuple[str | int, ...]
Problem = tuple[KeyPath, str]
NAME_PATTERN = r"[a-z0-9_][a-z0-9_-]{0,79}"


def rule(holds: Callable[[str], object], advice: str) -> AfterValidator:
    def check(value: str) -> str:
        if not holds(value):
            raise ValueError(f"'{value}' will not do. {advice}")
        return value

    return AfterValidator(check)


def matching(pattern: str, advice: str) -> AfterValidator:
    return rule(re.compile(pattern, re.ASCII).fullmatch, advice)


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _is_encoding(name: str) -> bool:
    try:
        return bool(codecs.lookup(name) and "a".encode(name))
    except (LookupError, ValueError):
        return False


def _bare_doi(value: Any) -> Any:
    prefix = r"^(https?://(dx\.)?doi\.org/|doi:\s*)"
    return re.sub(prefix, "", value.strip(), flags=re.I) if isinstance(value, str) else value


def _split_or_shares(typed: Any) -> Any:
    for name in typed if isinstance(typed, dict) else [typed]:
        if name not in SPLITS:
            hint = suggest(str(name), SPLITS) or f" The splits are {', '.join(SPLITS)}."
            raise ValueError(f"'{name}' is not a split.{hint}")
    if isinstance(typed, dict):
        shares = [float(s) if re.fullmatch(r"\d*\.?\d+", str(s)) else 0 for s in typed.values()]
        if not all(shares) or abs(sum(shares) - 1) > 0.011:
            raise ValueError("write shares above 0 that add up to 1: {train: 0.7, test: 0.3}.")
    return typed


Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]
Name = Annotated[str, matching(NAME_PATTERN, "Use lower-case letters, digits, - and _.")]
Column = Annotated[
    str,
    matching(r"[a-z][a-z0-9_-]*", "Use lower-case letters, digits, - and _, a letter first."),
    rule(
        lambda name: (
            name not in RESERVED_COLUMNS
            and not name.endswith(("_label_origin", "_difficulty", "_unstable", "_before"))
        ),
        "The manifest or the sheet has a column of that name. Choose another.",
    ),
]
Tag = Annotated[
    Text,
    rule(
        lambda name: name not in QUESTION_FIELDS,
        "Every question has a field of that name. Rename the column, or leave it out.",
    ),
]
Splits = Annotated[list[Split], BeforeValidator(as_list)]
SplitOrShares = Annotated[Split | dict[Split, float], BeforeValidator(_split_or_shares)]
Version = Annotated[
    str, matching(r"(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}", "Write three numbers, such as 1.10.0.")
]
Repo = Annotated[str, matching(r"\w[\w.-]*/\w[\w.-]*", "Write it as owner/name.")]
Url = Annotated[str, matching(r"https?://[^\s<>]+", "Write a full address, from https://.")]
Doi = Annotated[
    str, BeforeValidator(_bare_doi), matching(r"10\.\d+/[^\s<>]+", "A DOI looks like 10.1234/abc.")
]
Inside = Annotated[str, rule(stays_inside, "Write a relative path without '..'.")]
Patterns = Annotated[list[Inside], BeforeValidator(as_list), Field(min_length=1)]
Margin = Annotated[
    str,
    BeforeValidator(str),
    matching(r"\d{1,5}|\d{1,2}(\.\d+)? ?%", "Write pixels, such as 24, or a share, such as 10%."),
]
Rate = Annotated[Fraction, Field(ge=Fraction(1, 1000), le=1000)]
Encoding = Annotated[str, rule(_is_encoding, "Name an encoding, such as cp1251 or mac-roman.")]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, defer_build=True
    )
