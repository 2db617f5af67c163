"""The form of the model: what is added to, or changed in, the plain terms."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from pydantic import Field

from downslope.arrays import Floats
from downslope.cleaning.columns import Category, Number, Values, numbers
from downslope.cleaning.schema import Schema
from downslope.config import limits
from downslope.config.frozen import FrozenModel
from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.features.terms import Factor, Term, is_level


class Gain(FrozenModel):
    """A step of the search, with the cross-validated mean absolute error after it."""

    choice: str
    error: float


class Form(FrozenModel):
    intercept: bool = True
    log_target: bool = False
    caps: dict[str, tuple[float, float]] = Field(default_factory=dict)  # columns whose wild values are held in
    logs: tuple[str, ...] = ()  # columns that enter by their logarithm
    degree: int = Field(1, ge=1, le=20)
    words: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    embedded: tuple[str, ...] = ()
    pairs: tuple[tuple[str, str], ...] = ()  # columns whose terms are all multiplied together
    extras: tuple[Term, ...] = ()  # single bends and products
    ridge: float = Field(0.0, ge=0)  # against the sum of squared errors, so it fades as rows are added
    gains: tuple[Gain, ...] = ()  # the plain model first

    @property
    def bounded(self) -> bool:
        """Whether a wild input could give an absurd prediction."""
        return bool(self.log_target or self.caps or self.logs or self.extras or self.embedded)

    @property
    def searched(self) -> bool:
        """Whether the search left the form that was asked for."""
        return bool(self.gains) and self.gains[-1].choice not in ("plain", "declined")

    def same_as(self, other: "Form") -> bool:
        return self.replace(gains=()) == other.replace(gains=())


def value_factor(column: Number, logged: bool, form: Form | None = None) -> Factor:
    cap = form.caps.get(column.name) if form else None
    return Factor(column=column.name, cap=cap, log=(0 if column.low > 0 else 1) if logged else None)


def all_terms(plan: Schema, form: Form) -> list[Term]:
    """Every term that the scan sums, reference levels included."""
    own = {column.name: list(_own_factors(column, form)) for column in plan.features}
    terms: list[Term] = [(factor,) for factors in own.values() for factor in factors]
    for pair in form.pairs:
        sides = [
            [f for f in own.get(name, []) if f.kind != "missing" and f.power == 1 and f.kind != "word"] for name in pair
        ]
        terms += itertools.product(*([f for f in side if not _is_reference(plan, f)] for side in sides))
    terms += [term for term in form.extras if all(_exists(plan, factor) for factor in term)]
    if len(terms) > limits.TERMS:
        raise InputError(
            f"The columns give {len(terms):,} terms, and the limit is {limits.TERMS:,}. "
            "Choose fewer with --features or --exclude, or lower --max-levels or --degree."
        )
    return list(dict.fromkeys(terms))


def without_references(plan: Schema, terms: list[Term], intercept: bool = True) -> list[int]:
    """The places of the terms to fit. With no intercept, the first category keeps its reference level."""
    references = [i for i, term in enumerate(terms) if is_level(term) and _is_reference(plan, term[0])]
    return sorted(set(range(len(terms))) - set(references if intercept else references[1:]))


def _is_reference(plan: Schema, factor: Factor) -> bool:
    column = plan.columns[factor.column]
    return factor.kind == "level" and isinstance(column, Category) and factor.text == column.reference


def _own_factors(column: Number | Category, form: Form) -> Iterator[Factor]:
    name = column.name
    if isinstance(column, Category):
        if column.varies:
            yield from (Factor(column=name, kind="level", text=level.key) for level in column.levels)
            if column.other_rows:
                yield Factor(column=name, kind="other")
        yield from (Factor(column=name, kind="word", text=word) for word in form.words.get(name, ()))
    elif column.part != "embedded" or name in form.embedded:
        if column.varies or (column.low == column.high != 0 and not form.intercept):
            value = value_factor(column, name in form.logs, form)
            yield from (value.replace(power=power) for power in range(1, form.degree + 1))
        if column.flagged:
            yield Factor(column=name, kind="missing")


def _exists(plan: Schema, factor: Factor) -> bool:
    column = plan.columns.get(factor.column)
    if isinstance(column, Category):
        return (
            factor.text in [level.key for level in column.levels] if factor.kind == "level" else factor.kind == "other"
        )
    return column is not None and factor.kind in ("value", "missing")


def applies(form: Form, plan: Schema) -> bool:
    """Whether every logarithm in the form can be taken of this data."""
    logged = [(name, 1) for name in form.logs] + [
        (f.column, f.log) for term in form.extras for f in term if f.log is not None
    ]
    columns = plan.columns
    lows = [(column.low if isinstance(column := columns.get(name), Number) else -1, added) for name, added in logged]
    return all(low > 0 or (added and low == 0) for low, added in lows) and not (
        form.log_target and plan.target.low <= 0
    )


def asked_form(plan: Schema, settings: Settings, values: Values, column: Callable[[str], str]) -> Form:
    """The form that the settings ask for. `column` gives the source's spelling of a typed name."""

    def numeric(name: str, option: str) -> Number:
        found = plan.columns.get(column(name))
        if not isinstance(found, Number):
            raise InputError(f'{option} needs a numeric column that is in the model, and "{name}" is not one.')
        return found

    logged = [numeric(name, "--log") for name in settings.log]
    for each in logged:
        if each.low < 0 or (each.low == 0 and each.name == plan.target.name):
            raise InputError(f'"{each.name}" goes down to {each.low:g}, which has no logarithm. Take it out of --log.')
    logs = tuple(each.name for each in logged if each.name != plan.target.name)
    curved = [numeric(name, "--curve") for name in settings.curve]
    if plan.target in curved:
        raise InputError("--curve applies to features. To bend the target's scale, put it in --log.")
    bends = [
        term for each in curved for term in hinges(value_factor(each, each.name in logs), numbers(values, each.name), 3)
    ]
    pairs = []
    for text in settings.interact:
        names = tuple(map(column, text.split(":" if ":" in text else "*")))
        if len(names) != 2 or not set(names) <= {each.name for each in plan.features}:
            raise InputError(f'--interact takes two features of the model as A:B, and "{text}" is not that.')
        pairs.append((names[0], names[1]))
    return Form(
        intercept=not settings.no_intercept,
        log_target=len(logs) < len(logged),
        logs=logs,
        degree=settings.degree,
        pairs=tuple(pairs),
        extras=tuple(bends),
    )


def hinges(factor: Factor, values: Floats, count: int) -> list[Term]:
    """Bends at round numbers near evenly spaced quantiles, each with rows on both sides."""
    present = np.sort(values[~np.isnan(values)])
    if not len(present):
        return []
    shares = np.arange(1, count + 1) / (count + 1)
    if count > 4:
        shares = np.append(shares, [0.04, 0.96])
    knots = {round_within(knot, present) for knot in present[(shares * len(present)).astype(int)]}
    fewest = max(1, min(20, len(present) // 8))
    inner = [
        k
        for k in sorted(knots)
        if min(np.searchsorted(present, k), len(present) - np.searchsorted(present, k, "right")) >= fewest
    ]
    return [(factor.replace(at=knot, hinge=True),) for knot in inner]


def round_within(value: float, ordered: Floats) -> float:
    """The value, with no more digits than the spread of the sorted `ordered` calls for."""
    spread = (
        float(ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4]) or float(ordered[-1] - ordered[0]) or 1.0
    )
    rounded = round(float(value), 1 - math.floor(math.log10(spread)))
    return rounded if ordered[0] <= rounded <= ordered[-1] else float(value)
