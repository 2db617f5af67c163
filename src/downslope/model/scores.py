"""How well the predictions met the rows whose target was known."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from downslope.arrays import as_floats, flat
from downslope.wording import count, figure, percent


@dataclass
class Scores:
    """Running sums over the predicted rows."""

    rows: int = 0
    known: int = 0  # the rows with a residual
    residual_sum: float = 0.0
    absolute_sum: float = 0.0
    bounded: int = 0  # those of them with an interval
    covered: int = 0

    def add(self, outputs: pa.Table) -> None:
        """Counts a batch of outputs, which has the column `residual` if the input held the target."""
        self.rows += len(outputs)
        if "residual" not in outputs.column_names:
            return
        prediction, lower, upper, residual = (
            as_floats(flat(outputs[name])) for name in ("prediction", "lower", "upper", "residual")
        )
        known = ~np.isnan(residual)
        self.known += int(np.count_nonzero(known))
        self.residual_sum += float(residual[known].sum())
        self.absolute_sum += float(np.abs(residual[known]).sum())
        self.bounded += int(np.count_nonzero(known & ~np.isnan(lower)))
        self.covered += int(np.count_nonzero((lower - prediction <= residual) & (residual <= upper - prediction)))

    def sentence(self, target: str, level: float) -> str:
        """The error, the bias and the coverage. There must be a known row."""
        bias = self.residual_sum / self.known
        said = (
            f"On {count(self.known, 'row')} with a known {target}: "
            f"mean absolute error {figure(self.absolute_sum / self.known)}; "
            f"bias {figure(abs(bias))} (predictions too {'low' if bias > 0 else 'high'} on average)"
        )
        if not self.bounded:
            return f"{said}."
        return f"{said}; coverage {percent(self.covered / self.bounded)} for the {100 * level:.6g}% interval."
