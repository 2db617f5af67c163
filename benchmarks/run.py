"""Downslope against its peers. `make bench` runs the usual parts; `make bench ARGS="ebm options"` names others."""

import argparse
import compileall
import os
import platform
import sysconfig
import tempfile
from pathlib import Path

from parts.accuracy import accuracy, ebm
from parts.database import database
from parts.incremental import incremental
from parts.large import large
from parts.memory import memory
from parts.options import options
from parts.short import short
from timing import Bench

import downslope

USUAL = {part.__name__: part for part in (short, large, memory, database, accuracy)}
OTHERS = {part.__name__: part for part in (incremental, options, ebm)}


def main() -> None:
    parts = USUAL | OTHERS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"by default {', '.join(USUAL)}; also {', '.join(OTHERS)}")
    parser.add_argument("--folder", type=Path, help="keep the tables here, to use again (default: a temporary folder)")
    parser.add_argument("--repeats", type=int, default=2, help="runs of each short command, of which the best counts")
    asked = parser.parse_args()
    if unknown := set(asked.parts) - set(parts):
        parser.error(f"there is no part {', '.join(sorted(unknown))}; choose among {', '.join(parts)}")
    for folder in (sysconfig.get_path("purelib"), Path(downslope.__file__).parent):
        compileall.compile_dir(folder, quiet=2)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (asked.folder or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        for name in asked.parts or USUAL:
            parts[name](Bench(folder, asked.repeats))


if __name__ == "__main__":
    main()
