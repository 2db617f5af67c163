"""Totals and other summary rows. A word such as "Total" only suggests one.

The proof is arithmetic that chance would not give, or a label that the column never uses as data: a word among
figures, or a new one at the very foot of a file.
A batch settles what it can by itself; `FileEnds` settles what takes the whole file's sum.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import Floats, Integers, Mask, as_mask, as_text, distinct, is_moment, is_number
from downslope.cleaning.columns import Category, Number, Values, labels, numbers
from downslope.cleaning.schema import Schema
from downslope.sources.partition import Batch

Statistic = Literal["sum", "mean"]

_SUM = r"(?:grand |sub-? ?)?totals?|totale|totaal|totalt|sum|summe|zwischensumme|gesamt|insgesamt|razem|итого|всего"
_MEAN = "average|avg|mean|mittelwert|durchschnitt|moyenne"
_OTHERS = r"median|min(?:imum)?|max(?:imum)?|count|std\.? ?dev|all|overall"
_SUGGESTS: dict[Statistic, str] = {
    "sum": rf"(?i)^\s*(?:{_SUM})(?:[^\pL]|$)|[^\pL](?:{_SUM})[\s:]*$|[合小总総][计計]",
    "mean": rf"(?i)^\s*(?:{_MEAN})(?:[^\pL]|$)|[^\pL](?:{_MEAN})[\s:]*$",
}
_ONLY_A_SUMMARY = rf"(?i)^\s*(?:{_SUM}|{_MEAN}|{_OTHERS}|[合总総][计計])\s*(?:[:(].*)?$"
SUMMARY_LABELS = (*_SUGGESTS.values(), _ONLY_A_SUMMARY)  # a row whose cells match none has no summary's label

_LONGEST_LABEL = 80  # bytes; a longer cell is prose
_FOOT_ROWS = 8
_CELLS_TRIED = 100
_MOST_BANDS = 12  # among so few figures, as in 25%, 50% and Total, a word may be one more band
_WITNESSES = 12  # numeric columns in which the arithmetic is tried
_DWARFS = 2.5  # a sum is this many times its largest part; the next term of a doubling series is not
_RARE_WHOLE = {"sum": 20, "mean": 1000}  # smaller whole numbers match by chance
_TOLERANCE = {"sum": 5e-3, "mean": 1e-4}  # a labelled sum may be one of parts that were then rounded
_UNLABELLED_TOLERANCE = 1e-5
_UNLABELLED_ROWS = 5
_MATCHES_BEYOND_CHANCE = 3


def agrees(values: Floats, expected: Floats, tolerance: float) -> Mask:
    """Whether each value is the expected one, to within rounding. Zero proves nothing."""
    half_a_cent = np.where(np.abs(values) >= 1, 0.005, 0.0)
    return np.asarray(
        (np.abs(values - expected) <= np.maximum(tolerance * np.abs(values), half_a_cent)) & (values != 0)
    )


def _is_rare(values: Floats, statistic: Statistic) -> Mask:
    return np.asarray((np.abs(values) >= _RARE_WHOLE[statistic]) | (values % 1 != 0))


@dataclass(frozen=True)
class EndRow:
    """A file's first row or one of its last, with what its label suggests."""

    target: float
    suggests: Statistic | None


@dataclass
class FileEnds:
    """The rows at a file's two ends that may summarise it, and the targets between them."""

    opening: list[EndRow] = field(default_factory=list)
    closing: list[EndRow] = field(default_factory=list)
    rows: int = 0
    total: float = 0.0
    largest: float = 0.0  # in size

    def include(self, targets: Floats) -> None:
        """Adds ordinary rows."""
        if len(targets):
            self.rows += len(targets)
            self.total += float(np.einsum("i->", targets))  # silent about overflow, which is refused later
            self.largest = max(self.largest, float(targets.max()), -float(targets.min()))

    def extend(self, later: "FileEnds") -> None:
        """Adds the next part of the same file."""
        self.opening += later.opening
        self.closing += later.closing
        self.rows += later.rows
        self.total += later.total
        self.largest = max(self.largest, later.largest)

    def proven(self) -> list[float]:
        """The targets of the end rows that summarise the rest."""
        found: list[float] = []
        between, above = replace(self), replace(self)
        above.include(np.array([row.target for row in self.opening]))
        for row in self.closing:
            suspect = replace(row, suggests=row.suggests or "mean") if found else row  # an average follows a total
            if above._is_summarised_by(suspect) or between._is_summarised_by(suspect):
                found.append(row.target)
            else:
                above.include(np.array([row.target]))
                between.include(np.array([row.target]))
        return found + [row.target for row in self.opening if between._is_summarised_by(row)]

    def _is_summarised_by(self, row: EndRow) -> bool:
        value, total = np.array(row.target), np.array(self.total)
        if self.rows < (2 if row.suggests else _UNLABELLED_ROWS):
            return False
        if row.suggests and agrees(value, total / self.rows, _TOLERANCE["mean"]) and _is_rare(value, "mean"):
            return True
        if row.suggests == "sum":
            return bool(agrees(value, total, _TOLERANCE["sum"]) and abs(row.target) > self.largest)
        dwarfs = abs(row.target) > _DWARFS * self.largest
        return bool(dwarfs and _is_rare(value, "sum") and agrees(value, total, _UNLABELLED_TOLERANCE))


@dataclass(frozen=True)
class _LabelColumn:
    """A column of text in which some cells suggest a summary."""

    name: str
    texts: pa.Array  # the distinct cells
    places: Integers  # each row's place among them

    def matching(self, pattern: str) -> Mask:
        short = as_mask(pc.less_equal(pc.binary_length(self.texts), _LONGEST_LABEL))
        found = np.zeros(len(short), bool)
        found[short] = as_mask(pc.match_substring_regex(self.texts.filter(short), pattern))
        return found[self.places] if found.any() else np.zeros(len(self.places), bool)


def summary_rows(batch: Batch, schema: Schema, values: Values, opens: bool, ends: FileEnds) -> Mask:
    """The batch's rows that are proven summaries. `opens` says that the file starts here; `ends` is added to."""
    target = numbers(values, schema.target.name)
    present = ~np.isnan(target)
    columns = list(_label_columns(batch, schema, values))
    suggested = {statistic: np.zeros(len(target), bool) for statistic in _SUGGESTS}
    candidates = []
    for column in columns:
        for statistic, pattern in _SUGGESTS.items():
            if (rows := column.matching(pattern)).any():
                suggested[statistic] |= rows
                candidates.append((column, statistic, np.flatnonzero(rows)))
    labelled = suggested["sum"] | suggested["mean"]
    found = np.zeros(len(target), bool)
    for column, statistic, places in candidates:
        figures = column.texts.take(np.unique(column.places[~labelled][:_CELLS_TRIED]))
        if statistic == "sum" and len(figures) > _MOST_BANDS and _holds_figures(figures):
            found[places[_only_a_summary(column, places)]] = True
        found[_group_summaries(column, places, statistic, ~labelled, schema, values)] = True

    rows_with_target = np.flatnonzero(present) if opens or batch.closes else np.empty(0, np.int64)
    opening = rows_with_target[:1] if opens else rows_with_target[:0]
    closing = rows_with_target[len(opening) :][-_FOOT_ROWS:] if batch.closes else rows_with_target[:0]
    foot = _foot(closing, labelled, columns, schema, values)
    at_the_ends = np.concatenate([opening, closing])
    for total in schema.totals:
        found[closing[target[closing] == total][-1:]] = True
        if len(opening) and target[opening[0]] == total and np.abs(target[present]).max() == abs(total):
            found[opening] = True
    found[_proven_foot(foot, found, labelled, columns, schema, values)] = True

    for place in at_the_ends[~found[at_the_ends]]:
        suggests = next((statistic for statistic, rows in suggested.items() if rows[place]), None)
        (ends.opening if place in opening else ends.closing).append(EndRow(float(target[place]), suggests))
    present[at_the_ends] = False
    ends.include(target[present & ~found])
    return found


def _label_columns(batch: Batch, schema: Schema, values: Values) -> Iterator[_LabelColumn]:
    """The categories and the first column; and, where the file ends, every column of text."""
    columns = schema.columns
    for position, field_ in enumerate(batch.table.schema):
        if isinstance(columns.get(field_.name), Category):
            cells = labels(values, field_.name)
            yield _LabelColumn(field_.name, cells.texts, cells.places)
        elif is_number(field_.type) or is_moment(field_.type):
            continue
        elif position == 0 or (batch.closes and _ends_in_a_label(batch.table[position])):
            yield _LabelColumn(field_.name, *distinct(batch.table[position]))


def _ends_in_a_label(cells: pa.ChunkedArray) -> bool:
    last = as_text(cells[-4 * _FOOT_ROWS :]).to_pylist()
    return any(len(cell) <= _LONGEST_LABEL and cell[:2].isalpha() for cell in last)


def _measures(schema: Schema) -> list[str]:
    return [c.name for c in schema.features if isinstance(c, Number) and c.part == "all" and not c.is_date]


def _group_summaries(
    column: _LabelColumn, places: Integers, statistic: Statistic, is_data: Mask, schema: Schema, values: Values
) -> Integers:
    """Of the rows at `places`, whose labels suggest the statistic, those that some numeric column bears out."""
    for name in [schema.target.name, *_measures(schema)[:_WITNESSES]]:
        cells = numbers(values, name)
        matched, telling = _matches(cells, places, statistic, is_data & ~np.isnan(cells))
        rare = (telling & _is_rare(np.nan_to_num(cells[places]), statistic)).any()
        beyond_chance = rare or np.count_nonzero(telling) >= _MATCHES_BEYOND_CHANCE
        # The groups at a batch's two edges may be cut short, so they cannot count against the label.
        inner = matched[1:-1]
        if beyond_chance and 3 * np.count_nonzero(inner) >= 2 * len(inner):
            if np.count_nonzero(telling) > 1:
                matched |= np.isin(column.places[places], column.places[places[matched]])
                matched[[0, -1]] = True
            return places[matched]
    return places[:0]


def _matches(cells: Floats, places: Integers, statistic: Statistic, is_data: Mask) -> tuple[Mask, Mask]:
    """Which rows summarise the group above, the group below or all above; and which do so for several rows."""
    bounds = np.append(places, len(cells) - 1)
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.cumsum(np.where(is_data, cells, 0))[bounds]
        counts = np.cumsum(is_data & ((cells != 0) | (statistic == "mean")))[bounds]
        group_sums, group_counts = np.diff(sums, prepend=0), np.diff(counts, prepend=0)
        matched, telling = np.zeros((2, len(places)), bool)
        for total, rows in (
            (group_sums[:-1], group_counts[:-1]),
            (group_sums[1:], group_counts[1:]),
            (sums[:-1], counts[:-1]),
        ):
            expected = total if statistic == "sum" else total / np.maximum(rows, 1)
            same = agrees(cells[places], expected, _TOLERANCE[statistic])
            matched |= same
            telling |= same & (rows > 1)
    if statistic == "mean":  # in a column that hardly varies, every row is near the mean
        data = cells[is_data]
        telling &= len(data) > 0 and np.ptp(data) > 1000 * _TOLERANCE["mean"] * np.abs(data).max()
    return matched, telling


def _foot(closing: Integers, labelled: Mask, columns: list[_LabelColumn], schema: Schema, values: Values) -> Integers:
    """The unbroken run of last rows that have a summary's label, or no measurement but the target."""
    if not len(closing):
        return closing
    suspect = labelled[closing] | _unmeasured(closing, schema, values)
    for column in columns:
        suspect |= _only_a_summary(column, closing)
    ordinary = np.flatnonzero(~suspect)
    return closing[ordinary[-1] + 1 :] if len(ordinary) else closing


def _unmeasured(places: Integers, schema: Schema, values: Values) -> Mask:
    names = _measures(schema)
    blank = np.full(len(places), bool(names))
    for name in names:
        if blank.any():
            blank &= np.isnan(numbers(values, name)[places])
    return blank


def _only_a_summary(column: _LabelColumn, places: Integers) -> Mask:
    return as_mask(pc.match_substring_regex(column.texts.take(column.places[places]), _ONLY_A_SUMMARY))


def _proven_foot(
    foot: Integers, found: Mask, labelled: Mask, columns: list[_LabelColumn], schema: Schema, values: Values
) -> Integers:
    """The foot's summaries: those with a label that is no data, and those under one that is proven."""
    if not len(foot) or not foot[0]:
        return foot[:0]
    proven, worded = found[foot], np.zeros(len(foot), bool)
    unmeasured = _unmeasured(foot, schema, values)
    for column in columns:
        above = column.places[: foot[0]][~found[: foot[0]]]
        is_new = ~np.isin(column.places[foot], above)
        summary = _only_a_summary(column, foot) & is_new
        worded |= summary
        if _holds_figures(column.texts.take(above[:_CELLS_TRIED])):  # "Number of records,,40" needs no known word
            phrase = as_mask(pc.match_substring_regex(column.texts.take(column.places[foot]), r"^\pL+ \pL+"))
            proven |= summary | (phrase & is_new & (unmeasured | labelled[foot]))
        if len(np.unique(column.places[foot[summary]])) > 1:
            proven |= summary
        proven |= summary & _lacks_other_labels(column.name, foot, schema, values)
    under_one = np.logical_or.accumulate(proven)
    return foot[under_one | (worded & proven.any())]


def _holds_figures(texts: pa.Array) -> bool:
    return len(texts) > 0 and bool(as_mask(pc.match_substring_regex(texts, r"^\PL*\d|^\PL*$")).all())


def _lacks_other_labels(name: str, foot: Integers, schema: Schema, values: Values) -> Mask:
    """Which rows are blank in every other category, where at least one of those is filled in all the rows above."""
    blank, always_filled = np.ones(len(foot), bool), False
    for column in schema.features:
        if isinstance(column, Category) and column.name != name:
            cells = labels(values, column.name)
            is_blank = as_mask(pc.equal(cells.keys, ""))[cells.places]
            blank &= is_blank[foot]
            always_filled |= not is_blank[: foot[0]].any()
    return blank & always_filled
