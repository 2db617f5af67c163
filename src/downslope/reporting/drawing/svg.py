"""Paints marks as SVG paths. The template adds the labels as text, so that they keep their size on any screen."""

from downslope.reporting.drawing.chart import Area, Chart, Dots, Mark, placed

SIDE = 1000  # of the square in which paths are written, which the browser stretches to the chart's shape


def path(mark: Mark, chart: Chart) -> str:
    """The mark as the `d` of a path. A dot is a line of no length with round ends."""
    runs = placed(mark, chart, SIDE, SIDE)
    if isinstance(mark, Dots):
        return "".join(f"M{x:.0f} {y:.0f}h.01" for run in runs for x, y in run.tolist())
    if isinstance(mark, Area):
        return "".join("M" + " ".join(f"{x:.0f} {y:.0f}" for x, y in run.tolist()) + "z" for run in runs)
    return "".join("M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in run.tolist()) for run in runs)
