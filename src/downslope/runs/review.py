"""Turns an Assessment into the records that a job's history works with."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from downslope.cleaning.account import cleaning_log
from downslope.cleaning.columns import Category, numbers
from downslope.cleaning.log import Note
from downslope.config.settings import Settings
from downslope.evaluation.assessment import Assessment
from downslope.evaluation.effects import Effect, find_effects
from downslope.model.model import Model
from downslope.runs import result as records
from downslope.runs.changes import Changes, summarise_levels, summarise_numbers
from downslope.runs.folder import JobFolder, Record
from downslope.runs.new_rows import RowSample
from downslope.runs.outcome import RunOutcome, judge_run
from downslope.runs.result import INTERCEPT, FitSummary, LevelSummary, NumberSummary

_STRONGEST = 6


@dataclass(frozen=True)
class Review:
    """A judged run, with the assessment that its report is drawn from."""

    name: str
    run: str
    settings: Settings
    assessment: Assessment
    effects: list[Effect]
    result: Record
    changes: Changes | None
    failure: str | None  # why the model is not published
    time: datetime
    outcome: RunOutcome


def review(assessment: Assessment, settings: Settings, folder: JobFolder, current: Model | None) -> Review:
    """Judges a fit against the job's history."""
    summary = fit_summary(assessment, settings)
    outcome = judge_run(summary, assessment.findings, _row_sample(assessment), settings, folder, current)
    result = outcome.result
    return Review(
        name=result.name,
        run=result.run,
        settings=settings,
        assessment=replace(assessment, findings=outcome.findings, model=assessment.model.replace(run=result.run)),
        effects=find_effects(assessment.fit, assessment.inference),
        result=result.as_dict(),
        changes=outcome.changes,
        failure=result.failure,
        time=result.time,
        outcome=outcome,
    )


def fit_summary(assessment: Assessment, settings: Settings) -> FitSummary:
    """The fit's part of result.json."""
    fit, model, scores = assessment.fit, assessment.model, assessment.validation
    scanned, problem = fit.problem.scanned, fit.problem
    tally, point = scanned.tally, fit.history.point.tolist()
    uncertainty = assessment.inference.errors if assessment.inference else scores.wobble
    sizes = abs(fit.line.slopes) * problem.spread[:-1]
    return FitSummary(
        target=model.target,
        form="auto" if model.form.searched else "plain",
        target_transform="log" if model.form.log_target else None,
        smearing=model.smearing,
        penalty=fit.penalty and records.PenaltyUsed(kind=fit.penalty.name, strength=fit.penalty.strength),
        rows=records.Rows(read=tally.used + tally.unused, used=tally.used, dropped=tally.unused),
        intercept=model.intercept,
        theta=model.theta,
        scaled=records.ScaledTheta(
            intercept=point[0] if problem.intercept else None,
            theta=dict(zip(problem.names, point[1:] if problem.intercept else point, strict=True)),
        ),
        standard_errors=model.standard_errors,
        uncertainty=dict(zip([INTERCEPT, *problem.names], uncertainty.tolist(), strict=True)),
        strongest=[problem.names[place] for place in (-sizes).argsort()[:_STRONGEST]],
        training=records.Training(
            optimizer=fit.optimizer,
            learning_rate=fit.rate,
            iterations=fit.history.iterations,
            converged=bool(fit.converged),
            initial_cost=fit.history.costs[0],
            final_cost=fit.history.costs[-1],
            optimal_cost=fit.goal.cost,
            distance=fit.distance,
        ),
        validation=records.Scores(r2=scores.r2, mae=scores.mae, rmse=scores.rmse, baseline_mae=scores.baseline_mae),
        files=records.FileCounts(
            read=len(scanned.source.files) - scanned.cached_files, cached=scanned.cached_files, passes=scanned.passes
        ),
        inputs=_inputs(assessment),
        data_hash=f"{tally.digest:016x}",
        guesses=[_guess(note) for note in cleaning_log(scanned.source, settings, model.plan, tally).notable],
        note=settings.form_note,
    )


def _guess(note: Note) -> str:
    return f"{note.text} (to override: {note.override.worded()})." if note.override else f"{note.text}."


def _inputs(assessment: Assessment) -> dict[str, NumberSummary | LevelSummary]:
    plan, problem = assessment.model.plan, assessment.fit.problem
    rows = problem.moments.count
    summaries: dict[str, NumberSummary | LevelSummary] = {}
    for column in (plan.target, *plan.telling):
        if isinstance(column, Category):
            summaries[column.name] = summarise_levels({level.label: level.rows for level in column.levels}, rows)
        elif not np.isnan(cells := numbers(problem.sample.values, column.name)).all():
            profile = problem.scanned.tally.profiles[column.name]
            mean = profile.total / (profile.rows - profile.gaps)
            summaries[column.name] = summarise_numbers(cells, mean, column.gaps / rows, bool(column.date_order))
    return summaries


def _row_sample(assessment: Assessment) -> RowSample:
    model, problem = assessment.model, assessment.fit.problem
    tally = problem.scanned.tally
    actual = numbers(problem.sample.values, model.target)
    return RowSample(tally.sample, actual, [model.target, *model.input_names], tally.used)
