"""What the default model finds, and what it leaves alone."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from tables import cars, ols, plain, with_fuel

import downslope
from downslope import InputError


def table(target, rows=600, seed=0):
    """Three uniform columns, a skewed one and a switch; `target` gets them and some standard noise."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(1, 5, (rows, 3)), columns=list("abc"))
    frame = frame.assign(skewed=random.lognormal(0, 1, rows), on=random.choice(["yes", "no"], rows))
    return frame.assign(price=target(frame, random.normal(size=rows)))


def growing(frame, noise):
    return np.exp(frame.a + 0.3 * frame.b + 0.3 * noise)


@pytest.mark.parametrize("rows", [30, 100, 1000])
def test_a_truly_linear_table_gets_ordinary_least_squares(rows):
    for seed in range(12):
        frame = cars(rows, seed)
        assert downslope.fit(frame, "price").theta == pytest.approx(dict(ols(frame).params[1:]))


def test_a_plain_log_target_comes_with_duans_smearing_factor():
    frame = table(growing)
    model, right = plain(frame, log="price"), smf.ols("np.log(price) ~ a + b + c + skewed + on", frame).fit()
    assert model.theta["a"] == pytest.approx(right.params["a"])
    assert model.smearing == pytest.approx(np.exp(right.resid).mean())


def test_growth_by_a_factor_gets_the_log_scale_unless_forbidden():
    frame = table(growing)
    assert downslope.fit(frame, "price").target_transform == "log"
    assert downslope.fit(frame, "price", forbid="log:price").target_transform is None
    halving = downslope.fit({"age": [1, 2, 3, 4], "price": [16000, 8000, 4000, 2000]}, "price")
    assert halving.predict({"age": 5}).prediction[0] == pytest.approx(1000)


def test_the_odd_zero_or_refund_does_not_cost_the_log_scale():
    frame, unseen = table(growing), table(growing, 2000, 1)
    frame.loc[[5, 50], "price"] = 0, -2
    model = downslope.fit(frame, "price")
    assert model.target_transform == "log"
    assert model.predict(unseen).prediction.mean() == pytest.approx(unseen.price.mean(), rel=0.05)


@pytest.mark.parametrize(
    ("target", "kind", "term"),
    [
        (lambda t, e: 10 * np.log(t.skewed) + e, "log", "log(skewed)"),
        (lambda t, e: 10 * abs(t.a - 3) + e, "curve", "a@"),
        (lambda t, e: 5 * t.a * (t.on == "yes") + e, "interaction", "*"),
    ],
)
def test_what_is_there_is_found_unless_forbidden(target, kind, term):
    frame = table(target)
    model = downslope.fit(frame, "price")
    assert any(term in name for name in model.theta) and model.validation["rmse"] < 1.4
    assert not any(term in name for name in downslope.fit(frame, "price", forbid=[kind]).theta)


def test_words_and_embedded_numbers():
    random = np.random.default_rng(0)
    power, turbo = random.integers(80, 400, 500), random.random(500) < 0.3
    names = [f"Model{i % 97} {'Turbo ' * int(t)}{p}HP" for i, (t, p) in enumerate(zip(turbo, power, strict=True))]
    model = downslope.fit(
        {"engine": names, "price": 50 * power + 4000 * turbo + random.normal(0, 300, 500) - 9000}, "price"
    )
    assert model.theta["engine[hp]"] == pytest.approx(50, rel=0.03)
    assert model.theta["engine~turbo"] == pytest.approx(4000, rel=0.1)


def test_a_wild_input_does_not_tilt_the_line():
    frame = cars(300)
    frame.loc[7, "age"] = 20150
    younger, older = downslope.fit(frame, "price").predict({"km": [50_000] * 2, "age": [3, 8]}).prediction
    assert (older - younger) / 5 == pytest.approx(-9000, rel=0.05)


@pytest.mark.parametrize("rows", [60, 600, 6000])
def test_one_giant_slip_does_not_spoil_the_other_predictions(rows):
    frame, unseen = cars(rows), cars(500, 1)
    frame.loc[7, "price"] *= 1000
    assert downslope.fit(frame, "price").predict(unseen).residual.abs().mean() < 5000  # the noise alone gives 4,000


def test_a_term_for_each_shop_and_department():
    random = np.random.default_rng(0)
    shop, department = random.integers(1, 31, 12_000), random.integers(1, 51, 12_000)
    worth = random.normal(0, 50, (31, 51))
    frame = pd.DataFrame({"shop": shop, "department": department})
    frame["price"] = worth[shop, department] + random.normal(0, 5, 12_000)
    assert downslope.fit(frame[:10_000], "price").predict(frame[10_000:]).residual.abs().median() < 5


@pytest.mark.parametrize("written", [";".join, str, json.dumps, lambda items: "{" + ",".join(items) + "}"])
def test_the_items_of_a_list_have_their_own_effects(written):
    random, skills = np.random.default_rng(0), np.array(["Python", "SQL", "Go", "C#", "Rust", "Java", "R", "PHP"])
    knows = random.random((800, 8)) < 0.4
    pay = 50_000 + 9000 * knows[:, 0] - 4000 * knows[:, 7] + random.normal(0, 1000, 800)
    model = downslope.fit({"skills": [written(skills[row].tolist()) for row in knows], "price": pay}, "price")
    python, php, go = model.predict({"skills": [*map(written, (["Go", "Python"], ["PHP", "Go"], ["Go"]))]}).prediction
    assert (python - go, php - go) == pytest.approx((9000, -4000), abs=600)


def test_a_positive_target_is_never_given_a_negative_price():
    got = downslope.fit(cars(200), "price").predict({"km": [900_000], "age": [40]})
    assert got.prediction[0] >= 0 and got.lower[0] >= 0


def test_the_model_owes_nothing_to_the_order_of_the_rows_or_the_units():
    frame = table(lambda t, e: 10 * abs(t.a - 3) + t.b * t.c + e)
    first = downslope.fit(frame, "price").predict(frame).prediction
    shuffled = downslope.fit(frame.sample(frac=1, random_state=0), "price").predict(frame).prediction
    assert np.allclose(shuffled, first, atol=1e-4)
    rescaled = frame.assign(a=frame.a * 1e40, price=frame.price * 1e-30)
    assert np.allclose(downslope.fit(rescaled, "price").predict(rescaled).prediction * 1e30, first, atol=0.3)


def test_the_size_of_the_weights_is_immaterial():
    frame = table(lambda t, e: 10 * abs(t.a - 3) + e).assign(w=lambda t: 1 + t.index % 3)
    one, many = (downslope.fit(frame.assign(w=frame.w * size), "price", weights="w") for size in (1, 1e6))
    assert np.allclose(one.predict(frame).prediction, many.predict(frame).prediction, atol=1e-4)


def test_what_is_asked_for_stays_in_a_sum_of_effects():
    frame = table(lambda t, e: 10 * abs(t.a - 3) + e)
    names = " ".join(downslope.fit(frame, "price", curve="b", interact="c:on", log="skewed").theta)
    assert "a@" in names and "b@" in names and "*on=" in names and "log(skewed)" in names


def test_terms_can_be_asked_for():
    frame = table(growing)
    model = plain(frame, log=["price", "skewed"], interact=["a:on"], features=["a", "skewed", "on"])
    right = smf.ols("np.log(price) ~ a * on + np.log(skewed)", frame).fit().params
    assert model.theta == pytest.approx(
        {
            "a": right["a"],
            "log(skewed)": right["np.log(skewed)"],
            "on=yes": right["on[T.yes]"],
            "a*on=yes": right["a:on[T.yes]"],
        }
    )
    assert sum("max(a-" in name for name in plain(frame, curve=["a"]).theta) == 3
    with pytest.raises(InputError, match="no logarithm"):
        plain(frame.assign(a=frame.a - 3), log=["a"])


def test_choosing_does_not_flatter_the_score():
    def target(frame, noise):
        return frame.a * frame.b + np.log(frame.skewed) + 2 * noise

    def widened(frame, seed):
        return frame.join(pd.DataFrame(np.random.default_rng(seed).normal(size=(len(frame), 12))).add_prefix("n"))

    unseen, ratios = widened(table(target, 3000, 99), 98), []
    for seed in range(12):
        model = downslope.fit(widened(table(target, 150, seed), 50 + seed), "price")
        ratios.append(model.validation["mae"] / (model.predict(unseen).prediction - unseen.price).abs().mean())
    assert 0.95 < np.mean(ratios) < 1.12


@pytest.mark.parametrize(
    "target", [growing, lambda t, e: t.a + e, lambda t, e: 5 * t.a - 10 + t.a * e, lambda t, e: t.a + np.exp(e) - 5]
)
def test_intervals_cover_unseen_rows(target):
    unseen = table(target, 5000, 1)
    got = downslope.fit(table(target, 2000), "price").predict(unseen)
    assert 0.93 <= unseen.price.between(got.lower, got.upper).mean() <= 0.97


def test_splitting_by_group_exposes_a_memorised_group():
    random = np.random.default_rng(0)
    shop = np.arange(400) // 10
    frame = pd.DataFrame(
        {"shop": [f"s{i}" for i in shop], "x": random.normal(size=400), "price": random.normal(0, 5, 40)[shop]}
    )
    assert plain(frame).validation["r2"] > 0.99
    grouped = plain(frame, split_by="shop")
    assert grouped.validation["r2"] < 0.05 and list(grouped.theta) == ["x"]


def test_splitting_by_date_trains_only_on_the_past():
    frame = with_fuel(cars(200)).assign(sold=pd.date_range("2020-01-01", periods=200)).drop(columns="fuel")
    numeric, errors = frame.assign(sold=np.arange(200)), []
    for start in range(40, 200, 40):
        theta, test = ols(numeric[:start]).params, numeric[start : start + 40]
        errors += list(theta["const"] + test[["km", "age", "sold"]] @ theta[1:] - test.price)
    assert plain(frame, split_by="sold").validation["mae"] == pytest.approx(np.abs(errors).mean())


@pytest.mark.parametrize("zeros", [0.3, 0.97])
def test_a_target_that_is_mostly_zero_keeps_its_mean(zeros):
    random = np.random.default_rng(0)
    frame = table(lambda t, e: (t.a - 3) ** 2 * np.exp(e) * (random.random(len(t)) > zeros), 5000)
    assert downslope.fit(frame, "price").predict(frame).prediction.mean() == pytest.approx(frame.price.mean(), rel=0.12)


def test_a_table_of_noise_is_fitted_and_said_to_be_so():
    for seed in range(8):
        frame = table(lambda t, e: e, 40, seed)
        assert downslope.fit(frame, "price").validation["r2"] < 0.25


def test_errors_that_fan_out_get_the_log_scale():
    random = np.random.default_rng(1)
    size = random.lognormal(3, 1.2, 2000)
    assert downslope.fit({"size": size, "price": 50 * size * random.lognormal(0, 0.6, 2000)}, "price").smearing


def test_rows_that_repeat_by_chance_are_scored_as_new_rows_would_be():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"rooms": random.integers(1, 4, 2000), "lift": random.choice(["yes", "no"], 2000)})
    frame["price"] = 2 * frame.rooms + random.integers(0, 3, 2000) + (frame.lift == "yes")
    model = downslope.fit(frame, "price")
    assert model.validation["r2"] == pytest.approx(smf.ols("price ~ rooms + lift", frame).fit().rsquared, abs=0.01)
    assert not model.findings


def test_an_exact_law_is_followed_to_its_ends():
    x = np.random.default_rng(0).standard_t(6, 2000).round(1)
    frame = table(lambda t, e: np.exp(x), 2000).assign(x=x)
    got = downslope.fit(frame, "price").predict(frame[abs(x) < 4])
    assert np.allclose(got.prediction, frame.price[abs(x) < 4], rtol=0.01) and (got.upper < 2 * got.prediction).all()


def test_a_category_is_kept_in_place_of_its_own_dummies():
    frame = with_fuel(cars(400)).assign(price=lambda t: t.price + 3000 * (t.age - 6) ** 2)
    model = downslope.fit(frame.join(pd.get_dummies(frame.fuel, dtype=int)), "price")
    assert model.input_names == ["km", "age", "fuel"]


def test_more_columns_than_rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(580, 120))).add_prefix("x")
    frame["price"] = 5 * frame.x0 - 4 * frame.x1 + random.normal(size=580)
    assert downslope.fit(frame[:80], "price").predict(frame[80:]).residual.abs().mean() < 2  # the mean gives 5


def test_many_columns_of_noise_do_not_flatter_the_score():
    for seed in range(3):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(400, 31))).add_prefix("x")
        assert downslope.fit(frame, "x30").validation["r2"] < 0.03


def test_rush_hours_on_weekdays_and_a_peak_before_christmas():
    random, hours = np.random.default_rng(0), pd.date_range("2023-01-01", periods=3000, freq="h")
    rush = 50 + 80 * (hours.day_of_week < 5) * hours.hour.isin((8, 17)) + random.normal(0, 3, 3000)
    days = pd.date_range("2019-01-01", "2023-12-31")
    peak = 200 + 150 * ((days.month == 12) & (days.day > 17) & (days.day < 25)) + random.normal(0, 3, len(days))
    for frame in (pd.DataFrame({"at": hours, "price": rush}), pd.DataFrame({"at": days, "price": peak})):
        assert downslope.fit(frame[:-365], "price").predict(frame[-365:]).residual.abs().mean() < 3.5


def test_a_jump_in_a_number():
    frame = table(lambda t, e: 20 * (t.a > 2.37) + e, 4000)
    assert (
        downslope.fit(frame[:3000], "price").predict(frame[3000:]).residual.abs().mean() < 0.95
    )  # the noise gives 0.8
