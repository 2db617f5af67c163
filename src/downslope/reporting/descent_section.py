"""The report's section on the cost history."""

import numpy as np

from downslope.descent.losses import FORMULAS
from downslope.history.review import Review
from downslope.reporting.markdown import paragraphs, prose, table
from downslope.words import count, figure, short


def descent_section(review: Review, pictures: dict[str, str]) -> str:
    fit, settings = review.assessment.fit, review.settings
    costs, lowest, last = fit.history.costs, fit.goal.cost, fit.history.iterations
    unit = "epoch" if fit.optimizer in ("minibatch", "sgd") else "iteration"
    name = {"momentum": "Nesterov momentum with restart", "adam": "Adam", "sgd": "Stochastic descent"}.get(
        fit.optimizer, f"{fit.optimizer.capitalize()} descent"
    )
    cost = (
        FORMULAS[settings.cost]
        + (f" with δ = {short(fit.course.loss.delta)}" if settings.cost == "huber" else "")
        + (" plus the penalty" if fit.penalty else "")
    )
    stop = "it had reached the minimum" if fit.converged else "its budget ran out"
    stop = stop if settings.iterations is None else "--iterations said so"
    whitened = (
        f" That includes {count(fit.whitened_steps, 'closing step')} in whitened coordinates, "
        "which settle the last digits."
        if fit.whitened_steps
        else ""
    )
    if last == 1 and fit.converged:
        whitened = " One step is enough here, as scaling has made the cost's bowl perfectly round."
    at = np.unique(np.concatenate([[0], np.geomspace(1, max(last, 1), 9).round()]).astype(int).clip(0, last))
    rows = [[f"{i:,}", figure(costs[i], 6), figure(fit.history.gaps[i], 3)] for i in at.tolist()]
    return paragraphs(
        [
            prose(
                f"{name} minimised J = {cost}, at learning rate {short(fit.rate)} ({fit.why_rate}). "
                f"It stopped after {count(last, unit)}, because {stop}.{whitened} The cost went from "
                f"{figure(costs[0], 5)} to "
                f"{figure(costs[-1], 5)}, and the true minimum, found separately, is {figure(lowest, 5)}. "
                "The predictions differ from "
                f"those at the minimum by {figure(fit.distance, 2)} of the target's standard deviation."
            ),
            *(pictures.get(name) for name in ("cost.png", "bowl.png", "steps.png", "compare.png")),
            table([unit.capitalize(), "Cost", "Gap to the minimum"], rows, "rrr"),
        ]
    )
