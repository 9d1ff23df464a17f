"""Drawing users' text, in whatever script it is."""

import shutil
import subprocess
from contextlib import suppress

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def font_for(text: str, size: int) -> Font:
    """Pillow's font for ASCII text; otherwise the system font that best covers the text."""
    wanted = " ".join(f"{ord(char):x}" for char in sorted(set(text)) if not char.isascii())
    if wanted and shutil.which("fc-match"):
        found = subprocess.run(
            ["fc-match", "-f", "%{file}", f"sans:charset={wanted}"], capture_output=True, text=True
        )
        with suppress(OSError):
            return ImageFont.truetype(found.stdout, size)
    for name in ("Arial Unicode.ttf", "arial.ttf", "DejaVuSans.ttf") if wanted else ():
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def drawable(text: str, font: Font) -> str:
    """Replace each character that the font lacks by its code, such as <U+4E2D>."""
    box = list(font.getmask("\uffff"))
    lacking = {char for char in text if not char.isascii() and list(font.getmask(char)) == box}
    return "".join(f"<U+{ord(char):04X}>" if char in lacking else char for char in text)
