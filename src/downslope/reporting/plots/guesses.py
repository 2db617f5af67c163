"""The picture of `downslope cost`: guessed lines through the data."""

import numpy as np

from downslope.arrays import Floats
from downslope.reporting.drawing.chart import PALETTE, Chart, Dots, Line, Mark, Picture
from downslope.reporting.drawing.marks import cloud
from downslope.reporting.drawing.png import as_png
from downslope.reporting.drawing.scales import Axis
from downslope.wording import short


def guesses_png(
    x: Floats, y: Floats, names: tuple[str, str], thetas: Floats, costs: Floats, curve: tuple[Floats, Floats] | None
) -> bytes:
    """`names` are those of x and y. `thetas` has an intercept and a slope in each row, and `curve` is J along θ₁."""
    ends = np.array([min(x.min(), 0) if curve else x.min(), x.max()])
    lines: list[Mark] = []
    points: list[Mark] = []
    for place, ((intercept, slope), cost) in enumerate(zip(thetas, costs, strict=True)):
        colour = PALETTE[1 + place % (len(PALETTE) - 1)]
        lines.append(Line(ends, intercept + slope * ends, colour, f"θ = ({short(intercept)}, {short(slope)})"))
        points.append(Dots(np.array([slope]), np.array([cost]), colour, width=9))
    charts = [Chart("The data and the guessed lines", Axis(names[0]), Axis(names[1]), [*lines, *cloud(x, y)])]
    if curve:
        charts.append(Chart("J(θ₁), with θ₀ held at 0", Axis("θ₁"), Axis("J"), [Line(*curve), *points]))
    return as_png(Picture("guesses.png", "The guessed lines", charts))
