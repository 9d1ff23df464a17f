"""Drawing lines of text in any mix of scripts."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import matplotlib
import numpy as np
from fontTools.unicodedata import script, script_name
from matplotlib.font_manager import findSystemFonts, get_font
from matplotlib.ft2font import FT2Font
from PIL import Image

from clipset.base.console import notice

BUNDLED_FONT = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
NOTO_NAMES = dict.fromkeys(("Han", "Hiragana", "Katakana", "Hangul", "Bopomofo"), "CJK") | {
    "Common": "Symbols 2"
}
SUBPIXELS = 64


class Lettering:
    """Draws parts of `text`, each character in the first installed font that has it."""

    def __init__(self, text: str, size: int) -> None:
        paths, lacking = _fonts_for({char for char in text if _is_visible(char)})
        self._codes = {ord(char): f"<U+{ord(char):04X}>" for char in lacking}
        self._font = get_font(paths)
        self._font.set_size(size, 72)
        if lacking:
            scripts = {script_name(script(char)) for char in lacking}
            fonts = sorted({f"Noto Sans {NOTO_NAMES.get(name, name)}" for name in scripts})
            notice(
                "Some characters are in no installed font, so they are shown as codes, such as "
                f"{self._codes[ord(min(lacking))]}. Install {' and '.join(fonts)}."
            )

    def wrapped(self, text: str, width: int) -> list[str]:
        """Break at spaces, and inside a word that is wider than a line, as Chinese is."""
        lines: list[str] = []
        for paragraph in text.translate(self._codes).splitlines():
            lines.append("")
            for word in paragraph.split():
                pieces = _letters(word) if self._width(word) > width else [word]
                for place, piece in enumerate(pieces):
                    longer = f"{lines[-1]}{'' if place else ' '}{piece}".lstrip()
                    if lines[-1] and self._width(longer) > width:
                        lines.append(piece)
                    else:
                        lines[-1] = longer
        return lines

    def draw(
        self, on: Image.Image, line: str, left: int, right: int, baseline: int, ink: tuple[int, ...]
    ) -> None:
        """Right-to-left text begins at `right`."""
        self._font.set_text(line)
        self._font.draw_glyphs_to_bitmap()
        mask = Image.fromarray(np.array(self._font.get_image()))
        ascent = round((self._font.get_width_height()[1] - self._font.get_descent()) / SUBPIXELS)
        start = right - mask.width if _is_right_to_left(line) else left
        on.paste(ink, (start, baseline - ascent), mask)

    def _width(self, line: str) -> float:
        self._font.set_text(line)
        return self._font.get_width_height()[0] / SUBPIXELS


def _fonts_for(chars: set[str]) -> tuple[list[str], set[str]]:
    """The font files that have these characters, and the characters that none has."""
    paths = []
    for path in _installed():
        with suppress(OSError, RuntimeError):  # A damaged font has nothing to give.
            font = FT2Font(path)
            found = {char for char in chars if font.scalable and font.get_char_index(ord(char))}
            if found or path == BUNDLED_FONT:
                paths.append(path)
                chars = chars - found
        if not chars:
            break
    return paths, chars


def _installed() -> Iterator[str]:
    """Plain sans-serif fonts come first. A "last resort" font has a box for every character."""
    yield BUNDLED_FONT
    paths = [path for path in findSystemFonts() if "LastResort" not in path]
    yield from sorted(paths, key=lambda path: ("Regular" not in path, "Sans" not in path, path))


def _is_visible(char: str) -> bool:
    return not char.isspace() and unicodedata.category(char) != "Cf"


def _letters(word: str) -> list[str]:
    """Each character with the marks that belong to it."""
    letters: list[str] = []
    for char in word:
        if letters and unicodedata.category(char).startswith("M"):
            letters[-1] += char
        else:
            letters.append(char)
    return letters


def _is_right_to_left(line: str) -> bool:
    kinds = map(unicodedata.bidirectional, line)
    return next((kind for kind in kinds if kind in ("L", "R", "AL")), "L") != "L"
