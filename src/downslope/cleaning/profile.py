"""What has been seen in a column. Profiles add up, so the scan counts over all rows what the sample only suggests."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from downslope.arrays import Floats, Integers

TEXTS = 40_000  # distinct texts counted per column; beyond that, the rarest are forgotten
ENDS = 4


@dataclass
class Profile:
    forms: Counter[str] = field(default_factory=Counter)  # ways of writing a cell, such as "range" or "unit:km"
    examples: dict[str, str] = field(default_factory=dict)  # a cell for each form
    texts: Counter[str] = field(default_factory=Counter)  # a category's cells; a number column's unreadable ones
    ends: Counter[float] = field(default_factory=Counter)  # the lowest and highest values, gap codes included
    rows: int = 0  # from here on: of the rows that are used, after cleaning
    gaps: int = 0
    total: float = 0.0
    low: float = math.inf
    high: float = -math.inf

    def note(self, form: str, count: int, example: str = "") -> None:
        if count:
            self.forms[form] += int(count)
            self.examples.setdefault(form, example[:60])

    def count_texts(self, texts: pa.Array, counts: Integers) -> None:
        # In a block full of distinct texts, those seen once cannot become levels, and would cost a step each.
        seen = np.flatnonzero(counts > (np.count_nonzero(counts) > TEXTS // 4))
        self.texts.update(dict(zip(texts.take(seen).to_pylist(), counts[seen].tolist(), strict=True)))
        self._trim()

    def count_ends(self, values: Floats, low: float, high: float) -> None:
        """Records each extreme, and looks behind it for the next while it could be a gap code."""
        for sign, end in ((1.0, low), (-1.0, high)):
            for _ in range(ENDS):
                if not looks_like_code(end):
                    self.ends.setdefault(end, 0)
                    break
                self.ends[end] += int(np.count_nonzero(values == end))
                behind = values[values > end] if sign > 0 else values[values < end]
                if not len(behind):
                    return
                end = float(behind.min() if sign > 0 else behind.max())
        self._trim()

    def add(self, other: "Profile") -> None:
        self.forms.update(other.forms)
        self.examples = other.examples | self.examples
        self.texts.update(other.texts)
        self.ends.update(other.ends)
        self.rows += other.rows
        self.gaps += other.gaps
        self.total += other.total
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self._trim(exact=True)

    def to_plain(self) -> dict[str, Any]:
        return vars(self) | {"ends": list(self.ends.items())}

    @classmethod
    def from_plain(cls, fields: dict[str, Any]) -> "Profile":
        fields |= {key: Counter(dict(fields[key])) for key in ("forms", "texts", "ends")}
        return cls(**fields)

    def _trim(self, exact: bool = False) -> None:
        if len(self.texts) > 2 * TEXTS:
            self.texts = Counter(dict(self.texts.most_common(TEXTS)))
        if len(self.ends) > (2 if exact else 20) * ENDS:
            for value in sorted(self.ends)[ENDS:-ENDS]:
                del self.ends[value]


Profiles = defaultdict[str, Profile]


def looks_like_code(value: float) -> bool:
    """Numbers that people use for "not measured": -1, -200, -777, -998, 99, 999.9 and their like."""
    if not (1 <= -value < 1e10 or 98 <= value < 1e10):
        return False
    if abs(10 * value - round(10 * value)) > 1e-6 and abs(value) % 1 < 0.98 and value != -999.25:
        return False
    digits = f"{abs(value):.12g}".replace(".", "")
    nines = len(digits) > 1 and set(digits[:-1]) == {"9"} and digits[-1] in "789"
    if value > 0:
        return nines
    round_hundreds = value % 100 == 0 and len(digits.rstrip("0")) == 1
    return (
        nines
        or round_hundreds
        or value == -32768
        or value == -999.25
        or (value.is_integer() and len(set(digits)) == 1 and digits[0] in "1789")
    )
