import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from tables import cars, plain, with_fuel, write

from downslope.config.settings import Settings


def test_init_writes_a_job_that_runs_and_never_overwrites(cli):
    frame = with_fuel(cars())
    cli("init", write(frame, 'my "best" cars.csv'), "--target", "PRICE", "--form", "plain", "--cron", "0 6 * * *")
    written = Path("downslope.toml").read_text()
    assert "# Categories: fuel" in written
    assert cli("run", "--no-track", "--json").result["theta"] == plain(frame).theta
    assert "already exists" in cli("init", "other.csv", status=2).err
    assert Path("downslope.toml").read_text() == written
    suggested = [line.removeprefix("# ") for line in written.splitlines() if " = " in line and "every" not in line]
    assert Settings(**tomllib.loads("\n".join(suggested[1:]))).min_r2 == 0.5


def test_init_sets_up_a_query_scoring_and_notices(cli):
    with closing(sqlite3.connect("shop.db")) as database:
        with_fuel(cars()).to_sql("sales", database, index=False)
    job = {
        "query": 'select *\nfrom "sales"',
        "where": "fuel=Petrol",
        "score": "shop.db#listings",
        "output": "shop.db#priced",
        "notify": "json://127.0.0.1/hook",
    }
    cli("init", "shop.db", "--target", "price", *(f"--{key}={value}" for key, value in job.items()))
    written = tomllib.loads(Path("downslope.toml").read_text())["jobs"]["shop-petrol"]
    assert Settings(**written) == Settings(source="shop.db", target="price", **job)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("https://ann:hunter2@127.0.0.1/cars.csv", "${NAME}"),
        ("cars.csv --score a.csv --output postgresql://ann:hunter2@127.0.0.1/shop#priced", "${NAME}"),
        ("cars.csv --notify slack://hunter2/B/C", "${NAME}"),
        ("cars.csv --notify json://ann:hunter2@127.0.0.1/hook", "${NAME}"),
        ("cars.csv --notify json://", "Apprise"),
        ("cars.csv --accept", "one run"),
    ],
)
def test_what_does_not_belong_in_the_file_is_refused(cli, words, said):
    write(cars())
    message = cli("init", *words.split(), "--target", "price", status=2).err
    assert said in message and "hunter2" not in message
    assert not Path("downslope.toml").exists()
