import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from processes import COMMAND
from tables import cars, plain, write


def test_the_examples_run_with_no_argument(cli):
    results = [json.loads(line) for line in cli("run", "--no-track", "--json").out.splitlines()]
    assert [(result["name"], result["rows"]["used"]) for result in results] == [
        ("car", 804),
        ("salary", 28_155),
        ("house", 2_930),
    ]
    assert all(result["passed"] and Path(result["report"]).exists() for result in results)


def test_the_summary_is_short_and_has_no_colour_when_piped(cli):
    out = cli("run", write(cars()), "--target", "price", "--no-track").out
    assert len(out.splitlines()) == 4 and "\x1b" not in out
    assert f"median of price is {cars().price.median():,.0f}" in out
    assert Path(out.split("Report: ")[1].strip()).exists()


def test_open_shows_the_page(cli, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    cli("run", write(cars()), "--target", "price", "--no-track", "--open")
    assert opened[0].startswith("file://") and opened[0].endswith("report.html")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("run cars.csv --traget price", 'Did you mean "--target"'),
        ("run cars.csv --optimizer adamm", 'Did you mean "adam"'),
        ("run cars.csv --no-track", "with --target. Its numeric columns are: km, age, price"),
        ("run car.csv --no-track --target price", 'Did you mean "cars.csv"'),
        ("run hous --no-track", 'Did you mean "house"'),
        ("run cars.csv --no-track --target price --features kn", 'Did you mean "km"'),
        ("run cars.csv --no-track --target price --iterations many", "--iterations"),
        ("run cars.csv --no-track --target price --name ../up", "--name"),
        ("cost cars.csv --target price --theta=1,2", "θ has 3"),
        ("predict cars.csv cars.csv", "not a model"),
    ],
)
def test_slips_get_one_line(cli, words, said):
    write(cars())
    message = cli(*words.split(), status=2).err
    assert said in message and message.count("\n") == 1


def test_cost_shows_its_working_and_the_curve(cli):
    frame = cars()
    words = ["cost", write(frame), "--target", "price", "--features", "age", "--theta=0,30000", "--theta=0,-2"]
    right = [np.mean((slope * frame.age - frame.price) ** 2) / 2 for slope in (30_000, -2)]
    assert [entry["cost"] for entry in cli(*words, "--json").result["costs"]] == pytest.approx(right)
    out = cli(*words).out
    assert "h(x)" in out and "J(θ₁)" in out and f"{right[0]:,.0f}" in out
    assert Path(out.split("Picture: ")[1].strip()).exists()


def test_paths_are_relative_to_the_jobs_file_and_one_failure_stops_nothing(cli):
    write(cars(), "project/cars.csv")
    Path("project/downslope.toml").write_text(
        '[jobs.bad]\nsource = "gone.csv"\n[jobs.good]\nsource = "cars.csv"\ntarget = "price"'
    )
    said = cli("run", "project/downslope.toml", "--no-track", "--json", status=2)
    assert said.result["report"].startswith("project/reports/good/") and "gone.csv" in said.err
    assert "gone.csv" in Path("project/reports/index.md").read_text(encoding="utf-8")


def test_standard_output_is_utf_8_in_any_locale():
    write(cars().rename(columns={"price": "Łódź"}))
    words = [*COMMAND, "run", "cars.csv", "--target", "Łódź", "--no-track"]
    done = subprocess.run(words, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Łódź" in done.stdout.decode()


@pytest.mark.parametrize(
    ("words", "spared"),
    [
        ("--help", "numpy"),
        ("run cars.csv --target price --no-track", "prefect"),
        ("predict model.json --set km=5", "matplotlib"),
    ],
)
def test_commands_import_only_what_they_need(words, spared):
    plain(write(cars())).save("model.json")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "downslope", *words.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    assert " downslope.cli\n" in done.stderr and f" {spared}\n" not in done.stderr


def test_a_closed_pipe_is_silent():
    plain(cars()).save("model.json")
    with subprocess.Popen(
        [*COMMAND, "predict", "model.json", write(cars(20_000))], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline().startswith(b"km,age")
        process.stdout.close()
        assert process.stderr.read() == b""
