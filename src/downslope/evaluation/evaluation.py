"""What the evaluate stage gives."""

from dataclasses import dataclass

from downslope.evaluation.findings.finding import Finding
from downslope.evaluation.inference import Inference
from downslope.evaluation.residuals import Residuals
from downslope.evaluation.validation import Validation
from downslope.model.model import Model
from downslope.selection.summary import SelectionSummary


@dataclass(frozen=True)
class Evaluation:
    """The finished model, how well it predicts, and what a reader should know before acting on it."""

    model: Model
    validation: Validation
    inference: Inference | None
    residuals: Residuals
    findings: list[Finding]
    selection: SelectionSummary
