"""Sizes past which input is refused. docs/limits.md lists them."""

PICTURE_PIXELS = 80_000_000
VIDEO_FRAMES = 5_000_000
SHEET_BYTES = 100_000_000
SHEET_ROWS = 500_000
PARAMS_VALUES = 200_000
PLAN_CLIPS = 200_000
