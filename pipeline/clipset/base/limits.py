"""Sizes past which input is refused. docs/limits.md lists them."""

from pathlib import Path

from clipset.errors import SheetError

PICTURE_PIXELS = 80_000_000
VIDEO_FRAMES = 5_000_000
SHEET_BYTES = 100_000_000
SHEET_ROWS = 500_000
PARAMS_VALUES = 200_000
PLAN_CLIPS = 200_000
PUZZLES_A_SPLIT = 50_000
BRIEF_BYTES = 20_000


def refuse_overlong(path: Path, rows: int) -> None:
    if rows > SHEET_ROWS:
        raise SheetError(f"{path} is past the limit of {SHEET_ROWS:,} rows. Split it.")
