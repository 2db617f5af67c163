"""A job in service: from PostgreSQL, through the model and back, on a timetable."""

import json
from pathlib import Path

import pytest
from postgres import PASSWORD, postgres, postgres_server  # noqa: F401
from processes import Family, Schedule, runs, until, webhook
from tables import cars

JOB = """
[jobs.sales]
source = "{from_a_variable}#sales"
target = "price"
form = "plain"
min_r2 = 0.8
score = "{written_out}#listings"
output = "{from_a_variable}#priced"
notify = ["json://{hook}/${{HOOK_TOKEN}}"]
every = "2s"
"""


def test_it_retrains_and_scores_and_outlives_a_bad_export(postgres, tmp_path):  # noqa: F811
    def results():
        return [json.loads((run / "result.json").read_text(encoding="utf-8")) for run in runs("sales")]

    def scored_after(rows):
        """The first result that was trained on so many rows and has been followed by scoring."""
        return until(lambda: [each for each in results() if each["rows"]["used"] == rows and each["scoring"]])[0]

    def assert_priced_by(result):
        theta = result["theta"]
        priced = postgres.rows("select km, age, prediction from priced")
        expected = [result["intercept"] + theta["km"] * km + theta["age"] * age for km, age, _ in priced]
        assert [prediction for _, _, prediction in priced] == pytest.approx(expected)
        return len(priced)

    postgres.load("sales", cars(100))
    postgres.load("listings", cars(5, seed=1).drop(columns="price"))
    secrets = {"SHOP_PASSWORD": PASSWORD, "HOOK_TOKEN": "hunter3"}
    with webhook() as (hook, notices), Family(PREFECT_HOME=str(tmp_path / "prefect"), **secrets) as family:
        from_a_variable = postgres.url.replace(PASSWORD, "${SHOP_PASSWORD}")
        Path("downslope.toml").write_text(
            JOB.format(from_a_variable=from_a_variable, written_out=postgres.url, hook=hook)
        )
        schedule = Schedule(family, tmp_path)
        assert assert_priced_by(scored_after(100)) == 5

        postgres.load("sales", cars(60, seed=2))
        good = scored_after(160)
        assert assert_priced_by(good) == 5 and not notices

        postgres.load("listings", cars(2, seed=3).drop(columns="price"))
        postgres.load("sales", cars(200, seed=4).assign(price=cars(200, seed=5).price))
        bad = scored_after(360)
        assert "--min-r2" in bad["failure"]
        assert assert_priced_by(good) == 7
        assert notices[0]["path"] == "/hunter3" and "--min-r2" in notices[0]["message"]
        until(lambda: "sales: Failed" in schedule.log)
        schedule.stop()

        written = b"".join(path.read_bytes() for path in Path("reports").rglob("*") if path.is_file())
        assert "hunter" not in family.stored_text() + schedule.log and b"hunter" not in written
