"""A chart as plain data: lines, dots and areas between two axes, or labelled bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

import numpy as np

from downslope.arrays import Floats
from downslope.reporting.drawing.scales import Axis, Scale, scale_for

# Okabe and Ito's palette, which stays distinct under every common kind of colour blindness.
BLUE, ORANGE, GREEN, PINK, GOLD, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
PALETTE = (BLUE, ORANGE, GREEN, PINK, GOLD, SKY)
INK, GREY, PALE, GRID = "#1C2430", "#5A6472", "#B9C1CB", "#E8ECF0"
_FAR = 100  # widths of a chart; a point beyond this is out of sight wherever it is put


@dataclass(frozen=True)
class Mark:
    """Points in the axes' own units. A NaN separates one line, or one area, from the next."""

    kind: ClassVar[str]
    x: Floats
    y: Floats
    colour: str = BLUE
    label: str = ""  # its entry in the legend, if it has one
    opacity: float = 1.0


@dataclass(frozen=True)
class Line(Mark):
    """Joins its points."""

    kind: ClassVar = "line"
    width: float = 2.0  # in CSS pixels, as all sizes are
    dashed: bool = False


@dataclass(frozen=True)
class Dots(Mark):
    """A dot at each point."""

    kind: ClassVar = "dots"
    width: float = 6.0


@dataclass(frozen=True)
class Area(Mark):
    """Fills the polygon that its points outline."""

    kind: ClassVar = "area"


@dataclass(frozen=True)
class Chart:
    """Marks between two axes, the first at the back."""

    kind: ClassVar = "chart"
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    aspect: float | None = None  # height over width, where the shape matters, as on a map

    @cached_property
    def x_scale(self) -> Scale:
        """The horizontal axis, fitted to the marks."""
        return scale_for(self.x, np.concatenate([mark.x for mark in self.marks]))

    @cached_property
    def y_scale(self) -> Scale:
        """The vertical axis, fitted to the marks."""
        return scale_for(self.y, np.concatenate([mark.y for mark in self.marks]))

    @property
    def legend(self) -> list[Mark]:
        """The marks that have a label."""
        return [mark for mark in self.marks if mark.label]


@dataclass(frozen=True)
class Bar:
    """One row of a bar chart, with its value in words."""

    label: str
    value: float
    text: str
    colour: str = BLUE


@dataclass(frozen=True)
class BarChart:
    """Bars from a common zero, the first at the top. Each is labelled with its value, so there is no axis."""

    kind: ClassVar = "bars"
    title: str
    bars: Sequence[Bar]

    @property
    def values(self) -> list[float]:
        """Each bar's length, with its sign."""
        return [bar.value for bar in self.bars]


@dataclass(frozen=True)
class Picture:
    """Charts that are shown together. HTML draws them itself; Markdown shows the file `name`, if that was drawn."""

    kind: ClassVar = "picture"
    name: str
    caption: str  # for a reader who cannot see it
    charts: Sequence[Chart | BarChart]
    in_html: bool = True  # False for a digest of charts that HTML shows one by one

    @property
    def columns(self) -> int:
        """How many charts stand side by side, where there is room."""
        return 2 if len(self.charts) == 4 else min(len(self.charts), 3)


def bar_ends(values: Sequence[float]) -> list[tuple[float, float]]:
    """Where each bar starts and stops, as shares of the width that holds them all."""
    low, high = min(0.0, *values), max(0.0, *values)
    width = high - low or 1.0
    return [((min(value, 0) - low) / width, (max(value, 0) - low) / width) for value in values]


def placed(mark: Mark, chart: Chart, width: float, height: float) -> list[Floats]:
    """The mark's runs of points in a box of this size, measured from its top left corner."""
    across = np.clip(chart.x_scale.share(mark.x), -_FAR, _FAR)
    down = np.clip(1 - chart.y_scale.share(mark.y), -_FAR, _FAR)
    return pieces(width * across, height * down)


def pieces(x: Floats, y: Floats) -> list[Floats]:
    """The runs of points between NaNs, each with a row for each point."""
    points = np.column_stack([x, y])
    breaks = np.flatnonzero(~np.isfinite(points).all(axis=1))
    ends = pairwise([-1, *breaks.tolist(), len(points)])
    return [points[before + 1 : after] for before, after in ends if after > before + 1]
