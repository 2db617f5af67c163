"""Moments against NumPy's own statistics of the same rows."""

from dataclasses import replace

import numpy as np
import pytest
from dense_moments import moments_of
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from downslope.scanning.moments import as_dense, merged

SEEDS = st.integers(0, 10_000)
ROWS = 60


def rows_and_weights(seed):
    random = np.random.default_rng(seed)
    return random.normal(5, 3, (4, ROWS)) * [[1], [100], [0.01], [10]], random.uniform(0.1, 3, ROWS)


@given(SEEDS, st.booleans())
def test_means_deviations_and_covariances_are_numpys(seed, sparse):
    matrix, weights = rows_and_weights(seed)
    moments = moments_of(matrix, weights, origin=matrix[:, 0])
    if sparse:
        moments = replace(moments, products=csr_array(moments.products))
    covariance = np.cov(matrix, aweights=weights, ddof=0)
    assert moments.weight == pytest.approx(weights.sum())
    assert moments.mean == pytest.approx(np.average(matrix, axis=1, weights=weights))
    assert moments.deviation == pytest.approx(np.sqrt(covariance.diagonal()))
    assert moments.cross / moments.weight == pytest.approx(covariance)
    assert moments.about(np.zeros(4)) == pytest.approx(matrix * weights @ matrix.T / weights.sum())
    kept = moments_of(matrix[[2, 0, 3]], weights, matrix[[2, 0, 3], 0])
    assert as_dense(moments.only([2, 0]).products) == pytest.approx(kept.products)


@given(SEEDS, st.lists(st.integers(0, ROWS), max_size=5))
def test_parts_add_up_to_the_whole_wherever_it_is_cut(seed, cuts):
    matrix, _ = rows_and_weights(seed)
    whole = moments_of(matrix)
    parts = [moments_of(part, origin=whole.origin) for part in np.split(matrix, sorted(cuts), axis=1)]
    assert merged(parts).count == ROWS
    assert merged(parts).products == pytest.approx(whole.products, abs=1e-6)
    assert (whole - parts[0]).products == pytest.approx(sum(part.products for part in parts[1:]), abs=1e-6)


@given(SEEDS)
def test_the_squared_error_is_that_of_the_rows(seed):
    matrix, weights = rows_and_weights(seed)
    theta = np.random.default_rng(seed).normal(size=3)
    residuals = 7 + theta @ matrix[:-1] - matrix[-1]
    assert moments_of(matrix, weights).squared_error(7, theta) == pytest.approx(weights @ residuals**2)


def test_a_huge_offset_costs_no_digits():
    small = np.random.default_rng(0).integers(0, 1000, (2, ROWS)).astype(float)
    assert moments_of(small + 4e12).deviation == pytest.approx(small.std(axis=1), rel=1e-12)


def test_a_constant_has_no_deviation_whatever_the_origin():
    matrix = np.array([np.full(ROWS, 0.1), np.arange(ROWS)])
    assert moments_of(matrix, origin=np.zeros(2)).deviation[0] == 0


def test_a_change_of_fill_needs_no_second_look_at_the_rows():
    matrix, _ = rows_and_weights(0)
    matrix[1] = is_gap = np.arange(ROWS) % 7 == 0
    origin, refilled = np.array([5.0, 0, 0, 50]), matrix.copy()
    refilled[0, is_gap] += 2.5
    moved = moments_of(matrix, origin=origin).shifted([(0, 1, 2.5)])
    assert moved.products == pytest.approx(moments_of(refilled, origin=origin).products)
