"""report.html in headless Chromium."""

import contextlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import chromium
from tables import write

import downslope

HOSTILE = '<img src=x onerror="document.title=1">'
SUBURBS = [HOSTILE, *(f"Place {chr(65 + n % 26)}{chr(97 + n // 26)}" for n in range(39))]


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Of a run with a log target, a curve, a date, a short list of levels and a long one."""
    random, rows = np.random.default_rng(0), 1200
    suburb, area, days = random.integers(0, 40, rows), random.uniform(40, 240, rows), random.integers(0, 1400, rows)
    kind = random.choice(["flat", "house"], rows)
    logs = 12 + 0.5 * np.sin(suburb) + 0.4 * np.sin(area / 30) + 0.3 * (kind == "house") + days / 3000
    sold = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    frame = pd.DataFrame({"suburb": np.array(SUBURBS)[suburb], "area": area.round(1), "kind": kind, "sold": sold})
    frame["price"] = np.exp(logs + random.normal(0, 0.05, rows)).round()
    place = tmp_path_factory.mktemp("page")
    result = downslope.run(write(frame, place / "homes.csv"), target="price", reports=place / "reports")
    return place / "reports" / "homes" / result["run"]


@contextlib.contextmanager
def opened(browser, folder, **options):
    """The page must raise no error, break no policy and ask for no other file."""
    with contextlib.closing(browser.new_context(**options)) as context:
        page, troubles = context.new_page(), []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda request: request.url.endswith("report.html") or troubles.append(request.url))
        page.goto((folder / "report.html").as_uri())
        yield page
        assert not troubles


def field(page, name):
    return page.locator("#inputs label", has_text=name).locator("input, select").first


def shown_price(page):
    return float(page.locator("#price").get_attribute("data-value"))


def test_the_calculator_agrees_with_predict(browser, folder):
    model = downslope.load_model(folder)
    rows = [
        {"suburb": "Place Ba", "area": "100.5", "kind": "flat", "sold": "2022-06-30"},
        {"suburb": " PLACE  ba.", "area": "", "kind": "house", "sold": "2026-02-01"},
        {"suburb": "Nowhere", "area": "900", "kind": "", "sold": ""},
        {"suburb": HOSTILE, "area": "41", "kind": "house", "sold": "2020-01-01"},
    ]
    with opened(browser, folder) as page:
        for row, right in zip(rows, model.predict(pd.DataFrame(rows)).itertuples(), strict=True):
            field(page, "kind").select_option(row["kind"])
            for name in ("suburb", "area", "sold"):
                field(page, name).fill(row[name])
            assert shown_price(page) == pytest.approx(right.prediction, rel=1e-9)
            assert shown_range(page) == pytest.approx([right.lower, right.upper], rel=0.01)
        assert HOSTILE in page.locator("#reasons").inner_text()
        assert page.locator("img").count() == 0


def shown_range(page):
    return [float(end) for end in page.locator("#range").inner_text().partition(": ")[2].replace(",", "").split(" to ")]


def test_the_calculator_gives_a_band_of_any_width_and_tells_a_blank_from_unknown(browser, tmp_path):
    random, rows = np.random.default_rng(0), 900
    area, garage = random.uniform(40, 240, rows).round(1), random.choice(["", "single", "double"], rows)
    make = np.where(
        np.arange(rows) < 60, [f"Rare {chr(65 + n % 26)}{chr(97 + n // 26 % 26)}x" for n in range(rows)], ""
    )
    make = np.where(make == "", random.choice(["Brick", "Timber"], rows), np.char.replace(make, " ", ""))
    price = 2000 * area + 4e4 * np.sin(area / 20) - 6e4 * (garage == "") + 9e4 * (np.arange(rows) < 60)
    frame = pd.DataFrame({"area": area, "garage": garage, "make": make, "price": price + random.normal(2e5, 9e3, rows)})
    folder = Path(downslope.run(frame, "price", reports=tmp_path)["report"]).parent
    model, row = downslope.load_model(folder), {"area": 100, "garage": "", "make": "Unheard"}
    blank, unknown = (each.predict(row, level=0.8).iloc[0] for each in (model, model.without_inputs(["garage"])))
    assert unknown.prediction - blank.prediction > 3e4
    with opened(browser, folder) as page:
        field(page, "area").fill("100")
        field(page, "make").select_option("(other)")
        field(page, "garage").select_option("")
        page.locator("#level").select_option("80%")
        for right in (unknown, blank):
            assert shown_price(page) == pytest.approx(right.prediction, rel=1e-9)
            assert shown_range(page) == pytest.approx([right.lower, right.upper], abs=500)
            page.get_by_label("garage is blank").check()
        assert "garage (blank)" in page.locator("#reasons").inner_text()


def test_the_calculator_works_by_keyboard_and_notes_a_wild_value(browser, folder):
    with opened(browser, folder) as page:
        before = shown_price(page)
        field(page, "area").focus()
        page.keyboard.press("Control+A")
        page.keyboard.type("5000")
        page.keyboard.press("Enter")
        assert shown_price(page) != before
        assert "area lies outside" in page.locator("#notes").inner_text()
        page.get_by_role("button", name="Make all unknown").press("Enter")
        assert page.locator("#reasons").inner_text().count("unknown") == 4


def test_a_long_table_is_searched_and_sorted(browser, folder):
    with opened(browser, folder) as page:
        table = page.get_by_role("region", name="suburb: levels")
        table.get_by_role("button", name="Rows").press("Enter")
        rows = list(map(int, table.locator("tbody td:nth-child(4)").all_inner_texts()))
        assert rows == sorted(rows)
        assert len(rows) == len(SUBURBS)
        page.get_by_label("Search: suburb: levels").fill("place b")
        assert sorted(table.locator("tbody tr:visible td:first-child").all_inner_texts()) == ["Place Ba", "Place Bb"]


def test_on_a_phone_nothing_is_cut_off_or_tiny(browser, folder):
    with opened(browser, folder, viewport={"width": 360, "height": 740}) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert not page.evaluate(
            "[...document.querySelectorAll('.table')].filter(t => t.scrollWidth > t.clientWidth).length"
        )
        heights = page.evaluate("[...document.querySelectorAll('svg text')].map(t => t.getBoundingClientRect().height)")
        assert min(heights) >= 11


def test_without_scripts_and_in_print_every_level_shows(browser, folder):
    with opened(browser, folder, java_script_enabled=False) as page:
        assert not page.locator("#calculator").is_visible()
        assert "Calculator" not in page.locator("nav").inner_text()
        page.emulate_media(media="print")
        table = page.get_by_role("region", name="suburb: levels")
        assert table.bounding_box()["height"] >= table.locator("table").bounding_box()["height"]


def test_the_contents_lead_to_their_sections(browser, folder):
    with opened(browser, folder) as page:
        for link in page.locator("nav a").all():
            assert page.locator(f"{link.get_attribute('href')} > :first-child").text_content() == link.text_content()
