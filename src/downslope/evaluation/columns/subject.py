"""The input and the output of the functions that describe one column's effect."""

from dataclasses import dataclass

import numpy as np

from downslope.arrays import Floats
from downslope.cleaning.columns import Values
from downslope.effects.base import Places
from downslope.evaluation.columns.pieces import Piece, total_part
from downslope.evaluation.columns.profile import Profile, Reading, UnitMix
from downslope.evaluation.inference import Inference
from downslope.model.column_effects import Contrast, Part


@dataclass(frozen=True)
class Subject:
    """A column's own pieces, and those of the columns that move along with it."""

    name: str
    own: list[Piece]
    along: list[Piece]
    values: Values
    rows_per_row: float  # how many of the source's rows each row of `values` stands for
    inference: Inference | None
    is_plain: bool
    in_brief: bool  # a minor column of a wide table, whose straight line needs no picture
    missing_too: list[Piece]  # of the other columns whose gaps are in the same rows
    units: Places | None = None  # each row's level of the category that fixes this column

    def profile(self, own: list[Reading], points: Places, count: int) -> Profile:
        """The column's own readings, with what moves along as it is in the rows at each point."""
        readings = [*own, *(Reading.on_rows(piece, points) for piece in self.along)]
        if self.units is None or not self.along:
            return Profile(readings, count, self.inference)
        return Profile(readings, count, self.inference, UnitMix.of(total_part(self.along), self.units, points, count))

    def source_rows(self, rows: Floats) -> tuple[int, ...]:
        """Numbers of rows of `values`, as numbers of the source's rows."""
        return tuple(np.rint(rows * self.rows_per_row).astype(int).tolist())


@dataclass(frozen=True)
class Description:
    """The parts of a column's effect, the main one first, and the comparison that sums it up."""

    parts: tuple[Part, ...] = ()
    headline: Contrast | None = None

    def __add__(self, other: "Description") -> "Description":
        return Description(self.parts + other.parts, self.headline or other.headline)
