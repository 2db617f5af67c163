"""Chooses the cost from `objectives.py`, and pairs it with the directly solved minimum that checks descent."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from downslope.arrays import Floats
from downslope.config.settings import DescentSettings
from downslope.descent.losses import Loss, cost_multiplier
from downslope.descent.objectives import Quadratic, RowCost, dense_quadratic, sparse_quadratic
from downslope.descent.problem import Problem
from downslope.descent.reference import direct_minimum
from downslope.descent.refinement import is_worth_refining, refine
from downslope.descent.robust import robust_minimum, robust_pilot
from downslope.descent.row_store import RowStore
from downslope.descent.scaler import Scaler
from downslope.selection.direct import Coefficients

HUBER_DEVIATIONS = 1.345  # 95% as efficient as least squares on normal errors
_CAUTION = 0.05  # the share of a robust cost's expected rise that `robust_gap` counts on
_SHARE_OF_THE_NOISE = 0.3  # of θ's sampling error, within which a stochastic optimiser has arrived
_COST_ROUNDING = 1e-14


@dataclass(frozen=True)
class ReferenceSolution:
    """The minimum, found without descent."""

    coefficients: Coefficients
    point: Floats
    cost: float


@dataclass(frozen=True)
class Landscape:
    """A cost and its minimum. Points are in the scaler's working space."""

    problem: Problem
    scaler: Scaler
    multiplier: float  # of the mean loss
    quadratic: Quadratic  # the squared cost, whichever is minimised
    robust: RowCost | None
    reference: ReferenceSolution
    least_squares: Coefficients
    middle: float  # of the target
    spread: float
    error_spread: float

    @property
    def objective(self) -> Quadratic | RowCost:
        """The cost that is minimised."""
        return self.robust or self.quadratic

    @property
    def loss(self) -> Loss:
        """What one row's error costs."""
        return self.robust.loss if self.robust else Loss()

    @property
    def is_quadratic(self) -> bool:
        """Whether the cost is a squared one, with no lasso."""
        return self.robust is None and self.quadratic.lasso is None

    @cached_property
    def rows(self) -> RowStore:
        """All the rows, scaled."""
        return self.robust.rows if self.robust else RowStore.of(self.problem, self.scaler.working)

    @property
    def reach(self) -> float:
        """How far the target typically is from zero."""
        return math.hypot(self.spread, self.middle)

    @property
    def within_noise(self) -> float:
        """A distance from the minimum that is a small part of what a fresh draw of the rows would move it by."""
        noise = self.error_spread / self.spread * math.sqrt(self.problem.size / self.problem.moments.count)
        return _SHARE_OF_THE_NOISE * noise

    def robust_gap(self, distance: float) -> float:
        """Rather less than a robust cost rises over this distance from its minimum, where its bottom is not flat."""
        away, loss = distance * self.spread, self.loss
        share = min(1.0, away / self.error_spread)  # of the rows whose errors change sign on the way
        slope = share if loss.kind == "absolute" else min(away, share * loss.delta)
        return _CAUTION * slope * away + _COST_ROUNDING * self.reference.cost

    def length(self, step: Floats) -> float:
        """How far a step moves the predictions, as a share of the target's spread."""
        relative = step / self.spread
        return math.sqrt(abs(relative @ (self.quadratic.metric @ relative)))

    def distance(self, point: Floats) -> float:
        """From the minimum, in the same measure."""
        return self.length(point - self.reference.point)


def build_landscape(problem: Problem, scaler: Scaler, settings: DescentSettings) -> Landscape:
    """Sets the cost up, and solves for its minimum directly."""
    multiplier = cost_multiplier(settings.cost, problem.moments.weight)
    if scaler.blocks and problem.data.spec.is_additive:
        quadratic = sparse_quadratic(problem, multiplier, scaler.penalty)
    else:
        quadratic = dense_quadratic(problem, scaler.working, multiplier, scaler.penalty, scaler.factor)
    best, point = _least_squares(problem, scaler)
    cost, error = quadratic.cost(point), problem.mean_squared_error(best)
    if scaler.factor and not settings.robust and is_worth_refining(problem, scaler.factor):
        refined = refine(problem, scaler.factor, best)[-1]
        best, error = refined.coefficients, refined.mean_squared_error
        cost = multiplier * error / 2
    squared = Landscape(
        problem=problem,
        scaler=scaler,
        multiplier=multiplier,
        quadratic=quadratic,
        robust=None,
        reference=ReferenceSolution(best, point, cost),
        least_squares=best,
        middle=float(problem.centre[-1]),
        spread=float(problem.unit[-1]),
        error_spread=math.sqrt(error),
    )
    return _made_robust(squared, settings) if settings.robust else squared


def _least_squares(problem: Problem, scaler: Scaler) -> tuple[Coefficients, Floats]:
    """The minimum of the squared cost and any penalty, in the data's units and as a point."""
    scaling, factor = scaler.working, scaler.factor
    if factor is None:
        best = direct_minimum(problem, scaler.penalty)
    else:
        best = problem.through_centre(factor.inverse @ factor.target * problem.unit[-1] / problem.unit[:-1])
    point = scaling.point_through(best.theta, problem.centre[:-1], float(problem.centre[-1]))
    if factor and scaling.root is factor.root:  # the way there and back would lose the digits of ill-conditioned terms
        point[problem.first_slope :] = factor.target * problem.unit[-1]
    return best, point


def _made_robust(squared: Landscape, settings: DescentSettings) -> Landscape:
    scaling = squared.scaler.working
    pilot = robust_pilot(squared.problem, scaling, squared.reference.point)
    delta = settings.huber_delta or HUBER_DEVIATIONS * pilot.error_spread
    robust = RowCost(squared.rows, Loss("huber", delta) if settings.cost == "huber" else Loss("absolute"))
    point = robust_minimum(robust.rows, robust.loss, pilot.point, pilot.error_spread)
    return replace(
        squared,
        robust=robust,
        reference=ReferenceSolution(scaling.coefficients(point), point, robust.cost(point)),
        middle=pilot.middle,
        spread=pilot.spread,
        error_spread=pilot.error_spread,
    )
