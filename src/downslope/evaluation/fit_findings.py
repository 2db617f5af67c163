"""Findings about the fit. Each is judged by effect size: on enough rows every test is significant."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import numbers
from downslope.descent.losses import robust_spread
from downslope.descent.training import Fit
from downslope.evaluation.findings.finding import Finding, typed
from downslope.evaluation.inference import Inference
from downslope.evaluation.validation import Validation
from downslope.features.terms import is_straight, term_names
from downslope.wording import count, figure, listed, percent, verb


@dataclass(frozen=True)
class Residuals:
    """Of the sample's rows, on the model's own scale. Each error is scaled by the root of its weight."""

    fitted: Floats
    errors: Floats
    training_r2: float  # in the target's own units


def fit_findings(
    fit: Fit, validation: Validation, inference: Inference | None, residuals: Residuals
) -> Iterator[Finding]:
    yield from _redundancy(fit)
    rows, size = fit.problem.moments.count, len(fit.problem.terms) + fit.problem.intercept
    if rows < 10 or (rows < 5 * size and not fit.penalty):
        remedy = "Add rows" + (", choose fewer --features, or give --penalty ridge." if size > 3 else ".")
        yield Finding(
            "few-rows",
            f"{count(rows, 'row')} are few for {count(size, 'coefficient')}, so θ and the scores are rough. {remedy}",
        )
    if not fit.converged:
        yield _shortfall(fit)
        return
    yield from _scores(fit, validation, residuals)
    # The errors of an exact fit are only rounding, and those of a yes-or-no target always form two lines.
    if residuals.training_r2 < 1 - 1e-9 and len(np.unique(fit.problem.scan.target(fit.problem.sample.values))) > 2:
        yield from _curvature(fit, residuals)
        yield from _spread(fit, residuals)
        yield from _lone_rows(fit, inference, residuals)


def _shortfall(fit: Fit) -> Finding:
    settings, history = fit.course.settings, fit.history
    late = np.array(history.costs)[len(history.costs) // 2 :]
    if (
        settings.learning_rate
        and len(late) > 1
        and np.mean(np.diff(late) >= 0) > 0.3
        and settings.method not in ("minibatch", "sgd")
    ):
        remedy = "It is bouncing across the minimum: lower --learning-rate, or leave it out."
    elif settings.method == "auto":
        remedy = "The terms are too much alike: lower --degree, or give a stronger --penalty."
    else:
        remedy = (
            "Leave out --optimizer and --learning-rate"
            if settings.iterations is None
            else "Leave out --iterations to run until it arrives"
        )
        remedy += ", and use --scale standard to get there sooner." if settings.scale == "none" else "."
    return Finding(
        "not-converged",
        f"Descent stopped after {count(history.iterations, 'iteration')} at a cost of {figure(history.costs[-1], 5)}, "
        "and the minimum is "
        f"{figure(fit.goal.cost, 5)}, so θ is not yet the best line. {remedy}",
    )


def _scores(fit: Fit, validation: Validation, residuals: Residuals) -> Iterator[Finding]:
    if validation.r2 is None or validation.mae is None or fit.problem.moments.count < 10:
        return
    if validation.r2 < 0.02 and validation.mae > 0.9 * (validation.baseline_mae or 0):
        remedy = "Check --target, and add columns that bear on it."
        if fit.mean_square < 0.7 * fit.problem.moments.deviation[-1] ** 2 and fit.problem.scan.log_target:
            remedy = "It does fit on the log scale, so a few very large values decide the error; check those rows."
        yield Finding(
            "no-signal",
            f"On unseen rows the model is no better than guessing the average (R² {validation.r2:.3f}). "
            f"Do not act on its predictions. {remedy}",
        )
    if residuals.training_r2 - validation.r2 > 0.2 and residuals.training_r2 > 0.3:
        yield Finding(
            "overfit",
            f"R² is {residuals.training_r2:.2f} on the rows that were fitted, but {validation.r2:.2f} on unseen ones, "
            "so part of θ is "
            "chance. Choose fewer --features, lower --max-levels, or give --penalty ridge.",
        )


def _redundancy(fit: Fit) -> Iterator[Finding]:
    problem = fit.problem
    plain = {column.name for column in problem.scan.plan.features}
    extras = [term for term in problem.scanned.form.extras if term in (problem.scan.terms or ())]
    chosen = term_names(extras, problem.scan.plan.columns)
    # Gap flags that coincide, and parts of the chosen form that overlap, are routine and are only listed.
    repeats = {
        name: others
        for name, others in fit.redundant.items()
        if others and not name.startswith("missing(") and name not in chosen
    }
    if repeats:
        told = [f"{name} repeats {listed(others, 4)}" for name, others in repeats.items()]
        columns = [name for name in repeats if name in plain] or sorted(
            {c for c in plain for name in repeats if name.startswith(f"{c}=")}
        )
        yield Finding(
            "collinear",
            f"{'; '.join(told[:3])}{f'; and so on for {len(told) - 3} more' if len(told) > 3 else ''}. "
            f"{'It was' if len(told) == 1 else 'They were'} dropped, and the others carry the effect. "
            f"To choose for yourself, give --exclude {typed(*columns[:1]) or 'COLUMN'}.",
        )
    straight = [place for place, term in enumerate(problem.terms) if is_straight(term)]
    if 1 < len(straight) < problem.moments.count / 2 and problem.intercept and not fit.course.settings.penalty:
        vif = np.diag(np.linalg.inv(problem.only(straight).standardised()[:-1, :-1] + 1e-14 * np.eye(len(straight))))
        if names := [problem.names[straight[i]] for i in np.argsort(-vif) if vif[i] > 20]:
            yield Finding(
                "collinear",
                f"{listed(names)} {verb(len(names), 'move')} nearly in step with other columns "
                f"(VIF {f'up to {vif.max():,.0f}' if vif.max() < 1e4 else 'over 10,000'}). Predictions are sound, "
                f"but the separate coefficients are not. Try --exclude {typed(names[0])}.",
            )


def _curvature(fit: Fit, residuals: Residuals) -> Iterator[Finding]:
    """How much of the error a parabola would remove, along the fitted values or a strong column."""
    problem, errors = fit.problem, residuals.errors
    strong = np.argsort(-np.abs(fit.line.slopes) * problem.spread[:-1])[:8]
    names = [problem.terms[place][0].column for place in strong if is_straight(problem.terms[place])]
    errors = np.clip(errors, *np.quantile(errors, [0.01, 0.99]))
    shares = {}
    for name, along in ({name: problem.sample.filled(name) for name in names} | {"": residuals.fitted}).items():
        if along.std() > 0 and errors.std() > 0:
            scaled = np.clip((along - along.mean()) / along.std(), -4, 4)
            bow = scaled**2 - np.mean(scaled**2) - scaled * np.mean(scaled**3) / np.mean(scaled**2)
            shares[name] = np.corrcoef(bow, errors)[0, 1] ** 2 if bow.std() > 0.01 else 0.0
    name = max(shares, key=lambda name: round(shares[name], 6), default="")
    if shares and shares[name] > max(0.08, min(15 / len(errors), 0.8)) and len(errors) >= 10:
        target = problem.scan.plan.target
        remedy = (
            f"--curve {typed(name)}"
            if name
            else f"--log {typed(target.name)}"
            if target.low > 0 and not problem.scan.log_target
            else "--degree 2"
        )
        yield Finding(
            "curvature",
            f"The errors bend along {name or 'the predictions'}: "
            f"a curve would remove {percent(shares[name])} of their variance. "
            f"The line is too high in some ranges and too low in others. Try {remedy}.",
        )


def _spread(fit: Fit, residuals: Residuals) -> Iterator[Finding]:
    if len(residuals.errors) < 60 or fit.course.settings.robust:
        return
    low, _, high = (robust_spread(residuals.errors[rows]) for rows in np.array_split(np.argsort(residuals.fitted), 3))
    if min(low, high) > 0 and (ratio := max(low, high) / min(low, high)) > 2 + 60 / len(residuals.errors):
        target = fit.problem.scan.plan.target
        may_log = high > low and target.low > 0 and not fit.problem.scan.log_target
        loud, quiet = ("high", "low") if high > low else ("low", "high")
        harm = (
            "they have most say in θ"
            if fit.penalty
            else "classical standard errors mislead; use the robust ones in theta.csv"
        )
        remedy = f"--log {typed(target.name)}" if may_log else "--weights with a column of precisions"
        yield Finding(
            "uneven-spread",
            f"Errors are {ratio:.1f} times as large for {loud} predictions as for {quiet} ones, so {harm}. "
            f"Try {remedy}.",
        )


def _lone_rows(fit: Fit, inference: Inference | None, residuals: Residuals) -> Iterator[Finding]:
    scanned, errors = fit.problem.scanned, np.abs(residuals.errors)
    if len(errors) < 10 or fit.course.settings.robust:
        return
    # A robust cost does without the search for a form, which may have been worth more.
    remedy = "" if scanned.form.searched else " If the values are real, --cost huber gives them less weight."
    if inference and len(rows := np.flatnonzero(inference.cooks > 1)):
        places = [scanned.place_of(row) for row in rows[np.argsort(-inference.cooks[rows])].tolist()]
        yield Finding(
            "influential",
            f"{count(len(rows), 'row')} alone {verb(len(rows), 'move')} θ a long way "
            f"(Cook's distance up to {figure(float(np.nanmax(inference.cooks)), 2)}): "
            f"{listed(places, 3)}. Check the source for slips.{remedy}",
        )
    far = np.flatnonzero(errors > max(10 * robust_spread(residuals.errors), 3 * float(np.sqrt(np.mean(errors**2)))))
    if len(far) and np.sum(errors[far] ** 2) > 0.1 * np.sum(errors**2):
        worst = int(far[errors[far].argmax()])
        target = scanned.plan.target.name
        yield Finding(
            "outliers",
            f"{count(len(far), 'row')}{'' if scanned.complete else ' of the sample'} {verb(len(far), 'lie')} "
            "over ten typical errors from the fit, the "
            f"furthest on {scanned.place_of(worst)} ({target} {figure(numbers(scanned.values, target)[worst])}). "
            f"No row was deleted; check the source for slips.{remedy}",
        )
