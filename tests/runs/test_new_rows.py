from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.tools.eval_measures import meanabs

from downslope.cleaning.hashes import column_hashes
from downslope.errors import InputError
from downslope.runs.new_rows import SEEN_FILE, Predictions, RowSample, check_new_rows, read_seen_rows, seen_rows


def whole(x, y, **others):
    return RowSample(pa.table({"x": x, "y": y, **others}), np.array(y, float), ["x", "y"], len(y))


def lowest_draws(x, y, size, drawn_from=("x", "y")):
    draws = column_hashes(x) / 2.0**64
    rows = np.argsort(draws)[:size]
    return RowSample(pa.table({"x": x[rows], "y": y[rows]}), y[rows], ["x", "y"], len(y), draws[rows], drawn_from)


def twice(table):
    prediction = 2 * np.array(table["x"].to_pylist(), float)
    return Predictions(prediction, prediction - 2, prediction + 2)


def line(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(10, 100, rows)
    return x, 2 * x + random.normal(0, 1, rows)


def check(before, after, predict=twice):
    return check_new_rows(after, seen_rows(before), predict, 0.8)


ROWS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=40)


@given(ROWS, ROWS)
def test_the_count_is_exact_with_repeated_and_removed_rows(before, after):
    figures = check(whole(*zip(*before, strict=True)), whole(*zip(*after, strict=True))).figures
    assert figures.count == (Counter(after) - Counter(before)).total() and not figures.estimated


def test_the_figures_are_those_of_the_new_rows():
    x, y = line(500)
    figures = check(whole(x[:400], y[:400]), whole(x[::-1], y[::-1])).figures
    misses = (y - 2 * x)[400:]
    assert (figures.count, figures.scored) == (100, 100)
    assert figures.mae == pytest.approx(meanabs(y[400:], 2 * x[400:]))
    assert (figures.bias, figures.coverage) == pytest.approx((misses.mean(), np.mean(abs(misses) <= 2)))


def test_types_and_unused_columns_do_not_make_a_row_new():
    before = whole([7, 8], [14.5, 16.0], exported=["Monday"] * 2)
    figures = check(before, whole(["7.00", " 8"], ["14.5", "16"], exported=["Tuesday"] * 2)).figures
    assert (figures.count, figures.mae) == (0, None)


@pytest.mark.parametrize("earlier_rows", [4_000, 150_000])
def test_a_large_source_is_estimated_and_no_old_row_is_taken_for_new(earlier_rows):
    x, y = line(200_000)
    y[earlier_rows:] += 50
    figures = check(lowest_draws(x[:earlier_rows], y[:earlier_rows], 5000), lowest_draws(x, y, 8000)).figures
    assert figures.estimated and figures.count == pytest.approx(200_000 - earlier_rows, rel=0.06)
    assert figures.bias == pytest.approx(50, abs=0.1)


def test_samples_that_cannot_be_compared_give_no_figures():
    x, y = line(5000)
    assert check(lowest_draws(x, y, 500), lowest_draws(x, y, 500, drawn_from=("x", "y", "z"))) is None
    assert seen_rows(RowSample(whole(x, y).table, y, ["x", "y"], 10**6)) is None
    assert check(whole(x, y), RowSample(pa.table({"y": y}), y, ["y"], len(y))) is None


def test_rows_that_the_old_model_cannot_read_are_still_counted():
    def refuse(table):
        raise InputError("unreadable")

    figures = check(whole([1], [2]), whole([1, 2], [2, 4]), refuse).figures
    assert (figures.count, figures.mae) == (1, None)


@pytest.mark.parametrize(
    ("rows", "shifted", "shift", "far_worse"),
    [(100, 0, 0, False), (100, 100, 5, True), (100, 1, 500, False), (3, 3, 50, False), (20_000, 20_000, 0.5, False)],
)
def test_drift_needs_a_large_rise_that_neither_chance_nor_a_slip_explains(rows, shifted, shift, far_worse):
    x, y = line(rows, 1)
    y[:shifted] += shift
    assert check(whole(*line(50)), whole(x, y)).far_worse == far_worse


def test_the_record_reads_back_and_holds_no_cell():
    seen = seen_rows(whole(["Somebody"], [1]))
    Path(SEEN_FILE).write_bytes(seen.to_bytes())
    assert b"Somebody" not in seen.to_bytes()
    assert read_seen_rows(Path()) == seen
    for damaged in (b"", b"{", seen.to_bytes()[:100]):
        Path(SEEN_FILE).write_bytes(damaged)
        assert read_seen_rows(Path()) is None


def test_hashes_stay_as_earlier_runs_stored_them():
    assert seen_rows(whole(["Łódź"], [1.5])).hashes.tolist() == [2427176908109300035]
