"""Paints charts as a matplotlib Figure, which a notebook shows and its user can change."""

import math
import os
import sys
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from downslope.reporting.drawing.chart import GREY, GRID, Area, BarChart, Chart, Dots, Line, pieces
from downslope.wording import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CELL_INCHES = (5.2, 3.6)
_POINTS_PER_PIXEL = 0.75
_FEWEST_BAR_ROWS = 7  # fewer bars leave room below, rather than grow thick


def import_matplotlib() -> None:
    """Imports it even where MPLBACKEND names a backend that is not installed, as Jupyter's does for its children."""
    try:
        import matplotlib
    except ValueError:
        backend = os.environ.pop("MPLBACKEND")
        for name in [name for name in sys.modules if name.startswith("matplotlib.")]:
            del sys.modules[name]
        try:
            import matplotlib  # noqa: F401
        finally:
            os.environ["MPLBACKEND"] = backend


def as_figure(charts: Sequence[Chart | BarChart]) -> "Figure":
    """The charts on a grid, two to a row. pyplot does not hold the figure, so it is freed like any other object."""
    import_matplotlib()
    from matplotlib import rc_context

    from downslope.reporting.drawing.notebook import NotebookFigure

    columns = 2 if len(charts) > 1 else 1
    rows = max(1, math.ceil(len(charts) / columns))
    with rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9}):
        figure = NotebookFigure(figsize=(_CELL_INCHES[0] * columns, _CELL_INCHES[1] * rows), layout="constrained")
        for place, chart in enumerate(charts, 1):
            axes = figure.add_subplot(rows, columns, place, axisbelow=True)
            axes.set_title(_wrapped(chart.title, 40), loc="left", fontweight="bold")
            axes.spines[:].set_visible(False)
            axes.tick_params(length=0, colors=GREY)
            if isinstance(chart, BarChart):
                _bars(axes, chart)
            else:
                _marks(axes, chart)
                _axes(axes, chart)
    return figure


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width)


def _bars(axes: "Axes", chart: BarChart) -> None:
    places = range(len(chart.bars))
    bars = axes.barh(places, chart.values, color=[bar.colour for bar in chart.bars])
    axes.bar_label(bars, [bar.text for bar in chart.bars], padding=3, color=GREY)
    axes.set_yticks(places, [_wrapped(bar.label, 40) for bar in chart.bars], parse_math=False)
    axes.set_xticks([])
    axes.use_sticky_edges = False
    axes.margins(x=0.25)
    axes.set_ylim(max(len(places), _FEWEST_BAR_ROWS) - 0.5, -0.5)


def _marks(axes: "Axes", chart: Chart) -> None:
    from matplotlib.collections import PolyCollection

    for mark in chart.marks:
        label, alpha = printable(mark.label), mark.opacity
        if isinstance(mark, Area):
            areas = pieces(mark.x, mark.y)
            axes.add_collection(PolyCollection(areas, facecolor=mark.colour, alpha=alpha, label=label, linewidth=0))
        elif isinstance(mark, Dots):
            size = mark.width * _POINTS_PER_PIXEL
            axes.plot(mark.x, mark.y, "o", color=mark.colour, alpha=alpha, label=label, markersize=size, mew=0)
        elif isinstance(mark, Line):
            style, width = "--" if mark.dashed else "-", mark.width * _POINTS_PER_PIXEL
            axes.plot(mark.x, mark.y, style, color=mark.colour, alpha=alpha, label=label, linewidth=width)
    if chart.legend:
        axes.legend(fontsize=8, framealpha=0.8, edgecolor="white")


def _axes(axes: "Axes", chart: Chart) -> None:
    across, up = chart.x_scale, chart.y_scale
    axes.set(xscale="log" if across.log else "linear", yscale="log" if up.log else "linear")
    axes.set_xticks([tick.value for tick in across.ticks], [tick.label for tick in across.ticks])
    axes.set_yticks([tick.value for tick in up.ticks], [tick.label for tick in up.ticks])
    axes.set(xlim=(across.low, across.high), ylim=(up.low, up.high))
    axes.set(xlabel=_wrapped(chart.x.title, 60), ylabel=_wrapped(chart.y.title, 40))
    axes.minorticks_off()
    axes.grid(color=GRID)
    axes.set_box_aspect(chart.aspect)
