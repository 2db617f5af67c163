import json
import os
import signal
import socket
import time
from pathlib import Path

import httpx
import pandas as pd
import pytest
from filelock import FileLock
from processes import Family, runs, until
from tables import cars, write


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return str(tmp_path_factory.mktemp("prefect"))


@pytest.fixture
def family(home):
    write(cars(100))
    with Family(PREFECT_HOME=home, TZ="Asia/Tokyo") as own:
        yield own
        until(lambda: not own.members(), 30)


class Served:
    def __init__(self, family, *words):
        with Path("log").open("w") as log:
            self.process = family.start("schedule", *words, "--port", 0, stdout=log, stderr=log)
        until(lambda: "Ctrl-C" in self.log or self.process.poll() is not None)
        assert "Ctrl-C" in self.log
        self.secret = Path(family.environment["PREFECT_HOME"], "downslope/secret").read_text()
        self.origin = self.log.split("The UI is at ")[1].split(". ")[0]

    @property
    def log(self):
        return Path("log").read_text()

    def post(self, path, body):
        return httpx.post(
            f"{self.origin}/api{path}", json=body, auth=tuple(self.secret.split(":")), trust_env=False
        ).json()

    def states(self, name):
        found = self.post(
            "/flow_runs/filter",
            {"deployments": {"name": {"any_": [name]}}, "flow_runs": {"state": {"type": {"not_any_": ["SCHEDULED"]}}}},
        )
        return [run["state_name"] for run in found]


def test_a_schedule_fires_describes_a_change_and_stops_cleanly(family):
    Path("downslope.toml").write_text(
        '[jobs.cars]\nsource = "cars.csv"\ntarget = "price"\nevery = "4s"\n'
        '[jobs.broken]\nsource = "gone.csv"\nevery = "12s"\n'
        '[jobs.daily]\nsource = "cars.csv"\ntarget = "price"\ncron = "0 6 * * *"\n'
    )
    served = Served(family)
    assert "Error in broken" in served.log and "06:00:00 JST" in served.log and served.secret not in served.log
    assert httpx.post(f"{served.origin}/api/flows/filter", trust_env=False).status_code == 401
    assert (
        "<html"
        in httpx.get(served.origin, follow_redirects=True, headers={"Accept": "text/html"}, trust_env=False).text
    )
    until(runs)
    Path(write(pd.concat([cars(100), cars(50, 1)]), "new.csv")).replace("cars.csv")
    changed = until(
        lambda: [run for run in runs() if json.loads((run / "result.json").read_text())["rows"]["used"] == 150]
    )
    assert "The data has changed" in (changed[0] / "report.md").read_text(encoding="utf-8")
    until(lambda: "broken: Failed. There is no file" in served.log)
    served.process.send_signal(signal.SIGINT)
    assert served.process.wait(60) == 0
    assert not family.members() and "Traceback" not in served.log


def test_runs_never_overlap_and_a_crash_leaves_one_to_catch_up(family):
    words = ("cars.csv", "--target", "price", "--name", "busy", "--every", "2s")
    Path("reports/.work").mkdir(parents=True)
    with FileLock("reports/.work/busy.lock"):  # as a long run of the job would hold it
        served = Served(family, *words)
        [deployment] = served.post("/deployments/filter", {"deployments": {"name": {"any_": ["busy"]}}})
        until(lambda: "Skipped" in served.states("busy"))
        served.post(f"/deployments/{deployment['id']}/create_flow_run", {})
        until(lambda: "Running" in served.states("busy"))
        assert not runs("busy")
        # While it is up, `downslope run` starts no server of its own.
        other = family.start("run", "cars.csv", "--target", "price")
        until(lambda: other.poll() is not None or len(family.servers()) > 1)
        assert other.wait(60) == 0 and len(family.servers()) == 1
    manual = (
        "select 1 from flow_run where not auto_scheduled and deployment_id is not null and state_type = 'COMPLETED'"
    )
    until(lambda: family.query(manual))
    until(lambda: "Running" in served.states("busy"))
    os.kill(served.process.pid, signal.SIGKILL)
    served.process.wait()
    until(lambda: not family.members(), 30)
    time.sleep(5)
    stopped = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime())
    before = family.query(
        "select count(*) from flow_run where state_name in ('Running', 'Completed', 'Crashed', 'Pending')"
    )[0][0]
    served = Served(family, *words)
    until(lambda: "busy: Completed" in served.log)
    assert (
        family.query(
            "select count(*) from flow_run where state_name in ('Running', 'Completed', 'Crashed', "
            f"'Pending') and expected_start_time < '{stopped}'"
        )[0][0]
        <= before + 1
    )
    served.process.terminate()
    assert served.process.wait(60) == 0
    assert not family.query("select 1 from flow_run where state_type in ('RUNNING', 'PENDING')")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["cars.csv", "--cron", "61 * * *"], "not a cron line"),
        (["cars.csv", "--cron", "0 6 * * *", "--timezone", "Mars/Olympus"], "not a time zone"),
        (["gone.csv", "--every", "1h"], "no file"),
    ],
)
def test_a_bad_schedule_is_refused_at_once(family, words, said):
    assert said in family.call("schedule", *words, "--target", "price", "--port", 0, status=2)[1]


def test_a_busy_port_is_refused_at_once(family):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "is in use" in family.call("schedule", "--every", "1h", "--port", busy.getsockname()[1], status=2)[1]
