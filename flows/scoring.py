"""The scoring flow, for rows that need prices more often than the model needs training."""

from typing import Any

from downslope.flows.server.form import SettingsForm
from downslope.flows.server.served_flow import served_flow
from downslope.tasks.context import current_context
from downslope.tasks.score import score


@served_flow("downslope-scoring")
def score_rows(settings: SettingsForm) -> dict[str, Any]:
    """Prices the `score` rows with the job's current model, into `output`. Returns how many, and by which run."""
    return score(settings, current_context().progress).model_dump(mode="json")
