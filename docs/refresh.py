"""Redraws the lessons' pictures and reports/example/, by running the commands that the manual shows."""

import contextlib
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from downslope.cli import main

DOCS = Path(__file__).resolve().parent


def save_tables(page: str) -> None:
    for name, rows in re.findall(r"Save as `([\w.]+)`:\n\n```csv\n(.*?)```", page, re.S):
        Path(name).write_text(rows, encoding="utf-8")


def commands(page: str) -> list[list[str]]:
    """The arguments of each `downslope` line in the page's shell blocks."""
    lines = [line for block in re.findall(r"```sh\n(.*?)```", page, re.S) for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("downslope ")]


def refresh() -> None:
    page = (DOCS / "lessons.md").read_text(encoding="utf-8")
    save_tables(page)
    for words in [*commands(page), ["run", "car", "--no-track"]]:
        if "ex1data1.txt" not in words and main(words):
            raise SystemExit(f"Failed: {words}")
    for name in re.findall(r"\(pictures/(.*?)\)", page):
        job, _, picture = name.rpartition("-")
        shutil.copy(next(Path("reports").glob(f"{job}/*/{picture}"), Path("reports", name)), DOCS / "pictures" / name)
    shutil.rmtree(DOCS.parent / "reports/example", ignore_errors=True)
    shutil.copytree(next(Path("reports/car").glob("*/report.md")).parent, DOCS.parent / "reports/example")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        refresh()
