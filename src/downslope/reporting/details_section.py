"""The report's last section: what a statistician asks for, and how to repeat the run."""

from importlib.metadata import version

import numpy as np

from downslope.config.commands import repeat_command
from downslope.reporting.markdown import block, bullets, paragraphs, table, text
from downslope.reporting.theta_section import shown_places
from downslope.runs.review import Review
from downslope.version import VERSION
from downslope.wording import clipped, count, figure, r2_text


def details_section(review: Review, more: list[str]) -> str:
    """`more` are the findings that did not fit at the top."""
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
            for i in ([0] if fit.problem.intercept else []) + [place + 1 for place in shown_places(review)]
        ]
        statistics = table(["Term", "Standard error", "Robust (HC3)", "p", "VIF"], rows, "lrrrr")
        scale = " on the log scale" if assessment.model.form.log_target else ""
        scale += "" if fit.problem.intercept else ", measured about zero"
        facts.append(
            f"Adjusted R²{scale}: {r2_text(inference.adjusted_r2)}, with {inference.freedom:,} degrees of freedom. "
            f"Condition number of the standardised terms: {figure(inference.condition, 3)}."
        )
        if not scanned.complete:
            facts.append("Robust errors and influence are estimated from a sample.")
        if assessment.model.form.searched:
            facts.append("Intervals and p-values take the form as given, though it was chosen on these rows.")
    if scanned.cached_files:
        facts.append(
            f"Unchanged, and so not read again: {scanned.cached_files:,} of {count(len(scanned.source.files), 'file')}."
        )
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "pyarrow"))
    facts.append(f"Data hash {review.result['data_hash']}. Downslope {VERSION}, {libraries}.")
    return paragraphs(
        [
            statistics,
            bullets(map(text, facts)),
            f"Further findings:\n\n{bullets(more)}" if more else None,
            "To repeat this run:",
            block(repeat_command(review.settings)),
        ]
    )


def _p_value(value: float) -> str:
    return "n/a" if np.isnan(value) else "&lt; 0.0001" if value < 1e-4 else figure(value, 2)
