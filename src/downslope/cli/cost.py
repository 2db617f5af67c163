"""`downslope cost`."""

import json
from pathlib import Path
from typing import Any

from downslope import stages
from downslope.config.jobs import find_jobs
from downslope.config.settings import Settings, parse_numbers
from downslope.descent.losses import FORMULAS
from downslope.descent.problem import pose
from downslope.errors import InputError
from downslope.evaluation.guesses import Guesses, try_guesses
from downslope.runs.identity import default_name
from downslope.sources.files import write_whole, writing
from downslope.wording import clipped, count, figure, short

_ROWS = 8
_COLUMNS = 4


def main(options: dict[str, Any]) -> int:
    as_json = options.pop("json", False)
    try:
        typed = [parse_numbers(text) for text in options.pop("theta")]
    except ValueError as error:
        raise InputError(f"--theta: {error}.") from None
    settings = find_jobs(options.pop("source"), options | {"form": "plain"})[0]
    with stages.unrecorded(settings) as job:
        guesses = try_guesses(pose(stages.scale(job, stages.clean(job, stages.load(job)))), settings, typed)
    if as_json:
        print(
            json.dumps(
                {
                    "costs": [
                        {"theta": theta, "cost": cost}
                        for theta, cost in zip(typed, guesses.costs.tolist(), strict=True)
                    ]
                }
            )
        )
        return 0
    for place in range(len(typed)):
        print(_working(guesses, place, settings), end="\n\n")
    if guesses.curve:
        points = zip(*(values[::6] for values in guesses.curve), strict=True)
        print(_aligned([["θ₁", "J(θ₁)"], *([figure(slope), figure(cost, 6)] for slope, cost in points)]), end="\n\n")
    if len(guesses.problem.terms) == 1:
        print(f"Picture: {_draw(guesses, settings)}")
    return 0


def _working(guesses: Guesses, place: int, settings: Settings) -> str:
    problem, theta = guesses.problem, guesses.thetas[place]
    x, y = problem.sample.matrix(problem.terms)[:, :_ROWS], problem.scan.target(problem.sample.values)[:_ROWS]
    fitted = theta[0] + theta[1:] @ x
    misses = abs(fitted - y) if settings.robust else (fitted - y) ** 2
    names = [*problem.names[:_COLUMNS], problem.scan.plan.target.name]
    header = [*(clipped(name, 20) for name in names), "h(x)", "|error|" if settings.robust else "error²"]
    rows = [[short(value, 6) for value in row] for row in zip(*x[:_COLUMNS], y, fitted, misses, strict=True)]
    total = problem.moments.count
    more = [f"  ... and {count(total - len(rows), 'more row')}"] if total > len(rows) else []
    cost = f"  J = {FORMULAS[settings.cost]} = {figure(guesses.costs[place], 7)}, with m = {total:,}"
    return "\n".join([f"θ = ({', '.join(f'{value:g}' for value in theta)})", _aligned([header, *rows]), *more, cost])


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("".join(f"  {cell:>{width}}" for cell, width in zip(row, widths, strict=True)) for row in rows)


def _draw(guesses: Guesses, settings: Settings) -> Path:
    from downslope.reporting.canvas import png, styled
    from downslope.reporting.descent_plots import guessed_lines

    path = Path(settings.reports) / f"{settings.name or default_name(settings.source)}-guesses.png"
    with styled(), writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, png(guessed_lines(guesses)))
    return path
