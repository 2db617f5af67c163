"""Columns that give the target away. Correlation misses these, so look for copies and for exact formulas."""

from collections.abc import Iterator

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Number, numbers
from downslope.descent.training import Fit
from downslope.evaluation.findings.finding import Finding, typed
from downslope.wording import listed, percent

_MOST_PARTS = 4
_MISS = 5e-5  # of the target's variance; rounding leaves this much


def find_leaks(fit: Fit) -> Iterator[Finding]:
    plan, values = fit.problem.scan.plan, fit.problem.sample.values
    name, stride = plan.target.name, 1 + fit.problem.sample.rows // 4_000
    target = numbers(values, name)[::stride]
    features = plan.telling
    columns = {c.name: numbers(values, c.name)[::stride] for c in features if isinstance(c, Number) and c.varies}
    if len(features) < 2 or len(target) < 12:  # a learner's y = 2x + 1 is no leak
        return
    distinct, counts = np.unique(target, return_counts=True)
    telling = target != distinct[counts.argmax()]  # two columns that are mostly zero agree by chance
    for column, cells in columns.items():
        if len(distinct) > 10 and (share := float(np.mean(cells[telling] == target[telling]))) > 0.5:
            yield _finding(f"{column} equals {name} in {percent(share)} of the rows", [column])
            return
    whole = {column: cells for column, cells in columns.items() if np.isnan(cells).mean() < 0.2}
    logs = {column: np.log(cells) for column, cells in whole.items() if not (cells <= 0).any()}
    logged = np.log(target) if target.min() > 0 else None
    for kind, given, result in (
        ("sum", whole, target),
        ("product", logs, logged),
        ("function", whole, logged),
        ("function", logs, target),
    ):
        if result is None or not (parts := _exact_parts(given, result)):
            continue
        # Made-up data often follows an exact formula in all, or nearly all, of its columns.
        plain = len(parts) > 1 and np.allclose(np.abs(list(parts.values())), 1, atol=1e-3)
        if len(features) - len(parts) >= (1 if plain else max(2, len(parts))):
            how = (
                f"follows exactly from {next(iter(parts))}"
                if len(parts) == 1
                else f"is an exact {kind} of {listed(list(parts))}"
            )
            yield _finding(f"{name} {how}", list(parts))
            return


def _finding(seen: str, columns: list[str]) -> Finding:
    return Finding(
        "leak",
        f"{seen}, so the model is given the answer and its scores cannot be trusted. "
        f"Unless that is known before the target is, add --exclude {typed(*columns)}.",
    )


def _exact_parts(columns: dict[str, Floats], target: Floats, trim: bool = True) -> dict[str, float]:
    """The few columns that fit the target to within rounding, with their coefficients; or nothing."""
    names = list(columns)
    matrix = np.array([*columns.values(), target])
    matrix = matrix[:, ~np.isnan(matrix).any(axis=0)]
    if not names or matrix.shape[1] < 12:
        return {}
    matrix -= matrix.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(matrix, axis=1) + 1e-300
    products = (matrix := matrix / sizes[:, None]) @ matrix.T

    def solved(places: list[int]) -> tuple[Floats, float]:
        weights = np.linalg.solve(products[np.ix_(places, places)] + 1e-12 * np.eye(len(places)), products[places, -1])
        return weights, float(products[-1, -1] - weights @ products[places, -1])

    # Forward steps may take in a bystander on the way; its coefficient ends near zero.
    left, chosen = products.copy(), []
    for _ in range(min(len(names), 3 * _MOST_PARTS, matrix.shape[1] - 10)):
        fresh = np.diag(left)[:-1]
        best = int(np.argmax(np.where(fresh > 1e-10, left[-1, :-1] ** 2 / np.maximum(fresh, 1e-10), 0)))
        if fresh[best] <= 1e-10 or left[-1, -1] < 1e-7:
            break
        left -= np.outer(left[best], left[best] / left[best, best])
        chosen.append(best)
    if trim and chosen and _MISS < left[-1, -1] < 0.5:  # a mistyped row or two must not hide the formula
        misses = np.abs(solved(chosen)[0] @ matrix[chosen] - matrix[-1])
        typical = misses < np.quantile(misses, 0.97)
        if np.mean(misses[typical] ** 2) < 0.2 * np.mean(misses**2):
            return _exact_parts(
                dict(zip(names, matrix[:-1, typical] * sizes[:-1, None], strict=True)),
                matrix[-1, typical] * sizes[-1],
                False,
            )
    if left[-1, -1] > _MISS or not chosen:
        return {}
    chosen = [place for place, weight in zip(chosen, solved(chosen)[0], strict=True) if abs(weight) > 3e-3]
    weights, miss = solved(chosen)
    if len(chosen) > _MOST_PARTS or miss > _MISS:
        return {}
    return {
        names[place]: weight * sizes[-1] / sizes[place] for place, weight in sorted(zip(chosen, weights, strict=True))
    }
