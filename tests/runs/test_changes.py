import numpy as np
import pytest
from results import made_up, numbers

from downslope.runs.changes import compare, summarise_levels, summarise_numbers


@pytest.mark.parametrize(
    ("before", "after", "rows", "said"),
    [
        (numbers(), numbers(mean=1100), 1000, "the mean went from 1000 to 1100"),
        (numbers(), numbers(mean=1100), 20, None),  # chance
        (numbers(), numbers(mean=1020), 10**8, None),  # significant, but small
        (numbers(), numbers(deviation=400), 1000, "the spread is 2.0 times"),
        (numbers(), numbers(gaps=0.3), 1000, "gaps went from 0% to 30%"),
        (numbers(2024.5, 1, date=True), numbers(2025.5, 1, date=True), 1000, None),
        (numbers(2024.5, 1, date=True), numbers(2020.5, 1, date=True), 1000, "back from 2024-07"),
        ({"shares": {"a": 0.6, "b": 0.4}}, {"shares": {"a": 0.6, "b": 0.1, "c": 0.15}}, 1000, "b went from 40% to 10%"),
        ({"shares": {}}, {"shares": {}}, 1000, None),
        ({"shares": {"a": 1}}, numbers(), 1000, None),
    ],
)
def test_drift_is_judged_by_its_size_and_against_chance(before, after, rows, said):
    drifted = compare(made_up(rows=rows, inputs={"x": before}), made_up(rows=rows, inputs={"x": after})).drifted
    assert [said in clause for clause in drifted] == ([True] if said else [])


@pytest.mark.parametrize(
    ("after", "moved"),
    [
        ({"theta": {"area": 10.2}}, []),
        ({"theta": {"area": 12.0}, "intercept": 9.0}, ["area", "(intercept)"]),
        ({"theta": {"area": 10.0, "age": 1.0}, "intercept": 90.0}, []),
        ({"theta": {"area": 12.0}, "target_transform": "log"}, []),
        ({"theta": {"area": 12.0}, "target": "PRICE"}, ["area"]),
    ],
)
def test_a_coefficient_moves_only_beyond_its_uncertainty(after, moved):
    assert [move.term for move in compare(made_up(), made_up(**after)).moved] == moved


def test_summaries_are_small_and_pass_over_gaps():
    assert len(summarise_levels({str(level): level for level in range(1, 5000)}, 10**7).shares) == 50
    summary = summarise_numbers(np.array([*range(101), np.nan]), 50, 0.01)
    assert (summary.span, summary.deviation) == pytest.approx((80, np.std(range(101))))


@pytest.mark.parametrize(
    ("earlier", "comparable"),
    [({"form": "auto"}, True), ({"form": "plain"}, False), ({"form": "auto", "version": "0.1.0"}, False)],
)
def test_theta_is_compared_only_within_one_kind_of_model(earlier, comparable):
    changes = compare(made_up(**earlier), made_up(form="auto", theta={"area": 20.0}))
    assert changes.same_scale == bool(changes.moved) == comparable
