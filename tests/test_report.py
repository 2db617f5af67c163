import csv
import json
import re
import shlex
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image
from tables import cars, ols, plain, read_rows, with_fuel, write

from downslope.reporting.markdown import table, text
from downslope.wording import figure, printable

FILES = {
    "report.md",
    "report.html",
    "result.json",
    "model.json",
    "theta.csv",
    "cost_history.csv",
    "dropped_rows.csv",
    "cleaning.csv",
}


def pictures(said):
    return {path.name for path in said.folder.glob("*.png")}


def test_a_run_writes_everything_in_order(run):
    frame = cars()
    said = run(write(frame), pictures=True)
    assert {path.name for path in said.folder.iterdir()} == FILES | {
        "effects.png",
        "cost.png",
        "predicted.png",
        "checks.png",
    }
    assert re.findall("^## (.*)", said.report, re.M) == [
        "Verdict",
        "θ",
        "Cost history",
        "How well it predicts",
        "Checks",
        "What happened to the data",
        "Details",
    ]
    assert set(re.findall(r"\]\((.*)\)", said.report)) == pictures(said)
    assert all(np.asarray(Image.open(said.folder / name)).std() > 10 for name in pictures(said))
    assert json.loads((said.folder / "result.json").read_text()) == said.result
    assert said.result["theta"] == plain(frame).theta
    assert len(read_rows(said.folder / "cost_history.csv")) == said.result["training"]["iterations"] + 1
    assert [float(row["standard_error"]) for row in read_rows(said.folder / "theta.csv")] == pytest.approx(
        list(ols(frame).bse)
    )
    page = (said.folder / "report.html").read_text(encoding="utf-8")
    assert len(re.findall('src="', page)) == page.count('src="data:image/png') == 4


def test_effects_are_in_the_readers_units(run):
    frame = cars()
    said = run(write([(f"{km} km", age, f"${price}") for km, age, price in frame.itertuples(index=False)]))
    assert f"each 10,000 km more goes with \\${-10_000 * ols(frame).params['km']:,.0f} lower price" in said.report


def test_effects_are_percentages_under_a_log_target(run):
    frame = cars().assign(price=lambda t: 9000 * 0.8**t.age * np.exp(np.sin(t.index) / 1000))
    report = run(write(frame)).report
    assert "each 1 more goes with 20% lower price" in report
    assert "predict the logarithm of price" in report


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--features km --learning-rate 0.1 --iterations 50", {"fit.png", "bowl.png", "steps.png"}),
        ("--features km --no-intercept", {"fit.png", "bowl.png"}),
        ("--features km --cost mae", {"fit.png", "bowl.png"}),
        ("--iterations 0", {"cost.png"}),
        ("--compare --curve km", {"compare.png", "curves.png"}),
    ],
)
def test_pictures_appear_by_themselves(run, options, expected):
    assert expected <= pictures(run(write(cars()), *options.split(), pictures=True))


@pytest.mark.parametrize("rows", [[(1, 3), (3, 7)], [(1, 3), (2, 5), (3, 8)], [(x, 2 * x + 1) for x in range(20)]])
def test_tiny_and_perfect_tables_are_reported_without_nan(run, rows):
    said = run(write(rows, header=["x", "price"]), pictures=True)
    assert not re.search(r"\b(nan|inf|infinity)\b", said.report + said.out, re.I)


def test_the_printed_command_repeats_the_run(run, cli):
    name = write(with_fuel(cars()).rename(columns={"km": "km driven"}), "my cars.csv")
    said = run(name, "--features", "km driven", "fuel", "--init=-1,2,3,4", "--iterations", "5", "--missing", "-5")
    command = shlex.split(said.report.split("```")[-2])
    assert cli(*command[1:], "--no-track", "--json").result["theta"] == said.result["theta"]


def test_users_text_stays_text(run):
    levels = ["<script>alert(1)</script>", "=SUM(A1)|$\\frac$", "[x](http://e.example) ![](y)", "日本語 `*a*`"]
    frame = cars().assign(**{"@cmd|<i>": levels * 10}).rename(columns={"km": "=km```"})
    frame.loc[0, "price"] = None
    said = run(write(frame), "--form", "plain", pictures=True)
    tags = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.feed(MarkdownIt("commonmark", {"html": True}).enable("table").render(said.report))
    parser.feed((said.folder / "report.html").read_text(encoding="utf-8"))
    assert not tags & {"script", "i", "a", "em"}
    for sheet in said.folder.glob("*.csv"):
        assert not [
            cell
            for row in csv.reader(sheet.read_text(encoding="utf-8-sig").splitlines())
            for cell in row
            if cell.startswith(("=", "@"))
        ]


@given(st.text(st.sampled_from("ab1 \\`*_[]()<>|&#!~$:/.@-+=;\n"), min_size=1, max_size=20))
@example("--")
@example("1)")
def test_escaped_text_renders_as_itself(raw):
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(table(["h"], [[text(raw)]], "l") + f"\n\n- {text(raw)}")
    )
    for token in [token for token in tokens if token.type == "inline"][1:]:
        assert [(child.type, child.content) for child in token.children] in ([], [("text", printable(raw).strip())])
    assert {token.tag for token in tokens} <= {"", "table", "thead", "tbody", "tr", "th", "td", "ul", "li", "p"}


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (1234567.8, "1,234,568"),
        (-3.63029, "-3.630"),
        (0.00012345, "0.0001234"),
        (9.99999, "10.00"),
        (2e-9, "2.000e-09"),
        (None, "n/a"),
    ],
)
def test_figures(value, shown):
    assert figure(value) == shown
