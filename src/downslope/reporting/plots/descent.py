"""Pictures of the descent: the cost history, the shrinking steps, and optimisers compared."""

from dataclasses import replace

import numpy as np

from downslope.arrays import Floats, Integers
from downslope.descent.history import CostHistory
from downslope.descent.training import Training
from downslope.reporting.drawing.chart import BLUE, GREEN, GREY, ORANGE, PALETTE, Chart, Dots, Line, Mark, Picture
from downslope.reporting.drawing.marks import level
from downslope.reporting.drawing.scales import Axis, Tick, tick_label

_DOTTED_STEPS = 40  # up to so many steps, each gets a dot
_EARLY = 0.05
_LARGEST_DRAWN = 1e250
_GAP_TITLE = "J − minimum (log scale)"
_LEAST_GAP = 1e-30  # of the first


def step_name(optimizer: str) -> str:
    """What one entry of the cost history is called."""
    return "epoch" if optimizer in ("minibatch", "sgd") else "iteration"


def thinned(count: int, most: int = 400) -> Integers:
    """Places from 0 to count − 1, close together at the start, where the cost moves fastest."""
    spaced = np.concatenate([[0], np.geomspace(1, max(count - 1, 1), most // 2), np.linspace(0, count - 1, most // 2)])
    return np.unique(np.minimum(spaced.round(), count - 1).astype(np.int64))


def _trace(at: Integers, values: Floats, colour: str = BLUE, label: str = "") -> list[Mark]:
    line = Line(at.astype(float), values[at], colour, label)
    return [line, Dots(line.x, line.y, colour)] if len(at) <= _DOTTED_STEPS else [line]


def _by_phase(history: CostHistory, values: Floats, first: int = 0) -> list[Mark]:
    """Refinement's steps have a colour and a name of their own."""
    at = thinned(history.descent_iterations + 1)[first:]
    if not history.refinements:
        return _trace(at, values)
    refined = np.arange(history.descent_iterations, history.iterations + 1)
    return [*_trace(refined, values, GREEN, "refinement"), *_trace(at, values, BLUE, "descent")]


def _above_zero(gaps: Floats) -> Floats:
    """For a log axis: a gap of zero is drawn just under the smallest that could be measured."""
    gaps = np.where(gaps < _LARGEST_DRAWN, gaps, np.nan)
    smallest = float(gaps[gaps > 0].min(initial=_LARGEST_DRAWN)) if (gaps > 0).any() else 1.0
    return np.maximum(gaps, max(smallest / 10, _LEAST_GAP * float(np.nan_to_num(gaps[0]))))


def cost_picture(training: Training) -> Picture:
    """The cost at each step, beside its gap to the minimum."""
    history, name = training.history, step_name(training.optimizer)
    minimum = level(
        np.array([0.0, max(history.iterations, 1)]), training.reference_cost, ORANGE, "minimum", dashed=True
    )
    steps = Axis(name, "count")
    cost = Chart("Cost", steps, Axis(f"J ({training.cost})"), [minimum, *_by_phase(history, history.costs)])
    # Where the cost has all but fallen early in the run, even steps would show only a corner.
    if history.iterations > _DOTTED_STEPS and history.gaps[int(_EARLY * history.iterations)] < _EARLY * history.gaps[0]:
        ticks = tuple(Tick(1 + step, tick_label(step, step)) for step in (0, *(10**power for power in range(7))))
        marks = [replace(mark, x=1 + mark.x) for mark in cost.marks]
        cost = replace(cost, x=Axis(f"{name} (log scale)", "log", ticks=ticks), marks=marks)
    gap = Chart("Gap to the minimum", steps, Axis(_GAP_TITLE, "log"), _by_phase(history, _above_zero(history.gaps)))
    return Picture("cost.png", "The cost at each iteration, and its gap to the minimum", [cost, gap])


def divergence_picture(history: CostHistory) -> Picture:
    """A cost that ran away."""
    marks = _trace(thinned(len(history.costs)), _above_zero(history.costs), ORANGE)
    chart = Chart("The cost grew", Axis("iteration", "count"), Axis("J (log scale)", "log"), marks)
    return Picture("cost.png", "The cost at each iteration", [chart])


def coefficient_titles(training: Training) -> list[str]:
    """Of the axes of the cost's surface."""
    scaled = "" if training.scale == "none" else ", scaled"
    slopes = [f"θ{digit} ({name}{scaled})" for digit, name in zip("₁₂", training.names, strict=False)]
    return [f"θ₀ (intercept{scaled})", *slopes] if training.intercept else slopes


def steps_picture(training: Training) -> Picture | None:
    """Each dot is one step down the cost's slope; the dots crowd together as it flattens."""
    history, surface = training.history, training.surface
    if surface is None or history.descent_iterations <= 3:
        return None
    every = max(1, round(history.iterations / 25))
    at, slope = thinned(len(history.costs)), surface.path[:, -1]
    marks = [Line(slope[at], history.costs[at], GREY, width=1), Dots(slope[::every], history.costs[::every], ORANGE)]
    title = "A dot for each step" if every == 1 else f"A dot every {every:,} steps"
    lengths = _by_phase(history, np.maximum(history.steps, 1e-16 * history.steps.max() or 1e-300), first=1)
    steps = Axis(step_name(training.optimizer), "count")
    charts = [
        Chart(title, Axis(coefficient_titles(training)[-1]), Axis("J"), marks),
        Chart("The length of each step", steps, Axis("change in θ (log scale)", "log"), lengths),
    ]
    return Picture("steps.png", "The steps shrinking as the minimum nears", charts)


def comparison_picture(training: Training) -> Picture | None:
    """`--compare`: learning rates on one side, and optimisers on the other."""
    rates = {name: gaps for name, gaps in training.comparison.items() if name.startswith("rate")}
    optimizers = {name: gaps for name, gaps in training.comparison.items() if name not in rates}
    trials = {"Learning rates (batch)": rates, "Optimisers": optimizers}
    charts = [_compared(title, curves) for title, curves in trials.items() if curves]
    return Picture("compare.png", "Cost curves of several learning rates and optimisers", charts) if charts else None


def _compared(title: str, trials: dict[str, Floats]) -> Chart:
    curves = {name: _above_zero(gaps) for name, gaps in trials.items()}
    marks = [
        Line(np.arange(len(gaps), dtype=float), gaps, PALETTE[place % len(PALETTE)], name, dashed=place % 2 == 1)
        for place, (name, gaps) in enumerate(curves.items())
    ]
    start = max(gaps[0] for gaps in curves.values())
    lowest = max(min(np.nanmin(gaps) for gaps in curves.values()), 1e-12 * start)
    gap = Axis(_GAP_TITLE, "log", limits=(float(lowest) / 3, start * 300))  # a trial that diverges leaves by the top
    return Chart(title, Axis("iteration or epoch", "count"), gap, marks)
