import numpy as np
import pytest
from problems import training_data
from scipy.special import huber

from downslope.descent.scaler import candidate_terms
from downslope.errors import InputError
from downslope.evaluation.guesses import try_guesses

X, Y, WEIGHTS = np.random.default_rng(0).uniform(1, 9, (3, 1500))


def guessed(thetas, **options):
    data, settings = training_data({"x": X, "y": Y, "w": WEIGHTS}, weights="w", sampled=100, **options)
    return try_guesses(candidate_terms(data), settings, thetas)


@pytest.mark.parametrize(
    ("options", "loss"),
    [
        ({}, lambda errors: errors**2 / 2),
        ({"cost": "sse"}, lambda errors: errors**2 * WEIGHTS.sum()),
        ({"cost": "mae"}, np.abs),
        ({"cost": "huber", "huber_delta": 2}, lambda errors: huber(2, errors)),
    ],
)
def test_guesses_and_their_curve_are_costed_on_every_row(options, loss):
    guesses = guessed([[0, 0.5], [0, 2]], **options)
    slopes, costs = guesses.curve
    right = np.average(loss(np.outer([0.5, 2, *slopes], X) - Y), axis=1, weights=WEIGHTS)
    assert [*guesses.costs, *costs] == pytest.approx(right)


def test_with_no_intercept_it_may_be_left_out_or_written_as_zero():
    assert list(guessed([[2], [0, 2]], no_intercept=True).costs) == [guessed([[0, 2]]).costs[0]] * 2


@pytest.mark.parametrize(
    ("theta", "options", "why"),
    [([1], {}, "θ has 2"), ([1, 2], {"no_intercept": True}, "θ has 1"), ([1, 2], {"cost": "huber"}, "--huber-delta")],
)
def test_a_guess_that_cannot_be_costed_is_refused(theta, options, why):
    with pytest.raises(InputError, match=why):
        guessed([theta], **options)
