"""`--penalty`: ridge, lasso and the elastic net."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Penalty:
    """Adds strength × Σ (l1_ratio·|bⱼ| + (1 − l1_ratio)·bⱼ²/2) to half the mean squared error.

    bⱼ is the coefficient per standard deviation of its term; indicators stay as 0 and 1.
    In a sum of effects, the sum is over the slopes alone, and comes on top of the effects' own penalties.
    """

    name: str
    strength: float
    l1_ratio: float
    cross_validated: bool  # whether the strength was chosen, not given
