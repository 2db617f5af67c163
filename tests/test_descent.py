import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import linprog, minimize
from sklearn.linear_model import ElasticNet, Lasso, Ridge
from tables import SHARED, cars, codes, needs_shared, ols, plain, with_fuel

import downslope
from downslope import InputError, TrainingError

CARS = cars()


@pytest.mark.parametrize(("cost", "factor"), [("half-mse", 1 / 40), ("mse", 2 / 40), ("sse", 2)])
@pytest.mark.parametrize("intercept", [True, False])
def test_moments_take_the_same_steps_as_rows(cost, factor, intercept):
    frame = CARS.assign(km=CARS.km / 10_000)
    x, y = frame[["km", "age"]].to_numpy(), frame.price.to_numpy()
    x = sm.add_constant(x) if intercept else x
    rate, theta, costs = 1e-4 / factor, np.ones(x.shape[1]), []
    for _ in range(200):
        costs.append(factor / 2 * np.sum((x @ theta - y) ** 2))
        theta = theta - rate * factor * x.T @ (x @ theta - y)
    model = downslope.fit(
        frame,
        "price",
        cost=cost,
        scale="none",
        learning_rate=rate,
        iterations=200,
        init="ones",
        no_intercept=not intercept,
    )
    assert model.cost_history[:-1] == pytest.approx(costs, rel=1e-11)
    assert [*[model.intercept] * intercept, *model.theta.values()] == pytest.approx(theta, rel=1e-11)
    assert "not-converged" in codes(model)
    assert set(model.standard_errors.values()) == {None}


@pytest.mark.parametrize("scale", ["standard", "minmax", "mean"])
def test_each_scaling_is_the_textbook_one(scale):
    x, y = CARS[["km", "age"]].to_numpy(float), CARS.price.to_numpy()
    centre, size = x.min(0) if scale == "minmax" else x.mean(0), x.std(0) if scale == "standard" else np.ptp(x, 0)
    z, theta = sm.add_constant((x - centre) / size), np.zeros(3)
    for _ in range(30):
        theta -= 0.3 * z.T @ (z @ theta - y) / len(y)
    model = downslope.fit(CARS, "price", scale=scale, learning_rate=0.3, iterations=30)
    assert list(model.theta.values()) == pytest.approx(theta[1:] / size, rel=1e-10)


def test_sgd_takes_one_step_for_each_row():
    z = sm.add_constant(((CARS - CARS.mean()) / CARS.std(ddof=0))[["km", "age"]].to_numpy())
    shuffle, theta = np.random.default_rng(7), np.zeros(3)
    for _ in range(3):
        shuffle.permutation(1)
        for row in shuffle.permutation(40):
            theta -= 0.01 * (z[row] @ theta - CARS.price[row]) * z[row]
    model = downslope.fit(CARS, "price", optimizer="sgd", learning_rate=0.01, iterations=3, seed=7)
    assert model.theta["age"] == pytest.approx(theta[2] / CARS.age.std(ddof=0), rel=1e-10)


@pytest.mark.parametrize("scale", ["standard", "minmax", "mean", "whiten"])
@pytest.mark.parametrize(
    ("optimizer", "rel"),
    [("auto", 1e-11), ("batch", 1e-8), ("momentum", 1e-8), ("adam", 1e-4), ("minibatch", 1e-2), ("sgd", 1e-2)],
)
def test_every_optimizer_arrives_under_every_scaling(optimizer, rel, scale):
    model = plain(CARS, optimizer=optimizer, scale=scale)
    assert list(model.theta.values()) == pytest.approx(list(ols(CARS).params[1:]), rel=rel)


def test_the_default_arrives_without_scaling():
    assert plain(CARS, scale="none").intercept == pytest.approx(ols(CARS).params["const"], rel=1e-11)


def test_stochastic_runs_are_seeded():
    first, again, other = (plain(CARS, optimizer="minibatch", seed=seed).theta for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("optimizer", ["batch", "momentum", "sgd", "minibatch"])
def test_divergence_names_a_rate_that_works(optimizer):
    with pytest.raises(TrainingError, match="at learning rate 5 ") as caught:
        plain(CARS, optimizer=optimizer, learning_rate=5, iterations=50)
    works = float(str(caught.value).split("A rate of ")[1].split()[0])
    assert plain(CARS, optimizer=optimizer, learning_rate=works).theta["km"] == pytest.approx(
        ols(CARS).params["km"], rel=1e-2
    )


def test_slow_divergence_is_caught_too():
    with pytest.raises(TrainingError, match="diverged"):
        plain(CARS, features=["km"], learning_rate=2.01, iterations=5)


def heavy_tailed():
    return CARS.assign(price=CARS.price + 20_000 * np.random.default_rng(3).standard_t(2, 40))


@pytest.mark.parametrize(
    ("optimizer", "rel"),
    [("auto", 1e-7), *((name, 2e-3) for name in ("batch", "momentum", "adam", "minibatch", "sgd"))],
)
def test_absolute_cost_reaches_the_linear_programme(optimizer, rel):
    frame = heavy_tailed()
    x = sm.add_constant(frame[["km", "age"]].to_numpy(float))
    lowest = linprog(
        [0] * 3 + [1 / 40] * 80,
        A_eq=np.hstack([x, np.eye(40), -np.eye(40)]),
        b_eq=frame.price,
        bounds=[(None, None)] * 3 + [(0, None)] * 80,
    ).fun
    assert plain(frame, cost="mae", optimizer=optimizer).cost_history[-1] == pytest.approx(lowest, rel=rel)


@pytest.mark.parametrize(("optimizer", "rel"), [("auto", 1e-5), ("batch", 1e-5), ("adam", 1e-4), ("sgd", 2e-2)])
def test_huber_cost_matches_scipy(optimizer, rel):
    from scipy.special import huber

    frame = heavy_tailed() / [1e5, 10, 1e5]
    x = sm.add_constant(frame[["km", "age"]].to_numpy())
    right = minimize(lambda theta: huber(0.1, x @ theta - frame.price).mean(), np.zeros(3), tol=1e-14).x
    assert list(plain(frame, cost="huber", huber_delta=0.1, optimizer=optimizer).theta.values()) == pytest.approx(
        right[1:], rel=rel
    )


@pytest.mark.parametrize(
    ("cost", "optimizer"), [("huber", "auto"), ("mae", "auto"), ("mae", "batch"), ("mae", "adam"), ("mae", "sgd")]
)
def test_one_wild_target_does_not_move_a_robust_fit(cost, optimizer):
    slipped = CARS.assign(price=CARS.price.where(CARS.index != 7, 3e8))
    assert plain(slipped, cost=cost, optimizer=optimizer).theta["km"] == pytest.approx(-1.5, rel=0.05)


@pytest.mark.parametrize("settings", [{"cost": "huber"}, {"cost": "mae", "no_intercept": True}, {"degree": 5}])
def test_a_term_that_one_fold_lacks_does_not_spoil_validation(settings):
    frame = CARS.assign(age=CARS.age.where(CARS.index != 3))
    assert plain(frame, **settings).validation["r2"] > plain(CARS, **settings).validation["r2"] - 0.2


def test_a_very_high_degree_still_arrives():
    assert "not-converged" not in codes(plain(CARS, features=["km"], degree=15))


def test_a_rate_that_bounces_is_said_to():
    assert "bouncing" in plain(CARS, features=["km"], learning_rate=2, iterations=100).findings[0]["message"]


def test_rows_beyond_memory_give_the_same_robust_fit(monkeypatch, small_blocks):
    frame = cars(6000)
    held = plain(frame, cost="huber").theta
    monkeypatch.setattr("downslope.descent.objectives._BYTES_IN_MEMORY", 50_000)
    assert plain(frame, cost="huber").theta == pytest.approx(held, rel=1e-9)


@pytest.mark.parametrize("optimizer", ["auto", "batch"])
@pytest.mark.parametrize(
    ("penalty", "peer"),
    [
        ("ridge", Ridge(0.4 * 60)),
        ("lasso", Lasso(0.4, tol=1e-14, max_iter=10**6)),
        ("elastic-net", ElasticNet(alpha=0.4, tol=1e-14, max_iter=10**6)),
    ],
)
def test_penalties_match_scikit_learn(penalty, peer, optimizer):
    random = np.random.default_rng(0)
    x = (random.normal(size=(60, 6)) + random.normal(size=(60, 1))) * [1, 10, 100, 1, 10, 100]
    y = x @ [3, 0.2, 0, 0, 0.01, -0.02] + random.normal(size=60)
    model = plain(pd.DataFrame(x).add_prefix("x").assign(price=y), penalty=penalty, strength=0.4, optimizer=optimizer)
    right = peer.fit((x - x.mean(0)) / x.std(0), y).coef_ / x.std(0)
    assert list(model.theta.values()) == pytest.approx(right, rel=1e-6)
    assert [value == 0 for value in model.theta.values()] == list(right == 0)


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elastic-net"])
def test_a_cross_validated_penalty_copes_with_more_terms_than_rows(penalty):
    random = np.random.default_rng(1)
    x = random.normal(size=(60, 80))
    frame = pd.DataFrame(x).add_prefix("x").assign(price=5 * x[:, 0] - 4 * x[:, 1] + random.normal(size=60))
    with pytest.raises(InputError, match="60 usable rows for 81 coefficients"):
        plain(frame)
    assert plain(frame, penalty=penalty).validation["r2"] > (0.1 if penalty == "ridge" else 0.8)


def test_weights_act_as_repeated_rows():
    frame = with_fuel(CARS).assign(w=np.arange(40) % 3 + 1)
    repeated = frame.loc[frame.index.repeat(frame.w)].drop(columns="w")
    assert plain(frame, weights="w").theta == pytest.approx(plain(repeated).theta, rel=1e-10)


def test_a_column_of_ones_is_a_term_when_there_is_no_intercept():
    model = plain(CARS.assign(one=1), no_intercept=True)
    assert model.intercept is None
    assert model.theta["one"] == pytest.approx(ols(CARS).params["const"], rel=1e-10)


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"penalty": "lasso", "optimizer": "adam"}, "exact zeros"),
        ({"penalty": "ridge", "cost": "mae"}, "squared cost"),
        ({"strength": 1}, "needs --penalty"),
        ({"batch_size": 8}, "only to --optimizer minibatch"),
        ({"form": "auto", "degree": 2}, "--form auto"),
        ({"init": "1,2"}, "θ has 3"),
        ({"learning_rate": -1}, "--learning-rate"),
    ],
)
def test_senseless_settings_are_refused(settings, why):
    with pytest.raises(InputError, match=why):
        downslope.fit(CARS, "price", **settings)


NIST = json.loads((SHARED / "nist/certified.json").read_text()) if SHARED.exists() else {}


@needs_shared
@pytest.mark.parametrize("name", NIST)
def test_nist_to_ten_digits(name):
    case = NIST[name]
    degree = int(case["terms"][-1].partition("^")[2] or 1)
    features = ["x"] if "x" in case["terms"] else case["terms"][1:]
    model = plain(
        SHARED / "nist" / case["csv"], "y", features=features, degree=degree, no_intercept=not case["intercept"]
    )
    got = {"1": model.intercept, **model.theta}
    assert [got[term] for term in case["terms"]] == pytest.approx(case["coefficients"], rel=1e-10, abs=0)


@pytest.mark.parametrize("large", [False, True])
def test_an_ill_conditioned_polynomial_keeps_its_digits(large, request):
    if large:
        request.getfixturevalue("small_blocks")
    x = np.arange(6000) % 41 + 20.0
    model = plain(pd.DataFrame({"x": x, "price": sum(x**power for power in range(7))}), degree=6)
    assert [model.intercept, *model.theta.values()] == pytest.approx([1] * 7, rel=1e-10)


def test_near_twins_beside_a_category_keep_their_digits(small_blocks, monkeypatch):
    monkeypatch.setattr("downslope.descent.conditioning._SMALL", 0)
    frame = with_fuel(cars(6000)).assign(twin=lambda t: t.km + t.index % 37)
    exact = frame.assign(
        price=7
        + 2 * frame.km
        - 3 * frame.twin
        + 5 * frame.age
        + 11 * (frame.fuel == "Diesel")
        + 13 * (frame.fuel == "Hybrid")
    )
    assert list(plain(exact).theta.values()) == pytest.approx([2, 5, 11, 13, -3], rel=1e-11)


def test_a_redundant_column_is_named_with_those_it_repeats():
    model = plain(CARS.assign(sum=0.1 * CARS.km + CARS.age / 3))
    assert list(model.theta) == ["km", "age"]
    assert "sum repeats km and age" in model.findings[0]["message"]


def test_two_rows_give_their_line():
    model = downslope.fit({"x": [1, 3], "y": [3, 7]}, "y")
    assert (model.intercept, model.theta["x"]) == pytest.approx((1, 2))
    assert model.standard_errors == {"x": None}
    assert model.predict({"x": 2}).prediction[0] == pytest.approx(5)


def test_a_perfect_fit_is_exact_and_raises_no_alarm():
    model = downslope.fit({"x": range(30), "y": [2 * x + 1 for x in range(30)]}, "y")
    assert (model.intercept, model.theta["x"], model.validation["r2"]) == pytest.approx((1, 2, 1), rel=1e-13)
    assert not model.findings


@pytest.mark.parametrize("column", ["km", "price"])
@pytest.mark.parametrize("power", [-150, -90, 90, 150])
def test_extreme_magnitudes_are_right_or_refused(column, power):
    frame = CARS.assign(**{column: CARS[column] * 10.0**power})
    if abs(power) > 100:
        with pytest.raises(InputError, match=f'"{column}" has values of about'):
            downslope.fit(frame, "price")
    else:
        slope = ols(CARS).params["km"] * 10.0 ** (power if column == "price" else -power)
        assert downslope.fit(frame, "price").theta["km"] == pytest.approx(slope, rel=1e-10, abs=0)


@pytest.mark.parametrize("column", ["km", "price"])
def test_a_large_offset_loses_no_digits(column, small_blocks):
    frame = cars(6000)
    assert plain(frame.assign(**{column: frame[column] + 4e12})).theta == pytest.approx(
        dict(ols(frame).params[1:]), rel=1e-10
    )
