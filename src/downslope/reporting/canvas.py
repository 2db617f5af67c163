"""One look for every picture. Margins are set by hand, as a layout engine would draw each figure twice."""

import contextlib
import functools
import io
import logging
import math
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from PIL import Image

from downslope.arrays import Floats
from downslope.cleaning.values.dates import as_date
from downslope.wording import clipped

# Okabe and Ito's palette, which stays distinct under every common kind of colour blindness.
BLUE, ORANGE, GREEN, PINK, GOLD, SKY, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#5A6472"
PALETTE = (BLUE, ORANGE, GREEN, PINK, GOLD, SKY)
SHADES = LinearSegmentedColormap.from_list("shades", ["#C5E2F5", BLUE, "#002A45"])
WIDTH = 8.0
_DENSE = 3_000
_WIDE_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Hiragino Sans", "PingFang SC", "Microsoft YaHei",
               "Malgun Gothic", "Arial Unicode MS", "WenQuanYi Zen Hei", "Noto Sans Devanagari", "Noto Sans Thai",
               "Nirmala UI")  # fmt: skip
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.02,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8ECF0",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
}
_drawing = threading.Lock()  # matplotlib's settings are global


@contextlib.contextmanager
def styled() -> Iterator[None]:
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        yield


@functools.cache
def _fonts() -> tuple[list[str], frozenset[int]]:
    """The installed fonts that between them cover the most scripts, and the characters that they have."""
    installed = {font.name: font.fname for font in font_manager.fontManager.ttflist}
    names = [name for name in ("DejaVu Sans", *_WIDE_FONTS) if name in installed]
    return names, frozenset(code for name in names for code in font_manager.get_font(installed[name]).get_charmap())


def label(text: str, most: int = 44) -> str:
    """Users' text, fit to draw. A character that no installed font has is given by its code, not as a box."""
    if max(map(ord, text), default=0) > 0x52F and not set(text) <= {*map(chr, range(0x530)), *"…€₹₀₁−→"}:
        names, known = _fonts()
        matplotlib.rcParams["font.family"] = names
        text = "".join(sign if ord(sign) in known else f"U+{ord(sign):04X} " for sign in text)
    return clipped(text, most if text.isascii() or max(text) < "\u2e80" else most * 2 // 3)


class _Ticks(Formatter):
    """Short labels that still differ from one another: 20k, 1.5M, 2019."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}"

    def format_ticks(self, values: list[float]) -> list[str]:
        size = max(map(abs, values), default=0)
        scale, suffix = next(
            ((s, x) for s, x in ((1e15, ""), (1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")) if size >= max(s, 1e4)),
            (1, ""),
        )
        for digits in range(1, 16):
            shown = [value / scale if suffix else value for value in values]
            rounded = [
                float(f"{value:.{digits}g}") if abs(value) > 1e-9 * max(map(abs, shown)) else 0.0 for value in shown
            ]
            if np.allclose(rounded, shown, rtol=0, atol=0.02 * np.ptp(shown) / len(shown)):
                break
        return [f"{value:.{max(digits, 6)}g}{suffix if value else ''}".replace("-", "−") for value in rounded]


def numbered(axis: Axis, bins: int = 5, integer: bool = False) -> None:
    axis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10], integer=integer))
    axis.set_major_formatter(_Ticks())


def dated(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(MaxNLocator(4, integer=bool(high - low > 3)))
    axis.set_major_formatter(FuncFormatter(lambda year, _: f"{year:.0f}" if high - low > 3 else as_date(year)))


def logarithmic(axes: Axes, which: str) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    (axes.set_xscale if which == "x" else axes.set_yscale)("log")
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high / low) if low > 0 else 9
    if decades < 0.8:
        numbered(axis)
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.2 else (1,), numticks=6))
        axis.set_major_formatter(FuncFormatter(lambda value, _: _Ticks().format_ticks([value])[0]))
    axis.set_minor_locator(NullLocator())


def panels(
    columns: int = 1, rows: int = 1, height: float = 3.3, left: float = 0.85, width: float = WIDTH
) -> tuple[Figure, list[Axes]]:
    """`height` is that of one row, and `left` the first margin, in inches."""
    figure, cells = Figure(figsize=(width, height * rows), dpi=120), []
    step = (width - left + 0.85) / columns
    for row in range(rows):
        for column in range(columns):
            x, y = left + column * step, (rows - 1 - row) * height + 0.55
            axes = figure.add_axes(
                (x / width, y / height / rows, (step - 1.05) / width, (height - 0.92) / height / rows)
            )
            numbered(axes.xaxis, 5 if columns < 3 else 3)
            numbered(axes.yaxis)
            cells.append(axes)
    return figure, cells


def describe(axes: Axes, title: str, x: str, y: str) -> None:
    box, (width, height) = axes.get_position(), np.array(axes.figure.bbox.size) / axes.figure.dpi
    across, up = int(box.width * width * 12) + 4, int(box.height * height * 13) + 4
    axes.set_title(label(title, across))
    axes.set_xlabel(label(x, across))
    axes.set_ylabel(label(y, up))


def scatter(axes: Axes, x: Floats, y: Floats, log: bool = False) -> None:
    """Dots, or shaded bins where dots would hide one another."""
    if len(x) <= _DENSE:
        size, alpha = (5, 0.85) if len(x) < 150 else (3.5, 0.5) if len(x) < 1000 else (2.8, 0.35)
        axes.plot(x, y, "o", markersize=size, alpha=alpha, color=BLUE, markeredgewidth=0)
        return
    edges = [(np.geomspace if log else np.linspace)(v.min(), v.max() if np.ptp(v) else v.max() + 1, 61) for v in (x, y)]
    counts = np.histogram2d(x, y, edges)[0]
    axes.pcolormesh(*edges, np.ma.masked_equal(counts.T, 0), cmap=SHADES, norm=LogNorm(1, max(counts.max(), 2)))
    axes.use_sticky_edges = False


def png(figure: Figure) -> bytes:
    canvas, stream = FigureCanvasAgg(figure), io.BytesIO()
    canvas.draw()  # type: ignore[no-untyped-call]
    image = Image.fromarray(np.asarray(canvas.buffer_rgba()))  # type: ignore[no-untyped-call]
    image.convert("RGB").save(stream, "png", compress_level=3)
    return stream.getvalue()
