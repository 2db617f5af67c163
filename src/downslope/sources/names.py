"""Column names: how they are matched, and how blank and repeated ones are told apart."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from downslope.config import limits
from downslope.errors import InputError


@functools.lru_cache(maxsize=2**14)
def name_key(name: str) -> str:
    """Column names match whatever their letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def is_unnamed(name: str) -> bool:
    """Whether a name is one that Downslope, pandas or R gives a column that had none."""
    return re.fullmatch(r"column_\d+|unnamed: [\d.]+|\.\.\.\d+|__index_level_\d+__", name, re.I) is not None


def check_width(columns: int, file: str) -> None:
    """Refuses more columns than the limit."""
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


def hinted(row: Sequence[str], hints: Collection[str]) -> int:
    """How many of the hinted names stand in the row. NumPy writes "# " before the first."""
    if not (hints and row):
        return 0
    if not any(hint[:1].isdigit() for hint in hints):  # most cells are numbers, and need not be looked up
        row = [cell for cell in row if not cell[:1].isdigit()]
    keys = {*map(name_key, row), *(name_key(cell.lstrip("# ")) for cell in row if cell.startswith("#"))}
    return len(keys.intersection(hints))
