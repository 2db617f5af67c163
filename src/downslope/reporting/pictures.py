"""The plot stage: which pictures a report gets."""

from collections.abc import Callable, Iterator

from matplotlib.figure import Figure

from downslope.reporting import descent_plots, fit_plots
from downslope.reporting.canvas import png, styled
from downslope.runs.review import Review

Drawing = Callable[[], Figure]


def draw_pictures(review: Review) -> dict[str, bytes]:
    with styled():
        return {name: png(drawing()) for name, drawing in _drawings(review)}


def _drawings(review: Review) -> Iterator[tuple[str, Drawing]]:
    assessment = review.assessment
    fit, model = assessment.fit, assessment.model
    bends = {f.column for term in model.terms for f in term if f.hinge or f.log is not None or f.power > 1}
    if column := fit_plots.only_feature(model):
        yield "fit.png", lambda: fit_plots.data_and_line(assessment, column)
    if review.effects:
        yield "effects.png", lambda: fit_plots.effects(model, review.effects)
    if (bent := [effect for effect in review.effects if effect.curve and effect.column in bends][:6]) and not column:
        yield "curves.png", lambda: fit_plots.curves(model, bent)
    yield "cost.png", lambda: descent_plots.cost_history(fit)
    if descent_plots.drawable(fit):
        yield "bowl.png", lambda: descent_plots.cost_bowl(fit)
    if fit.history.path is not None and fit.history.iterations > 3:
        yield "steps.png", lambda: descent_plots.shrinking_steps(fit)
    if fit.comparison:
        yield "compare.png", lambda: descent_plots.comparison(fit)
    if assessment.validation.mae is not None:
        yield "predicted.png", lambda: fit_plots.predicted_against_actual(assessment)
    if fit.problem.sample.rows >= 8 and assessment.residuals.training_r2 < 1 - 1e-12:
        yield "checks.png", lambda: fit_plots.checks(assessment)
