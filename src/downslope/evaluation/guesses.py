"""`downslope cost`: what guessed lines cost on the data."""

from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.config.settings import Settings
from downslope.descent.losses import Loss, cost_factor
from downslope.descent.problem import Problem
from downslope.errors import InputError


@dataclass(frozen=True)
class Guesses:
    problem: Problem
    thetas: Floats  # one guess to a row, intercept first
    costs: Floats
    curve: tuple[Floats, Floats] | None  # J(θ₁), where there is one feature and θ₀ is held at 0


def try_guesses(problem: Problem, settings: Settings, guesses: list[list[float]]) -> Guesses:
    names = problem.coefficient_names
    # With no intercept, θ₀ may be left out or written as 0.
    padded = [guess if problem.intercept or len(guess) > len(names) else [0.0, *guess] for guess in guesses]
    for guess, given in zip(padded, guesses, strict=True):
        if len(guess) != len(problem.names) + 1 or (guess[0] and not problem.intercept):
            raise InputError(
                f"--theta has {len(given)} numbers, but θ has {len(names)}: {', '.join(names[:12])}. "
                "Choose columns with --features."
            )
    if settings.cost == "huber" and settings.huber_delta is None:
        raise InputError("The Huber cost of a guess depends on where it turns linear. Give --huber-delta.")
    thetas, curve = np.array(padded), None
    if len(problem.terms) == 1 and not thetas[:, 0].any():
        products = problem.moments.about(np.zeros(2))
        best = products[0, 1] / products[0, 0]
        reach = 1.15 * np.abs(thetas[:, 1] - best).max() or abs(best) or 1.0
        slopes = np.linspace(best - reach, best + reach, 61)
        curve = slopes, _costs(problem, settings, np.column_stack([0 * slopes, slopes]))
    return Guesses(problem, thetas, _costs(problem, settings, thetas), curve)


def guess_loss(settings: Settings) -> Loss:
    return {"mae": Loss("absolute"), "huber": Loss("huber", settings.huber_delta or 0.0)}.get(settings.cost, Loss())


def _costs(problem: Problem, settings: Settings, thetas: Floats) -> Floats:
    totals = np.zeros(len(thetas))
    with np.errstate(over="ignore", invalid="ignore"):
        for design in problem.rows():
            errors = thetas[:, :1] + thetas[:, 1:] @ design.matrix(problem.terms) - problem.scan.target(design.values)
            weights = problem.scan.weights(design.values)
            totals += guess_loss(settings).value(errors) @ (np.ones(design.rows) if weights is None else weights)
    if not np.isfinite(totals).all():
        raise InputError("A guessed θ is so far off that its cost overflows. Try smaller numbers.")
    return totals * (cost_factor(settings.cost, problem.moments.weight) / problem.moments.weight)
