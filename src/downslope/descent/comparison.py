"""`--compare`: the first iterations of several learning rates and optimisers, all from the same start."""

import numpy as np

from downslope.arrays import Floats
from downslope.config.settings import Optimizer
from downslope.descent.course import STOCHASTIC, Course
from downslope.descent.history import History

_ITERATIONS = 200
_OPTIMIZERS: list[Optimizer] = ["batch", "momentum", "adam", "minibatch", "sgd"]


def compare_descents(course: Course) -> dict[str, Floats]:
    """Each trial's gaps to the minimum."""
    safe, given = course.method("batch").schedule.rate, course.settings.learning_rate
    rates = {float(f"{share * safe:.2g}") for share in (0.01, 0.1, 1, 2.2)} | ({given} if given else set())
    trials: list[tuple[Optimizer, float | None]] = [("batch", rate) for rate in sorted(rates)]
    trials += [(name, None) for name in _OPTIMIZERS[: None if course.quadratic.lasso is None else 2]]
    curves = {}
    for name, rate in trials:
        method, history = course.method(name), History(course.objective, course.start(), course.goal)
        schedule, limit = method.scheduled(rate, constant=rate is not None), _ITERATIONS
        if name in STOCHASTIC or course.settings.robust:
            limit = min(limit, max(3, 1_000_000 // course.problem.moments.count))
        history.follow(method.steps(course.objective, history.point, schedule), schedule, limit, None)
        curves[f"rate {rate:g}" if rate else name] = np.array(history.gaps)
    return curves
