"""How the default optimiser ends, where momentum has not arrived or the moments hold too few digits."""

import itertools
import math

import numpy as np

from downslope.descent.conditioning import Basis, needs_rows
from downslope.descent.course import Course
from downslope.descent.history import History
from downslope.descent.objectives import Quadratic
from downslope.descent.problem import Problem
from downslope.descent.space import Line, make_space
from downslope.descent.whitened import exact_steps, robust_steps

_SMALL = 100_000  # cells; the last digits of so small a table are always checked against its rows


def momentum_budget(course: Course) -> int:
    """Past this many iterations, whitened steps get there sooner."""
    size = len(course.goal.point)
    if course.settings.robust:
        return max(10, min(100, int(1e8 / course.problem.moments.count / (size + 10))))
    return max(200, min(3_000, int(4e8 / size**2)))


def finish(course: Course, basis: Basis | None, history: History, tolerance: float) -> tuple[Line, float | None]:
    """The final line, and its mean squared error if that was measured on the rows."""
    problem, space = course.problem, course.space
    if course.settings.robust:
        for point in robust_steps(course.rows, course.loss, history.point, course.error_spread):
            history.record(point)
        return space.line(history.point), None
    small = problem.scanned.complete and problem.moments.count * len(problem.terms) <= _SMALL
    if basis and (needs_rows(problem, basis) or small):
        steps = settle(problem, basis, space.line(history.point))
        for line, square in steps[1:]:
            history.record(space.point(line), course.factor * square / 2)
        history.costs[-1] = course.factor * steps[-1][1] / 2
        return steps[-1]
    if course.goal.distance(history.point) <= tolerance:
        return space.line(history.point), None
    standard = make_space(problem, "standard", None)
    bowl, point = Quadratic(problem, standard, 1.0, course.penalty), standard.point(space.line(history.point))
    for _ in range(2):
        point = point - np.linalg.solve(bowl.hessian, bowl.gradient(point))
        history.record(space.point(standard.line(point)))
    return standard.line(point), None


def settle(problem: Problem, basis: Basis, line: Line) -> list[tuple[Line, float]]:
    """The line, and then each exact step that still changes a coefficient's twelfth digit."""
    steps = exact_steps(problem, basis.root, line)
    taken, before = [next(steps)], math.inf
    noise = 1e-15 * problem.spread[-1] / np.append(1, problem.spread[:-1])
    for step in itertools.islice(steps, 12):
        old, new = (np.append(each.intercept, each.slopes) for each in (taken[-1][0], step[0]))
        change = float(np.max(np.abs(new - old) / (np.abs(new) + 1e6 * noise)))
        if change < 2e-12 or (change > before / 2 and len(taken) > 3):
            break
        taken.append(step)
        before = change
    return taken
