"""The last stretch of a hard descent: gradient steps in coordinates where the cost's bowl is round."""

import itertools
from collections import defaultdict, deque
from collections.abc import Iterator

import numpy as np

from downslope.arrays import Floats
from downslope.descent.compensated import Pair, pair, plus, summed, times
from downslope.descent.conditioning import back_solve
from downslope.descent.losses import Loss
from downslope.descent.objectives import RowCost, RowStore
from downslope.descent.problem import Problem
from downslope.descent.space import Line
from downslope.features.terms import Design, Term, is_level


def exact_steps(problem: Problem, root: Floats, line: Line) -> Iterator[tuple[Line, float]]:
    """The line and its mean squared error, before each step, with residuals from the rows in doubled precision."""
    unmix, centre, spread = back_solve(root, np.eye(len(root))), problem.centre()[:-1], problem.spread[:-1]
    while True:
        gradient, squares = _exact_gradient(problem, line)
        yield line, squares
        change = unmix @ (unmix.T @ (gradient[1:] / spread)) / spread
        line = Line(line.intercept - (gradient[0] - centre @ change) * problem.intercept, line.slopes - change)


def _exact_gradient(problem: Problem, line: Line) -> tuple[Floats, float]:
    """By the intercept and the centred terms. A category is one look-up, as levels are never ill-conditioned."""
    centre, totals, squares = problem.centre(), pair(np.zeros(len(problem.terms) + 1)), 0.0
    dense = [place for place, term in enumerate(problem.terms) if not is_level(term)]
    levels = defaultdict[str, dict[int, int]](dict)  # each category's codes, with their places among the terms
    for place, term in enumerate(problem.terms):
        if is_level(term):
            levels[term[0].column][term[0].code(problem.sample.category(term[0].column))] = place
    for design in problem.rows():
        errors = plus(pair(-problem.scan.target(design.values)), pair(line.intercept))
        for place in dense:
            errors = plus(errors, times(_exact_term(design, problem.terms[place]), pair(line.slopes[place])))
        for name, own in levels.items():
            effects = design.category(name).effects({code: line.slopes[place] for code, place in own.items()})
            errors = plus(errors, pair(effects[design.codes(name)]))
        weights = problem.scan.weights(design.values)
        weighted = errors if weights is None else times(errors, pair(weights))
        squares += float(weighted[0] @ errors[0])
        sums = np.zeros((2, len(problem.terms) + 1))
        sums[:, 0] = summed(weighted)
        for place in dense:
            sums[:, place + 1] = summed(
                times(weighted, plus(_exact_term(design, problem.terms[place]), pair(-centre[place])))
            )
        for name, own in levels.items():
            places = np.array(list(own.values()))
            sums[0, places + 1] = (
                np.bincount(design.codes(name), weighted[0], max(own) + 1)[list(own)] - centre[places] * sums[0, 0]
            )
        totals = plus(totals, (sums[0], sums[1]))
    return totals[0] / problem.moments.weight, squares / problem.moments.weight


def _exact_term(design: Design, term: Term) -> Pair:
    """Powers rounded to doubles would cap a polynomial such as NIST's Filip near eight digits."""
    first, *rest = (pair(design.factor(factor.replace(power=1))) for factor in term for _ in range(factor.power))
    for other in rest:
        first = times(first, other)
    return first


def robust_minimum(rows: RowStore, loss: Loss, point: Floats, spread: float) -> Floats:
    return deque(itertools.chain([point], robust_steps(rows, loss, point, spread)), 1)[0]


def robust_steps(rows: RowStore, loss: Loss, point: Floats, spread: float) -> Iterator[Floats]:
    """Steps whitened by the cost's curvature where it stands. The absolute loss is rounded at zero, less and less."""
    finest = 1e-3 if rows.count > 5_000 * len(point) else 1e-5 if rows.count > 200 * len(point) else 1e-9
    widths = spread * np.geomspace(1, finest, 1 - round(np.log10(finest))) if loss.kind == "absolute" else [loss.delta]
    for width in widths:
        smooth = RowCost(rows, Loss(loss.kind, width), 0.0)
        cost = smooth.cost(point)
        for _ in range(200):
            gradient, bowl = np.zeros(len(point)), np.zeros((len(point), len(point)))
            for z, y, w in rows.batches():
                errors = z @ point - y
                gradient += (w * smooth.loss.slope(errors)) @ z
                bent = z * np.sqrt(w * smooth.loss.bend(errors))[:, None]
                bowl += bent.T @ bent
            size = np.sqrt(np.diag(bowl)) + 1e-300
            step = np.linalg.solve(bowl / size / size[:, None] + 1e-13 * np.eye(len(point)), gradient / size) / size
            if gradient @ step / rows.count <= (1e-14 if width == widths[-1] else 1e-3 * (width / spread) ** 2) * cost:
                break
            shorter = (point - step / 3**power for power in range(30))
            if not (found := next(((p, c) for p in shorter if (c := smooth.cost(p)) < cost), None)):
                break
            point, cost = found
            yield point
