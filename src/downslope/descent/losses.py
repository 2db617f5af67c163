"""What one row's error costs. A cost is the weighted mean of a loss, times a multiplier."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from downslope.arrays import Floats
from downslope.config.settings import Cost

FORMULAS: dict[Cost, str] = {
    "half-mse": "Σe²/2m",
    "mse": "Σe²/m",
    "sse": "Σe²",
    "mae": "Σ|e|/m",
    "huber": "the mean Huber loss",
}


def cost_multiplier(cost: Cost, weight: float) -> float:
    """What turns the mean loss into this cost, on rows whose weights sum to `weight`."""
    return {"mse": 2.0, "sse": 2.0 * weight}.get(cost, 1.0)


@dataclass(frozen=True)
class Loss:
    """`delta` is where the Huber loss turns linear, or how widely the absolute loss is rounded at zero."""

    kind: Literal["squared", "huber", "absolute"] = "squared"
    delta: float = 0.0

    def value(self, errors: Floats) -> Floats:
        """The loss of each error."""
        if self.kind == "absolute":
            return np.sqrt(errors * errors + self.delta**2) if self.delta else np.abs(errors)
        slope = self.slope(errors)
        return slope * (errors - slope / 2)

    def slope(self, errors: Floats) -> Floats:
        """Its first derivative."""
        if self.kind == "absolute":
            return errors / self.value(errors) if self.delta else np.sign(errors)
        return np.clip(errors, -self.delta, self.delta) if self.kind == "huber" else errors

    def curvature(self, errors: Floats) -> Floats:
        """The second derivative of a robust loss, kept above zero so that Newton's step is finite."""
        if self.kind == "absolute":
            value = self.value(errors)
            return ((self.delta / value) ** 2 + 1e-9) / value
        size = np.maximum(np.abs(errors), self.delta)
        return np.where(size > self.delta, 1e-3 * self.delta / size, 1.0)
