"""The train stage: from moments to θ, with the cost at every iteration."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from downslope.arrays import Floats
from downslope.descent.conditioning import Basis, find_basis, needs_rows
from downslope.descent.course import STOCHASTIC, Course, Method
from downslope.descent.history import Goal, History
from downslope.descent.objectives import Quadratic
from downslope.descent.optimizers import Schedule
from downslope.descent.penalty import Penalty, find_penalty, minimum, penalty_units
from downslope.descent.problem import Problem, pose
from downslope.descent.space import Line, make_space
from downslope.descent.whitened import exact_steps, robust_steps
from downslope.errors import InputError, TrainingError
from downslope.features.terms import is_straight
from downslope.scanning.planning import Scanned
from downslope.settings import Optimizer, Settings

_NEAR_ENOUGH = 1e-6  # for a run held to a number of iterations
_SMALL = 100_000  # cells; the last digits of so small a table are checked against its rows
_COMPARED_ITERATIONS = 200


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
    best, best_square = minimum(problem, problem.moments, penalty), None
    if basis and needs_rows(problem, basis):
        best, best_square = _settle(problem, basis, best)[-1]
    course = Course(problem, settings, space, penalty, best)
    goal = (
        course.goal
        if best_square is None or settings.robust
        else replace(course.goal, cost=course.factor * best_square / 2)
    )
    name, method = settings.method, course.method(settings.method, settings.learning_rate is not None)
    history = _descend(course, name, method, goal)
    line, first_stage, square = space.line(history.point), history.iterations, None
    if name == "auto":
        line, square = _finish(course, basis, history, goal, method.tolerance)
    if square is not None and basis and not needs_rows(problem, basis):
        goal = replace(
            goal,
            cost=min(goal.cost, history.costs[-1])
            if goal.cost > 1e-9 * course.quadratic.flat_cost
            else history.costs[-1],
        )
    tolerance = (
        method.tolerance if settings.iterations is None and name != "auto" else max(method.tolerance, _NEAR_ENOUGH)
    )
    moments = problem.moments
    return Fit(
        problem=problem,
        course=course,
        line=line,
        best=space.line(goal.point) if settings.robust else best,
        goal=replace(goal, cost=min(goal.cost, history.costs[-1])),
        history=history,
        optimizer="momentum" if name == "auto" else name,
        rate=settings.learning_rate or method.rate,
        why_rate=_why_rate(settings, method),
        whitened_steps=history.iterations - first_stage,
        converged=goal.reached(history.point, history.costs[-1], tolerance),
        penalty=penalty,
        basis=basis,
        redundant=redundant,
        mean_square=moments.squared_error(line.intercept, line.slopes) / moments.weight if square is None else square,
        comparison=_compare(course, goal) if settings.compare else {},
    )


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
            f"{label} has {rows:,} usable rows for {len(places) + problem.intercept:,} coefficients, so no single line fits "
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


def _descend(course: Course, name: Optimizer, method: Method, goal: Goal) -> History:
    settings = course.settings
    textbook = settings.learning_rate is not None and settings.iterations is not None
    schedule = Schedule(settings.learning_rate or method.rate, None if textbook else method.patience)
    history, limit = History(course.objective, course.start(), goal), method.budget
    if name == "auto" and course.quadratic.lasso is None:  # past this, whitened steps get there sooner
        limit = min(
            3_000,
            max(limit // 100, 20) if settings.robust else max(200, int(4e8 / len(goal.point) ** 2)),
            300 if settings.robust else limit,
        )
    limit, tolerance = (limit, method.tolerance) if settings.iterations is None else (settings.iterations, None)
    steady = history.follow(method.steps(course.objective, history.point, schedule), schedule, limit, tolerance)
    if not steady or _running_away(course, name, history):
        works = float(f"{method.rate:.1e}"[0] + f"{method.rate:.1e}"[3:])
        advice = "" if settings.scale != "none" else ", or use --scale standard, which allows far larger steps"
        raise TrainingError(
            f"Descent diverged: at learning rate {settings.learning_rate or method.rate:g} the cost grew from "
            f"{history.costs[0]:.4g} to {history.costs[-1]:.4g} in {history.iterations:,} iterations. "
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


def _finish(
    course: Course, basis: Basis | None, history: History, goal: Goal, tolerance: float
) -> tuple[Line, float | None]:
    """Whitened steps, where momentum has not arrived or the moments hold too few digits."""
    problem, space, quadratic = course.problem, course.space, course.quadratic
    if course.settings.robust:
        for point in robust_steps(course.rows, course.loss, history.point, course.error_spread):
            history.record(point)
        return space.line(history.point), None
    small = problem.scanned.complete and problem.moments.count * len(problem.terms) <= _SMALL
    if basis and (needs_rows(problem, basis) or small):
        steps = _settle(problem, basis, space.line(history.point))
        for line, square in steps[1:]:
            history.record(space.point(line), course.factor * square / 2)
        history.costs[-1] = course.factor * steps[-1][1] / 2
        return steps[-1]
    if quadratic.lasso is None and goal.distance(history.point) > tolerance:
        standard = make_space(problem, "standard", None)
        bowl = Quadratic(problem, standard, 1.0, course.penalty)
        point = standard.point(space.line(history.point))
        for _ in range(2):
            point = point - np.linalg.solve(bowl.hessian, bowl.gradient(point))
            history.record(space.point(standard.line(point)))
        return standard.line(point), None
    return space.line(history.point), None


def _settle(problem: Problem, basis: Basis, line: Line) -> list[tuple[Line, float]]:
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


def _why_rate(settings: Settings, method: Method) -> str:
    why = "as given" if settings.learning_rate else method.why
    constant = method.patience is None or (settings.learning_rate and settings.iterations is not None)
    return why if constant else f"{why}; halved when the cost keeps rising"


def _compare(course: Course, goal: Goal) -> dict[str, Floats]:
    """The first iterations of several learning rates and optimisers, all from the same start."""
    safe, curves = course.method("batch").rate, {}
    runs: list[tuple[Optimizer, float | None]] = [
        ("batch", float(f"{share * safe:.2g}")) for share in (0.01, 0.1, 1, 2.2)
    ]
    others: list[Optimizer] = ["batch", "momentum", "adam", "minibatch", "sgd"]
    runs += [(name, None) for name in (others if course.quadratic.lasso is None else others[:2])]
    for name, rate in runs:
        method, history = course.method(name), History(course.objective, course.start(), goal)
        schedule = Schedule(rate or method.rate, None if rate else method.patience)
        on_rows = name in STOCHASTIC or course.settings.robust
        limit = (
            min(_COMPARED_ITERATIONS, max(3, 1_000_000 // course.problem.moments.count))
            if on_rows
            else _COMPARED_ITERATIONS
        )
        history.follow(method.steps(course.objective, history.point, schedule), schedule, limit, None)
        curves[f"rate {rate:g}" if rate else name] = np.array(history.gaps)
    return curves
