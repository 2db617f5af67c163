"""Every optimiser on every kind of cost whose minimum an outside solver gives."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from problems import fitted
from scipy.optimize import linprog, minimize
from scipy.special import huber
from sklearn.linear_model import ElasticNet, Lasso, Ridge
from tables import cars

from downslope.descent import optimizers, solvers
from downslope.descent.history import DivergenceError
from downslope.errors import InputError

CARS = cars().rename(columns={"price": "y"})
X = sm.add_constant(CARS[["km", "age"]].to_numpy(float))
LEAST_SQUARES = sm.OLS(CARS.y, X).fit().params.to_numpy()
HEAVY_TAILED = CARS.assign(y=CARS.y + 20_000 * np.random.default_rng(3).standard_t(2, 40))
ACCURACY = {"auto": 1e-11, "batch": 1e-8, "momentum": 1e-8, "adam": 1e-4, "minibatch": 1e-2, "sgd": 1e-2}


@pytest.mark.parametrize(("cost", "factor"), [("half-mse", 1 / 40), ("mse", 2 / 40), ("sse", 2)])
@pytest.mark.parametrize("intercept", [True, False])
def test_moments_take_the_same_steps_as_rows(cost, factor, intercept):
    x, y = (X / [1, 10_000, 1])[:, not intercept :], CARS.y.to_numpy()
    rate, thetas = 1e-4 / factor, [np.ones(x.shape[1])]
    for _ in range(200):
        thetas.append(thetas[-1] - rate * factor * x.T @ (x @ thetas[-1] - y))
    textbook = {"cost": cost, "scale": "none", "learning_rate": rate, "iterations": 200, "init": "ones"}
    training = fitted(CARS.assign(km=CARS.km / 10_000), no_intercept=not intercept, **textbook).training
    assert training.history.thetas == pytest.approx(np.array(thetas), rel=1e-11)
    assert training.history.costs == pytest.approx(factor / 2 * ((thetas @ x.T - y) ** 2).sum(axis=1), rel=1e-11)
    assert training.history.gaps == pytest.approx(training.history.costs - training.reference_cost, rel=1e-5)
    assert (training.converged, training.stop) == (False, "iterations")


@pytest.mark.parametrize("scale", ["standard", "minmax", "mean"])
def test_each_scaling_is_the_textbook_one(scale):
    x, y = X[:, 1:], CARS.y.to_numpy()
    centre, size = x.min(0) if scale == "minmax" else x.mean(0), x.std(0) if scale == "standard" else np.ptp(x, 0)
    z, theta = sm.add_constant((x - centre) / size), np.zeros(3)
    for _ in range(30):
        theta -= 0.3 * z.T @ (z @ theta - y) / len(y)
    fit = fitted(CARS, scale=scale, learning_rate=0.3, iterations=30)
    assert fit.theta[1:] == pytest.approx(theta[1:] / size, rel=1e-10)
    assert [fit.training.scaled.intercept, *fit.training.scaled.theta] == pytest.approx(theta, rel=1e-10)


def test_sgd_takes_one_step_for_each_row():
    z = sm.add_constant((X[:, 1:] - X[:, 1:].mean(0)) / X[:, 1:].std(0))
    shuffle, theta = np.random.default_rng(7), np.zeros(3)
    for _ in range(3):
        shuffle.permutation(1)
        for row in shuffle.permutation(40):
            theta -= 0.01 * (z[row] @ theta - CARS.y[row]) * z[row]
    fit = fitted(CARS, optimizer="sgd", learning_rate=0.01, iterations=3, seed=7)
    assert fit.theta[2] == pytest.approx(theta[2] / X[:, 2].std(), rel=1e-10)


@pytest.mark.parametrize("scale", ["standard", "minmax", "mean", "whiten"])
@pytest.mark.parametrize("optimizer", ACCURACY)
def test_least_squares(optimizer, scale):
    fit = fitted(CARS, optimizer=optimizer, scale=scale)
    assert fit.theta == pytest.approx(LEAST_SQUARES, rel=ACCURACY[optimizer])
    assert (fit.training.converged, fit.training.stop) == (True, "arrived")


def test_the_default_starts_where_it_is_told_and_arrives_without_scaling():
    fit = fitted(CARS, scale="none", init="1,2,3")
    assert fit.training.history.thetas[0] == pytest.approx([1, 2, 3])
    assert fit.theta == pytest.approx(LEAST_SQUARES, rel=1e-11)


def test_a_start_of_the_wrong_length_is_refused():
    with pytest.raises(InputError, match="θ has 3"):
        fitted(CARS, init="1,2")


@pytest.mark.parametrize("optimizer", ACCURACY)
def test_least_absolute_errors(optimizer):
    lowest = linprog(
        [0] * 3 + [1 / 40] * 80,
        A_eq=np.hstack([X, np.eye(40), -np.eye(40)]),
        b_eq=HEAVY_TAILED.y,
        bounds=[(None, None)] * 3 + [(0, None)] * 80,
    ).fun
    training = fitted(HEAVY_TAILED, cost="mae", optimizer=optimizer).training
    assert training.reference_cost == pytest.approx(lowest, rel=1e-8)
    assert training.history.costs[-1] == pytest.approx(lowest, rel=1e-8 if optimizer == "auto" else 2e-3)


@pytest.mark.parametrize("optimizer", ACCURACY)
def test_huber(optimizer):
    frame = HEAVY_TAILED / [1e5, 10, 1e5]
    right = minimize(lambda theta: huber(0.1, X / [1, 1e5, 10] @ theta - frame.y).mean(), np.zeros(3), tol=1e-14).x
    fit = fitted(frame, cost="huber", huber_delta=0.1, optimizer=optimizer)
    assert fit.theta == pytest.approx(right, rel=max(2 * ACCURACY[optimizer], 1e-5))


PEERS = {
    "ridge": Ridge(0.4 * 60),
    "lasso": Lasso(0.4, tol=1e-14, max_iter=10**6),
    "elastic-net": ElasticNet(alpha=0.4, tol=1e-14, max_iter=10**6),
}


@pytest.mark.parametrize(
    ("penalty", "optimizer"),
    [
        *itertools.product(PEERS, ["auto", "batch", "momentum"]),
        *itertools.product(["ridge"], ["adam", "minibatch", "sgd"]),
    ],
)
def test_penalties(penalty, optimizer):
    random = np.random.default_rng(0)
    x = (random.normal(size=(60, 6)) + random.normal(size=(60, 1))) * [1, 10, 100, 1, 10, 100]
    y = x @ [3, 0.2, 0, 0, 0.01, -0.02] + random.normal(size=60)
    fit = fitted(pd.DataFrame(x).add_prefix("x").assign(y=y), penalty=penalty, strength=0.4, optimizer=optimizer)
    right = PEERS[penalty].fit((x - x.mean(0)) / x.std(0), y).coef_
    assert fit.theta[1:] * x.std(0) == pytest.approx(right, abs=max(10 * ACCURACY[optimizer], 1e-7))
    assert fit.training.reference.theta * x.std(0) == pytest.approx(right, abs=1e-10)
    assert list(fit.theta[1:] == 0) == list(right == 0)


@pytest.mark.parametrize(
    ("cost", "optimizer"), [("huber", "auto"), ("mae", "auto"), ("mae", "batch"), ("mae", "adam"), ("mae", "sgd")]
)
def test_one_wild_target_does_not_move_a_robust_fit(cost, optimizer):
    slipped = CARS.assign(y=CARS.y.where(CARS.index != 7, 3e8))
    assert fitted(slipped, cost=cost, optimizer=optimizer).theta[1] == pytest.approx(-1.5, rel=0.05)


@pytest.mark.parametrize("options", [{"cost": "mae"}, {"cost": "huber"}, {"cost": "huber", "huber_delta": 1}])
@pytest.mark.parametrize(
    "frame",
    [
        HEAVY_TAILED.assign(y=HEAVY_TAILED.y + 1e12),
        HEAVY_TAILED.assign(pair=[f"k{row // 2}" for row in range(40)]),  # any level between its two rows is as good
        CARS.assign(y=2 * CARS.km + CARS.age),
    ],
    ids=["far from zero", "flat bottom", "perfect"],
)
def test_the_default_arrives_on_awkward_robust_costs(frame, options):
    training = fitted(frame, **options).training
    assert training.converged
    assert training.history.gaps[-1] <= 1e-7 * max(training.reference_cost, 1)


def test_a_very_strong_elastic_net_still_finds_the_intercept():
    fit = fitted(CARS, penalty="elastic-net", strength=1e12)
    assert fit.training.converged
    assert fit.theta == pytest.approx([CARS.y.mean(), 0, 0])


def test_rows_beyond_memory_give_the_same_robust_fit(monkeypatch):
    frame = cars(3000).rename(columns={"price": "y"})
    held = fitted(frame, cost="huber", sampled=500).theta
    monkeypatch.setattr("downslope.descent.row_store._BYTES_IN_MEMORY", 50_000)
    assert list(fitted(frame, cost="huber", sampled=500).theta) == list(held)


def test_stochastic_runs_are_seeded():
    first, again, other = (list(fitted(CARS, optimizer="minibatch", seed=seed).theta) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("options", [{}, {"degree": 6}, {"cost": "mae"}, {"cost": "huber"}, {"penalty": "lasso"}])
def test_a_stalled_optimiser_fails(options, monkeypatch):
    def stalled(objective, point, *_):
        return itertools.repeat(optimizers.Iterate(point), 50)

    right = fitted(CARS, **options).training
    monkeypatch.setattr(optimizers, "conjugate", stalled)
    monkeypatch.setattr(optimizers, "momentum", stalled)
    monkeypatch.setattr(solvers, "conjugate_on_rows", stalled)
    training = fitted(CARS, **options).training
    assert (training.converged, training.stop, training.history.refinements) == (False, "budget", 0)
    assert not training.coefficients.theta.any()
    assert training.reference_cost == right.reference_cost < training.history.costs[-1]


@pytest.mark.parametrize("optimizer", ["batch", "momentum", "sgd", "minibatch"])
def test_divergence_names_a_rate_that_works_and_keeps_its_history(optimizer):
    with pytest.raises(DivergenceError, match="at learning rate 5 ") as caught:
        fitted(CARS, optimizer=optimizer, learning_rate=5, iterations=50)
    costs = pickle.loads(pickle.dumps(caught.value)).history.costs
    assert not costs[-1] <= costs[0]
    works = float(str(caught.value).split("A rate of ")[1].split()[0])
    assert fitted(CARS, optimizer=optimizer, learning_rate=works).theta == pytest.approx(LEAST_SQUARES, rel=1e-2)


def test_slow_divergence_is_caught_too():
    with pytest.raises(DivergenceError):
        fitted(CARS, features=["km"], learning_rate=2.01, iterations=5)


def test_a_compared_rate_gives_the_curve_that_asking_for_it_does():
    trials = fitted(CARS, scale="minmax", compare=True).training.comparison
    slowest, *_, fastest = (name for name in trials if name.startswith("rate"))
    asked = fitted(CARS, scale="minmax", learning_rate=float(slowest.split()[1]), iterations=200)
    assert trials[slowest] == pytest.approx(asked.training.history.gaps)
    assert trials[fastest][-1] > trials[fastest][0]
    assert {"batch", "momentum", "adam", "minibatch", "sgd", "conjugate"} < set(trials)
