"""report.md: an analyst can act on its first screen, and a statistician can trust its last."""

import shlex
from collections.abc import Collection
from importlib.metadata import version

import numpy as np

from downslope.addresses import file_name, shown
from downslope.cleaning.columns import Number, numbers
from downslope.descent.losses import FORMULAS
from downslope.history.review import Review
from downslope.jobs import is_example
from downslope.reporting.ledger import ledger
from downslope.reporting.markdown import block, bullets, paragraphs, prose, table, text
from downslope.reporting.theta_section import in_units, shown_places, theta_section
from downslope.settings import option
from downslope.version import VERSION
from downslope.words import clipped, count, figure, listed, percent, short

_TOP_FINDINGS = 5
_CAPTIONS = {
    "fit.png": "The data and the fitted line",
    "effects.png": "The effect of each column",
    "curves.png": "How the prediction bends along each column",
    "cost.png": "The cost at each iteration, and its gap to the minimum",
    "bowl.png": "The cost as a function of θ, with the path of descent",
    "steps.png": "The steps shrinking as the minimum nears",
    "compare.png": "Cost curves of several learning rates and optimisers",
    "predicted.png": "Predicted against actual, out-of-fold",
    "checks.png": "Checks of the residuals",
}


def title(review: Review) -> str:
    return f"{review.name}: predicting {clipped(review.assessment.model.target, 40)}"


def write_report(review: Review, drawn: Collection[str]) -> str:
    pictures = {name: f"![{_CAPTIONS[name]}]({name})" for name in drawn}
    sections = {
        "Verdict": _verdict(review, pictures),
        "Needs attention": bullets(_findings(review)[:_TOP_FINDINGS]),
        "Since the last run": _since(review),
        "θ": theta_section(review, pictures),
        "Cost history": _cost_history(review, pictures),
        "How well it predicts": _predictions(review, pictures),
        "Checks": _checks(review, pictures),
        "What happened to the data": ledger(review),
        "Details": _details(review),
    }
    byline = text(
        f"{file_name(review.settings.source) or review.name} · {review.time.day} {review.time:%B %Y, %H:%M} UTC"
    )
    return (
        paragraphs(
            [f"# {text(title(review))}", byline, *(f"## {name}\n\n{body}" for name, body in sections.items() if body)]
        )
        + "\n"
    )


def headline(review: Review) -> str:
    """The verdict in one plain sentence."""
    scores, model = review.assessment.validation, review.assessment.model
    if scores.mae is None:
        return "There are too few rows to test on any that the fit has not seen."
    against = f"against {in_units(model, scores.baseline_mae)} for guessing the average"
    return f"On unseen rows, {clipped(model.target, 40)} is typically off by {in_units(model, scores.mae)}, {against} (R² {r2_text(scores.r2)})."


def r2_text(r2: float | None) -> str:
    return "n/a" if r2 is None else f"{r2:.3f}" if r2 > -100 else figure(r2, 2)


def _verdict(review: Review, pictures: dict[str, str]) -> str:
    assessment = review.assessment
    fit, scores = assessment.fit, assessment.validation
    tally, steps = fit.problem.scanned.tally, count(fit.history.iterations, "iteration")
    rows = (
        f"all {count(tally.used, 'row')}"
        if not tally.unused
        else f"{tally.used:,} of {count(tally.used + tally.unused, 'row')}"
    )
    arrival = f"reached the minimum in {steps}" if fit.converged else f"stopped short of the minimum after {steps}"
    cut = 1 - scores.mae / scores.baseline_mae if scores.mae is not None and scores.baseline_mae else 0
    strongest = [clipped(effect.column, 40) for effect in review.effects[:3]]
    leak = any(finding.code == "leak" for finding in assessment.findings)
    return paragraphs(
        [
            f"> **Not published.** {prose(review.failure)} This run does not become the job's model."
            if review.failure
            else None,
            "> **These scores cannot be trusted:** a column gives the target away." if leak else None,
            f"**{text(headline(review))}**",
            (f"That is {percent(cut)} less error. " if 0.01 < cut < 0.995 else "")
            + f"The fit uses {rows}, and gradient descent {arrival}.",
            text(f"What matters most: {listed(strongest)}.") if len(strongest) > 1 and cut > 0.02 else None,
            pictures.get("fit.png"),
        ]
    )


def _findings(review: Review) -> list[str]:
    return [f"{prose(finding.message)} (`{finding.code}`)" for finding in review.assessment.findings]


def _since(review: Review) -> str:
    if not (changes := review.changes):
        return ""
    earlier, now = changes.earlier, review.result
    when = f"the run of {text(str(earlier.get('run', ''))[:10])}" + (
        "" if earlier.get("passed", True) else ", which was not published"
    )
    keys = changes.other_settings
    if changes.same_data and not keys:
        return f"The data and the settings are unchanged since {when}."
    data = (
        "The data is unchanged"
        if changes.same_data
        else "The data has changed"
        if not keys
        else "The data or its reading has changed"
    )
    settings = (
        f" These settings differ: {listed([option(key) for key in keys])}." if keys else " The settings are the same."
    )
    rows = [
        ["Rows used", f"{earlier['rows']['used']:,}", f"{now['rows']['used']:,}"],
        ["Typical error", figure(earlier["validation"].get("mae")), figure(now["validation"]["mae"])],
        ["R²", r2_text(earlier["validation"].get("r2")), r2_text(now["validation"]["r2"])],
        *(
            [f"θ of {text(clipped(name, 50))}", figure(before), figure(after)]
            for name, before, after in changes.moved[:8]
        ),
    ]
    moved = (
        f"{count(len(changes.moved), 'coefficient')} moved beyond {'its' if len(changes.moved) == 1 else 'their'} uncertainty."
        if changes.moved
        else "No coefficient moved beyond its uncertainty."
    )
    remarks = [
        moved if changes.same_scale else "The target or its scale has changed, so θ cannot be compared.",
        *([f"New terms: {listed(changes.added)}."] * bool(changes.added)),
        *([f"Terms that are gone: {listed(changes.removed)}."] * bool(changes.removed)),
        *([f"Drift in {drift}." for drift in changes.drifted[:8]] or ["No input drifted."]),
    ]
    return paragraphs(
        [
            f"{data} since {when}. {prose(settings)}",
            table(["", "Before", "Now"], rows, "lrr"),
            bullets(map(text, remarks)),
        ]
    )


def _cost_history(review: Review, pictures: dict[str, str]) -> str:
    fit, settings = review.assessment.fit, review.settings
    costs, lowest, last = fit.history.costs, fit.goal.cost, fit.history.iterations
    unit = "epoch" if fit.optimizer in ("minibatch", "sgd") else "iteration"
    name = {"momentum": "Nesterov momentum with restart", "adam": "Adam", "sgd": "Stochastic descent"}.get(
        fit.optimizer, f"{fit.optimizer.capitalize()} descent"
    )
    cost = (
        FORMULAS[settings.cost]
        + (f" with δ = {short(fit.course.loss.delta)}" if settings.cost == "huber" else "")
        + (" plus the penalty" if fit.penalty else "")
    )
    stop = "it had reached the minimum" if fit.converged else "its budget ran out"
    stop = stop if settings.iterations is None else "--iterations said so"
    whitened = (
        f" That includes {count(fit.whitened_steps, 'closing step')} in whitened coordinates, which settle the last digits."
        if fit.whitened_steps
        else ""
    )
    if last == 1 and fit.converged:
        whitened = " One step is enough here, as scaling has made the cost's bowl perfectly round."
    at = np.unique(np.concatenate([[0], np.geomspace(1, max(last, 1), 9).round()]).astype(int).clip(0, last))
    rows = [[f"{i:,}", figure(costs[i], 6), figure(fit.history.gaps[i], 3)] for i in at.tolist()]
    return paragraphs(
        [
            prose(
                f"{name} minimised J = {cost}, at learning rate {short(fit.rate)} ({fit.why_rate}). "
                f"It stopped after {count(last, unit)}, because {stop}.{whitened} The cost went from {figure(costs[0], 5)} to "
                f"{figure(costs[-1], 5)}, and the true minimum, found separately, is {figure(lowest, 5)}. The predictions differ from "
                f"those at the minimum by {figure(fit.distance, 2)} of the target's standard deviation."
            ),
            *(pictures.get(name) for name in ("cost.png", "bowl.png", "steps.png", "compare.png")),
            table([unit.capitalize(), "Cost", "Gap to the minimum"], rows, "rrr"),
        ]
    )


def _predictions(review: Review, pictures: dict[str, str]) -> str:
    scores, model, problem = review.assessment.validation, review.assessment.model, review.assessment.fit.problem
    if scores.mae is None:
        return ""
    actual, group = numbers(problem.sample.values, model.target), model.plan.group
    how = "Each row was predicted by a fit to the other folds"
    if group:
        timed = isinstance(group, Number) and group.date_order
        how = (
            f"Each period of {group.name} was predicted by a fit to the earlier ones"
            if timed
            else f"Each {group.name} was predicted by a fit that never saw it"
        )
    exact = "" if model.form.log_target else "; R² and the root mean square are of all rows"
    sampled = (
        ""
        if problem.scanned.complete
        else f" The typical error, the pictures and the rows below are from a random sample of {problem.sample.rows:,} rows{exact}."
    )
    misses = np.nan_to_num(scores.predictions - actual)
    worst = [
        [
            text(problem.scanned.place_of(row)),
            figure(actual[row]),
            figure(scores.predictions[row]),
            figure(misses[row]),
        ]
        for row in np.argsort(-np.abs(misses), kind="stable")[:5].tolist()
        if abs(misses[row]) > 1e-9 * actual.std()
    ]
    return paragraphs(
        [
            text(
                f"{how}, in {count(scores.folds, 'fold')}. The typical (mean absolute) error is {in_units(model, scores.mae)}, the root mean square "
                f"error {in_units(model, scores.rmse)}, and R² {r2_text(scores.r2)}.{sampled}"
            ),
            pictures.get("predicted.png"),
            table(["Worst rows", "Actual", "Predicted", "Miss"], worst, "lrrr") if worst else None,
        ]
    )


def _checks(review: Review, pictures: dict[str, str]) -> str:
    if "checks.png" not in pictures:
        return ""
    captions = [
        "**Residuals** should lie evenly about zero, with a flat line. A bow means a missing curve.",
        "**Spread** should be level. A rising line means that larger predictions miss by more.",
        "**Normal Q-Q** should follow the line. Ends that peel away mean more large misses than a bell curve has.",
        "**Influence** should stay below 1. A row above that moves θ on its own.",
    ]
    return paragraphs([pictures["checks.png"], bullets(captions if review.assessment.inference else captions[:3])])


def _details(review: Review) -> str:
    assessment = review.assessment
    fit, inference, scanned = assessment.fit, assessment.inference, assessment.fit.problem.scanned
    facts, statistics = [f"R² on the fitted rows: {r2_text(assessment.residuals.training_r2)}."], None
    if inference:
        names, vif = ["(intercept)", *fit.problem.names], [None, *inference.vif]
        rows = [
            [
                text(clipped(names[i], 60)),
                figure(inference.errors[i]),
                figure(inference.robust_errors[i]),
                _p_value(inference.p_values[i]),
                figure(vif[i], 3) if i else "",
            ]
            for i in [0] * fit.problem.intercept + [place + 1 for place in shown_places(review)]
        ]
        statistics = table(["Term", "Standard error", "Robust (HC3)", "p", "VIF"], rows, "lrrrr")
        scale = " on the log scale" * assessment.model.form.log_target + ", measured about zero" * (
            not fit.problem.intercept
        )
        facts.append(
            f"Adjusted R²{scale}: {r2_text(inference.adjusted_r2)}, with {inference.freedom:,} degrees of freedom. Condition number of the standardised terms: {figure(inference.condition, 3)}."
        )
        facts += ["Robust errors and influence are estimated from a sample."] * (not scanned.complete)
        facts += [
            "The form was chosen on these rows, so the intervals are a little narrow and the p-values a little small."
        ] * (review.result["form"] == "auto")
    if scanned.cached_files:
        facts.append(
            f"Unchanged, and so not read again: {scanned.cached_files:,} of {count(len(scanned.source.files), 'file')}."
        )
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pyarrow"))
    facts.append(f"Data hash {review.result['data_hash']}. Downslope {VERSION}, {libraries}.")
    more = _findings(review)[_TOP_FINDINGS:]
    return paragraphs(
        [
            statistics,
            bullets(map(text, facts)),
            (more and "Further findings:\n\n" + bullets(more)) or None,
            "To repeat this run:",
            block(command(review)),
        ]
    )


def _p_value(value: float) -> str:
    return "n/a" if np.isnan(value) else "&lt; 0.0001" if value < 1e-4 else figure(value, 2)


def command(review: Review) -> str:
    settings = review.settings
    words = ["downslope", "run", str(settings.name) if is_example(settings.source) else shown(settings.source)]
    for key, value in (settings.of_the_fit() | settings.model_dump(include={"compare"}, exclude_defaults=True)).items():
        values = (
            []
            if value is True
            else list(map(str, value))
            if isinstance(value, list)
            else [str(value).replace("\t", "tab")]
        )
        dashed = any(each.startswith("-") for each in values)
        words += [f"{option(key)}={each}" for each in values] if dashed else [option(key), *values]
    return shlex.join(words)
