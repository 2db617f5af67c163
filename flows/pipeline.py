"""The flow: the whole pipeline on one screen."""

from typing import Any

from downslope import stages
from downslope.config.settings import Settings
from downslope.flows.server.served_flow import served_flow
from downslope.tasks.clean import clean
from downslope.tasks.context import current_context
from downslope.tasks.evaluate import evaluate
from downslope.tasks.gate import gate
from downslope.tasks.load import load
from downslope.tasks.plot import plot
from downslope.tasks.report import report
from downslope.tasks.scale import scale
from downslope.tasks.stage import Opaque
from downslope.tasks.train import train


@served_flow("downslope")
def regression(settings: Settings) -> dict[str, Any]:
    """Fits a linear model to a table by gradient descent, and writes its report. Returns result.json."""
    with stages.open_job(settings, current_context().progress) as opened:
        job = Opaque(opened)
        source = load(job)
        draft = clean(job, source)
        scanned = scale(job, draft)
        fit = train(job, scanned)
        review = evaluate(job, fit)
        pictures = plot(job, review)
        result = report(job, review, pictures).content
    gate(result["failure"])
    return result
