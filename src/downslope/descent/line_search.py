"""Conjugate gradients on a robust cost, where the best step has to be searched for on the rows."""

import math
from collections.abc import Iterator
from dataclasses import replace

from downslope.arrays import Floats
from downslope.descent.objectives import RowCost
from downslope.descent.optimizers import Iterate

_FLATTER = 0.1  # a step is good enough once the slope along it has fallen to this share
_GROWTH = 4.0  # of a step that is too short
_MOST_TRIALS = 60
_EDGE = 0.1  # of a bracket, within which no trial is made, so that it always narrows
_NARROWING = 4.0
_SHORT_STEP = 0.02  # as a share of the width, which is then narrowed


def conjugate_on_rows(objective: RowCost, point: Floats, widest: float, narrowest: float) -> Iterator[Iterate]:
    """Polak and Ribière's method (1969), on whitened terms.

    A kink would jam it, so the loss turns linear only beyond a width, which narrows each time the steps get short.
    """
    width = length = max(widest, narrowest)
    while True:
        smooth = replace(objective, loss=replace(objective.loss, delta=width))
        gradient = smooth.gradient(point)
        direction = -gradient
        while (size := math.sqrt(direction @ direction)) > 0:
            length, after = _search(smooth, point, direction / size, float(gradient @ direction) / size, length)
            point = point + length * direction / size
            yield Iterate(point)
            if width > narrowest and length < _SHORT_STEP * width:
                break
            weight = max(float(after @ (after - gradient) / (gradient @ gradient)), 0.0)
            direction = weight * direction - after
            gradient = after
            if gradient @ direction >= 0:
                direction = -gradient
        if width == narrowest:
            return
        width = max(width / _NARROWING, narrowest)
        length = max(length, _SHORT_STEP * width)


def _search(objective: RowCost, point: Floats, unit: Floats, slope: float, guess: float) -> tuple[float, Floats]:
    """How far to go downhill along a unit vector, and the gradient there. The cost is convex, so its slope rises."""
    near, near_slope, far, far_slope, trial = 0.0, slope, math.inf, 0.0, guess
    for _ in range(_MOST_TRIALS):
        length, gradient = trial, objective.gradient(point + trial * unit)
        found = float(gradient @ unit)
        if abs(found) <= _FLATTER * abs(slope):
            break
        if found < 0:
            near, near_slope = length, found
        else:
            far, far_slope = length, found
        if math.isinf(far):
            trial = _GROWTH * length
        else:
            share = near_slope / (near_slope - far_slope)
            trial = near + (far - near) * min(max(share, _EDGE), 1 - _EDGE)
    return length, gradient
