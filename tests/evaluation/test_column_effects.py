"""Columns' effects against statsmodels, and against the truth of made-up tables."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import cars, with_fuel

import downslope
from downslope.model.column_effects import Contrast


def effects(frame, **settings):
    return {each.title: each for each in downslope.fit(frame, "price", **settings).column_effects}


def table(record, of="levels"):
    part = next(part for part in record.parts if part.kind == "table" and part.of == of)
    return pd.DataFrame({"effect": part.effects, "margin": part.margins, "rows": part.rows}, part.labels)


def names(count, stem):
    return np.array([f"{stem}{chr(97 + n // 676)}{chr(97 + n // 26 % 26)}{chr(97 + n % 26)}" for n in range(count)])


def centred(values):
    return np.asarray(values - np.mean(values))


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(40, 300))
def test_a_plain_models_effects_are_its_theta_with_statsmodels_intervals(seed, rows):
    frame = with_fuel(cars(rows, seed), seed)
    ours = effects(frame, form="plain")
    usual = ours["fuel"].parts[0].baseline
    right = smf.ols(f"price ~ km + age + C(fuel, Treatment('{usual}'))", frame).fit()
    margins = right.conf_int()[1] - right.params
    for column in ("km", "age"):
        headline = ours[column].headline
        step = float(headline.words.split()[1].replace(",", ""))
        assert (headline.size, headline.margin) == pytest.approx((step * right.params[column], step * margins[column]))
        assert ours[column].importance == pytest.approx(abs(right.params[column]) * frame[column].std(ddof=0))
    for level, row in table(ours["fuel"]).drop(usual).iterrows():
        term = f"C(fuel, Treatment('{usual}'))[T.{level}]"
        assert (row.effect, row.margin, row.rows) == pytest.approx(
            (right.params[term], margins[term], (frame.fuel == level).sum())
        )


@pytest.mark.parametrize(
    ("size", "margin", "log", "said"),
    [
        (-1720, 220, False, "1,720 lower (between 1,500 and 1,940)"),
        (100, 300, False, "100 higher (anywhere from 200 lower to 400 higher)"),
        (np.log(1.25), None, True, "25% higher"),
    ],
)
def test_a_contrast_reads_in_the_targets_units(size, margin, log, said):
    assert Contrast(words="this", size=size, margin=margin).sentence("price", log) == f"this goes with price {said}"


def test_a_curve_includes_its_line_and_its_share_of_a_pair():
    random = np.random.default_rng(0)
    x, is_big = random.uniform(0, 10, 3000).round(2), random.random(3000) < 0.3
    price = 500 + 20 * np.sin(x) + 10 * x * is_big + random.normal(0, 2, 3000)
    ours = effects(pd.DataFrame({"x": x, "kind": np.where(is_big, "big", "small"), "price": price}), forbid=["log"])
    curve = ours["x"].parts[0]
    points = np.array(curve.points)
    assert centred(np.array(curve.effects)) == pytest.approx(centred(20 * np.sin(points) + 3 * points), abs=2)
    assert sum(curve.rows) == 3000
    assert ours["kind"].headline.size == pytest.approx(50, abs=2)
    assert any(each.partner and {each.column, each.partner} == {"x", "kind"} for each in ours.values())


@pytest.mark.parametrize("form", ["auto", "plain"])
def test_a_region_moves_with_its_suburbs_so_the_dear_one_shows_dearer(form):
    random = np.random.default_rng(1)
    suburb, rooms = random.integers(0, 60, 3000), random.integers(1, 6, 3000)
    worth = 100 * (np.arange(60) // 15) + random.normal(0, 30, 60)
    frame = pd.DataFrame(
        {
            "region": names(4, "r")[suburb // 15],
            "suburb": names(60, "s")[suburb],
            "distance": random.uniform(1, 30, 60).round(1)[suburb],
            "rooms": rooms,
            "price": 1000 + worth[suburb] + 40 * rooms + random.normal(0, 10, 3000),
        }
    )
    ours = effects(frame, form=form, forbid=["log"] if form == "auto" else [])
    assert centred(table(ours["suburb"]).effect[names(60, "s")]) == pytest.approx(centred(worth), abs=6)
    assert ours["rooms"].within is None
    assert ours["region"].within == "suburb"
    truth = pd.Series(worth[suburb]).groupby(frame.region).mean()
    assert centred(table(ours["region"]).effect[truth.index]) == pytest.approx(centred(truth), abs=3)


def test_amounts_in_step_are_one_effect():
    random = np.random.default_rng(2)
    length = random.uniform(4, 9, 3000)
    weight = length**3 / 160 * random.normal(1, 0.02, 3000)
    price = 9000 + 1000 * weight + 900 * np.sin(length) + random.normal(0, 50, 3000)
    ours = effects(pd.DataFrame({"length": length.round(2), "weight": weight.round(3), "price": price}), forbid=["log"])
    curve = ours["length"].parts[0]
    points = np.array(curve.points)
    assert centred(np.array(curve.effects)) == pytest.approx(centred(points**3 / 0.16 + 900 * np.sin(points)), abs=150)


def test_a_job_title_has_one_figure_with_its_words_included():
    random = np.random.default_rng(3)
    grades, jobs = (
        {"junior": -20, "senior": 25, "lead": 45, "staff": 5},
        dict(zip(names(12, "j"), range(0, 60, 5), strict=True)),
    )
    grade, job = random.choice(list(grades), 600), random.choice(list(jobs), 600)
    price = 100 + pd.Series(grade).map(grades) + pd.Series(job).map(jobs) + random.normal(0, 5, 600)
    model = downslope.fit(
        pd.DataFrame({"title": pd.Series(grade) + " " + job, "price": price}), "price", forbid=["log"]
    )
    levels = table(model.column_effects[0]).drop("(other)", errors="ignore")
    predicted = model.predict(pd.DataFrame({"title": levels.index})).prediction
    assert centred(levels.effect) == pytest.approx(centred(predicted), abs=1e-6)


def test_every_one_of_many_levels_is_listed_and_rare_ones_are_less_sure():
    random = np.random.default_rng(4)
    level = np.concatenate([np.repeat(np.arange(1000), 3), random.integers(0, 100, 3000)])
    worth = random.normal(0, 50, 1000)
    frame = pd.DataFrame({"model": names(1000, "m")[level], "price": 900 + worth[level] + random.normal(0, 10, 6000)})
    levels = table(effects(frame, forbid=["log"])["model"]).loc[names(1000, "m")]
    assert list(levels.rows) == list(np.bincount(level))
    assert levels.margin.to_numpy() == pytest.approx(1.96 * 10 / np.sqrt(levels.rows), rel=0.2)
    assert np.mean(np.abs(levels.effect - (worth - worth[level].mean())) < levels.margin) == pytest.approx(
        0.95, abs=0.04
    )


def test_a_shops_number_is_a_table_and_not_a_zigzag():
    random = np.random.default_rng(5)
    shop, worth = random.integers(0, 45, 2000), random.normal(0, 100, 45)
    frame = pd.DataFrame({"branch": shop + 1, "price": 900 + worth[shop] + random.normal(0, 5, 2000)})
    values = table(effects(frame, forbid=["log"])["branch"], "values")
    assert centred(values.effect[[str(each) for each in range(1, 46)]]) == pytest.approx(centred(worth), abs=4)


def test_coordinates_make_a_map_that_is_blank_where_no_rows_lie():
    random = np.random.default_rng(6)
    north, east = random.random((2, 6000))
    price = 500 + 90 * np.exp(-((north - 0.3) ** 2 + (east - 0.7) ** 2) / 0.03) + random.normal(0, 5, 6000)
    frame = pd.DataFrame({"long": (8 + east).round(4), "lat": (47 + north).round(4), "price": price})
    grid = effects(frame[(north < 0.6) | (east > 0.4)])["lat by long"].parts[0]
    heights = np.array(grid.effects, float)
    row, column = np.unravel_index(np.nanargmax(heights), heights.shape)
    assert grid.is_map
    assert (grid.y.points[row], grid.x.points[column]) == pytest.approx((47.3, 8.7), abs=0.07)
    assert grid.effects[-1][0] is None


def test_a_date_shows_its_trend_and_each_season_apart():
    days = pd.date_range("2019-01-01", periods=1461)
    price = 500 + np.arange(1461) / 10 + 100 * np.sin(np.arange(1461) / 58.13) + 150 * (days.day_of_week > 4)
    frame = pd.DataFrame({"date": days, "price": price + np.random.default_rng(7).normal(0, 10, 1461)})
    ours = effects(frame, forbid=["log"])["date"]
    weekdays, year = table(ours, "weekday").effect, table(ours, "year").effect
    trend = next(part for part in ours.parts if part.kind == "curve")
    assert weekdays["Sunday"] - weekdays["Tuesday"] == pytest.approx(150, abs=4)
    assert (year.max(), year.idxmax()[-3:] in ("Mar", "Apr")) == (pytest.approx(100, abs=6), True)
    assert np.polyfit(trend.points, trend.effects, 1)[0] == pytest.approx(36.5, abs=2)


def test_a_gap_has_its_own_effect():
    frame = cars(300)
    frame.loc[::5, "price"] -= 50_000
    frame.loc[::5, "km"] = np.nan
    gap = table(effects(frame, form="plain")["km"], "gap")
    right = smf.ols(
        "price ~ km + age + gap", frame.assign(km=frame.km.fillna(frame.km.mean()), gap=frame.km.isna())
    ).fit()
    assert (gap.rows.item(), gap.effect.item()) == pytest.approx((60, 0.8 * right.params["gap[T.True]"]))


def test_intervals_under_a_penalty_cover_the_truth():
    """Averaged over a curve's points or a table's levels, which is what such intervals promise (Nychka, 1988)."""
    curves, tables = [], []
    for seed in range(25):
        random = np.random.default_rng(seed)
        x, level, worth = random.uniform(0, 10, 600), random.integers(0, 40, 600), random.normal(0, 4, 40)
        price = 200 + 10 * np.sin(x) + worth[level] + random.normal(0, 5, 600)
        ours = effects(pd.DataFrame({"x": x, "kind": names(40, "k")[level], "price": price}), forbid=["log"])
        curve, levels = ours["x"].parts[0], table(ours["kind"]).loc[names(40, "k")]
        curves += list(np.abs(curve.effects - 10 * (np.sin(curve.points) - np.sin(x).mean())) < curve.margins)
        tables += list(np.abs(levels.effect - (worth - worth[level].mean())) < levels.margin)
    assert 0.92 < np.mean(curves) < 0.995
    assert 0.92 < np.mean(tables) < 0.98


def test_a_column_of_weekdays_moves_with_its_date():
    days = pd.date_range("2022-01-01", periods=400).repeat(3)
    price = 500 + 150 * (days.day_of_week > 4) + 40 * np.sin(np.arange(1200) / 90)
    frame = pd.DataFrame(
        {"date": days, "day": days.day_name(), "price": price + np.random.default_rng(8).normal(0, 10, 1200)}
    )
    ours = effects(frame, forbid=["log"])
    tables = [part for each in ours.values() for part in each.parts if part.kind == "table"]
    assert tables
    for part in tables:
        weekdays = dict(zip(part.labels, part.effects, strict=True))
        assert weekdays["Sunday"] - weekdays["Tuesday"] == pytest.approx(150, abs=6)


def test_repeated_rows_do_not_make_one_column_fix_another():
    random = np.random.default_rng(9)
    model, age = random.integers(0, 3000, 800), random.integers(1, 12, 800)
    frame = pd.DataFrame(
        {"model": names(3000, "m")[model], "age": age, "price": 900 - 30 * age + random.normal(0, 40, 800)}
    )
    assert effects(pd.concat([frame] * 3))["age"].within is None


def test_a_band_moves_with_the_amount_that_it_was_cut_from():
    random = np.random.default_rng(10)
    size = random.uniform(0, 90, 2000).round(3)
    band = np.array(["small", "medium", "large"])[(size // 30).astype(int)]
    price = 500 + 2 * size + 20 * np.sin(size * np.pi / 15) + 40 * (band == "medium") + random.normal(0, 5, 2000)
    ours = effects(pd.DataFrame({"size": size, "band": band, "price": price}), forbid=["log"])
    bands = table(ours["band"]).effect
    assert ours["band"].within == "size"
    assert (bands["medium"] - bands["small"], bands["large"] - bands["small"]) == pytest.approx((100, 120), abs=3)


@pytest.mark.parametrize(
    ("factor", "said"),
    [
        (13, "13.0 times as high (between 11.8 and 14.4)"),
        (1 / 2000, "lower by a factor of 2,000 (between 1,810 and 2,210)"),
    ],
)
def test_a_manyfold_contrast_reads_as_a_factor(factor, said):
    assert Contrast(words="x", size=np.log(factor), margin=0.1).sentence("pay", True) == f"x goes with pay {said}"


def test_a_regions_interval_allows_for_its_having_few_suburbs():
    """The rows pin each suburb down, so the margin is nearly that of a t test on the suburbs' own levels."""
    random, rows = np.random.default_rng(0), 3000
    suburb, area = random.integers(0, 30, rows), random.uniform(40, 240, rows)
    levels = 80 * (np.arange(30) % 2) + random.normal(0, 30, 30)
    frame = pd.DataFrame(
        {"suburb": names(30, "s")[suburb], "region": np.array(["east", "west"])[suburb % 2], "area": area}
    )
    frame["price"] = 900 + levels[suburb] + 60 * np.sin(area / 30) + random.normal(0, 5, rows)
    right = smf.ols("level ~ west", pd.DataFrame({"level": levels, "west": np.arange(30) % 2})).fit()
    region = effects(frame, features=["region", "suburb", "area"], interact=["region:area"])["region"]
    assert region.within == "suburb"
    assert region.headline.margin == pytest.approx(1.96 * right.bse["west"], rel=0.1)


def test_a_pair_with_a_season_has_its_own_name_every_level_and_none_of_the_trend():
    random, months = np.random.default_rng(0), pd.date_range("2015-01-01", periods=66, freq="MS")
    frame = pd.DataFrame([(shop, month) for shop in range(9) for month in months], columns=["shop", "sold"])
    in_summer = (frame.shop < 4) * frame.sold.dt.month.isin([6, 7, 8])
    frame["price"] = (
        500 + 60 * (frame.sold - months[0]).dt.days / 365 + 200 * in_summer + random.normal(0, 3, len(frame))
    )
    frame["shop"] = names(9, "s")[frame.shop]
    [grid] = next(each for title, each in effects(frame).items() if "month of sold" in title).parts
    assert grid.y.labels[:3] == ("Jan", "Feb", "Mar") and (len(grid.x.labels), grid.x.omitted) == (6, 3)
    summer_shop, other_shop = np.array(grid.effects)[:, [0, 5]].T
    assert np.ptp(other_shop) < 20 and np.ptp(summer_shop) == pytest.approx(200, abs=20)


def test_free_text_is_summed_up_by_a_word_and_not_by_two_texts_that_happen_to_repeat():
    random, rows = np.random.default_rng(0), 800
    power, turbo = random.integers(60, 300, rows), random.random(rows) < 0.3
    texts = [
        f"{name} {'turbo' if on else 'plain'} {hp}hp"
        for name, on, hp in zip(names(rows, "m"), turbo, power, strict=True)
    ]
    frame = pd.DataFrame({"advert": texts, "price": 50 * power + 4000 * turbo + random.normal(9000, 200, rows)})
    repeats = [frame.iloc[[row] * 3].assign(price=lambda t: t.price + np.arange(3)) for row in (0, 1)]
    advert = effects(pd.concat([frame, *repeats]))["advert"]
    assert advert.along and advert.headline.words.startswith("the word")
