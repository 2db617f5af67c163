"""Rows of text, lined up for a terminal."""

from collections.abc import Sequence

from downslope.wording import printable


def aligned(rows: Sequence[Sequence[str]], sides: str) -> str:
    """A table with two spaces between its columns. `sides` has "<" or ">" for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True))
        for row in cells
    )
    return "\n".join(line.rstrip() for line in lines)
