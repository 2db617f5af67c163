"""The manual's commands run, and give the figures that it quotes."""

import re
import runpy
import shutil
from pathlib import Path

import pytest
from tables import ROOT, SHARED, cars, needs_shared, write

from downslope.cli.arguments import make_parser
from downslope.config.settings import Settings, option

TOOLS = runpy.run_path(str(ROOT / "docs/refresh.py"))
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def read(name):
    return PAGES[name].read_text(encoding="utf-8")


def all_said(cli, commands):
    out = "".join(cli(*words).out for words in commands)
    return out + "".join(path.read_text(encoding="utf-8") for path in Path("reports").glob("*/*/report.md"))


def test_the_lessons(cli):
    page = read("lessons.md")
    TOOLS["save_tables"](page)
    said = all_said(cli, [words for words in TOOLS["commands"](page) if "ex1data1.txt" not in words])
    figures = re.findall(r"`([\d.]+|[^`\n]+·[^`\n]+)`", page)
    assert len(figures) == 10 and not [figure for figure in figures if figure not in said]
    for job, picture in re.findall(r"\(pictures/(.*)-(.*?)\)", page):
        assert [*Path("reports").glob(f"{job}/*/{picture}"), *Path("reports").glob(f"{job}-{picture}")]


def test_the_walkthrough(cli):
    page = read("walkthrough.md")
    TOOLS["save_tables"](page)
    said = all_said(cli, TOOLS["commands"](page))
    quoted = [line for block in re.findall(r"```text\n(.*?)```", page, re.S) for line in block.splitlines()]
    assert len(quoted) == 8 and not [line for line in quoted if line not in said]
    price, lower, upper = map(float, re.search(r",diesel,([\d.]+),([\d.]+),([\d.]+)", said).groups())
    assert f"{round(price, -2):,.0f}\n95% range: {round(lower, -2):,.0f} to {round(upper, -2):,.0f}" in page


@needs_shared
def test_the_courses_own_file(cli):
    page = read("lessons.md")
    shutil.copy(SHARED / "textbook/ex1data1.txt", ".")
    said = all_said(cli, [words for words in TOOLS["commands"](page) if "ex1data1.txt" in words])
    figures = re.findall(r"\d+\.\d{4,}", page.split("own file")[1])
    assert len(figures) == 6 and all(figure in said for figure in figures)


@pytest.fixture
def sales():
    frame = cars(100).set_axis(["area", "bedrooms", "price"], axis=1)
    write(frame, "sales.csv")
    write(frame.drop(columns="price"), "new.csv")


@pytest.mark.parametrize("name", ["README.md", "predict.md", "scheduling.md", "performance.md"])
def test_other_commands(name, cli, run, sales):
    run("sales.csv")
    commands = TOOLS["commands"](read(name))
    assert commands
    for words in commands:
        if words[0] == "schedule" or "--dask" in words:  # these have tests of their own
            assert make_parser().parse_args(words)
        else:
            cli(*words, *["--no-track"] * (words[0] == "run"))


def test_the_python_page(sales, capsys):
    Path("page.py").write_text(
        "\n".join(re.findall(r"```python\n(.*?)```", read("python.md").split("## The flow")[0], re.S))
    )
    assert len(runpy.run_path("page.py")["model"].cost_history) == 201


def test_every_setting_is_described():
    assert not [
        name
        for name in Settings.model_fields
        if name != "source" and f"| `{option(name)}` |" not in read("settings.md")
    ]


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)(.*?)\)", read(name))):
        target = PAGES[name].parent / path if path else PAGES[name]
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
