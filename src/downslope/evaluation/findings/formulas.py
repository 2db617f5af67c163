"""Finds a few columns from which the target follows by arithmetic: a sum, a product, or a line in the logarithm."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats, Mask

FEWEST_ROWS = 12
_MOST_PARTS = 4
_MOST_STEPS = 8  # forward selection may take in bystanders on the way
_EXACT = 5e-5  # of the target's variance: what rounding to a few digits leaves
_NEARLY_EXACT = 5e-3  # the same for coarse rounding, which then has to be proved
_BYSTANDER = 3e-3  # a standardised coefficient below this is no part of the formula
_TYPICAL = 0.97  # of the rows; a mistyped few must not hide a formula
_WORTH_TRIMMING = 0.5  # of the target's variance: the most that those few are taken to cost
_UNIT_SLACK = 0.02
_MOST_DIGITS = 12


@dataclass(frozen=True)
class Formula:
    """The target, or its logarithm, is a constant plus each coefficient times a column, or its logarithm."""

    coefficients: dict[str, float]
    log_columns: bool
    log_target: bool
    rounded: str | None  # the column whose own rounding is all that the formula misses by: it was worked out last

    @property
    def is_arithmetic(self) -> bool:
        """Whether it only adds and subtracts several columns, or only multiplies and divides them."""
        return self.log_columns == self.log_target and _are_units(self.coefficients)


def find_formula(columns: Mapping[str, Floats], target: Floats) -> Formula | None:
    """The first formula that holds to within rounding, with or without logarithms on either side."""
    columns, rows = _complete(columns, len(target))
    target = target[rows]
    logs = {name: np.log(cells) for name, cells in columns.items() if cells.min() > 0}
    for log_columns, log_target in ((False, False), (True, True), (False, True), (True, False)):
        given = logs if log_columns else columns
        if not given or len(target) < FEWEST_ROWS or (log_target and target.min() <= 0):
            continue
        result = np.log(target) if log_target else target
        coefficients, miss = _sparse_fit(given, result)
        rounded = None
        if miss < _NEARLY_EXACT and log_columns == log_target and _are_units(coefficients):
            misses = result - sum(np.sign(value) * given[name] for name, value in coefficients.items())
            rounded = _rounded({name: columns[name] for name in coefficients}, misses, relative=log_columns)
        if miss < _EXACT or rounded:
            return Formula(coefficients, log_columns, log_target, rounded)
    return None


def _are_units(coefficients: Mapping[str, float]) -> bool:
    return len(coefficients) > 1 and all(abs(abs(value) - 1) < _UNIT_SLACK for value in coefficients.values())


def _complete(columns: Mapping[str, Floats], count: int) -> tuple[dict[str, Floats], Mask]:
    """As many columns as leave half the rows without a gap, on those rows."""
    rows, kept = np.ones(count, bool), set()
    for name in sorted(columns, key=lambda name: np.count_nonzero(np.isnan(columns[name]))):
        if np.count_nonzero(left := rows & ~np.isnan(columns[name])) >= count / 2:
            rows = left
            kept.add(name)
    return {name: cells[rows] for name, cells in columns.items() if name in kept}, rows


def _sparse_fit(columns: Mapping[str, Floats], target: Floats) -> tuple[dict[str, float], float]:
    """The coefficients of a few columns, and the share of the target's variance that they miss in typical rows."""
    matrix = np.array([*columns.values(), target])
    fit = _forward_selection(matrix)
    if _EXACT < fit.miss < _WORTH_TRIMMING:
        fit = _forward_selection(matrix[:, np.abs(fit.errors) <= np.quantile(np.abs(fit.errors), _TYPICAL)])
    names = list(columns)
    if not 0 < len(fit.coefficients) <= _MOST_PARTS:
        return {}, 1.0
    return {names[place]: value for place, value in fit.coefficients.items()}, fit.miss


@dataclass(frozen=True)
class _Fit:
    coefficients: dict[int, float]
    errors: Floats  # of the standardised target, whose squares sum to 1

    @property
    def miss(self) -> float:
        return float(self.errors @ self.errors)


def _forward_selection(matrix: Floats) -> _Fit:
    """Of the matrix's last row on the others, by Gram–Schmidt: each step costs one product with the matrix."""
    matrix = matrix - matrix.mean(axis=1, keepdims=True)
    sizes = np.sqrt(np.einsum("ij,ij->i", matrix, matrix)) + 1e-300
    matrix /= sizes[:, None]
    columns, target = matrix[:-1], matrix[-1]
    fresh, gains, miss = np.ones(len(columns)), columns @ target, 1.0
    chosen, directions = list[int](), np.zeros((0, len(target)))
    for _ in range(min(_MOST_STEPS, len(target) - FEWEST_ROWS + 2)):
        falls = np.where(fresh > 1e-10, gains**2 / np.maximum(fresh, 1e-10), 0)
        best = int(falls.argmax())
        if miss < 1e-7 or falls[best] <= 0:
            break
        direction = (columns[best] - directions @ columns[best] @ directions) / np.sqrt(fresh[best])
        shares = columns @ direction
        fresh, gains, miss = fresh - shares**2, gains - shares * (direction @ target), miss - falls[best]
        chosen, directions = [*chosen, best], np.vstack([directions, direction])
    weights = np.linalg.lstsq(columns[chosen].T, target)[0]
    least = max(_BYSTANDER, np.sqrt(miss) / 2) if 0 < miss < _NEARLY_EXACT else _BYSTANDER
    chosen = sorted(place for place, weight in zip(chosen, weights, strict=True) if abs(weight) > least)
    weights = np.linalg.lstsq(columns[chosen].T, target)[0]
    coefficients = weights * sizes[-1] / sizes[chosen]
    return _Fit(dict(zip(chosen, coefficients.tolist(), strict=True)), target - weights @ columns[chosen])


def _rounded(parts: Mapping[str, Floats], misses: Floats, relative: bool) -> str | None:
    """Rounding to a step leaves errors spread evenly over half a step either way. With no rounding, digits run on."""
    misses = misses - np.median(misses)
    steps = {name: _step(cells) for name, cells in parts.items()}
    for name, step in steps.items():
        middle, edge = np.quantile(np.abs(misses * parts[name] if relative else misses), [0.5, _TYPICAL])
        if 0.17 * step < middle < 0.33 * step and edge < 0.55 * step:
            return name
    endless = [name for name, step in steps.items() if not step]
    return endless[0] if len(endless) == 1 and np.median(np.abs(misses)) < 1e-9 else None


def _step(cells: Floats) -> float:
    """The power of ten to which the values are rounded; 0 if they have all their digits."""
    highest = int(np.log10(np.abs(cells).max()))
    for power in range(highest, highest - _MOST_DIGITS + 2, -1):
        steps = cells / 10.0**power
        if np.abs(steps - np.rint(steps)).max() < 1e-4:
            return 10.0**power
    return 0.0
