"""Tracked runs, under Prefect itself. The tests share one Prefect home, so that its database is made once."""

import json
import signal
import socket
import sqlite3
import sys
from itertools import pairwise
from pathlib import Path

import httpx
import psutil
import pytest
from filelock import FileLock
from processes import PATIENCE, Family, runs, until
from tables import cars, ols, write

RUN = ("run", "cars.csv", "--target", "price", "--form", "plain", "--json")
PYTHON = [sys.executable, "-c"]
TASKS = ["load", "clean", "select", "scan", "scale", "train", "evaluate", "judge", "plot", "report", "gate"]
LAST_RUN = "(select id from flow_run order by created desc limit 1)"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("prefect")


@pytest.fixture
def family(home):
    write(cars())
    with Family(PREFECT_HOME=str(home)) as own:
        yield own
        until(lambda: not own.members())


def tasks_of(family, run=LAST_RUN):
    stored = family.query(f"select name, state_type from task_run where flow_run_id = {run} order by start_time")
    return [(name.split("-")[0], state) for name, state in stored]


def test_first_runs_at_once_record_every_task_and_leave_the_users_database_alone(family, home):
    users = sqlite3.connect(home / "prefect.db")
    users.execute("create table theirs (x)")
    users.close()
    before = (home / "prefect.db").read_bytes()
    processes = [family.start(*RUN) for _ in range(2)]
    outputs = [process.communicate(timeout=PATIENCE) for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    assert len(runs()) == 2
    for out, _ in outputs:
        assert json.loads(out)["theta"]["km"] == pytest.approx(ols(cars()).params["km"])
    assert family.query("select state_type, count(*) from task_run group by 1") == [("COMPLETED", 2 * len(TASKS))]
    assert tasks_of(family) == [(name, "COMPLETED") for name in TASKS]
    graph = family.query(f"select id, task_inputs from task_run where flow_run_id = {LAST_RUN} order by start_time")
    for (earlier, _), (_, inputs) in pairwise(graph):
        assert [edge["id"] for edge in json.loads(inputs)["wait_for"]] == [earlier]
    [(artifact,)] = family.query(f"select data from artifact where type = 'markdown' and flow_run_id = {LAST_RUN}")
    assert "data:image/" in artifact
    assert (home / "prefect.db").read_bytes() == before


def test_a_source_that_is_unlike_its_sample_goes_back_to_clean(family):
    frame = cars(120_000)
    frame["km"] = frame.km.astype(str).mask(frame.index >= 119_000, "-999999")
    write(frame)
    result = json.loads(family.call(*RUN)[0])
    assert result["theta"]["km"] == pytest.approx(ols(cars(120_000)[:119_000]).params["km"], rel=1e-3)
    names = [name for name, _ in tasks_of(family)]
    assert result["files"]["passes"] > 1
    assert names == ["load", *["clean", "select", "scan"] * result["files"]["passes"], *TASKS[4:]]


def test_failures_are_one_line_and_a_failed_task_with_no_traceback_or_secret(family, run):
    Path("downslope.toml").write_text(
        '[jobs.gated]\nsource = "cars.csv"\ntarget = "price"\nmin_rows = 99\n'
        'score = "cars.csv"\noutput = "priced.csv"\n'
        '[jobs.remote]\nsource = "http://ann:hunter2@127.0.0.1:bad/cars.csv?key=hunter3"\n'
    )
    run("cars.csv", "--name", "gated")
    _, err = family.call("run", status=3)
    assert Path("priced.csv").exists()
    errors = [line.split(":")[0] for line in err.splitlines() if not line.endswith(("...", "%"))]
    assert errors == ["Error in gated", "Error in remote"]
    assert family.query("select state_type from flow_run order by created desc limit 2") == [("FAILED",)] * 2
    assert tasks_of(family) == [("load", "FAILED")]
    assert tasks_of(family, "(select id from flow_run where name like 'gated %')")[-2:] == [
        ("gate", "FAILED"),
        ("score", "COMPLETED"),
    ]
    logs = str(family.query("select message from log"))
    assert "--min-rows 99" in logs and "Traceback" not in logs
    assert "hunter" not in family.stored_text() + err


FROM_PYTHON = """
import sys
sys.modules["socksio"] = sys.modules["python_socks"] = None
import downslope, pytest
from downslope.flows import regression, score_rows
job = {"source": "cars.csv", "target": "price", "keep": 1, "notify": ["json://127.0.0.1:1/hunter4"]}
regression(job)
for slip, said in [({"min_rows": 99}, "below min_rows=99"), ({"strength": 1}, "strength needs penalty='ridge'")]:
    with pytest.raises(downslope.DownslopeError, match=said):
        regression({"source": "cars.csv", "target": "price", "reports": "elsewhere"} | slip)
assert score_rows({"name": "cars", "score": "cars.csv", "output": "priced.csv"})["rows"] == 40
print(regression.with_options(name="renamed")(job)["rows"]["used"], flush=True)
sys.stdin.read()
"""


def test_the_flow_from_python_behind_a_proxy_uses_the_guarded_server_and_prunes_artifacts(family, home):
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        for name in [name for name in family.environment if name.lower().endswith("_proxy")]:
            del family.environment[name]
        family.environment["ALL_PROXY"] = f"socks5://127.0.0.1:{proxy.getsockname()[1]}"
        process = family.start(FROM_PYTHON, command=PYTHON, stdin=-1, stderr=None)
        assert process.stdout.readline() == "40\n"
    [server] = family.servers()
    [address] = [each.laddr for each in server.net_connections() if each.status == psutil.CONN_LISTEN]
    assert address.ip == "127.0.0.1"
    stranger = {"headers": {"Origin": "http://site.example"}, "trust_env": False, "timeout": PATIENCE}
    answer = httpx.post(f"http://127.0.0.1:{address.port}/api/flows/filter", **stranger)
    assert answer.status_code == 401 and "access-control-allow-origin" not in answer.headers
    process.communicate(timeout=PATIENCE)
    assert family.query(f"select name from flow where id = (select flow_id from flow_run where id = {LAST_RUN})") == [
        ("renamed",)
    ]
    assert len(tasks_of(family)) == len(TASKS)
    attached = family.query("select description from artifact where description like ?", f"{Path.cwd()}/reports/%")
    assert attached == [(str(run.resolve()),) for run in runs()]
    assert "hunter" not in family.stored_text()


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_stopping_the_command_stops_its_server(family, stop, status):
    Path("reports/.work").mkdir(parents=True)
    with FileLock("reports/.work/cars.lock"):  # so that the run cannot end first
        process = family.start(*RUN)
        until(family.servers)
        assert process.stderr.readline().startswith(("Waiting", "Starting"))
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == status


def test_the_server_dying_mid_run_loses_nothing(family):
    Path("reports/.work").mkdir(parents=True)
    code = "from downslope.flows import regression; regression({'source': 'cars.csv', 'target': 'price'})"
    with FileLock("reports/.work/cars.lock"):
        process = family.start(code, command=PYTHON)
        until(Path("reports/cars").exists)
        family.servers()[0].kill()
    _, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    assert family.query(f"select state_type from flow_run where id = {LAST_RUN}") == [("COMPLETED",)]
    assert len(runs()) == 1


def test_the_users_own_server_is_the_one_used(family):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{held.getsockname()[1]}/api"
        Path("profiles.toml").write_text(f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{address}"')
        family.environment["PREFECT_PROFILES_PATH"] = str(Path("profiles.toml").resolve())
        assert f"{address} does not answer" in family.call(*RUN, status=2)[1]


def test_usage_data_is_off_before_prefect_loads(family):
    code = (
        "import os, sys, downslope.flows; print(os.environ['DO_NOT_TRACK'], "
        "os.environ['PREFECT_SERVER_ANALYTICS_ENABLED'], 'prefect' in sys.modules)"
    )
    del family.environment["DO_NOT_TRACK"], family.environment["PREFECT_SERVER_ANALYTICS_ENABLED"]
    assert family.call(code, command=PYTHON)[0] == "1 false False\n"
