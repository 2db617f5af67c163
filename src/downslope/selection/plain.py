"""The plain model: a straight line in each number and a term for each level, with what the user adds."""

from collections.abc import Iterator, Sequence

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Category, Number, Values, numbers
from downslope.cleaning.schema import Schema
from downslope.config import limits
from downslope.effects import Effect, Levels, Missing, Pair, Slope
from downslope.effects.quantiles import present, round_within
from downslope.effects.spec import ModelSpec
from downslope.errors import InputError
from downslope.scanning.gram import rough_means
from downslope.selection.request import FormRequest

MOST_LEVELS = 200  # of a column, unless the user says otherwise
_FEW_LEVELS = 20  # a column with no more is not asked to share the limit on terms
_BEND_SHARES = (0.25, 0.5, 0.75)
_ROWS_BESIDE_A_BEND = 20


def plain_effects(
    schema: Schema, request: FormRequest, values: Values, earlier: Sequence[Effect] = ()
) -> tuple[Effect, ...]:
    """The plain model's effects. Only its bends depend on `values`, and they stay where `earlier` effects have them."""
    most = request.max_levels or _shared_levels(schema)
    own = {column.name: list(_of_column(column, request, most)) for column in schema.features}
    effects: list[Effect] = [effect for column in own.values() for effect in column]
    for first, second in request.pairs:
        effects += _products(own[first], own[second], schema)
    for name in request.curves:
        for line in (effect for effect in own[name][:1] if isinstance(effect, Slope)):
            knots = [bend.origin for bend in earlier if isinstance(bend, Slope) and bend.column == name]
            kept = [knot for knot in knots if knot is not None]
            effects += [line.replace(low=knot, origin=knot) for knot in kept or _bends(numbers(values, name))]
    return tuple(dict.fromkeys(effects))


def plain_spec(schema: Schema, request: FormRequest, values: Values) -> ModelSpec:
    """The plain model, ready for the scan."""
    effects = plain_effects(schema, request, values)
    if (size := sum(effect.size for effect in effects)) > limits.TERMS:
        raise InputError(
            f"The columns give {size:,} terms, and the limit is {limits.TERMS:,}. "
            "Choose fewer with --features or --exclude, or lower --max-levels or --degree."
        )
    spec = ModelSpec(
        target=schema.target.name,
        weights=schema.weights.name if schema.weights else None,
        log_target=request.log_target,
        intercept=request.intercept,
        effects=effects,
    )
    with np.errstate(over="ignore", invalid="ignore"):  # a power too large to square is reported after the scan
        origin = np.nan_to_num(rough_means(spec.design(values)), posinf=0, neginf=0)
    return spec.replace(origin=tuple(origin.tolist()))


def _shared_levels(schema: Schema) -> int:
    """Large categories share half of the limit on terms."""
    large = sum(len(column.levels) > _FEW_LEVELS for column in schema.features if isinstance(column, Category))
    return min(MOST_LEVELS, max(_FEW_LEVELS, limits.TERMS // 2 // max(large, 1)))


def _of_column(column: Number | Category, request: FormRequest, most_levels: int) -> Iterator[Slope | Missing | Levels]:
    if isinstance(column, Category):
        if column.varies:
            blank_levels = sum(1 for level in column.levels if not level.key)  # which do not count against the limit
            kept = Levels.commonest(column, most_levels + blank_levels)
            yield kept.replace(other=bool(column.other_rows) or len(kept.keys) < len(column.levels))
        return
    if column.part == "embedded":
        return
    stands_for_intercept = not request.intercept and column.low == column.high != 0
    if column.varies or stands_for_intercept:
        line = Slope(column=column.name, fill=column.fill)
        if column.name in request.logs:
            line = line.replace(log=0 if column.low > 0 else 1)
        yield from (line.replace(power=power) for power in range(1, request.degree + 1))
    if column.flagged:
        yield Missing(column=column.name)


def _products(
    first: list[Slope | Missing | Levels], second: list[Slope | Missing | Levels], schema: Schema
) -> Iterator[Pair]:
    """The product of two columns' lines or levels, less their reference levels."""
    if not (first and second) or isinstance(first[0], Missing) or isinstance(second[0], Missing):
        return
    rows, columns = (_terms_beside_the_reference(side[0], schema) for side in (first, second))
    if cells := tuple(row * second[0].size + column for row in rows for column in columns):
        yield Pair(first=first[0], second=second[0], cells=cells)


def _terms_beside_the_reference(side: Slope | Missing | Levels, schema: Schema) -> list[int]:
    column = schema.columns[side.column]
    if isinstance(side, Levels) and isinstance(column, Category) and column.reference in side.keys:
        return [term for term in range(side.size) if term != side.keys.index(column.reference)]
    return list(range(side.size))


def _bends(cells: Floats) -> list[float]:
    """Round numbers near the quartiles, each with rows on both sides."""
    cells = present(cells)
    if not len(cells):
        return []
    fewest = max(1, min(_ROWS_BESIDE_A_BEND, len(cells) // 8))
    knots = sorted({round_within(cells[int(share * len(cells))], cells) for share in _BEND_SHARES})
    return [knot for knot in knots if min(np.count_nonzero(cells < knot), np.count_nonzero(cells > knot)) >= fewest]
