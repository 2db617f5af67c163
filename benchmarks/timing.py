"""Times whole processes, with nothing cached by Downslope."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tables import table_file

HERE = Path(__file__).resolve().parent
STEADY_SECONDS = 10
DOWNSLOPE = str(Path(sys.executable).with_name("downslope"))


@dataclass(frozen=True)
class Timing:
    """One process, from its start to its exit."""

    seconds: float
    megabytes: float  # the peak of the largest single process
    output: str

    @property
    def time(self) -> str:
        return f"{self.seconds:.1f} s"

    @property
    def memory(self) -> str:
        return f"{self.megabytes:,.0f} MB"

    def __str__(self) -> str:
        return f"{self.time}, {self.memory}"

    def lead_over(self, peer: "Timing") -> str:
        """How many times as fast this was."""
        return f"{peer.seconds / self.seconds:.1f}×"


@dataclass(frozen=True)
class Bench:
    """Runs commands in the folder that holds the tables."""

    folder: Path
    repeats: int

    def once(self, *command: object) -> Timing:
        """One run, with whatever earlier runs have left in the cache and the job's history."""
        own = {"PREFECT_HOME": str(self.folder / "prefect"), "DOWNSLOPE_CACHE": str(self.folder / "cache")}
        quiet = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            # By way of a small parent: a child forked from this process would inherit its peak memory.
            subprocess.run(
                [sys.executable, "-S", "-c", _MEASURED, *map(str, command)],
                stdout=output, stderr=errors, cwd=self.folder, env=environment | own | quiet, check=False,
            )  # fmt: skip
            output.seek(0)
            errors.seek(0)
            *told, figures = errors.read().splitlines()
            status, seconds, peak = map(float, figures.split())
            if status:
                sys.exit(f"{command} failed:\n" + "\n".join(told[-15:]))
            return Timing(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), output.read())

    def forget(self) -> None:
        """Makes the next run a job's first."""
        for name in ("reports", "cache"):
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def best(self, *command: object) -> Timing:
        """The quickest of a few runs; one run, if it is long enough for its time to be steady."""
        timings: list[Timing] = []
        while len(timings) < self.repeats and not (timings and timings[0].seconds > STEADY_SECONDS):
            self.forget()
            timings.append(self.once(*command))
        return min(timings, key=lambda timing: timing.seconds)

    def run(self, source: object, *options: object, target: str = "y") -> Timing:
        """`downslope run`, whose output is the run's result.json."""
        return self.best(DOWNSLOPE, "run", source, "--target", target, "--json", *options)

    def fit(self, source: object) -> Timing:
        """`downslope.fit`, in a new Python."""
        return self.best(sys.executable, "-c", f"import downslope; downslope.fit({str(source)!r}, target='y')")

    def peer(self, script: str, *arguments: object) -> Timing:
        """One of the scripts in peers/."""
        return self.best(sys.executable, HERE / "peers" / f"{script}.py", *arguments)

    def table(self, kind: str, rows: int, ending: str, seed: int = 0) -> Path:
        """A generated table's file."""
        return table_file(self.folder, kind, rows, ending, seed)

    def model_of(self, run: Timing) -> Path:
        """The model.json of the latest run."""
        return self.folder / Path(json.loads(run.output)["report"]).parent.with_name("model.json")


_MEASURED = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{status} {time.perf_counter() - start} {usage.ru_maxrss}", file=sys.stderr)
"""


def heading(title: str, *columns: str) -> None:
    """Starts a Markdown table."""
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    """Prints a row of it at once, as the next may take a while."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
