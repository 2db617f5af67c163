"""Tracked runs, under Prefect itself."""

import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from processes import Family, runs, until
from tables import cars, plain, write

RUN = ("run", "cars.csv", "--target", "price", "--json")
STAGES = ["load", "clean", "scale", "train", "evaluate", "plot", "report"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return str(tmp_path_factory.mktemp("prefect"))


@pytest.fixture
def family(home):
    write(cars())
    with Family(PREFECT_HOME=home) as own:
        yield own
        until(lambda: not own.members(), 30)


def test_four_first_runs_at_once_on_an_empty_home(family):
    processes = [family.start(*RUN) for _ in range(4)]
    outputs = [process.communicate(timeout=240) for process in processes]
    assert [process.returncode for process in processes] == [0] * 4, outputs
    assert len(runs()) == 4
    assert [json.loads(out)["theta"] for out, _ in outputs] == [plain("cars.csv").theta] * 4
    assert family.query("select state_type, count(*) from task_run group by 1") == [("COMPLETED", 28)]
    last = "(select id from flow_run order by created desc limit 1)"
    tasks = family.query(f"select name, task_inputs from task_run where flow_run_id = {last} order by start_time")
    assert [name.split("-")[0] for name, _ in tasks] == STAGES
    assert all('"task_run"' in inputs for _, inputs in tasks[1:])
    [(artifact,)] = family.query(f"select data from artifact where type = 'markdown' and flow_run_id = {last}")
    assert "## Verdict" in artifact and "data:image/png;base64" in artifact


def test_failures_are_one_line_and_show_as_failed(family):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        Path("downslope.toml").write_text(
            '[jobs.gated]\nsource = "cars.csv"\ntarget = "price"\nmin_rows = 99\n'
            f'[jobs.remote]\nsource = "http://ann:hunter2@127.0.0.1:{held.getsockname()[1]}:bad/cars.csv?key=hunter3"\n'
        )
        _, err = family.call("run", status=3)
    assert [line.split(":")[0] for line in err.splitlines() if not line.endswith("...")] == [
        "Error in gated",
        "Error in remote",
    ]
    assert family.query("select state_type from flow_run order by created desc limit 2") == [("FAILED",)] * 2
    stored = family.query(
        "select parameters from flow_run union all select message from log union all select message from flow_run_state"
    )
    assert "hunter" not in str(stored) + err


def test_the_flow_from_python_uses_the_guarded_server(family):
    code = (
        "from downslope.flows import regression; print(regression({'source': 'cars.csv', 'target': "
        "'price'})['rows']['used'])"
    )
    process = subprocess.Popen([sys.executable, "-c", code], env=family.environment, stdout=subprocess.PIPE, text=True)
    [address] = until(
        lambda: [c.laddr for s in family.servers() for c in s.net_connections() if c.status == psutil.CONN_LISTEN]
    )
    assert address.ip == "127.0.0.1"
    answer = httpx.post(
        f"http://127.0.0.1:{address.port}/api/flows/filter", headers={"Origin": "http://site.example"}, trust_env=False
    )
    assert answer.status_code == 401 and "access-control-allow-origin" not in answer.headers
    assert process.communicate(timeout=120)[0] == "40\n"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_command_stops_its_server(family, stop):
    process = family.start(*RUN)
    until(family.servers)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == (130 if stop == signal.SIGINT else -9)


def test_the_server_dying_mid_run_loses_nothing(family):
    process = family.start(*RUN, "--iterations", 150_000)
    until(Path("reports/cars").exists)
    family.servers()[0].kill()
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0 and "Traceback" not in err
    assert family.query("select state_type from flow_run order by created desc limit 1") == [("COMPLETED",)]
    assert runs() == [Path(json.loads(out)["report"]).parent]
    family.call(*RUN)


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
    bare = {
        name: value for name, value in family.environment.items() if "TRACK" not in name and "ANALYTICS" not in name
    }
    assert subprocess.check_output([sys.executable, "-c", code], env=bare, text=True) == "1 false False\n"
