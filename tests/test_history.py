import json
import re
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from processes import runs
from tables import ROOT, cars, codes, with_fuel, write

import downslope
from downslope.config.jobs import read_jobs

CARS = cars(200)


def current():
    return Path("reports/cars/model.json").read_bytes()


def since(said):
    return said.report.split("## Since the last run")[1].split("\n## ")[0]


def test_unchanged_data_is_said_to_be_unchanged_whatever_its_order(run):
    assert "Since the last run" not in run(write(CARS)).report
    assert "data and the settings are unchanged" in since(run(write(CARS[::-1])))
    assert "--form" in since(run("cars.csv", "--form", "plain"))


def test_more_of_the_same_moves_nothing(run):
    run(write(CARS))
    said = run(write(pd.concat([CARS, cars(100, 5)])))
    assert re.search(r"Rows used +\| +200 \| +300", since(said))
    assert "No coefficient moved" in since(said) and "No input drifted" in since(said)


def test_moved_coefficients_and_drifted_inputs_are_named(run):
    run(write(with_fuel(CARS)))
    later = cars(200, 1).assign(km=lambda t: t.km + 50_000, price=lambda t: t.price - 3000 * t.age)
    said = run(write(with_fuel(later)))
    assert "θ of age" in since(said) and "θ of km" not in since(said)
    assert "Drift in km" in since(said) and "Drift in age" not in since(said)
    assert "drift" in codes(said.result)


def test_the_form_stays_unless_another_is_clearly_better(run):
    def bent(seed, bend=20_000):
        return write(cars(600, seed).assign(price=lambda t: t.price + bend * abs(t.km / 50_000 - 1.5)))

    first = run(bent(0)).result["theta"]
    assert len(first) > 2
    assert run(bent(1)).result["theta"].keys() == first.keys()
    assert downslope.fit(bent(1), "price").theta.keys() != first.keys()
    growing = cars(600).assign(price=lambda t: np.exp(t.price / 50_000))
    assert run(write(growing), "--accept").result["target_transform"] == "log"


@pytest.mark.parametrize(
    "gate",
    ["--min-r2 0.9999", "--max-error 100", "--min-rows 500", "--max-worsening 0.2", "--scale none --optimizer batch"],
)
def test_a_failed_run_is_reported_but_not_published(run, gate, monkeypatch):
    monkeypatch.setattr("downslope.descent.course._MOST_ITERATIONS", 2000)
    run(write(CARS))
    before = current()
    said = run(write(CARS.assign(price=CARS.price + 9000 * np.sin(CARS.index))), *gate.split(), status=3)
    assert "Not published" in said.report and not said.result["passed"]
    assert current() == before
    assert "**failed**" in Path("reports/index.md").read_text(encoding="utf-8")
    assert len(runs()) == 2


@pytest.mark.parametrize("collapsed", [CARS[:60], CARS.assign(price=CARS.price[::-1].to_numpy())])
def test_a_collapsed_input_needs_accepting(run, collapsed):
    run(write(CARS))
    before = current()
    assert "--accept" in run(write(collapsed), status=3).err
    run("cars.csv", status=3)
    assert current() == before
    run("cars.csv", "--accept")
    assert current() != before
    run("cars.csv")


def test_letter_case_and_a_seed_do_not_switch_the_guard_off(run):
    run(write(CARS))
    assert (
        "collapsed"
        in run(
            write(CARS.assign(price=CARS.price[::-1].to_numpy()).rename(columns=str.upper)),
            "--seed",
            "1",
            target="PRICE",
            status=3,
        ).err
    )


def test_a_change_is_news_until_it_is_published(run):
    run(write(CARS))
    run(write(CARS.assign(km=CARS.km * 1000)), "--min-rows", "999", status=3)
    assert "drift" in codes(run("cars.csv").result)


def test_new_weights_and_a_shifted_target_are_changes(run):
    run(write(CARS.assign(w=1)), "--weights", "w")
    assert "The data has changed" in since(run(write(CARS.assign(w=CARS.age)), "--weights", "w"))
    assert "θ of (intercept)" in since(run(write(CARS.assign(w=CARS.age, price=CARS.price + 8000)), "--weights", "w"))


def test_bends_that_were_asked_for_follow_the_data(run):
    bent, options = CARS.assign(price=CARS.price + 3 * abs(CARS.km - 80_000)), ["--form", "plain", "--curve", "km"]
    first = run(write(bent), *options).result
    assert run(write(bent[:-3]), *options).result["theta"].keys() == first["theta"].keys()
    assert run(write(bent.assign(km=bent.km * 1000)), *options).result["validation"]["r2"] > 0.95


def test_indexes_show_every_run_and_every_failure(run):
    for _ in range(2):
        run(write(CARS))
    Path("cars.csv").write_text("")
    run("cars.csv", status=2)
    run("no-such-file.csv", status=2)
    page = Path("reports/cars/index.md").read_text(encoding="utf-8")
    assert [Path("reports/cars", link).exists() for link in re.findall(r"\]\((.*?)\)", page)] == [True] * 4
    assert "is empty" in page and "is empty" in Path("reports/index.md").read_text(encoding="utf-8")
    assert [path.name for path in Path("reports").glob("[!.]*/") if path.is_dir()] == ["cars"]


def test_sources_with_one_name_get_separate_histories(run):
    names = [run(write(CARS, f"{folder}/cars.csv")).result["name"] for folder in ("north", "south", "north", "south")]
    assert names == ["cars", "cars-2", "cars", "cars-2"]


def test_a_history_moves_with_its_project(run, monkeypatch):
    run(write(CARS, "old/cars.csv"), "--reports", "old/reports")
    monkeypatch.chdir(Path("old").rename("new"))
    assert "unchanged" in since(run("cars.csv"))


def test_only_keep_deletes_and_never_the_current_models_run(run):
    good = run(write(CARS)).folder
    failed = [run("cars.csv", "--min-rows", "999", status=3).folder for _ in range(2)]
    assert runs() == [good, *failed]
    last = run("cars.csv", "--min-rows", "999", "--keep", "1", status=3).folder
    assert runs() == [good, last]


def test_damaged_history_and_a_users_own_index_do_not_stop_a_run(run):
    folder = run(write(CARS)).folder
    for path in (folder / "result.json", Path("reports/cars/model.json"), Path("reports/index.md")):
        path.write_text("{mine")
    assert run("cars.csv").result["passed"]
    assert Path("reports/index.md").read_text() == "{mine"


class TestFormat1:
    """Files as version 0.1.0 wrote them. They are never regenerated."""

    folder = ROOT / "tests/format_1"

    def test_the_model_predicts_what_it_did(self):
        expected = pd.read_csv(self.folder / "predictions.csv")
        got = downslope.load_model(self.folder / "model.json").predict(expected)
        pd.testing.assert_frame_equal(
            got[["prediction", "lower", "upper"]], expected[["prediction", "lower", "upper"]], rtol=1e-12
        )

    def test_the_jobs_file_opens_whole(self):
        written = tomllib.loads((self.folder / "downslope.toml").read_text())["jobs"]["cars"]
        job = read_jobs(self.folder / "downslope.toml", {})["cars"]
        assert {key: getattr(job, key) for key in written} == written | {"source": str(self.folder / "cars.csv")}

    def test_the_history_is_continued(self, run):
        earlier = json.loads((self.folder / "result.json").read_text(encoding="utf-8"))
        Path("reports/cars", earlier["run"]).mkdir(parents=True)
        shutil.copy(self.folder / "result.json", Path("reports/cars", earlier["run"]))
        shutil.copy(self.folder / "model.json", "reports/cars")
        said = run(write(with_fuel(cars(300))), "--name", "cars")
        assert re.search(rf"Rows used +\| +{earlier['rows']['used']} ", since(said))
        assert earlier["run"] in Path("reports/cars/index.md").read_text(encoding="utf-8")
