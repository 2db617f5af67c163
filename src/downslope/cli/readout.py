"""One row's prediction as a person would read it out: the figure, its range and the main reasons."""

import math
from typing import Any

from downslope.model.explain import EFFECT
from downslope.model.model import Model
from downslope.wording import clipped, count, printable

_MAIN_REASONS = 5
_FEWEST_DIGITS, _MOST_DIGITS = 3, 7  # significant ones, of the prediction
_CELL_CHARACTERS = 30


def readout(model: Model, cells: dict[str, str], outputs: dict[str, Any], level: float, every_reason: bool) -> str:
    """`outputs` is the row that `predict --explain` gives for the `cells` that were set."""
    notes = [f"Note: {note}." for note in outputs["notes"].split("; ") if note]
    prediction, lower, upper = outputs["prediction"], outputs["lower"], outputs["upper"]
    if prediction is None:
        return "\n".join(map(printable, notes))
    has_range = lower is not None and upper is not None
    decimals = _decimals(prediction, upper - lower if has_range else 0.0)
    unit = model.table_schema.target.unit
    title = f"{model.target} ({unit})" if unit else model.target
    lines = [f"{title}: {_rounded(prediction, decimals)}"]
    if has_range:
        lines.append(f"{100 * level:.6g}% range: {_rounded(lower, decimals)} to {_rounded(upper, decimals)}")
    if outputs.get("residual") is not None:
        side = "above" if outputs["residual"] > 0 else "below"
        lines.append(f"The given {model.target} is {_rounded(abs(outputs['residual']), decimals)} {side} that.")
    reasons = [("an average row", _rounded(outputs["base"], decimals))]
    reasons += [(label, _rounded(share, decimals, "+")) for label, share in _shares(cells, outputs, every_reason)]
    labels, figures = (max(map(len, texts)) for texts in zip(*reasons, strict=True))
    lines += ["", *(f"  {label:{labels}}  {amount:>{figures}}" for label, amount in reasons)]
    return "\n".join(map(printable, [*lines, "", *notes] if notes else lines))


def _shares(cells: dict[str, str], outputs: dict[str, Any], every_reason: bool) -> list[tuple[str, float]]:
    """The largest first, with the smallest summed into one."""
    shares = []
    for output, share in outputs.items():
        if output.startswith(EFFECT):
            name = output.removeprefix(EFFECT)
            shares.append((f"{name} {clipped(cells.get(name) or '(not given)', _CELL_CHARACTERS)}", share or 0.0))
    shares.sort(key=lambda reason: -abs(reason[1]))
    rest = shares[_MAIN_REASONS:]
    if every_reason or len(rest) < 2:
        return shares
    return [*shares[:_MAIN_REASONS], (count(len(rest), "other column"), sum(share for _, share in rest))]


def _decimals(prediction: float, width: float) -> int:
    """Enough to give the range's width two digits. Negative for tens, hundreds and so on."""
    magnitude = math.floor(math.log10(max(abs(prediction), width) or 1.0))
    digits = magnitude - math.floor(math.log10(width)) + 2 if width > 0 else _MOST_DIGITS
    return min(max(digits, _FEWEST_DIGITS), _MOST_DIGITS) - 1 - magnitude


def _rounded(value: float, decimals: int, sign: str = "") -> str:
    rounded = round(value, decimals)
    return f"{rounded:{sign},.{max(decimals, 0)}f}" if rounded else "0"
