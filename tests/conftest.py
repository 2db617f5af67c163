import json
import os
import signal
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Before anything imports Prefect: no usage data, and none of the developer's own servers or history.
for name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[name]
_HOME = tempfile.TemporaryDirectory(prefix="downslope-tests-")
os.environ.update(DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false", PREFECT_HOME=_HOME.name)

settings.register_profile(
    "quick", max_examples=30, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("fuzz", settings.get_profile("quick"), max_examples=3000, derandomize=False)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOWNSLOPE_CACHE", str(tmp_path / ".cache"))


@dataclass
class Said:
    status: int
    out: str
    err: str

    @property
    def result(self):
        return json.loads(self.out)

    @property
    def folder(self):
        return Path(self.result["report"]).parent

    @property
    def report(self):
        return (self.folder / "report.md").read_text(encoding="utf-8")


@pytest.fixture
def cli(capfd):
    """Runs the command in this process."""
    from downslope.cli import main

    def call(*words, status=0):
        before = signal.getsignal(signal.SIGTERM)
        try:
            ended = main([str(word) for word in words])
        except SystemExit as stop:
            ended = stop.code
        signal.signal(signal.SIGTERM, before)
        said = Said(ended, *capfd.readouterr())
        assert said.status == status, said.err
        assert "Traceback" not in said.err
        return said

    return call


@pytest.fixture
def run(cli, monkeypatch):
    """A whole untracked run. Pictures take most of its time, so they are drawn only on request."""

    def call(source, *options, target="price", status=0, pictures=False):
        with monkeypatch.context() as patch:
            if not pictures:
                patch.setattr("downslope.reporting.report.draw_pictures", lambda inputs: {})
            return cli("run", source, "--target", target, *options, "--no-track", "--json", status=status)

    return call


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a few thousand rows behave as millions do: many partitions, and a sample that misses most rows."""
    monkeypatch.setattr("downslope.sources.source.SAMPLE_ROWS", 0)
    monkeypatch.setattr("downslope.sources.delimited.BLOCK_BYTES", 8_000)
    for module in ("frames", "parquet"):
        monkeypatch.setattr(f"downslope.sources.{module}.BLOCK_ROWS", 700)
