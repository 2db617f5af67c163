"""Finds the table in a grid of cells, for text files and workbooks alike."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from downslope.cleaning.values.units import is_known, unit_key
from downslope.config import limits
from downslope.errors import InputError

Grid = Sequence[Sequence[str]]
HEAD_ROWS = 300

_FIGURE = re.compile(r"(?:[^\w]|Rs|R\$|USD|EUR|GBP|INR|CHF){0,4}\d")
_GAP = re.compile(r"|[?.-]|n/?a|nan|null|none", re.I)
_UNIT = re.compile(r"[(\[].{1,24}[)\]]|[^\d\s]{1,7}[23]?(?: \w{1,3})?|[^\d\s]{1,3} ?'?1?,?000s?|'?000 [^\d\s]{1,7}")


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    row: int | None  # the header's place in the grid
    first_data_row: int
    units: dict[str, str]
    named: int  # further columns exist only because rows end in a separator
    fewest: int  # a row may end after this many cells, where the file leaves its trailing blanks off


@functools.lru_cache(maxsize=2**14)
def name_key(name: str) -> str:
    """Column names match whatever their letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"column_\d+|unnamed: [\d.]+|\.\.\.\d+|__index_level_\d+__", name, re.I) is not None


def check_width(columns: int, file: str) -> None:
    if columns > limits.COLUMNS:
        raise InputError(
            f"{file} has {columns:,} columns, and the limit is {limits.COLUMNS:,}. Export fewer, or check --separator."
        )


def unique_names(cells: Sequence[str], file: str) -> tuple[str, ...]:
    """A blank name becomes column_N, and a repeat of a name gains _2, _3 and so on."""
    check_width(len(cells), file)
    stems = [" ".join(cell.replace("\ufeff", "").split()) or f"column_{i}" for i, cell in enumerate(cells, 1)]
    written, repeats = set(map(name_key, stems)), Counter[str]()
    names = []
    for stem in stems:
        key = name_key(stem)
        repeats[key] += 1
        while repeats[key] > 1 and f"{key}_{repeats[key]}" in written:
            repeats[key] += 1
        names.append(stem if repeats[key] == 1 else f"{stem}_{repeats[key]}")
    return tuple(names)


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def named(row: Sequence[str], hints: Collection[str]) -> int:
    """How many of the hinted column names stand in the row."""
    return (
        len({name_key(cell.lstrip("# ") or cell) for cell in row}.union(map(name_key, row)) & set(hints))
        if hints
        else 0
    )


def is_figure(cell: str) -> bool:
    return _FIGURE.match(cell) is not None


def usual_width(grid: Grid) -> int:
    """The commonest number of cells. Rows with figures speak first, as titles and notes have few; ties go wider."""
    rows = [row for row in grid if filled(row)]
    tabular = [row for row in rows if len(row) > 1 and any(map(is_figure, row))]
    widths = Counter(map(len, tabular if 3 * len(tabular) > len(rows) else rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_header(
    grid: Grid, hints: Collection[str], file: str, given: int | None = None, spaced: bool = False
) -> Header:
    """Names the columns. `hints` are names that the user gave; `given` is the header's row, or -1 for none."""
    if not any(map(filled, grid)):
        raise InputError(f"{file} is empty. Give a table with at least two rows.")
    if given is not None and given >= len(grid):
        raise InputError(f"{file} has no such line among its first {len(grid):,}. Check --header-line.")
    figures = _figure_columns(grid)
    start = _first_data_row(grid, figures)
    if given is None:
        row = _hinted_row(grid, hints, start)
        row = _row_above(grid, start, figures) if row is None else row
        if row is None and len(grid[0]) > 2 and list(grid[0]) == list(map(str, range(len(grid[0])))):
            row = 0  # pandas numbers the columns that have no names
    else:
        row = given if given >= 0 else None
    if row is None:
        start = 0 if given is not None else _top_of_table(grid, start)
        width = usual_width(grid[start:])
        count = max(
            (
                place + 1
                for cells in grid[start:]
                if len(cells) == width
                for place, cell in enumerate(cells)
                if cell.strip()
            ),
            default=width,
        )
        return Header(unique_names([""] * width, file), None, start, {}, count, count)
    body = grid[row + 1 :]
    cells = _fitted(list(grid[row]), body, file, spaced)
    names, count = (
        unique_names(cells, file),
        max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=len(cells)),
    )
    fewest = min(count, usual_width(body)) if any(len(cells) == count for cells in body) else count
    if len(body) > 1 and _holds_units(body[0], figures, grid[row]):
        units = {name: cell.strip("()[] ") for name, cell in zip(names, body[0], strict=False) if cell.strip(" -")}
        return Header(names, row, row + 2, units, count, fewest)
    return Header(names, row, row + 1, {}, count, fewest)


def _figure_columns(grid: Grid) -> list[int]:
    width = usual_width(grid)
    rows = [row for row in grid if len(row) == width and filled(row)]
    rows = rows[len(rows) // 3 :][:40]
    columns = ([row[i] for row in rows if not _GAP.fullmatch(row[i].strip())] for i in range(width))
    return [i for i, cells in enumerate(columns) if 2 * sum(map(is_figure, cells)) > len(cells)]


def _first_data_row(grid: Grid, figures: list[int]) -> int:
    """The first row of the longest run with figures where the table has them. Export details make only short runs."""
    best, start, length = (0, 0), 0, 0
    for place, row in enumerate(grid):
        cells = [row[i].strip() for i in figures if i < len(row)]
        count = sum(map(is_figure, cells))
        words = sum(not _GAP.fullmatch(cell) for cell in cells) - count
        if 2 * count >= len(figures) and count > words:
            start, length = (start if length else place), length + 1
            best = max(best, (length, -start))
            if length >= 12:
                break
        elif words:
            length = 0
    return -best[1]


def _hinted_row(grid: Grid, hints: Collection[str], start: int) -> int | None:
    """Export details may mention a column too, so among equals the row nearest above the data wins."""
    scores = [
        (count, filled(row), place < start, -abs(start - place), place)
        for place, row in enumerate(grid)
        if (count := named(row, hints))
    ]
    if not scores:
        return None
    _, cells, *_, place = max(scores)
    typical = sorted(filled(row) for row in grid[place:][:40] if filled(row))
    first = next(first for first, row in enumerate(grid) if row == grid[place])
    return first if 2 * cells >= typical[len(typical) // 2] else None


def _row_above(grid: Grid, start: int, figures: list[int]) -> int | None:
    """The fullest row of words that leads the data. In a table with no figures, that is the first full row."""
    if not figures:
        return max(range(min(len(grid), 30)), key=lambda place: (filled(grid[place]), -place))
    candidates = []
    for place, row in enumerate(grid[:start]):
        cells = [row[i].strip() for i in figures if i < len(row)]
        words = sum(not is_figure(cell) and not _GAP.fullmatch(cell) for cell in cells)
        if 2 * words >= len(figures) and 2 * filled(row) > filled(grid[start]):
            candidates.append((filled(row), words, -place))
    return -max(candidates)[2] if candidates else None


def _top_of_table(grid: Grid, start: int) -> int:
    """With no header, only a title is skipped: any row of the table's width with a figure in it is data."""
    width = len(grid[start])
    return next((i for i, row in enumerate(grid[:start]) if len(row) == width and any(map(is_figure, row))), start)


def _holds_units(row: Sequence[str], figures: list[int], header: Sequence[str]) -> bool:
    cells = [row[i].strip() for i in figures if i < len(row) and not _GAP.fullmatch(row[i].strip())]
    repeat = [name_key(cell) for cell in row] == [name_key(cell) for cell in header]
    real = any(cell[0] in "([" or is_known(unit_key(cell)) for cell in cells)
    return real and not repeat and all(map(_UNIT.fullmatch, cells))


def _fitted(cells: list[str], body: Grid, file: str, spaced: bool) -> list[str]:
    """The header's cells, made as many as the data rows have."""
    width = usual_width(body) or len(cells)
    if cells[:1] == ["#"] and len(cells) > width:  # NumPy writes its header as a remark
        del cells[0]
    elif cells and cells[0].startswith("# ") and not re.match("# of ", cells[0], re.I):
        cells[0] = cells[0][2:]
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    rows = [row for row in body if len(row) == width]
    if len(cells) >= width or not any(filled(row[len(cells) :]) for row in rows):
        return cells + [""] * (width - len(cells))
    labels = [row[0].strip() for row in rows]
    numbered = labels[:3] in (["0", "1", "2"], ["1", "2", "3"])
    if width == len(cells) + 1 and (numbered or spaced) and len(set(labels)) == len(labels):
        return ["", *cells]  # R and pandas write row labels without a name
    raise InputError(
        f"{file}: the header names {len(cells)} columns, but most rows have {width} cells, such as "
        f"{', '.join(rows[0])[:80]}. Name every column, quote cells that hold the separator, or check --separator."
    )
