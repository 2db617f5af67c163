"""Marks that several charts share: a cloud of rows, a band, a level line, and where the data lies."""

import numpy as np

from downslope.arrays import Floats
from downslope.reporting.drawing.chart import BLUE, GREY, PALE, Area, Dots, Line, Mark

DENSE = 2_000  # more dots than this hide one another
_FEW_DOTS, _LAYERS = 150, 5
_BINS = 48
SHADES = ("#C5E2F5", "#8CC1E3", "#4A9BCC", "#0072B2", "#003D61")  # from the fewest rows to the most


def cloud(x: Floats, y: Floats, log: bool = False) -> list[Mark]:
    """A dot for each row; or, where they are many, bins that are darker the more rows they hold."""
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if len(x) > DENSE:
        return _bins(x, y, log)
    if len(x) < _FEW_DOTS:
        return [Dots(x, y, opacity=0.85)]
    # The dots of one SVG path do not darken one another, but those of several do.
    return [Dots(x[layer::_LAYERS], y[layer::_LAYERS], opacity=0.4, width=4) for layer in range(_LAYERS)]


def _bins(x: Floats, y: Floats, log: bool) -> list[Mark]:
    x_edges, y_edges = _edges(x, log), _edges(y, log)
    counts = np.histogram2d(x, y, [x_edges, y_edges])[0]
    across, up = np.nonzero(counts)
    shades = (len(SHADES) * np.log(counts[across, up]) / np.log(counts.max() + 1)).astype(int)
    marks: list[Mark] = []
    for shade, colour in enumerate(SHADES):
        i, j = across[shades == shade], up[shades == shade]
        label = "darker for more rows" if shade == len(SHADES) // 2 else ""
        marks.append(boxes(x_edges[i], x_edges[i + 1], y_edges[j], y_edges[j + 1], colour, label))
    return marks


def _edges(values: Floats, log: bool) -> Floats:
    low, high = values.min(), values.max()
    if high - low <= 1e-9 * abs(high):
        high = low + (abs(low) or 1) / 100
    return np.geomspace(low, high, _BINS + 1) if log else np.linspace(low, high, _BINS + 1)


def boxes(left: Floats, right: Floats, bottom: Floats, top: Floats, colour: str, label: str = "") -> Area:
    """Rectangles of one colour."""
    gap = np.full(len(left), np.nan)
    x, y = np.column_stack([left, right, right, left, gap]), np.column_stack([bottom, bottom, top, top, gap])
    return Area(x.ravel(), y.ravel(), colour, label)


def band(x: Floats, low: Floats, high: Floats, label: str = "") -> Area:
    """The area between two curves."""
    return Area(np.append(x, x[::-1]), np.append(low, high[::-1]), BLUE, label, opacity=0.2)


def level(x: Floats, height: float, colour: str = GREY, label: str = "", dashed: bool = False) -> Line:
    """A horizontal line across the range of `x`."""
    return Line(np.array([np.nanmin(x), np.nanmax(x)]), np.full(2, height), colour, label, width=1, dashed=dashed)


def uprights(x: Floats, low: Floats, high: Floats, colour: str = GREY, label: str = "") -> Line:
    """A vertical segment at each `x`."""
    gap = np.full(len(x), np.nan)
    return Line(np.column_stack([x, x, gap]).ravel(), np.column_stack([low, high, gap]).ravel(), colour, label, width=1)


def whereabouts(edges: Floats, rows: Floats, heights: Floats) -> Area:
    """A histogram of the rows, in a strip below the lowest of `heights`."""
    reach = float(np.ptp(heights)) or 1.0
    floor = np.full(len(rows), heights.min() - 0.22 * reach)
    tops = floor + reach * np.where(rows > 0, 0.012 + 0.16 * rows / max(rows.max(), 1), 0)
    held = rows > 0
    return boxes(edges[:-1][held], edges[1:][held], floor[held], tops[held], PALE, "where the rows lie")


def joined(runs: list[Floats]) -> tuple[Floats, Floats]:
    """The x and y of one mark that draws all these runs of points, each of which has a row for each point."""
    points = np.concatenate([np.empty((0, 2)), *(np.vstack([run, [np.nan, np.nan]]) for run in runs)])
    return points[:, 0], points[:, 1]


def binned_means(x: Floats, y: Floats, bins: int) -> tuple[Floats, Floats]:
    """The means of x and of y in up to so many runs of x, with about as many rows in each. Equal x stay together."""
    edges = np.quantile(x, np.linspace(0, 1, bins + 1)[1:], method="lower")
    groups = edges[np.searchsorted(edges, x)]
    return group_means(groups, x), group_means(groups, y)


def group_means(groups: Floats, values: Floats) -> Floats:
    """The mean of the values in each group, in the groups' rising order."""
    places = np.unique(groups, return_inverse=True)[1]
    return np.asarray(np.bincount(places, values) / np.bincount(places))
