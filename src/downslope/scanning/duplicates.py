"""Recognises rows that repeat an earlier one."""

import numpy as np
import pyarrow as pa

from downslope.arrays import Hashes, Integers, Mask, distinct
from downslope.cleaning.schema import Schema
from downslope.cleaning.values.levels import Labels
from downslope.scanning.folds import mixed_in
from downslope.sources.header import is_unnamed

_LOW_BITS = np.uint64(2**40 - 1)


def copy_hashes(hashes: Hashes, table: pa.Table, rows: Integers, plan: Schema) -> Hashes:
    """Row hashes that also take in the unused columns: two cars with different plates are not one car twice.

    The high bits stay as they were, so that rows can be chosen by them before this work is done.
    """
    hashed = {plan.target.name, *(column.source for column in plan.telling)}
    rest = hashes.copy()
    for name in table.column_names:
        if name not in hashed and not (is_unnamed(name) and name in plan.ignored):
            texts, places = distinct(table[name].take(rows))
            mixed_in(rest, Labels(texts, texts, places))
    return hashes ^ ((rest >> np.uint64(24)) & _LOW_BITS)


class Seen:
    """The rows met so far, as sorted runs of hashes: eight bytes a row."""

    def __init__(self) -> None:
        self.runs: list[Hashes] = []

    def first_time(self, hashes: Hashes) -> Mask:
        fresh, places = np.unique(hashes, return_index=True)
        for run in self.runs:
            new = run[np.minimum(np.searchsorted(run, fresh), len(run) - 1)] != fresh
            fresh, places = fresh[new], places[new]
        while self.runs and len(self.runs[-1]) <= len(fresh):
            fresh = np.sort(np.concatenate([self.runs.pop(), fresh]), kind="stable")
        if len(fresh):
            self.runs.append(fresh)
        first = np.zeros(len(hashes), bool)
        first[places] = True
        return first
