"""Real Downslope processes, and what they leave in Prefect's database."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import psutil

COMMAND = [sys.executable, "-P", "-m", "downslope"]
PATIENCE = 300  # seconds; only a failing test waits this long, so it allows for a very busy machine

# A shell starts a background job with SIGINT ignored. Children inherit that, but not a handler.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


class Family:
    """Processes that carry one mark in their environment, as all their descendants then do."""

    def __init__(self, **environment):
        self.mark = uuid.uuid4().hex
        self.environment = {**os.environ, "TEST_FAMILY": self.mark, **environment}

    def start(self, *words, command=COMMAND, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*command, *map(str, words)], env=self.environment, **streams | options)

    def call(self, *words, status=0, **options):
        process = self.start(*words, **options)
        out, err = process.communicate(timeout=PATIENCE)
        assert process.returncode == status, err
        assert "Traceback" not in err
        return out, err

    def members(self, module=None):
        """The living members, or those of them that run `module`."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):  # it may end, or turn zombie, between any two questions
                if process.environ().get("TEST_FAMILY") != self.mark or process.status() == psutil.STATUS_ZOMBIE:
                    continue
                if module is None or module in process.cmdline():
                    found.append(process)
        return found

    def servers(self):
        return self.members("downslope.flows.server.process")

    def query(self, sql, *values):
        path = Path(self.environment["PREFECT_HOME"], "downslope", "prefect.db")
        with contextlib.closing(sqlite3.connect(path, timeout=PATIENCE)) as database:
            return database.execute(sql, values).fetchall()

    def stored_text(self):
        """Everything in Prefect's database, for a test that a secret is not."""
        tables = self.query("select name from sqlite_master where type = 'table'")
        return str([self.query(f'select * from "{table}"') for (table,) in tables])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.members():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


class Schedule:
    """A running `downslope schedule`, and its server's API."""

    def __init__(self, family, folder, *words):
        self.family, self.folder = family, Path(folder)
        with (self.folder / "log").open("w") as log:
            self.process = family.start("schedule", *words, "--port", 0, stdout=log, stderr=log, cwd=folder)
        until(lambda: "Ctrl-C" in self.log or self.process.poll() is not None)
        assert "Ctrl-C" in self.log
        self.secret = Path(family.environment["PREFECT_HOME"], "downslope/secret").read_text()
        self.origin = self.log.split("The UI is at ")[1].split(". ")[0]

    @property
    def log(self):
        return (self.folder / "log").read_text(encoding="utf-8")

    def post(self, path, body):
        login = tuple(self.secret.split(":"))
        answer = httpx.post(f"{self.origin}/api{path}", json=body, auth=login, trust_env=False, timeout=PATIENCE)
        return answer.raise_for_status().json()

    def deployment(self, name):
        [found] = self.post("/deployments/filter", {"deployments": {"name": {"any_": [name]}}})
        return found

    def start_run(self, job, **fields):
        """Starts a run as the UI does, and gives its id."""
        return self.post(f"/deployments/{self.deployment(job)['id']}/create_flow_run", fields)["id"]

    def state(self, run):
        [(name,)] = self.family.query("select state_name from flow_run where id = ?", run)
        return name

    def outcome(self, run):
        until(lambda: self.state(run) not in ("Scheduled", "Late", "AwaitingRetry", "Pending", "Running", "Cancelling"))
        return self.state(run)

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        assert self.process.wait(PATIENCE) == 0
        assert "Traceback" not in self.log


@contextlib.contextmanager
def webhook():
    """Gives the host of a local listener, and the list of the JSON bodies posted to it."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))) | {"path": self.path})
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", posts
        finally:
            server.shutdown()


def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def runs(job="cars", reports="reports"):
    return sorted(path.parent for path in Path(reports, job).glob("*/report.md"))
