import tomllib
from pathlib import Path

import pytest
from tables import ROOT

from downslope.config.jobs import anchored, find_jobs, read_jobs
from downslope.config.settings import Settings
from downslope.errors import InputError


def test_options_override_a_job():
    Path("downslope.toml").write_text('[jobs.a]\nsource = "a.csv"\ncron = "0 6 * * *"\nmin-r2 = 0.3')
    [job] = find_jobs("a", {"every": "5m", "min_r2": "0.6"})
    assert (job.cron, job.interval_seconds, job.min_r2) == (None, 300, 0.6)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a.csv", "project/a.csv"),
        ("../a.csv", "a.csv"),
        ("shop.db#sales", "project/shop.db#sales"),
        ("sqlite:///shop.db#sales", "sqlite:///project/shop.db#sales"),
        ("sqlite:////srv/shop.db#sales", "sqlite:////srv/shop.db#sales"),
        ("postgresql://host.example/shop#sales", "postgresql://host.example/shop#sales"),
        ("${SHOP}#sales", "${SHOP}#sales"),
    ],
)
def test_addresses_are_relative_to_the_file(written, meant):
    Path("project").mkdir()
    Path("project/jobs.toml").write_text(
        "[jobs.a]\n" + "".join(f'{key} = "{written}"\n' for key in ("source", "score", "output"))
    )
    [job] = find_jobs("project/jobs.toml", {})
    assert (job.source, job.score, job.output, job.reports) == (meant, meant, meant, "project/reports")


def test_an_anchored_job_runs_from_anywhere():
    job = anchored(Settings(source="a.csv", score="shop.db#new", output="sqlite:///shop.db#priced"))
    assert (job.score, job.output) == (f"{Path.cwd()}/shop.db#new", f"sqlite:///{Path.cwd()}/shop.db#priced")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[jobs.a]\nsource = "a"\ntraget = "x"', 'Did you mean "target"'),
        ("[job.a]", 'Did you mean "jobs"'),
        ("[jobs.a", "not valid TOML"),
        ("format = 2", "Upgrade"),
        ("[jobs.a]", "source is missing"),
        ("", "no job"),
        ("".join(f'[jobs.{name}]\nsource = "a"\nscore = "b"\noutput = "c"\n' for name in "xy"), "same output"),
    ],
)
def test_a_bad_jobs_file(text, said):
    Path("downslope.toml").write_text(text)
    with pytest.raises(InputError, match=said):
        find_jobs(None, {})


def test_several_jobs_are_never_given_one_output():
    Path("downslope.toml").write_text('[jobs.a]\nsource = "a.csv"\n[jobs.b]\nsource = "b.csv"')
    with pytest.raises(InputError, match="--output applies to one"):
        find_jobs(None, {"score": "new.csv", "output": "priced.csv"})


def test_a_file_of_the_first_version_opens_whole():
    path = ROOT / "tests/format_1/downslope.toml"
    written = tomllib.loads(path.read_text())["jobs"]["cars"]
    job = read_jobs(path, {})["cars"]
    assert {key: getattr(job, key) for key in written} == written | {"source": str(path.parent / "cars.csv")}
