"""Says in words how descent ran, and why it stopped."""

from typing import Literal

from downslope.config.settings import DescentSettings
from downslope.descent.history import CostHistory
from downslope.descent.scaler import Scaler
from downslope.descent.solvers import STOCHASTIC, Solver
from downslope.wording import count

Stop = Literal["arrived", "iterations", "budget"]  # at the minimum, by --iterations, or short of it when left to run

_SCALES = {
    "standard": "Each term was scaled to a standard deviation of 1",
    "minmax": "Each term was scaled to a range of 1",
    "mean": "Each term was scaled to a range of 1",
    "whiten": "The terms were whitened: made uncorrelated, with a standard deviation of 1",
    "none": "The terms were not scaled",
}


def why_scale(scaler: Scaler, settings: DescentSettings) -> str:
    """A sentence on the space in which descent ran."""
    if scaler.working is scaler.asked:
        centred = scaler.asked.intercept and settings.scale in ("standard", "mean")
        return _SCALES[settings.scale] + (", about its mean." if centred else ".")
    if scaler.whitened == "all":
        return _SCALES["whiten"] + "."
    scaled = _SCALES["standard"] if scaler.working.intercept else "Each term was scaled to a mean square of 1"
    if scaler.whitened == "columns":
        return f"{scaled}, and each column's terms were whitened: made uncorrelated with one another."
    return f"{scaled}."


def why_stopped(solver: Solver, history: CostHistory, stop: Stop, converged: bool) -> str:
    """A sentence or two, refinement included."""
    steps = count(history.descent_iterations, "epoch" if solver.name in STOCHASTIC else "iteration")
    if stop == "iterations":
        return f"It took the {steps} asked for, and ended {'at' if converged else 'short of'} the minimum."
    if stop == "budget":
        return f"It gave up after {steps}, short of the minimum."
    if solver.stops_itself:
        said = f"The gradient vanished after {steps}, at the minimum that a direct solution gives."
    else:
        said = f"It came {'close to' if solver.hovers or history.refinements else 'to'} the minimum in {steps}."
    if history.refinements:
        said += f" Refinement on the rows then added the last digits of θ, in {count(history.refinements, 'step')}."
    return said


def divergence_message(history: CostHistory, safe_rate: float, settings: DescentSettings) -> str:
    """What happened, and a rate that works."""
    mantissa, _, exponent = f"{safe_rate:e}".partition("e")
    rounded_down = float(f"{mantissa[0]}e{exponent}")
    advice = ", or use --scale standard, which allows far larger steps" if settings.scale == "none" else ""
    return (
        f"Descent diverged: at learning rate {settings.learning_rate or safe_rate:g} the cost grew from "
        f"{history.costs[0]:.4g} to {history.costs[-1]:.4g} in {count(history.iterations, 'iteration')}. "
        f"A rate of {rounded_down:g} works here. Give that or leave --learning-rate out{advice}."
    )
