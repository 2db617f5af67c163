"""Fonts for the PNG pictures. DejaVu Sans comes with matplotlib, and is read without importing it."""

import functools
import importlib.util
import logging
import re
from pathlib import Path

from PIL import ImageFont

from downslope.wording import printable

# DejaVu Sans has all of these: Latin, Greek and Cyrillic, and the usual signs.
_BEYOND_DEJAVU = re.compile("[^\x00-\u04ff\u1e00-\u1ef9\u2010-\u2026\u2080-\u2089\u20ac\u20b9\u2190-\u22ff]")
_WIDE_FONTS = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Hiragino Sans", "PingFang SC", "Microsoft YaHei"),
    *("Malgun Gothic", "Arial Unicode MS", "WenQuanYi Zen Hei", "Noto Sans Devanagari", "Noto Sans Thai", "Nirmala UI"),
)


def typeset(text: str, size: int, bold: bool = False) -> tuple[str, ImageFont.FreeTypeFont]:
    """The text as it can be drawn, and its font. A character that no installed font has is given by its code."""
    text = printable(text)
    if not _BEYOND_DEJAVU.search(text):
        return text, _dejavu(size, bold)
    fonts = _installed_fonts()
    path = max(fonts, key=lambda path: sum(ord(sign) in fonts[path] for sign in text))
    text = "".join(sign if ord(sign) in fonts[path] else f"U+{ord(sign):04X} " for sign in text)
    return text, ImageFont.truetype(path, size)


@functools.cache
def _dejavu(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    path = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / name
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


@functools.cache
def _installed_fonts() -> dict[str, frozenset[int]]:
    """The files of the fonts that between them cover the most scripts, each with the characters that it has."""
    from downslope.reporting.drawing.figure import import_matplotlib

    import_matplotlib()
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    from matplotlib import font_manager

    upright = (font for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400)
    files = {font.name: font.fname for font in upright}
    paths = [files[name] for name in _WIDE_FONTS if name in files]
    return {path: frozenset(font_manager.get_font(path).get_charmap()) for path in paths}
