"""`downslope compare`: two runs side by side."""

from collections.abc import Callable
from typing import Any

from downslope.cli.aligned import aligned
from downslope.config.settings import option
from downslope.runs.changes import Changes, compare, same_name
from downslope.runs.lookup import find_result
from downslope.runs.result import RunResult
from downslope.wording import INTERCEPT, clipped, count, figure, listed, printable, r2_text

_MOST_LINES = 15  # in each of the lists of columns, terms and drifts
_ABSENT = "-"
_FIGURES: dict[str, Callable[[RunResult], str]] = {
    "Job": lambda result: result.name,
    "Run": lambda result: result.run,
    "Outcome": lambda result: result.outcome,
    "Target": lambda result: f"log({result.target})" if result.target_transform else result.target,
    "Rows used": lambda result: f"{result.rows.used:,}",
    "Terms": lambda result: f"{len(result.theta):,}",
    "Typical error": lambda result: figure(result.validation.mae),
    "Error on later rows": lambda result: figure(result.validation.forward_mae),
    "R²": lambda result: r2_text(result.validation.r2),
    "Findings": lambda result: ", ".join(dict.fromkeys(finding.code for finding in result.findings)) or "none",
}

Rows = list[list[str]]


def main(options: dict[str, Any]) -> int:
    """Prints two runs side by side, and then what changed between them."""
    first, second = (find_result(options[key], options.get("reports")) for key in ("first", "second"))
    changes = compare(first, second)
    sections = {
        "Settings that differ": _settings(first, second, changes),
        "Typical effect of each column": _effects(first, second),
        "θ (* moved)": _theta(first, second, changes),
    }
    rows = [[label, shown(first), shown(second)] for label, shown in _FIGURES.items()]
    rows = [row for row in rows if row[1:] != ["n/a", "n/a"]]
    for heading, section in sections.items():
        if section:
            rows += [["", "", ""], [heading, "", ""], *([f"  {label}", *cells] for label, *cells in section)]
    print(aligned([[clipped(cell, 48) for cell in row] for row in rows], "<>>"), end="\n\n")
    print("\n".join(map(printable, _remarks(changes))))
    return 0


def _settings(first: RunResult, second: RunResult, changes: Changes) -> Rows:
    return [[option(name), _setting(first, name), _setting(second, name)] for name in changes.other_settings]


def _setting(result: RunResult, name: str) -> str:
    if name not in result.settings:
        return "(default)"
    value = result.settings[name]
    if isinstance(value, list):
        return " ".join(map(str, value))
    return "yes" if value is True else str(value)


def _effects(first: RunResult, second: RunResult) -> Rows:
    if not (same_name(first.target, second.target) and first.importance and second.importance):
        return []
    largest = {
        column: max(first.importance.get(column, 0), second.importance.get(column, 0))
        for column in (*first.importance, *second.importance)
    }
    columns = sorted(largest, key=largest.__getitem__, reverse=True)[:_MOST_LINES]
    return [[column, _cell(first.importance, column), _cell(second.importance, column)] for column in columns]


def _theta(first: RunResult, second: RunResult, changes: Changes) -> Rows:
    """Every term of a small model. Of a large one, those that moved most and those that matter most."""
    if not changes.same_scale:
        return []
    before, after = _with_intercept(first), _with_intercept(second)
    moved = [move.term for move in changes.moved]
    terms = list(before | after)
    if len(terms) > _MOST_LINES:
        terms = list(dict.fromkeys([*moved, *second.strongest, *first.strongest]))[:_MOST_LINES]
    return [[f"{term} *" if term in moved else term, _cell(before, term), _cell(after, term)] for term in terms]


def _with_intercept(result: RunResult) -> dict[str, float]:
    return result.theta if result.intercept is None else {INTERCEPT: result.intercept, **result.theta}


def _cell(figures: dict[str, float], name: str) -> str:
    return figure(figures[name]) if name in figures else _ABSENT


def _remarks(changes: Changes) -> list[str]:
    remarks = ["The data is the same." if changes.same_data else "The data, or the way it is read, differs."]
    if not changes.same_scale:
        remarks.append("The target, its scale or the kind of model differs, so θ cannot be compared.")
    elif changes.moved:
        remarks.append(f"{count(len(changes.moved), 'coefficient')} moved by more than chance explains.")
    else:
        remarks.append("No coefficient moved by more than chance explains.")
    if changes.removed:
        remarks.append(f"Only in the first: {listed(changes.removed)}.")
    if changes.added:
        remarks.append(f"Only in the second: {listed(changes.added)}.")
    return remarks + [f"Drift in {drift}." for drift in changes.drifted[:_MOST_LINES]]
