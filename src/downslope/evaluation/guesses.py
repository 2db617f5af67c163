"""`downslope cost`: what guessed lines cost on the data."""

from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.config.settings import DescentSettings
from downslope.descent.losses import Loss, cost_multiplier
from downslope.descent.problem import Problem
from downslope.errors import InputError

_CURVE_POINTS = 61
_CURVE_MARGIN = 1.15  # the curve reaches so far past the worst guess


@dataclass(frozen=True)
class Guesses:
    """Guessed coefficients, and the cost of each guess over all the rows."""

    thetas: Floats  # one guess to a row, intercept first
    costs: Floats
    curve: tuple[Floats, Floats] | None  # θ₁ and J(θ₁), where there is one term and θ₀ is held at 0


def try_guesses(problem: Problem, settings: DescentSettings, guesses: list[list[float]]) -> Guesses:
    """Each guess holds θ₀, and then a number for each of the problem's terms."""
    if settings.cost == "huber" and settings.huber_delta is None:
        raise InputError("The Huber cost of a guess depends on where it turns linear. Give --huber-delta.")
    thetas = np.array([_with_intercept(problem, guess) for guess in guesses])
    if len(problem.terms) > 1 or thetas[:, 0].any():
        return Guesses(thetas, _costs(problem, settings, thetas), None)
    products = problem.moments.about(np.zeros(2))
    best = products[0, 1] / products[0, 0]
    reach = _CURVE_MARGIN * np.abs(thetas[:, 1] - best).max() or abs(best) or 1.0
    slopes = np.linspace(best - reach, best + reach, _CURVE_POINTS)
    costs = _costs(problem, settings, np.vstack([thetas, np.column_stack([np.zeros(len(slopes)), slopes])]))
    return Guesses(thetas, costs[: len(thetas)], (slopes, costs[len(thetas) :]))


def _with_intercept(problem: Problem, guess: list[float]) -> list[float]:
    """Where the model has no intercept, θ₀ may be left out or written as 0."""
    if len(guess) == problem.size:
        return guess if problem.intercept else [0.0, *guess]
    if not problem.intercept and len(guess) == problem.size + 1 and guess[0] == 0:
        return guess
    names = ", ".join(problem.coefficient_names[:12])
    raise InputError(
        f"--theta has {len(guess)} numbers, but θ has {problem.size}: {names}. Choose columns with --features."
    )


def _costs(problem: Problem, settings: DescentSettings, thetas: Floats) -> Floats:
    losses = {"mae": Loss("absolute"), "huber": Loss("huber", settings.huber_delta or 0.0)}
    loss, data, totals = losses.get(settings.cost, Loss()), problem.data, np.zeros(len(thetas))
    with np.errstate(over="ignore", invalid="ignore"):
        for values in data.batches(data.spec.size + len(thetas)):
            design = data.spec.design(values)
            errors = thetas[:, :1] + thetas[:, 1:] @ design.dense()[list(problem.terms)] - design.target
            totals += loss.value(errors) @ (np.ones(design.rows) if design.weights is None else design.weights)
    if not np.isfinite(totals).all():
        raise InputError("A guessed θ is so far off that its cost overflows. Try smaller numbers.")
    return totals * (cost_multiplier(settings.cost, problem.moments.weight) / problem.moments.weight)
