import numpy as np
import pytest
from problems import fitted

X = np.array([5.2, 5.9, 6.4, 7.1, 8.3, 9.6, 11.5, 14.0, 17.8, 21.3])
Y = np.array([1.5, 3.9, 2.2, 5.8, 4.9, 8.4, 8.7, 13.6, 16.2, 22.1])


@pytest.mark.parametrize(
    ("options", "cost"),
    [
        ({"learning_rate": 0.01, "iterations": 50}, lambda errors, slope: (errors**2).mean(-1) / 2),
        ({"cost": "sse"}, lambda errors, slope: (errors**2).sum(-1)),
        ({"cost": "mae"}, lambda errors, slope: np.abs(errors).mean(-1)),
        (
            {"penalty": "lasso", "strength": 2},
            lambda errors, slope: (errors**2).mean(-1) / 2 + 2 * X.std() * abs(slope),
        ),
    ],
)
def test_the_surface_is_the_cost_on_the_rows(options, cost):
    training = fitted({"x": X, "y": Y}, scale="none", **options).training
    surface = training.surface

    def at(intercept, slope):
        return cost(intercept[..., None] + slope[..., None] * X - Y, slope)

    assert surface.costs == pytest.approx(at(*np.meshgrid(*surface.axes)), rel=1e-9)
    assert at(*surface.path.T) == pytest.approx(training.history.costs, rel=1e-9)
    for axis, path in zip(surface.axes, surface.path.T, strict=True):
        assert axis[0] < path.min() <= path.max() < axis[-1]


def test_one_coefficient_gives_a_curve_and_three_give_nothing():
    surface = fitted({"x": X, "y": Y}, no_intercept=True, scale="none").training.surface
    assert surface.costs == pytest.approx(((surface.axes[0][:, None] * X - Y) ** 2).mean(axis=1) / 2)
    assert surface.hessian == pytest.approx(np.array([[np.mean(X**2)]]))
    assert fitted({"x": X, "y": Y}, degree=2).training.surface is None
