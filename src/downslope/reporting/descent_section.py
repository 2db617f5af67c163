"""The report's section on the cost history."""

import numpy as np

from downslope.descent.course import STOCHASTIC
from downslope.descent.losses import FORMULAS
from downslope.descent.training import Fit
from downslope.reporting.markdown import paragraphs, prose, table
from downslope.wording import count, figure, short

_NAMES = {
    "batch": "Batch descent",
    "momentum": "Nesterov momentum with restart",
    "adam": "Adam",
    "minibatch": "Minibatch descent",
    "sgd": "Stochastic descent",
}


def iteration_name(fit: Fit) -> str:
    return "epoch" if fit.optimizer in STOCHASTIC else "iteration"


def descent_section(fit: Fit, pictures: dict[str, str]) -> str:
    costs, gaps, last = fit.history.costs, fit.history.gaps, fit.history.iterations
    story = (
        f"{_NAMES[fit.optimizer]} minimised J = {_cost(fit)}, at learning rate {short(fit.rate)} ({fit.why_rate}). "
        f"{_stop(fit)} The cost went from {figure(costs[0], 5)} to {figure(costs[-1], 5)}, and the true minimum, "
        f"found separately, is {figure(fit.goal.cost, 5)}. The predictions differ from those at the minimum by "
        f"{figure(fit.distance, 2)} of the target's spread."
    )
    shown = np.unique(np.append(0, np.geomspace(1, max(last, 1), 9).round()).astype(int).clip(0, last))
    rows = [[f"{i:,}", figure(costs[i], 6), figure(gaps[i], 3)] for i in shown.tolist()]
    drawn = [pictures.get(name) for name in ("cost.png", "bowl.png", "steps.png", "compare.png")]
    header = [iteration_name(fit).capitalize(), "Cost", "Gap to the minimum"]
    return paragraphs([prose(story), *drawn, table(header, rows, "rrr")])


def _cost(fit: Fit) -> str:
    formula = FORMULAS[fit.course.settings.cost]
    if fit.course.settings.cost == "huber":
        return f"{formula} with δ = {short(fit.course.loss.delta)}"
    return f"{formula} plus the penalty" if fit.penalty else formula


def _stop(fit: Fit) -> str:
    stopped = f"It stopped after {count(fit.history.iterations, iteration_name(fit))}, because"
    if fit.course.settings.iterations is not None:
        return f"{stopped} --iterations said so."
    if not fit.converged:
        return f"{stopped} its budget ran out."
    arrived = f"{stopped} it had reached the minimum."
    if fit.whitened_steps:
        return f"{arrived} That includes {count(fit.whitened_steps, 'closing step')} in whitened coordinates."
    if fit.history.iterations == 1 and fit.course.quadratic.condition < 1.001:
        return f"{arrived} One step is enough here, as scaling has made the cost's bowl perfectly round."
    return arrived
