"""Pictures of the descent: the cost history, the shrinking steps, and the path across the cost's bowl."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from downslope.arrays import Floats, Integers
from downslope.cleaning.columns import numbers
from downslope.descent.training import Fit
from downslope.evaluation.guesses import Guesses
from downslope.reporting.canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    SHADES,
    describe,
    logarithmic,
    numbered,
    panels,
    scatter,
)
from downslope.reporting.descent_section import iteration_name
from downslope.wording import short

_SURFACE_CELLS = 2_000_000  # rows × grid points, for a cost that needs rows


def thinned(count: int, most: int = 600) -> Integers:
    """Places from 0 to count − 1, close together at the start, where the cost moves fastest."""
    spaced = np.concatenate([[0], np.geomspace(1, max(count - 1, 1), most // 2), np.linspace(0, count - 1, most // 2)])
    return np.unique(np.minimum(spaced.round(), count - 1).astype(np.int64))


def _along_iterations(axes: Axes, at: Integers, values: Floats, **style: Any) -> None:
    style = {"color": BLUE, "marker": "o" if len(at) <= 40 else "", "markersize": 3.5} | style
    axes.plot(at, values, **style)
    numbered(axes.xaxis, integer=True)


def _above_zero(gaps: Floats) -> Floats:
    """For a log axis: a gap of zero is drawn just under the smallest that could be measured."""
    gaps = gaps[np.isfinite(gaps)]
    return gaps.clip(min=max(float(gaps[gaps > 0].min(initial=gaps[0] or 1)) / 10, 1e-30 * float(gaps[0])))


def cost_history(fit: Fit) -> Figure:
    figure, (left, right) = panels(2, height=3.0)
    at = thinned(len(fit.history.costs))
    costs = np.array(fit.history.costs)[at]
    _along_iterations(left, at, costs)
    left.axhline(fit.goal.cost, color=ORANGE, linestyle="--", linewidth=1, label="minimum")
    left.legend(loc="upper right")
    # Where the cost has all but fallen in the first twentieth of the run, a plain axis would show only a corner.
    if steep := len(at) > 40 and fit.history.gaps[fit.history.iterations // 20] < 0.05 * fit.history.gaps[0]:
        left.set_xscale("symlog", linthresh=1, linscale=0.3)
        left.set_xlim(-0.3, 1.2 * at[-1])
        left.xaxis.set_major_formatter("{x:,.0f}")
        left.minorticks_off()
    describe(left, "Cost", iteration_name(fit) + (" (log scale)" if steep else ""), f"J ({fit.course.settings.cost})")
    _along_iterations(right, at, _above_zero(np.array(fit.history.gaps))[at])
    logarithmic(right, "y")
    describe(right, "Gap to the minimum", iteration_name(fit), "J − minimum (log scale)")
    return figure


def shrinking_steps(fit: Fit) -> Figure:
    """Each dot is one iteration on the slope of the cost; the dots crowd together as it flattens."""
    figure, (left, right) = panels(2, height=3.0)
    history, path = fit.history, fit.history.path
    assert path is not None
    at = np.unique(np.linspace(0, history.iterations, 26).astype(int))
    left.plot(path[thinned(len(path)), -1], np.array(history.costs)[thinned(len(path))], color=GREY, linewidth=1)
    left.plot(path[at, -1], np.array(history.costs)[at], "o", color=ORANGE, markersize=4.5)
    every = max(1, round(history.iterations / 25))
    describe(left, "A dot for each step" if every == 1 else f"A dot every {every:,} steps", _axis_names(fit)[-1], "J")
    at = thinned(len(history.steps))[1:]
    _along_iterations(right, at, np.maximum(np.array(history.steps)[at], 1e-16 * max(history.steps) or 1e-300))
    logarithmic(right, "y")
    describe(right, "The length of each step", iteration_name(fit), "change in θ (log scale)")
    return figure


def _axis_names(fit: Fit) -> list[str]:
    scaled = "" if fit.course.settings.scale == "none" else ", scaled"
    return [f"θ₀ (intercept{scaled})"] * fit.problem.intercept + [
        f"θ{'₁₂'[i]} ({name}{scaled})" for i, name in enumerate(fit.problem.names)
    ]


def drawable(fit: Fit) -> bool:
    cheap = not fit.course.settings.robust or fit.problem.moments.count * 31**2 <= 20 * _SURFACE_CELLS
    return fit.history.path is not None and cheap


def cost_bowl(fit: Fit) -> Figure:
    path, lowest, cost = fit.history.path, fit.goal.point, fit.course.objective.cost
    assert path is not None
    path, names = path[thinned(len(path), 200)], _axis_names(fit)
    # Each axis reaches past the path, and far enough that the cost rises along it.
    rise = np.sqrt(np.diag(fit.goal.metric))
    reach = np.abs(path - lowest).max(axis=0)
    reach = 1.2 * np.maximum(reach, 0.25 * max((reach * rise).max(), 0.1 * fit.goal.spread) / rise)
    grids = [np.linspace(middle - half, middle + half, 31) for middle, half in zip(lowest, reach, strict=True)]
    heights = [cost(point) for point in path]
    if len(lowest) == 1:
        figure, (axes,) = panels(height=3.3, width=6)
        axes.plot(grids[0], [cost(np.array([value])) for value in grids[0]], color=BLUE)
        axes.plot(path[:, 0], heights, "o-", color=ORANGE, markersize=4, linewidth=1)
        describe(axes, "The cost, and the path of descent", names[0], "J")
        return figure
    x, y = np.meshgrid(*grids)
    z = np.array([cost(point) for point in np.column_stack([x.ravel(), y.ravel()])]).reshape(x.shape)
    figure, (unused, flat) = panels(2, height=3.7)
    unused.remove()
    bowl: Any = figure.add_axes((0.0, 0.08, 0.44, 0.88), projection="3d", computed_zorder=False)
    bowl.plot_surface(x, y, z, cmap=SHADES, alpha=0.8, rstride=2, cstride=2, linewidth=0)
    bowl.plot(path[:, 0], path[:, 1], heights, color=ORANGE, linewidth=1.6)
    for axis, name in zip((bowl.xaxis, bowl.yaxis, bowl.zaxis), (names[0][:2], names[1][:2], "J"), strict=True):
        numbered(axis, 3)
        axis.set_label_text(name)
        axis.set_tick_params(labelsize=8, pad=0)
    figure.text(0.04, 0.915, "The cost as a surface", fontsize=10.5, fontweight="bold")
    flat.contour(
        x,
        y,
        z,
        fit.goal.cost + (z.max() - fit.goal.cost) * np.geomspace(1e-3, 0.9, 10),
        colors=BLUE,
        linewidths=0.7,
        alpha=0.7,
    )
    flat.plot(path[:, 0], path[:, 1], "o-" if len(path) < 40 else "-", color=ORANGE, markersize=3, label="path")
    flat.plot(*path[0], "s", color=ORANGE, label="start")
    flat.plot(*lowest, "*", color=GREEN, markersize=11, label="minimum")
    flat.legend(loc="upper right", frameon=True, framealpha=0.85, edgecolor="white", fontsize=8.5)
    flat.grid(False)
    describe(flat, "Its contours, and the path", *names)
    return figure


def comparison(fit: Fit) -> Figure:
    figure, cells = panels(2, height=3.6)
    for axes, title, rates in zip(cells, ("Learning rates (batch)", "Optimisers"), (True, False), strict=True):
        curves = {name: _above_zero(gaps) for name, gaps in fit.comparison.items() if name.startswith("rate") == rates}
        for (name, gaps), colour, dashes in zip(curves.items(), PALETTE, ("-", "--", "-.", ":", "-"), strict=False):
            _along_iterations(axes, np.arange(len(gaps)), gaps, color=colour, linestyle=dashes, marker="", label=name)
        start = max(gaps[0] for gaps in curves.values())
        lowest = max(min(gaps.min() for gaps in curves.values()), 1e-12 * start)
        axes.set_ylim(lowest / 3, start * max(start / lowest, 100) ** 0.45)
        logarithmic(axes, "y")
        axes.legend(
            loc="upper right", ncols=2, fontsize=8.5, columnspacing=1, frameon=True, framealpha=1, edgecolor="white"
        )
        describe(axes, title, "iteration or epoch", "J − minimum (log scale)")
    return figure


def guessed_lines(guesses: Guesses) -> Figure:
    problem = guesses.problem
    figure, cells = panels(2 if guesses.curve else 1)
    x, y = problem.sample.term(problem.terms[0]), numbers(problem.sample.values, problem.scan.plan.target.name)
    scatter(cells[0], x, problem.scan.target(problem.sample.values) if problem.scan.log_target else y)
    ends = np.array([min(x.min(), 0) if guesses.curve else x.min(), x.max()])
    for (intercept, slope), cost, colour in zip(guesses.thetas, guesses.costs, PALETTE[1:] * 2, strict=False):
        cells[0].plot(ends, intercept + slope * ends, color=colour, label=f"θ = ({short(intercept)}, {short(slope)})")
        if guesses.curve:
            cells[1].plot(slope, cost, "o", color=colour, zorder=3)
    cells[0].legend(loc="upper left", fontsize=8.5)
    describe(cells[0], "The data and the guessed lines", problem.names[0], problem.scan.plan.target.name)
    if guesses.curve:
        cells[1].plot(*guesses.curve, color=BLUE)
        describe(cells[1], "J(θ₁), with θ₀ held at 0", "θ₁", "J")
    return figure
