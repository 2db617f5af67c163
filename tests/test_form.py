import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from tables import cars, codes, ols, plain, with_fuel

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


def test_a_log_target_comes_with_its_smearing_factor():
    frame = table(growing)
    model, right = (
        downslope.fit(frame, "price", forbid=["ridge", "curve", "interaction", "log:skewed"]),
        smf.ols("np.log(price) ~ a + b + c + skewed + on", frame).fit(),
    )
    assert model.target_transform == "log"
    assert model.theta["a"] == pytest.approx(right.params["a"])
    assert model.smearing == pytest.approx(np.exp(right.resid).mean())


@pytest.mark.parametrize(
    ("target", "kind", "term"),
    [
        (lambda t, e: 10 * np.log(t.skewed) + e, "log", "log(skewed)"),
        (lambda t, e: 10 * abs(t.a - 3) + e, "curve", "max(a-"),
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


def test_a_wild_training_value_is_capped_and_reported():
    frame = cars(300)
    frame.loc[7, "age"] = 20150
    model = downslope.fit(frame, "price")
    assert model.theta["capped(age)"] == pytest.approx(-9000, rel=0.05)
    assert "age is 20,150 on line 8" in str(model.findings)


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


FINDINGS = {
    "no-signal": lambda: table(lambda t, e: e),
    "curvature": lambda: table(lambda t, e: (t.a - 2) ** 2 + 0.3 * e),
    "uneven-spread": lambda: table(lambda t, e: 20 * t.a + t.a**2 * e),
    "capped-target": lambda: table(lambda t, e: np.minimum(t.a + e, 5)),
    "few-rows": lambda: cars(8),
    "influential": lambda: pd.concat([cars(), pd.DataFrame({"km": [400_000], "age": [3], "price": [400_000]})]),
    "outliers": lambda: table(lambda t, e: 20 * t.a + e + 60 * (t.index == 5)),
    "collinear": lambda: table(lambda t, e: t.a + e).assign(near=lambda t: t.a + t.b / 50 + np.sin(t.index) / 50),
    "suspicious-zeros": lambda: table(lambda t, e: t.a + e).assign(c=lambda t: (t.c + 70) * (t.index % 20 > 0)),
    "overfit": lambda: (
        cars(30)
        .join(pd.DataFrame(np.random.default_rng(0).normal(size=(30, 18))).add_prefix("n"))
        .assign(price=lambda t: t.n0 + np.sin(t.index))
    ),
    "dropped-rows": lambda: cars().assign(price=lambda t: t.price.where(t.index % 4 > 0)),
    "unreadable-cells": lambda: cars().assign(km=lambda t: t.km.astype(str).where(t.index % 8 > 0, "ask us")),
}


@pytest.mark.parametrize("code", FINDINGS)
def test_each_finding_is_made_and_names_a_remedy(code):
    messages = [finding["message"] for finding in plain(FINDINGS[code]()).findings if finding["code"] == code]
    assert messages and any(sign in messages[0] for sign in ("--", "Add rows", "dropped_rows.csv", "check the source"))


@pytest.mark.parametrize("rows", [40, 300, 20_000])
def test_a_healthy_fit_has_no_finding(rows):
    for seed in range(5):
        assert not downslope.fit(
            table(lambda t, e: 3 * t.a - t.b + e, rows, seed).drop(columns="skewed"), "price"
        ).findings


@pytest.mark.parametrize(
    "give_away",
    [
        lambda t: t.assign(part=t.price - t.a.round(2), a=t.a.round(2)),
        lambda t: t.assign(asking=t.price.where(t.index % 4 > 0, t.price * 80)),
        lambda t: t.assign(with_tax=(t.price * 1.19).round(2)),
        lambda t: t.assign(log_price=np.log(t.price).round(4)),
        lambda t: t.assign(part=t.price - 1000 * t.a + 90_000 * (t.index == 9)),
        lambda t: t.assign(per_unit=t.price / t.a),
    ],
)
def test_a_leak_comes_first_and_taints_the_verdict(give_away, run):
    give_away(table(lambda t, e: 1000 * growing(t, e))).to_csv("leaky.csv", index=False)
    said = run("leaky.csv")
    assert said.result["findings"][0]["code"] == "leak"
    assert "cannot be trusted" in said.report.split("## Needs attention")[0]


def test_an_honest_exact_formula_is_no_leak():
    frame = table(lambda t, e: 2 * t.a + 3 * t.b + 1)
    assert "leak" not in codes(plain(frame[["a", "b", "price"]])) | codes(plain(frame[["a", "b", "c", "price"]]))
