"""Sets a fit beside the job's history: result.json, what changed, and whether the model may be published."""

from dataclasses import dataclass, replace
from datetime import datetime

from downslope.config.settings import Settings
from downslope.evaluation.assessment import Assessment
from downslope.evaluation.effects import Effect, find_effects
from downslope.evaluation.findings.finding import Finding, worst_first
from downslope.prediction.model import Model
from downslope.runs.changes import INTERCEPT, Changes, compare, summarise_inputs
from downslope.runs.folder import JobFolder, Record, run_time
from downslope.runs.gates import failures
from downslope.version import RESULT_FORMAT, VERSION


@dataclass(frozen=True)
class Review:
    name: str
    run: str
    settings: Settings
    assessment: Assessment
    effects: list[Effect]
    result: Record
    changes: Changes | None
    failure: str | None  # why the model is not published

    @property
    def time(self) -> datetime:
        return run_time(self.run)


def review(assessment: Assessment, settings: Settings, folder: JobFolder, current: Model | None) -> Review:
    run = folder.next_run()
    result = _result(assessment, settings, folder, run)
    earlier = folder.last_result()
    if earlier and not earlier.get("passed") and current and current.run:  # a change is news until it is published
        earlier = folder.result(current.run) or earlier
    changes = compare(earlier, result) if earlier else None
    reasons, told = failures(assessment, settings, current), {finding.message for finding in assessment.findings}
    findings = [*assessment.findings, *(Finding("gate", reason) for reason in reasons if reason not in told)]
    if changes and changes.drifted:
        seen = "; ".join(changes.drifted[:2]) + (f"; and {more} more" if (more := len(changes.drifted[2:])) else "")
        findings.append(
            Finding(
                "drift", f"The inputs have drifted since the last run. {seen}. Check that the export is as intended."
            )
        )
    findings = worst_first(findings)
    failure = " ".join(reasons) or None
    result |= {
        "passed": failure is None,
        "failure": failure,
        "findings": [{"code": f.code, "message": f.message} for f in findings],
    }
    model = assessment.model.replace(run=run)
    effects = find_effects(assessment.fit, assessment.inference)
    return Review(
        folder.name,
        run,
        settings,
        replace(assessment, findings=findings, model=model),
        effects,
        result,
        changes,
        failure,
    )


def _result(assessment: Assessment, settings: Settings, folder: JobFolder, run: str) -> Record:
    fit, model, scores = assessment.fit, assessment.model, assessment.validation
    scanned, problem = fit.problem.scanned, fit.problem
    tally, point = scanned.tally, fit.history.point.tolist()
    uncertainty = assessment.inference.errors if assessment.inference else scores.wobble
    sizes = abs(fit.line.slopes) * problem.spread[:-1]
    return {
        "format": RESULT_FORMAT,
        "name": folder.name,
        "run": run,
        "report": (folder.path / run / "report.md").as_posix(),
        "model": (folder.path / run / "model.json").as_posix(),
        "passed": True,
        "failure": None,
        "target": model.target,
        "form": "auto" if model.form.searched else "plain",
        "target_transform": model.target_transform,
        "smearing": model.smearing,
        "penalty": fit.penalty and {"kind": fit.penalty.name, "strength": fit.penalty.strength},
        "rows": {"read": tally.used + tally.unused, "used": tally.used, "dropped": tally.unused},
        "intercept": model.intercept,
        "theta": model.theta,
        "scaled": {
            "intercept": point[0] if problem.intercept else None,
            "theta": dict(zip(problem.names, point[problem.intercept :], strict=True)),
        },
        "standard_errors": model.standard_errors,
        "uncertainty": dict(zip([INTERCEPT, *problem.names], uncertainty.tolist(), strict=True)),
        "strongest": [problem.names[place] for place in (-sizes).argsort()[:6]],
        "training": {
            "optimizer": fit.optimizer,
            "learning_rate": fit.rate,
            "iterations": fit.history.iterations,
            "converged": fit.converged,
            "initial_cost": fit.history.costs[0],
            "final_cost": fit.history.costs[-1],
            "optimal_cost": fit.goal.cost,
            "distance": fit.distance,
        },
        "validation": model.validation | {"baseline_mae": scores.baseline_mae},
        "findings": [],
        "files": {
            "read": len(scanned.source.files) - scanned.cached_files,
            "cached": scanned.cached_files,
            "passes": scanned.passes,
        },
        "inputs": summarise_inputs(assessment),
        "settings": settings.of_the_fit(),
        "data_hash": f"{tally.digest:016x}",
        "sources": folder.source_ids,
        "version": VERSION,
    }
