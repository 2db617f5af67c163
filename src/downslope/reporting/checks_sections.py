"""The report's sections on how well the model predicts, and on its residuals."""

import numpy as np

from downslope.cleaning.columns import Number, numbers
from downslope.reporting.markdown import bullets, paragraphs, table, text
from downslope.reporting.theta_section import in_units
from downslope.runs.review import Review
from downslope.wording import count, figure, r2_text


def predictions_section(review: Review, pictures: dict[str, str]) -> str:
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
        else f" The typical error, the pictures and the rows below are from a random sample of {problem.sample.rows:,} "
        f"rows{exact}."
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
                f"{how}, in {count(scores.folds, 'fold')}. The typical (mean absolute) error is "
                f"{in_units(model, scores.mae)}, the root mean square "
                f"error {in_units(model, scores.rmse)}, and R² {r2_text(scores.r2)}.{sampled}"
            ),
            pictures.get("predicted.png"),
            table(["Worst rows", "Actual", "Predicted", "Miss"], worst, "lrrr") if worst else None,
        ]
    )


def checks_section(review: Review, pictures: dict[str, str]) -> str:
    if "checks.png" not in pictures:
        return ""
    captions = [
        "**Residuals** should lie evenly about zero, with a flat line. A bow means a missing curve.",
        "**Spread** should be level. A rising line means that larger predictions miss by more.",
        "**Normal Q-Q** should follow the line. Ends that peel away mean more large misses than a bell curve has.",
        "**Influence** should stay below 1. A row above that moves θ on its own.",
    ]
    return paragraphs([pictures["checks.png"], bullets(captions if review.assessment.inference else captions[:3])])
