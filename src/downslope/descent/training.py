"""The train stage: from moments to θ by gradient descent, with the cost at every iteration."""

from dataclasses import dataclass
from typing import Literal

from downslope.arrays import Floats
from downslope.config.settings import Cost, Scale
from downslope.descent.history import CostHistory
from downslope.descent.penalty import Penalty
from downslope.descent.surface import CostSurface
from downslope.selection.direct import Coefficients

OptimizerName = Literal["conjugate", "batch", "momentum", "adam", "minibatch", "sgd"]
Stop = Literal["arrived", "iterations", "budget"]  # at the minimum, by --iterations, or with its budget spent
Whitened = Literal["none", "columns", "all"]


@dataclass(frozen=True)
class Training:
    """θ, and the account of how descent found it."""

    coefficients: Coefficients  # an entry for every term of the spec; 0 for those that were left out
    reference: Coefficients  # the minimum, solved directly and apart from descent
    reference_cost: float
    intercept: bool
    terms: tuple[int, ...]  # the places of the fitted terms among the spec's
    names: tuple[str, ...]  # of the fitted terms
    scaled: Coefficients  # θ in the space of `scale`, with an entry for every term of the spec
    redundant: dict[str, list[str]]  # each dropped term, with those that it repeats; none if it is constant
    cost: Cost
    optimizer: OptimizerName  # "conjugate" is momentum whose step and weight are exact: conjugate gradients
    rate: float | None  # None for "conjugate", which has no fixed rate
    why_rate: str  # a phrase, such as "as given"
    scale: Scale  # as asked
    whitened: Whitened  # what descent whitened beyond that: each column's terms, or all terms together
    why_scale: str  # a sentence on the space in which descent ran
    stop: Stop
    why_stopped: str  # a sentence or two, refinement included
    converged: bool
    distance: float  # between the predictions and the reference's, as a share of the target's spread
    penalty: Penalty | None  # the user's
    penalised: bool  # whether the cost holds any penalty, the effects' own included
    huber_delta: float | None
    error_spread: float  # of the errors about the reference; from medians under a robust cost
    mean_squared_error: float  # weighted, on the model's own scale, over the rows that were fitted
    least_squares: Coefficients | None  # under a robust cost
    comparison: dict[str, Floats]  # --compare: the gaps of each trial, named "rate 0.1" or after its optimiser
    history: CostHistory
    surface: CostSurface | None  # for one or two coefficients
