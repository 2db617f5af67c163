"""The evaluate stage: the model, its scores and its findings."""

from dataclasses import dataclass

import numpy as np

from downslope.cleaning.columns import numbers
from downslope.descent.training import Fit
from downslope.evaluation.data_findings import data_findings
from downslope.evaluation.findings.finding import Finding, worst_first
from downslope.evaluation.fit_findings import Residuals, fit_findings
from downslope.evaluation.inference import Inference, infer
from downslope.evaluation.leaks import find_leaks
from downslope.evaluation.validation import Validation, prediction_interval, smearing_factor, validate
from downslope.prediction.model import Model


@dataclass(frozen=True)
class Assessment:
    fit: Fit
    model: Model
    validation: Validation
    inference: Inference | None
    residuals: Residuals
    findings: list[Finding]

    @property
    def leaks(self) -> bool:
        return any(finding.code == "leak" for finding in self.findings)


def assess(fit: Fit) -> Assessment:
    problem, settings = fit.problem, fit.course.settings
    model = Model(
        plan=problem.scan.plan,
        form=problem.scanned.form,
        terms=problem.terms,
        intercept=fit.line.intercept if problem.intercept else None,
        theta=dict(zip(problem.names, (fit.line.slopes + 0.0).tolist(), strict=True)),
        smearing=smearing_factor(fit),
        settings=settings.of_the_fit(),
    )
    validation, inference = validate(fit, model), infer(fit)
    fitted, actual = model.fitted(problem.sample), numbers(problem.sample.values, model.target)
    r2 = 1 - fit.mean_square / float(problem.moments.deviation[-1]) ** 2
    if model.form.log_target:
        r2 = 1 - float(np.mean((model.in_units(fitted) - actual) ** 2) / (actual.var() or 1))
    misses, weights = problem.scan.target(problem.sample.values) - fitted, problem.scan.weights(problem.sample.values)
    residuals = Residuals(fitted, misses if weights is None else misses * np.sqrt(weights / weights.mean()), r2)
    findings = worst_first(
        [
            *find_leaks(fit),
            *data_findings(problem.scanned, settings),
            *fit_findings(fit, validation, inference, residuals),
        ]
    )
    errors = inference.errors[1:].tolist() if inference else [None] * len(problem.terms)
    model = model.replace(
        interval=prediction_interval(fit, model, validation, inference is not None),
        standard_errors=dict(zip(problem.names, errors, strict=True)),
        validation={"r2": validation.r2, "mae": validation.mae, "rmse": validation.rmse},
        findings=tuple({"code": finding.code, "message": finding.message} for finding in findings),
        cost_history=fit.history.costs.tolist(),
    )
    return Assessment(fit, model, validation, inference, residuals, findings)
