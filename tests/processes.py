"""Real Downslope processes, and what they leave in Prefect's database."""

import contextlib
import os
import sqlite3
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil

COMMAND = [sys.executable, "-P", "-m", "downslope"]


class Family:
    """Processes that carry one mark in their environment, as all their descendants then do."""

    def __init__(self, **environment):
        self.mark = uuid.uuid4().hex
        self.environment = {**os.environ, "TEST_FAMILY": self.mark, **environment}

    def start(self, *words, **options):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*COMMAND, *map(str, words)], env=self.environment, **streams | options)

    def call(self, *words, status=0, **options):
        process = self.start(*words, **options)
        out, err = process.communicate(timeout=180)
        assert process.returncode == status, err
        assert "Traceback" not in err
        return out, err

    def members(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("TEST_FAMILY") == self.mark and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def servers(self):
        return [process for process in self.members() if "downslope.flows.server_process" in process.cmdline()]

    def query(self, sql):
        path = Path(self.environment["PREFECT_HOME"]) / "prefect.db"
        with contextlib.closing(sqlite3.connect(path, timeout=30)) as database:
            return database.execute(sql).fetchall()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.members():
            process.kill()


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def runs(job="cars"):
    return sorted(path.parent for path in Path("reports", job).glob("*/report.md"))
