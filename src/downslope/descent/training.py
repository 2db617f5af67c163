"""The train stage: from moments to θ, with the cost at every iteration."""

from dataclasses import dataclass, replace

import numpy as np

from downslope.arrays import Floats
from downslope.config.settings import Optimizer, Settings
from downslope.descent.comparison import compare_descents
from downslope.descent.conditioning import Basis, find_basis, needs_rows
from downslope.descent.course import Course, Method
from downslope.descent.finish import finish, momentum_budget, settle
from downslope.descent.history import Goal, History
from downslope.descent.penalty import Penalty, find_penalty, minimum, penalty_units
from downslope.descent.problem import Problem, pose
from downslope.descent.space import Line, make_space
from downslope.errors import InputError, TrainingError
from downslope.features.terms import is_straight
from downslope.scanning.planning import Scanned
from downslope.wording import count

_NEAR_ENOUGH = 1e-6  # for a run held to a number of iterations


@dataclass(frozen=True)
class Fit:
    problem: Problem
    course: Course
    line: Line
    best: Line  # the true minimum
    goal: Goal
    history: History
    optimizer: Optimizer
    rate: float
    why_rate: str
    whitened_steps: int
    converged: bool
    penalty: Penalty | None
    basis: Basis | None  # None under a penalty
    redundant: dict[str, list[str]]
    mean_square: float  # of the errors on the rows that were fitted
    comparison: dict[str, Floats]  # each trial's gaps to the minimum

    @property
    def distance(self) -> float:
        return self.goal.distance(self.history.point)


def train(scanned: Scanned, settings: Settings) -> Fit:
    problem, basis, redundant = _independent(pose(scanned), settings)
    penalty = find_penalty(problem, settings)
    space = make_space(problem, settings.scale, basis.root if basis else _penalised_root(problem, penalty, settings))
    on_rows = basis is not None and needs_rows(problem, basis)
    best, lowest = minimum(problem, problem.moments, penalty), None
    if basis and on_rows:
        best, lowest = settle(problem, basis, best)[-1]
    course = Course(problem, settings, space, penalty, best)
    if lowest is not None and not settings.robust:
        course.goal = replace(course.goal, cost=course.factor * lowest / 2)
    method = course.method(settings.method, _is_textbook(settings))
    finishes = settings.method == "auto" and course.quadratic.lasso is None
    history = _descend(course, method, momentum_budget(course) if finishes else method.budget)
    first_stage = history.iterations
    line, square = finish(course, basis, history, method.tolerance) if finishes else (space.line(history.point), None)
    converged, moments = _arrived(course, method, history, on_rows), problem.moments
    # The moments give a nearly perfect fit's cost only to within rounding.
    exact = square is not None and not on_rows and converged
    return Fit(
        problem=problem,
        course=course,
        line=line,
        best=space.line(course.goal.point) if settings.robust else best,
        goal=replace(course.goal, cost=history.costs[-1] if exact else min(course.goal.cost, history.costs[-1])),
        history=history,
        optimizer="momentum" if settings.method == "auto" else settings.method,
        rate=settings.learning_rate or method.schedule.rate,
        why_rate=_why_rate(settings, method),
        whitened_steps=history.iterations - first_stage,
        converged=converged,
        penalty=penalty,
        basis=basis,
        redundant=redundant,
        mean_square=moments.squared_error(line.intercept, line.slopes) / moments.weight if square is None else square,
        comparison=compare_descents(course) if settings.compare else {},
    )


def _is_textbook(settings: Settings) -> bool:
    """With both a rate and a count given, nothing adapts."""
    return settings.learning_rate is not None and settings.iterations is not None


def _independent(problem: Problem, settings: Settings) -> tuple[Problem, Basis | None, dict[str, list[str]]]:
    """The problem without redundant terms. A penalty copes with them, so there only plain repeats are dropped."""
    rows, label = problem.moments.count, problem.scanned.source.label
    places = list(range(len(problem.terms)))
    penalised = bool(settings.penalty or problem.scanned.form.ridge)
    if penalised:
        straight = [] if settings.penalty else [place for place in places if is_straight(problem.terms[place])]
        straight *= len(straight) < rows - 1
        found = find_basis(problem.only(straight)).redundant
        dropped = {straight[term]: [straight[other] for other in others] for term, others in found.items()}
        basis, dropped = None, dropped | {place: [] for place in places if not problem.spread[place]}
    elif len(places) + problem.intercept > rows:
        raise InputError(
            f"{label} has {rows:,} usable rows for {len(places) + problem.intercept:,} coefficients, "
            "so no single line fits "
            "best. Add rows, choose fewer --features, or give --penalty ridge."
        )
    else:
        basis = find_basis(problem)
        dropped = basis.redundant
    if len(dropped) == len(places):
        raise InputError(
            f"{label} has no usable feature: every other column is empty, constant, an identifier or free text. "
            "Name the columns to use with --features, and their kinds with --numeric or --categorical."
        )
    names = problem.names
    redundant = {names[term]: [names[other] for other in others] for term, others in sorted(dropped.items())}
    return problem.only([place for place in places if place not in dropped]), basis, redundant


def _penalised_root(problem: Problem, penalty: Penalty | None, settings: Settings) -> Floats | None:
    if settings.scale != "whiten" or not penalty:
        return None
    squares = penalty.strength * (penalty_units(problem) / problem.spread[:-1]) ** 2
    return np.linalg.cholesky(problem.standardised()[:-1, :-1] + np.diag(squares + 1e-12)).T


def _descend(course: Course, method: Method, budget: int) -> History:
    settings, safe = course.settings, method.schedule.rate
    schedule = method.scheduled(settings.learning_rate, _is_textbook(settings))
    history = History(course.objective, course.start(), course.goal)
    limit, tolerance = (budget, method.tolerance) if settings.iterations is None else (settings.iterations, None)
    steady = history.follow(method.steps(course.objective, history.point, schedule), schedule, limit, tolerance)
    if not steady or _running_away(course, settings.method, history):
        works = float(f"{safe:e}"[0] + f"{safe:e}"[8:])  # rounded down to one digit
        advice = "" if settings.scale != "none" else ", or use --scale standard, which allows far larger steps"
        raise TrainingError(
            f"Descent diverged: at learning rate {settings.learning_rate or safe:g} the cost grew from "
            f"{history.costs[0]:.4g} to {history.costs[-1]:.4g} in {count(history.iterations, 'iteration')}. "
            f"A rate of {works:g} works here. Give that or leave --learning-rate out{advice}."
        )
    return history


def _running_away(course: Course, name: Optimizer, history: History) -> bool:
    """Whether a run that stopped before its cost overflowed was on its way there."""
    rate, costs = course.settings.learning_rate, history.costs
    if rate is None or not history.iterations:
        return False
    if name in ("batch", "momentum") and not course.settings.robust:
        return rate * course.objective.curvature > (2 if name == "batch" else 4 / 3) and costs[-1] > min(
            costs[-2], costs[0]
        )
    return costs[-1] > 100 * max(costs[0], course.objective.cost(np.zeros(len(history.point))))


def _arrived(course: Course, method: Method, history: History, on_rows: bool) -> bool:
    settings, goal, cost = course.settings, course.goal, history.costs[-1]
    tolerance = method.tolerance
    if settings.iterations is not None or settings.method == "auto":
        tolerance = max(tolerance, _NEAR_ENOUGH)
    elif method.noisy:  # its budget has run out, if it is not within its own tolerance
        tolerance = max(tolerance, course.within_noise)
    # With terms as ill-conditioned as a high power, θ cannot be written down any nearer, and the cost has to tell.
    return goal.reached(history.point, cost, tolerance) or (
        on_rows and settings.method == "auto" and cost <= goal.cost * (1 + 1e-4)
    )


def _why_rate(settings: Settings, method: Method) -> str:
    why, schedule = "as given" if settings.learning_rate else method.why, method.scheduled(None, _is_textbook(settings))
    return why + (
        "; halved when the cost keeps rising" if schedule.patience else "; falling as 1/t" if schedule.fade else ""
    )
