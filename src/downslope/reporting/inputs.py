"""All that a report is written from."""

from dataclasses import dataclass

from downslope.cleaning.log import CleaningLog
from downslope.cleaning.schema import Schema
from downslope.config.settings import Settings
from downslope.descent.training import Training
from downslope.effects.spec import ModelSpec
from downslope.evaluation.inference import Inference
from downslope.evaluation.residuals import Residuals
from downslope.evaluation.validation import Validation
from downslope.model.model import Model
from downslope.runs.outcome import RunOutcome
from downslope.scanning.sample import Sample
from downslope.selection.summary import SelectionSummary


@dataclass(frozen=True)
class ReportInputs:
    """The stages' results, side by side."""

    settings: Settings
    schema: Schema
    log: CleaningLog  # whole; the sections show only what may be forwarded
    spec: ModelSpec
    selection: SelectionSummary
    sample: Sample
    training: Training
    model: Model
    validation: Validation
    inference: Inference | None
    residuals: Residuals
    outcome: RunOutcome  # its findings are the final list
    in_memory: bool = False  # whether the table came from Python, and has no address
