"""The record of a descent: its cost at every step."""

from dataclasses import dataclass
from typing import Literal

from downslope.arrays import Floats
from downslope.errors import TrainingError

Phase = Literal["descent", "refinement"]


@dataclass(frozen=True)
class CostHistory:
    """Each array has an entry for the start, and then one for each step. Refinement's steps come last."""

    costs: Floats
    gaps: Floats  # to the cost of the reference solution
    steps: Floats  # how far θ moved, in the space in which descent ran
    refinements: int = 0
    thetas: Floats | None = None  # of a small model, in the data's units: a row for each entry
    names: tuple[str, ...] = ()  # of the columns of `thetas`: "(intercept)" if there is one, then the fitted terms

    @property
    def iterations(self) -> int:
        """The number of steps, of descent and of refinement."""
        return len(self.costs) - 1

    @property
    def descent_iterations(self) -> int:
        """The number of steps that the optimiser took."""
        return self.iterations - self.refinements

    @property
    def phases(self) -> list[Phase]:
        """What made each entry."""
        descent: list[Phase] = ["descent"]
        refinement: list[Phase] = ["refinement"]
        return descent * (self.descent_iterations + 1) + refinement * self.refinements


class DivergenceError(TrainingError):
    """The cost ran away. The history lets the run draw its curve all the same; its last entry may not be finite."""

    def __init__(self, message: str, history: CostHistory) -> None:
        super().__init__(message)
        self.history = history

    def __reduce__(self) -> tuple[type["DivergenceError"], tuple[str, CostHistory]]:
        return type(self), (str(self), self.history)
