"""θ column by column, like a price list: each column's whole effect, as a curve, a table of levels or a map."""

from collections.abc import Iterator

import numpy as np

from downslope.model.column_effects import ColumnEffect, EffectCurve, EffectGrid, EffectTable, Part
from downslope.model.model import Model
from downslope.reporting.amounts import EffectScale
from downslope.reporting.document import Block, Paragraph, Section, Table, TableColumn, present
from downslope.reporting.drawing.chart import Picture
from downslope.reporting.plots.effects import SEASON_TITLES, part_chart
from downslope.wording import listed

_MAIN_ROWS = 12  # of a table of levels in Markdown: the commonest
_LABEL_TITLES = {"words": "Word", "gap": "Cell", "year": "Time of year", "weekday": "Weekday", "hour": "Hour"}


def column_sections(model: Model) -> list[Section]:
    """A section for each column or pair of which there is more to say than its slope."""
    return [Section(effect.title, _column(model, effect)) for effect in model.column_effects if has_section(effect)]


def has_section(effect: ColumnEffect) -> bool:
    """Whether it is more than a straight line."""
    return not all(isinstance(part, EffectCurve) and part.straight for part in effect.parts)


def headline(model: Model, effect: ColumnEffect) -> str:
    """The column's one comparison, as a sentence."""
    if effect.headline is None:
        return ""
    sentence = effect.headline.sentence(model.target, model.form.link.log)
    is_name = sentence.startswith(effect.column)  # a column's name keeps its own case
    return (sentence if is_name else sentence[0].upper() + sentence[1:]) + "."


def _column(model: Model, effect: ColumnEffect) -> list[Block]:
    charts = [chart for part in effect.parts if (chart := part_chart(model, effect, part, _chart_title(effect, part)))]
    tables = [block for part in effect.parts for block in _tabled(model, effect, part)]
    return present(
        Paragraph(" ".join(filter(None, [headline(model, effect), *_remarks(effect)]))),
        Picture("", f"The effect of {effect.title} on {model.target}", charts) if charts else None,
        *tables,
    )


def _chart_title(effect: ColumnEffect, part: Part) -> str:
    if len(effect.parts) < 2 or isinstance(part, EffectGrid):
        return ""
    if isinstance(part, EffectTable):
        return f"By {SEASON_TITLES.get(part.of)}"
    return "Trend" if part.axis == "date" else ""


def _remarks(effect: ColumnEffect) -> Iterator[str]:
    if effect.partner:
        yield "The effect of each depends on the other. This is their joint effect, against the average row."
    if effect.along:
        yield f"It fixes {listed(effect.along)}, so this is their joint effect."
    if effect.within:
        yield f"It is fixed by {effect.within}, whose effect already includes this one."


def _tabled(model: Model, effect: ColumnEffect, part: Part) -> list[Block]:
    scale = EffectScale.of(model)
    if isinstance(part, EffectGrid):
        return [_grid_table(scale, effect, part)] if part.x.labels and part.y.labels else []
    if isinstance(part, EffectCurve) or part.of in ("year", "hour"):
        return []
    if part.of == "gap":
        size = scale.signed(part.effects[0], scale.decimals_for(np.array(part.effects)))
        return [Paragraph(f"Where it is missing, as in {part.rows[0]:,} of the rows: {size}, against {part.baseline}.")]
    return [_level_table(scale, effect, part)]


def _level_table(scale: EffectScale, effect: ColumnEffect, part: EffectTable) -> Table:
    effects = np.array(part.effects)
    decimals = scale.decimals_for(effects)
    sizes = [scale.signed(size, decimals) for size in part.effects]
    columns = [
        TableColumn(_LABEL_TITLES.get(part.of, effect.column), part.labels),
        TableColumn(f"Against {part.baseline}", sizes, numeric=True, values=scale.shown(effects).tolist(), bars=True),
    ]
    if part.margins:
        intervals = [
            f"{scale.signed(size - margin, decimals)} to {scale.signed(size + margin, decimals)}" if margin else ""
            for size, margin in zip(part.effects, part.margins, strict=True)
        ]
        columns.append(TableColumn("95% interval", intervals, numeric=True, values=(effects - part.margins).tolist()))
    columns.append(TableColumn("Rows", [f"{rows:,}" for rows in part.rows], numeric=True, values=part.rows))
    commonest = sorted(np.argsort(-np.array(part.rows), kind="stable")[:_MAIN_ROWS].tolist())
    return Table(f"{effect.column}: {part.of}", columns, commonest)


def _grid_table(scale: EffectScale, effect: ColumnEffect, grid: EffectGrid) -> Table:
    decimals = scale.decimals_for(np.nan_to_num(np.array(grid.effects, float)))
    columns = [TableColumn(f"{grid.y.column} ↓ {grid.x.column} →", grid.y.labels)]
    for label, sizes in zip(grid.x.labels, zip(*grid.effects, strict=True), strict=True):
        cells = ["" if size is None else scale.signed(size, decimals) for size in sizes]
        columns.append(TableColumn(label, cells, numeric=True))
    return Table(effect.title, columns)
