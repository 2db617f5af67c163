"""Many straight rows are spared the search, and rows that only look like them are not."""

import numpy as np
import pandas as pd
import pytest

import downslope
from downslope.selection import choice

ROWS, COLUMNS = 6_000, 12
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(ROWS, COLUMNS)).round(3)).add_prefix("x")
LINE, NOISE = X.sum(axis=1), RANDOM.normal(size=ROWS)
TARGETS = {
    "a slight curve": LINE + 0.15 * X.x3**2 + NOISE,
    "a slight product": LINE + 0.2 * X.x1 * X.x2 + NOISE,
    "growth by a factor": np.exp(0.02 * (LINE + NOISE)),
    "heavy tails": LINE + RANDOM.standard_t(3, ROWS),
    "one slip": LINE + NOISE + 500 * (X.index == 7),
}


@pytest.fixture
def is_searched(monkeypatch):
    class SearchedError(Exception):
        pass

    def search(*arguments):
        raise SearchedError

    def call(target):
        monkeypatch.setattr(choice, "trial_on_better_scale", search)
        try:
            assert list(downslope.fit(X.assign(y=target), "y").theta) == list(X)
        except SearchedError:
            return True
        return False

    return call


def test_straight_rows_get_the_plain_line_without_a_search(is_searched):
    assert not is_searched(100 + LINE + NOISE)


@pytest.mark.parametrize("kind", TARGETS)
def test_anything_else_is_searched(is_searched, kind):
    assert is_searched(TARGETS[kind])
