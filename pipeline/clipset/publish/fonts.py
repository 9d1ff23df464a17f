"""Drawing users' text, in whatever script it is."""

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def drawable(text: str, font: Font) -> str:
    """Replace each character that the font lacks by its code, such as <U+4E2D>."""
    box = list(font.getmask("\uffff"))
    lacking = {char for char in text if not char.isascii() and list(font.getmask(char)) == box}
    return "".join(f"<U+{ord(char):04X}>" if char in lacking else char for char in text)
