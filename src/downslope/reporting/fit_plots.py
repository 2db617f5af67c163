"""Pictures of the fit: the line, the effects, the predictions and the checks."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from downslope.arrays import Floats
from downslope.cleaning.columns import Number, numbers
from downslope.evaluation.assessment import Assessment
from downslope.evaluation.effects import Effect
from downslope.prediction.model import Model
from downslope.reporting.canvas import BLUE, GREY, ORANGE, dated, describe, label, logarithmic, panels, scatter

_SEGMENTS = 100  # up to this many rows, each residual is drawn
_BARS = 18


def titled(column: Number) -> str:
    return f"{column.name} ({column.unit})" if column.unit and column.part == "all" else column.name


def only_feature(model: Model) -> Number | None:
    inputs = list(model.inputs.values())
    return inputs[0] if len(inputs) == 1 and isinstance(inputs[0], Number) and inputs[0].varies else None


def data_and_line(assessment: Assessment, column: Number) -> Figure:
    model, fit = assessment.model, assessment.fit
    values = fit.problem.sample.values
    present = ~np.isnan(numbers(values, column.name))
    x, y = numbers(values, column.name)[present], numbers(values, model.target)[present]
    figure, (axes,) = panels(height=3.8)
    if len(x) <= _SEGMENTS:
        axes.vlines(
            x, y, model.in_units(assessment.residuals.fitted[present]), color=GREY, linewidth=0.8, label="residuals"
        )
    scatter(axes, x, y)
    grid = np.linspace(column.low, column.high, 200)
    design = model.design({column.name: grid}, len(grid))
    axes.plot(grid, model.in_units(model.fitted(design)), color=ORANGE, linewidth=2, label="fitted line")
    if not fit.converged:
        axes.plot(
            grid,
            model.in_units(fit.best.intercept + design.combine(model.terms, fit.best.slopes)),
            "--",
            color=GREY,
            label="best line",
        )
    elif fit.course.settings.robust:
        squared = fit.course.least_squares
        axes.plot(
            grid,
            model.in_units(squared.intercept + design.combine(model.terms, squared.slopes)),
            "--",
            color=GREY,
            label="best line for a squared cost",
        )
    if column.date_order:
        dated(axes.xaxis)
    rising = model.fitted(design)[-1] >= model.fitted(design)[0]
    axes.legend(loc="upper left" if rising else "upper right")
    describe(axes, "The data and the fit", titled(column), titled(model.plan.target))
    return figure


def _shown(model: Model, sizes: Floats) -> Floats:
    return 100 * np.expm1(np.minimum(sizes, 50)) if model.form.log_target else sizes


def _change_of(model: Model) -> str:
    return f"change in {model.target} (%)" if model.form.log_target else f"change in {titled(model.plan.target)}"


def effects(model: Model, found: list[Effect]) -> Figure:
    bars = [(effect.column, bar) for effect in found for bar in effect.bars][:_BARS]
    names = [f"{label(column, 24)}: {label(bar.words.replace(' rather than ', ' vs '), 30)}" for column, bar in bars]
    widest = max(sum(1 if sign.isascii() else 1.2 if sign < "\u2e80" else 1.8 for sign in name) for name in names)
    figure, (axes,) = panels(height=1.3 + 0.25 * len(bars), left=min(4.9, 0.3 + 0.074 * widest))
    sizes, margins = np.array([bar.size for _, bar in bars]), np.array([bar.margin or 0.0 for _, bar in bars])
    places = -np.arange(len(bars))
    axes.barh(places, _shown(model, sizes), 0.62, color=np.where(sizes > 0, BLUE, ORANGE), alpha=0.85)
    if margins.any():
        axes.hlines(
            places, _shown(model, sizes - margins), _shown(model, sizes + margins), color="#1C2430", linewidth=1.3
        )
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(places, names, color="#1C2430", fontsize=9)
    axes.set_ylim(0.3 - len(bars), 0.7)
    axes.grid(False, axis="y")
    axes.use_sticky_edges = False
    describe(axes, "Effects, with 95% intervals" if margins.any() else "Effects", _change_of(model), "")
    return figure


def curves(model: Model, found: list[Effect]) -> Figure:
    columns = min(len(found), 2 if len(found) == 4 else 3)
    figure, cells = panels(columns, -(-len(found) // columns), height=2.4, width=8 if columns > 1 else 5)
    for axes in cells[len(found) :]:
        axes.remove()
    for place, (axes, effect) in enumerate(zip(cells, found, strict=False)):
        column = model.plan.columns[effect.column]
        assert effect.curve and isinstance(column, Number)
        axes.plot(effect.curve[0], _shown(model, effect.curve[1]), color=BLUE, linewidth=2)
        axes.axhline(0, color=GREY, linewidth=0.8)
        if model.form.log_target:
            axes.yaxis.set_major_formatter(
                FuncFormatter(lambda value, _: f"{value:+g}%".replace("-", "−") if value else "0")
            )
        if column.date_order:
            dated(axes.xaxis)
            axes.locator_params("x", nbins=2)
        describe(axes, "", titled(column), "" if place % columns else f"change in {model.target}")
    return figure


def predicted_against_actual(assessment: Assessment) -> Figure:
    model, predictions = assessment.model, assessment.validation.predictions
    tested = ~np.isnan(predictions)
    x, y = predictions[tested], numbers(assessment.fit.problem.sample.values, model.target)[tested]
    figure, (axes,) = panels(height=4.0, width=5.6)
    log = model.form.log_target and y.max() > 10 * y.min()
    scatter(axes, x, y, log)
    ends = [min(x.min(), y.min()), max(x.max(), y.max())]
    axes.plot(ends, ends, color=ORANGE, linewidth=1.2, label="a perfect prediction")
    if log:
        logarithmic(axes, "x")
        logarithmic(axes, "y")
    axes.legend(loc="upper left")
    name = label(titled(model.plan.target), 24) + (", log scale" if log else "")
    describe(axes, "Predictions for unseen rows", f"predicted {name}", f"actual {name}")
    return figure


def _trend(x: Floats, y: Floats) -> tuple[list[float], list[float]]:
    bins = np.array_split(np.argsort(x), max(2, min(20, int(len(x) ** 0.5 / 2))))
    return [x[rows].mean() for rows in bins], [y[rows].mean() for rows in bins]


def checks(assessment: Assessment) -> Figure:
    from scipy.special import ndtri

    model, inference = assessment.model, assessment.inference
    fitted, errors = assessment.residuals.fitted, assessment.residuals.errors
    scaled = errors / (errors.std() or 1)
    name = f"fitted log({model.target})" if model.form.log_target else f"fitted {titled(model.plan.target)}"
    figure, cells = panels(2, 2, height=2.7) if inference else panels(3, height=2.7)
    for axes, y, title, axis in (
        (cells[0], errors, "Residuals", "actual − fitted"),
        (cells[1], np.sqrt(np.abs(scaled)), "Spread", "√|standardised residual|"),
    ):
        scatter(axes, fitted, y)
        if len(y) >= 40:
            axes.plot(*_trend(fitted, y), color=ORANGE, linewidth=1.6)
        describe(axes, title, name, axis)
    cells[0].axhline(0, color=GREY, linewidth=0.8)
    count = len(errors)
    ranks = np.unique(
        np.concatenate(
            [np.linspace(0, count - 1, 300), np.arange(min(count, 100)), count - 1 - np.arange(min(count, 100))]
        ).astype(int)
    )
    expected = ndtri((ranks + 0.5) / count)
    scatter(cells[2], expected, np.sort(scaled)[ranks])
    cells[2].plot(expected[[0, -1]], expected[[0, -1]], color=ORANGE, linewidth=1.2)
    describe(cells[2], "Normal Q-Q", "normal quantile", "standardised residual")
    if inference:
        known = ~np.isnan(inference.leverage)
        scatter(cells[3], inference.leverage[known], inference.cooks[known])
        if np.nanmax(inference.cooks) > 0.5:
            cells[3].axhline(1, color=ORANGE, linestyle="--", linewidth=1.2)
        describe(cells[3], "Influence", "leverage", "Cook's distance")
    return figure
