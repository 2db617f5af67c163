"""How well the model predicts rows that it has not seen."""

from dataclasses import dataclass
from typing import Literal

from downslope.arrays import Floats


@dataclass(frozen=True)
class ForwardTest:
    """The latest rows, predicted from fits to the earlier ones. Arrays are over the tested rows of the sample."""

    column: str
    mae: float
    trend: Literal["carried", "damped", "held"]  # what happens to the trend beyond the last date
    origins: tuple[float, ...]  # the last date of each fit, as a decimal year
    dates: Floats
    actual: Floats
    predictions: Floats


@dataclass(frozen=True)
class Validation:
    """Out-of-fold scores, in the target's own units. A score is None where no fold could be tested."""

    r2: float | None
    mae: float | None
    rmse: float | None
    baseline_mae: float | None  # of guessing the average
    typical_target: float  # the median, beside which the error is shown
    folds: int
    predictions: Floats  # for the sample's rows; NaN for those that no fold tests
    jackknife_se: Floats  # of the intercept and then every term, over the folds
    forward: ForwardTest | None = None
