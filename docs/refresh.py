"""Redraws docs/pictures/ and reports/example/, by running the commands that the manual shows. It needs chromium."""

import contextlib
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from downslope.cli import main

DOCS = Path(__file__).resolve().parent
EXAMPLE = DOCS.parent / "reports/example"


def save_tables(page: str) -> None:
    """Writes each table that the page tells its reader to save."""
    for name, rows in re.findall(r"Save as `([\w.]+)`:\n\n```csv\n(.*?)```", page, re.S):
        Path(name).write_text(rows, encoding="utf-8")


def commands(page: str) -> list[list[str]]:
    """The arguments of each `downslope` line in the page's shell blocks."""
    lines = [line for block in re.findall(r"```sh\n(.*?)```", page, re.S) for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("downslope ")]


def photograph_calculator(report: Path, picture: Path) -> None:
    """Saves the calculator as it looks for a dear car of the example."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 900}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        form = page.locator("#inputs")
        form.get_by_label("make").select_option("Saab")
        form.get_by_label("body").select_option("convertible")
        form.get_by_label("cylinders").fill("4")
        form.get_by_label("mileage").fill("35000")
        form.get_by_label("mileage").blur()
        page.locator("#calculator").screenshot(path=picture, style="#calculator { padding: 12px }")


def refresh() -> None:
    """Runs the lessons and the car example in the current folder, and copies their pictures into the manual."""
    page = (DOCS / "lessons.md").read_text(encoding="utf-8")
    save_tables(page)
    for words in [*commands(page), ["run", "car", "--no-track"]]:
        if "ex1data1.txt" not in words and main(words):
            raise SystemExit(f"Failed: {words}")
    for name in re.findall(r"\(pictures/(.*?)\)", page):
        job, _, picture = name.rpartition("-")
        shutil.copy(next(Path("reports").glob(f"{job}/*/{picture}"), Path("reports", name)), DOCS / "pictures" / name)
    shutil.rmtree(EXAMPLE, ignore_errors=True)
    shutil.copytree(
        next(Path("reports/car").glob("*/report.md")).parent, EXAMPLE, ignore=shutil.ignore_patterns("*.npz")
    )
    photograph_calculator(EXAMPLE / "report.html", DOCS / "pictures/calculator.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        refresh()
