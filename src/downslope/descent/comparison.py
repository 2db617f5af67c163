"""`--compare`: the first iterations of several learning rates and optimisers, all from the same start."""

import numpy as np

from downslope.arrays import Floats
from downslope.config.settings import DescentSettings
from downslope.descent.landscape import Landscape
from downslope.descent.solvers import STOCHASTIC, OptimizerName, Solver, greatest_curvature, make_solver
from downslope.descent.trace import Trace

_ITERATIONS = 200
_ROW_VISITS = 1_000_000  # of a trial that needs the rows
_MOST_CELLS = 100_000_000  # of a table that is written out again just to compare the stochastic optimisers
_SHARES_OF_THE_SAFE_RATE = (0.01, 0.1, 1, 2.2)  # the last one diverges
_PROXIMAL: tuple[OptimizerName, ...] = ("batch", "momentum")  # which can set a coefficient to zero
_OPTIMIZERS: tuple[OptimizerName, ...] = (*_PROXIMAL, "adam", "minibatch", "sgd")


def compare_descents(landscape: Landscape, settings: DescentSettings, start: Floats) -> dict[str, Floats]:
    """Each trial's gaps to the minimum."""
    safe = 1 / greatest_curvature(landscape)
    rates = {float(f"{share * safe:.2g}") for share in _SHARES_OF_THE_SAFE_RATE}
    if settings.learning_rate:
        rates.add(settings.learning_rate)
    batch = make_solver(landscape, "batch", settings)
    trials = {f"rate {rate:g}": batch.at_rate(rate, constant=True) for rate in sorted(rates)}
    names = _OPTIMIZERS if landscape.quadratic.lasso is None else _PROXIMAL
    if landscape.problem.moments.count * landscape.problem.size > _MOST_CELLS:
        names = tuple(name for name in names if name not in STOCHASTIC)
    trials |= {name: make_solver(landscape, name, settings) for name in names}
    if landscape.quadratic.lasso is None:
        trials["conjugate"] = make_solver(landscape, "conjugate", settings)
    return {name: _gaps(landscape, solver, start) for name, solver in trials.items()}


def _gaps(landscape: Landscape, solver: Solver, start: Floats) -> Floats:
    limit = _ITERATIONS
    if solver.name in STOCHASTIC or landscape.robust:
        limit = min(limit, max(3, _ROW_VISITS // landscape.problem.moments.count))
    trace = Trace(landscape, start, limit)
    trace.follow(solver, to_the_limit=True)
    return np.array(trace.gaps)
