"""Times whole processes, with nothing cached by Downslope."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
DOWNSLOPE = str(Path(sys.executable).with_name("downslope"))


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float  # the peak of the largest single process
    output: str


@dataclass(frozen=True)
class Bench:
    folder: Path
    repeats: int

    def once(self, *command: object) -> Timing:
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
        for name in ("reports", "cache"):
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def best(self, *command: object) -> Timing:
        """The quickest of a few runs; one run, if it takes over half a minute."""
        timings: list[Timing] = []
        while len(timings) < self.repeats and not (timings and timings[0].seconds > 30):
            self.forget()
            timings.append(self.once(*command))
        return min(timings, key=lambda timing: timing.seconds)

    def run(self, source: object, *options: object) -> Timing:
        return self.best(DOWNSLOPE, "run", source, "--target", "y", "--json", *options)

    def peer(self, *arguments: object) -> Timing:
        return self.best(sys.executable, HERE / "peers.py", *arguments)

    def python(self, code: str) -> Timing:
        return self.best(sys.executable, "-c", code)


_MEASURED = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{status} {time.perf_counter() - start} {usage.ru_maxrss}", file=sys.stderr)
"""


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
