"""The cost of a model with one or two coefficients, as a surface that the report can draw."""

from dataclasses import dataclass

from downslope.arrays import Floats


@dataclass(frozen=True)
class CostSurface:
    """Points are in the space of `--scale`: θ₀ first if there is an intercept, and then the fitted terms."""

    path: Floats  # a row for each entry of the cost history
    minimum: Floats
    minimum_cost: float
    hessian: Floats | None  # J(p) = minimum_cost + (p − minimum)ᵀ·hessian·(p − minimum)/2; None unless J is quadratic
    axes: tuple[Floats, ...]  # for each coefficient, evenly spaced values that reach past the path
    costs: Floats  # J on that grid: costs[i] at axes[0][i], or costs[j, i] at (axes[0][i], axes[1][j])
