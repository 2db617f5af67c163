"""report.md: an analyst can act on its first screen, and a statistician can trust its last."""

from collections.abc import Collection

from downslope.config.addresses import file_name
from downslope.reporting.changes_section import changes_section
from downslope.reporting.checks_sections import checks_section, predictions_section
from downslope.reporting.descent_section import descent_section
from downslope.reporting.details_section import details_section
from downslope.reporting.ledger import ledger
from downslope.reporting.markdown import bullets, paragraphs, prose, text
from downslope.reporting.theta_section import in_units, theta_section
from downslope.runs.review import Review
from downslope.wording import clipped, count, listed, percent, r2_text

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
        "Since the last run": changes_section(review),
        "θ": theta_section(review, pictures),
        "Cost history": descent_section(review.assessment.fit, pictures),
        "How well it predicts": predictions_section(review, pictures),
        "Checks": checks_section(review, pictures),
        "What happened to the data": ledger(review),
        "Details": details_section(review, _findings(review)[_TOP_FINDINGS:]),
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
    return (
        f"On unseen rows, {clipped(model.target, 40)} is typically off by {in_units(model, scores.mae)}, "
        f"{against} (R² {r2_text(scores.r2)})."
    )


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
    return paragraphs(
        [
            f"> **Not published.** {prose(review.failure)} This run does not become the job's model."
            if review.failure
            else None,
            "> **These scores cannot be trusted:** a column gives the target away." if assessment.leaks else None,
            f"**{text(headline(review))}**",
            (f"That is {percent(cut)} less error. " if 0.01 < cut < 0.995 else "")
            + f"The fit uses {rows}, and gradient descent {arrival}.",
            text(f"What matters most: {listed(strongest)}.") if len(strongest) > 1 and cut > 0.02 else None,
            pictures.get("fit.png"),
        ]
    )


def _findings(review: Review) -> list[str]:
    return [f"{prose(finding.message)} (`{finding.code}`)" for finding in review.assessment.findings]
