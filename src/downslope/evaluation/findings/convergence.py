"""Descent that ended short of the minimum."""

from collections.abc import Iterator

import numpy as np

from downslope.config.remedy import Message, Remedy
from downslope.evaluation.findings.context import FindingContext
from downslope.evaluation.findings.finding import Finding
from downslope.wording import count, figure

_BOUNCING = 0.3  # of the later steps, which fail to lower the cost


def convergence_findings(context: FindingContext) -> Iterator[Finding]:
    """`not-converged`, with the remedy that the cost history calls for."""
    training, history = context.training, context.training.history
    if not training.converged:
        seen = (
            f"Descent stopped after {count(history.iterations, 'iteration')} at a cost of "
            f"{figure(float(history.costs[-1]), 5)}, and the minimum is {figure(training.reference_cost, 5)}, "
            "so θ is not yet the best line. "
        )
        yield Finding("not-converged", (seen, *_remedy(context)))


def _remedy(context: FindingContext) -> Message:
    settings, costs = context.settings, context.training.history.costs
    late_steps = np.diff(costs[len(costs) // 2 :])
    is_noisy = settings.method in ("minibatch", "sgd")
    if settings.learning_rate and not is_noisy and len(late_steps) and np.mean(late_steps >= 0) > _BOUNCING:
        return "It is bouncing across the minimum: lower ", Remedy("learning_rate"), ", or leave it out."
    if settings.method == "auto":
        return "The terms are too much alike: lower ", Remedy("degree"), ", or give a stronger ", Remedy("penalty"), "."
    remedy: Message = ("Leave out ", Remedy("optimizer"), " and ", Remedy("learning_rate"))
    if settings.iterations is not None:
        remedy = ("Leave out ", Remedy("iterations"), " to run until it arrives")
    if settings.scale == "none":
        return *remedy, ", and use ", Remedy("scale", "standard"), " to get there sooner."
    return *remedy, "."
