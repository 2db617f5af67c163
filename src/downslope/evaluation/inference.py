"""Standard errors, intervals, p-values, VIF and leverage."""

from dataclasses import dataclass
from typing import Literal

from downslope.arrays import Floats
from downslope.model.form import Leverage
from downslope.scanning.moments import Matrix

ErrorKind = Literal["classical", "bayesian", "clustered"]


@dataclass(frozen=True)
class ClassicalInterval:
    """The textbook prediction interval of a plain fit: fitted ± t × spread, widened by `leverage`."""

    spread: float  # σ·√(1 + 1/n), or σ with no intercept
    leverage: Leverage  # over every term of the spec


@dataclass(frozen=True)
class Inference:
    """Arrays over coefficients hold the intercept and then every term of the spec, with NaN for those left out."""

    kind: ErrorKind
    df_resid: float  # rows less (effective) coefficients
    critical: float  # Student's t for a 95% interval; on one less than the clusters, where errors are clustered
    sigma: float
    errors: Floats
    robust_errors: Floats  # HC3; NaN under a penalty
    p_values: Floats
    vif: Floats  # NaN for the intercept, and under a penalty
    edf: tuple[float, ...]  # the effective number of coefficients of each effect
    leverage: Floats  # of the sample's rows; NaN for those left out of the estimate, and under a penalty
    cooks: Floats
    adjusted_r2: float
    condition: float | None  # of the standardised terms; None under a penalty
    groups: str | None  # the column by which errors are clustered
    clusters: int | None
    interval: ClassicalInterval | None  # for a small plain fit without weights or groups

    def standard_errors(self, contrasts: Matrix) -> Floats:
        """Of c·θ for each row c of a dense or sparse matrix over the spec's terms, with or without the intercept."""
        raise NotImplementedError
