"""One document, in Markdown and in HTML."""

import base64
import hashlib
import re

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from downslope.descent.history import CostHistory, DivergenceError
from downslope.reporting.document import Bullets, Document, Paragraph, Table, TableColumn, present, table
from downslope.reporting.render import as_html, as_markdown
from downslope.reporting.report import Report, diverged_files
from downslope.wording import figure, printable


@given(st.text(st.sampled_from("ab1 \\`*_[]()<>|&#!~$:/.@-+=;\n"), min_size=1, max_size=20))
@example("--")
@example("1)")
def test_escaped_text_renders_as_itself(raw):
    markdown = as_markdown(Document("T", [table("t", ["h"], [[raw]]), Bullets([raw]), Paragraph(raw)]), {})
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    for token in [token for token in tokens if token.type == "inline"][2:]:
        assert [(child.type, child.content) for child in token.children] in ([], [("text", printable(raw).strip())])
    assert {token.tag for token in tokens} <= {"", "h1", "table", "thead", "tbody", "tr", "th", "td", "ul", "li", "p"}


def test_markdown_shows_a_long_tables_main_rows_and_html_all():
    document = Document("T", [Table("t", [TableColumn("level", [f"row{n}x" for n in range(40)])], main_rows=[3, 7])])
    assert re.findall(r"row\d+x", as_markdown(document, {})) == ["row3x", "row7x"]
    assert len(re.findall(r"row\d+x", as_html(document))) == 40


def test_the_policy_pins_the_one_script():
    page = as_html(Document("T", []))
    [script] = re.findall(r'<script type="module">(.*?)</script>', page, re.S)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"default-src 'none'; script-src 'sha256-{digest}';" in page


def test_blocks_with_nothing_to_say_are_left_out():
    assert present(None, Paragraph(""), Bullets([]), table("t", ["h"], []), Paragraph("a")) == [Paragraph("a")]


def test_a_diverged_run_shows_its_curve():
    costs = np.array([1.0, 1e3, 1e120, 1e300, np.inf])
    files = diverged_files("job", DivergenceError("Lower --learning-rate.", CostHistory(costs, costs, np.ones(5))))
    assert files["cost.png"].startswith(b"\x89PNG")
    assert b"(cost.png)" in files["report.md"]
    assert b">--learning-rate</code>" in files["report.html"]
    assert len(files["cost_history.csv"].splitlines()) == 6


def test_the_artifact_holds_its_pictures():
    from downslope.reporting.drawing.chart import Picture

    report = Report({"cost.png": b"png"}, "", Document("T", [Picture("cost.png", "Cost", [])]))
    assert "![Cost](data:image/png;base64,cG5n)" in report.artifact()


@pytest.mark.parametrize(
    ("value", "shown"),
    [(1234567.8, "1,234,568"), (-3.63029, "-3.630"), (0.00012345, "0.0001234"), (9.99999, "10.00"), (None, "n/a")],
)
def test_figures(value, shown):
    assert figure(value) == shown
