import json
from pathlib import Path

import pytest
from tables import cars, ols, write

import downslope
from downslope import InputError, TrainingError


def test_run_writes_the_report_and_returns_its_result():
    result = downslope.run(Path(write(cars())), target="price", form="plain", score="cars.csv", output="priced.csv")
    stored = json.loads(Path(result["report"]).with_name("result.json").read_text(encoding="utf-8"))
    assert result["theta"] == stored["theta"] == pytest.approx(dict(ols(cars()).params[1:]))
    assert result["scoring"]["rows"] == 40 and downslope.load_model(result["model"]).theta == result["theta"]


def test_run_takes_a_frame():
    result = downslope.run(cars(), "price", form="plain", name="notebook")
    assert Path(result["report"]).parts[:2] == ("reports", "notebook")
    assert result["theta"] == pytest.approx(dict(ols(cars()).params[1:]))


def test_a_failed_gate_raises_once_the_report_is_written():
    with pytest.raises(TrainingError, match=r"min_rows.*report\.md") as raised:
        downslope.run(write(cars()), "price", form="plain", min_rows=1000)
    assert "--" not in str(raised.value) and list(Path("reports").glob("cars/*/report.md"))


@pytest.mark.parametrize(
    "keyword",
    [{"reports": "out"}, {"compare": True}, {"max_worsening": 0.1}, {"every": "6h"}, {"source": "a"}, {"sheet": "A"}],
    ids=str,
)
def test_fit_refuses_what_it_would_ignore(keyword):
    with pytest.raises(InputError, match=f"{next(iter(keyword))} has no effect"):
        downslope.fit(cars(), "price", **keyword)


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"strength": 1}, "strength needs penalty='ridge'"),
        ({"learning_rte": 1}, 'Did you mean "learning_rate"'),
        ({"min_r2": 0.99999}, "min_r2"),
        ({"learning_rate": 50}, "learning_rate"),
    ],
)
def test_errors_speak_of_keywords(keywords, said):
    with pytest.raises(downslope.DownslopeError, match=said) as raised:
        downslope.fit(cars(), "price", **keywords)
    assert "--" not in str(raised.value)


def test_findings_speak_of_keywords():
    findings = downslope.fit(cars(100).assign(deposit=lambda rows: rows.price / 10), "price").findings
    assert any("exclude=" in finding["message"] for finding in findings)
    assert not any("--" in finding["message"] for finding in findings)


def test_plot_draws_each_column():
    figure = downslope.fit(cars(), "price").plot()
    assert {"km", "age"} <= {axes.get_xlabel() for axes in figure.axes}
