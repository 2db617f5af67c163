"""A model as a terminal or a notebook shows it: its scores, its first terms and its findings."""

from html import escape
from itertools import islice
from typing import NamedTuple

from downslope.model.model import Model
from downslope.wording import figure, printable

INTERCEPT = "(intercept)"
_MOST_TERMS = 30


class _Line(NamedTuple):
    term: str
    theta: str = ""
    standard_error: str = ""


def as_plain_text(model: Model) -> str:
    """For `print` and the interpreter."""
    lines = _lines(model)
    width = max((len(line.term) for line in lines), default=0)
    terms = [f"  {line.term:{width}}  {line.theta:>14}" for line in lines]
    findings = [f"! {finding.get('message', '')}" for finding in model.findings]
    return "\n".join(map(printable, [_title(model), *terms, *findings]))


def as_html(model: Model) -> str:
    """For a notebook, whose MathJax must not read the text between two dollar signs as a formula."""
    rows = ["".join(f"<td>{escape(cell)}</td>" for cell in line) for line in _lines(model)]
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    findings = "".join(f"<li>{escape(finding.get('message', ''))}</li>" for finding in model.findings)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(_title(model))}</b></p>'
        f"<table><tr><th>Term</th><th>θ</th><th>Standard error</th></tr>{body}</table><ul>{findings}</ul></div>"
    )


def _title(model: Model) -> str:
    target = f"log({model.target})" if model.target_transform else model.target
    r2, mae = figure(model.validation.get("r2"), 3), figure(model.validation.get("mae"))
    return f"Model of {target}: cross-validated R² {r2}, mean absolute error {mae}"


def _lines(model: Model) -> list[_Line]:
    lines = []
    if model.intercept is not None:
        lines.append(_Line(INTERCEPT, figure(model.intercept, 5), figure(model.intercept_standard_error, 3)))
    for name, theta in islice(model.theta.items(), _MOST_TERMS):
        lines.append(_Line(name, figure(theta, 5), figure(model.standard_errors.get(name), 3)))
    if len(model.theta) > _MOST_TERMS:
        lines.append(_Line(f"and {len(model.theta) - _MOST_TERMS:,} more"))
    return lines
