"""The select stage: the plain model, unless a sum of effects clearly predicts better."""

import math
from dataclasses import dataclass, replace

import numpy as np

from downslope.arrays import Floats, robust_deviation
from downslope.effects.design import Design
from downslope.effects.spec import ModelSpec, Pilot
from downslope.scanning.folds import Splitter
from downslope.scanning.gram import rough_means
from downslope.selection.additive import Found, Search
from downslope.selection.cross_validation import CVResult, approximate_held_out, held_out
from downslope.selection.noise import looks_like_noise
from downslope.selection.penalties import Candidate, PenalisedFit
from downslope.selection.plain import plain_spec
from downslope.selection.request import FormRequest
from downslope.selection.rows import TrainingRows
from downslope.selection.screening import unit_of
from downslope.selection.summary import SelectionSummary, Step

FEWEST_ROWS = 12  # cross-validation on fewer cannot tell one form from another
NESTED_ROWS = 300  # on so few, the search itself overfits, and is repeated within each fold
TRIAL_ROWS = 2_500  # enough to choose the target's scale, and to see that a table is straight
_ROWS_PER_TERM = 5  # a sample with fewer cannot speak for a larger source
_TRIAL_ROWS_PER_TERM = 20  # with so many, a trial sees all that the whole sample would
_MOST_WITHOUT_LOGARITHM = 0.15  # of the rows: zeros, for which the smallest other target stands in
_LOG_GAIN = 0.005  # the log scale is harder to read, and must save this share of the error
_WORTH_OF_EVENNESS = 0.2
_CLOSE_CALL = 0.1  # between the two scales; both are then searched to the end, if that is cheap
_CHEAP_TERMS = 200
_OBVIOUS_GAIN = 0.15  # too large for the approximate error to be wrong about
_SHARE_THAT_FEW_ROWS_PROVE = 0.1  # of the error
_NO_GAIN = 0.005
_MOST_TERMS_PER_ROW = 0.01  # shrinking the terms saves at most this share of the squared error
# The plain model is left for a share of its error, if that is so many standard errors.
_CLEAR_GAINS = ((0.01, 3.0), (0.04, 2.0), (0.12, 1.0))
_NO_PENALTY = 1e-9
_ROUNDING = 1e-9  # a smaller error, as a share of the target's spread, is no error
_SLIP_DEVIATIONS = 5.0


@dataclass(frozen=True)
class Choice:
    """A model's specification, and how it was chosen."""

    spec: ModelSpec
    splitter: Splitter
    summary: SelectionSummary
    held_out: Floats | None = None  # each row's fitted value from a search that did not see it


def choose_model(rows: TrainingRows, request: FormRequest, complete: bool) -> Choice:
    """`complete` says that these are all the source's rows."""
    plain = plain_spec(rows.schema, request, rows.values)
    too_few = rows.distinct < FEWEST_ROWS or (not complete and rows.count < _ROWS_PER_TERM * len(plain.effects))
    if not request.searches or not np.ptp(rows.actual):
        return Choice(plain, rows.splitter, SelectionSummary())
    if too_few:
        return Choice(
            _on_the_better_scale(plain, rows, request) if complete else plain, rows.splitter, SelectionSummary()
        )
    if line := _error_if_plainly_straight(plain, rows, request):
        return Choice(plain, rows.splitter, SelectionSummary(steps=(_plain_step(line),), on_sample=not complete))

    search = Search(rows.at_most(TRIAL_ROWS), request)
    found = _better_scale(search)
    if search.rows.count < rows.count:
        if search.rows.count >= _TRIAL_ROWS_PER_TERM * plain.size:
            line = _approximate(_plain_fit(plain, search.rows), search.rows)
            trial = _approximate(found, search.rows)
            if trial.mae > (1 - _NO_GAIN) * line.mae and not _has_slip(_plain_fit(plain, rows)):
                return Choice(plain, rows.splitter, _summary(line, found, trial, additive=False, complete=False))
        search = Search(rows, request)
        found = search.extended(search.start(found.log_target), pairs=False)
    return _against_plain(plain, search, search.run(found), complete)


def _error_if_plainly_straight(plain: ModelSpec, rows: TrainingRows, request: FormRequest) -> CVResult | None:
    """The plain model's error, where one look at many rows shows that a search could not gain enough to replace it."""
    if not rows.independent or rows.count < max(TRIAL_ROWS, plain.size / _MOST_TERMS_PER_ROW):
        return None
    line = _plain_fit(plain, rows)
    if not looks_like_noise(line.fit):
        return None
    some = rows.at_most(max(2 * TRIAL_ROWS, _TRIAL_ROWS_PER_TERM * plain.size))
    gain = Search(some, request).possible_gain(_plain_fit(plain, some))
    return _approximate(line, rows) if gain < _NO_GAIN else None


def _on_the_better_scale(plain: ModelSpec, rows: TrainingRows, request: FormRequest) -> ModelSpec:
    """A handful of rows can still show that the target grows by a factor, and not by an amount."""
    target = rows.schema.target
    if plain.log_target or target.low <= 0 or not request.allows("log", target) or rows.distinct < plain.size + 3:
        return plain
    logged = plain_spec(rows.schema, replace(request, log_target=True), rows.values)
    raw_error, log_error = (_cross_validated(_plain_fit(spec, rows), rows).mae for spec in (plain, logged))
    return logged if log_error < _SHARE_THAT_FEW_ROWS_PROVE * raw_error else plain


def _better_scale(search: Search) -> Found:
    """A fit with some pairs, of the target or of its logarithm."""
    rows, request = search.rows, search.request

    def fit(log_target: bool) -> Found:
        return search.extended(search.extended(search.start(log_target), pairs=False), pairs=True)

    if request.log_target:
        return fit(log_target=True)
    raw, target = fit(log_target=False), rows.schema.target
    if target.low < 0 or np.mean(rows.actual <= 0) > _MOST_WITHOUT_LOGARITHM or not request.allows("log", target):
        return raw
    logged = fit(log_target=True)
    if (
        abs(_gain_from_logarithm(raw, logged, rows)) < _CLOSE_CALL
        and max(raw.fit.size, logged.fit.size) <= _CHEAP_TERMS
    ):
        raw, logged = search.run(raw), search.run(logged)
    return logged if _gain_from_logarithm(raw, logged, rows) > _LOG_GAIN else raw


def _gain_from_logarithm(raw: Found, logged: Found, rows: TrainingRows) -> float:
    """The share of the error that it saves, and a little for errors that are more even on its scale (Box and Cox)."""
    raw_error, log_error = _approximate(raw, rows).mae, _approximate(logged, rows).mae
    if not (raw_error and log_error):
        return raw_error - log_error
    typical_target = math.exp(logged.fit.design.target.mean())
    evenness = math.log(raw_error / max(logged.error * typical_target, 1e-300))
    return math.log(raw_error / log_error) + _WORTH_OF_EVENNESS * max(evenness, 0)


def _against_plain(plain: ModelSpec, search: Search, found: Found, complete: bool) -> Choice:
    rows, plain_fit, nested = search.rows, _plain_fit(plain, search.rows), None
    line, additive = _approximate(plain_fit, rows), _approximate(found, rows)
    if line.mae <= _ROUNDING * rows.actual.std() or additive.mae >= line.mae:
        return Choice(plain, rows.splitter, _summary(line, found, additive, additive=False, complete=complete))
    if rows.distinct <= NESTED_ROWS or not rows.independent or additive.mae > (1 - _OBVIOUS_GAIN) * line.mae:
        line = _cross_validated(plain_fit, rows)
        if rows.distinct <= NESTED_ROWS and complete:
            nested = _nested(search, found.log_target)
            additive = CVResult.of(rows, nested, found.log_target)
        else:
            # Effects that memorise groups look good to the search; only the folds can tell.
            simpler = [search.start(found.log_target)] if rows.schema.group else []
            scored = [(each, _cross_validated(each, rows)) for each in (*simpler, found)]
            found, additive = min(scored, key=lambda pair: pair[1].mae)
        gain, sureness = 1 - additive.mae / line.mae, additive.standard_errors_below(line)
        if not any(gain >= least and sureness >= errors for least, errors in _CLEAR_GAINS):
            return Choice(plain, rows.splitter, _summary(line, found, additive, additive=False, complete=complete))
    if not found.fit.candidates:  # nothing bears on the target, as the plain model's findings will say
        return Choice(plain, rows.splitter, _summary(line, found, additive, additive=False, complete=complete))
    spec = _additive_spec(plain, found, rows, complete)
    return Choice(spec, rows.splitter, _summary(line, found, additive, additive=True, complete=complete), nested)


def _plain_fit(plain: ModelSpec, rows: TrainingRows) -> Found:
    bases = ((effect, effect.basis(rows.values)) for effect in plain.effects)
    candidates = [
        Candidate(effect, basis, _NO_PENALTY * rows.count * unit_of(effect, basis)) for effect, basis in bases
    ]
    return Found(PenalisedFit.of(candidates, rows.target(plain.log_target), rows.weights), plain.log_target)


def _has_slip(found: Found) -> bool:
    """Whether a few rows are so far off that they outweigh the others."""
    residuals = found.fit.residuals
    return bool(residuals.std() > 1.5 * robust_deviation(residuals))


def _approximate(found: Found, rows: TrainingRows) -> CVResult:
    return CVResult.of(rows, approximate_held_out(found.fit), found.log_target)


def _cross_validated(found: Found, rows: TrainingRows) -> CVResult:
    return CVResult.of(rows, held_out(found.fit, rows), found.log_target)


def _nested(search: Search, log_target: bool) -> Floats:
    """Each row's fitted value from a search of the other folds."""
    rows, fitted = search.rows, np.full(search.rows.count, np.nan)
    for train, test in rows.splitter.splits:
        training, tested = rows.take(np.isin(rows.folds, train)), rows.folds == test
        if training.count > 2 and tested.any():
            own = Search(training, search.request)
            fit = own.run(own.extended(own.start(log_target), pairs=False)).fit
            design = Design.of(fit.design.effects, rows.take(tested).values, fitted[tested])
            fitted[tested] = fit.coefficients.intercept + design.times(fit.coefficients.theta)
    return fitted


def _additive_spec(plain: ModelSpec, found: Found, rows: TrainingRows, complete: bool) -> ModelSpec:
    fit, pilot = found.fit, None
    if found.delta:
        # Weights from a sample would pull the source's fit towards the sample's, so they only guard against slips.
        delta = (
            found.delta if complete else max(found.delta, _SLIP_DEVIATIONS * robust_deviation(fit.held_out_residuals))
        )
        pilot = Pilot(intercept=fit.coefficients.intercept, theta=tuple(fit.coefficients.theta.tolist()), delta=delta)
    return plain.replace(
        log_target=found.log_target,
        log_floor=rows.log_floor if found.log_target else 0.0,
        effects=fit.design.effects,
        penalties=tuple(candidate.penalty * rows.mean_weight for candidate in fit.candidates),
        origin=rough_means(fit.design),
        pilot=pilot,
    )


def _plain_step(line: CVResult) -> Step:
    return Step(description="Straight lines and levels", mae=line.mae)


def _summary(line: CVResult, found: Found, result: CVResult, additive: bool, complete: bool) -> SelectionSummary:
    scale = ", on the log scale" if found.log_target else ""
    steps = (
        _plain_step(line),
        Step(description=f"A sum of effects{scale}", mae=result.mae),
    )
    robust = additive and found.delta is not None
    return SelectionSummary(steps=steps, additive=additive, on_sample=not complete, robust=robust)
