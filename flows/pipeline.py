"""The flow: the whole pipeline on one screen."""

from typing import Any

from downslope import stages
from downslope.config.settings import Settings
from downslope.errors import TrainingError
from downslope.flows.served import served_flow
from downslope.tasks.clean import clean
from downslope.tasks.evaluate import evaluate
from downslope.tasks.load import load
from downslope.tasks.plot import plot
from downslope.tasks.report import report
from downslope.tasks.scale import scale
from downslope.tasks.stage import Opaque, RunContext, watcher
from downslope.tasks.train import train


@served_flow
def regression(settings: Settings) -> dict[str, Any]:
    """Fits a linear model to a table by gradient descent, and writes its report. Returns result.json."""
    with stages.open_job(settings, watcher.get(RunContext()).progress) as opened:
        job = Opaque(opened)
        source = load(job)
        draft = clean(job, source)
        scanned = scale(job, draft)
        fit = train(job, scanned)
        review = evaluate(job, fit)
        pictures = plot(job, review)
        result = report(job, review, pictures).content
    if result["failure"]:
        raise TrainingError(result["failure"])
    return result
