"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from downslope.wording import printable

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
# Beyond the usual signs: $ is mathematics on GitHub, and addresses, @names and :emoji: would come alive there.
_ACTIVE = re.compile(
    r"[\\`*\[\]|$~<>]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|#(?=\S|$)|(?<!\S)#|^[+=-](?= |$)|^-(?=[ -]*$)|"
    r":(?=//|[a-z_]+:)|(?<=www)\.|@",
    re.I,
)
_VALUES = "plain|standard|minmax|mean|whiten|none|ridge|huber|point|comma|day-first"
_NAMES = r"(?:(?<=give )|(?<=add )|(?<=[Tt]ry ))--(?:log|curve|exclude|missing|categorical)(?: [\w:.-]*\w)+(?=\.$|\. )"
_OPTION = re.compile(rf"{_NAMES}|(?<![\w-])--[a-z][a-z0-9-]*[a-z0-9](?: (?:-?\d+(?:\.\d+)?|{_VALUES})\b)?")


def text(raw: str) -> str:
    escaped = _ACTIVE.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), printable(raw).strip())
    return re.sub(r"^(\d+)([.)](?: |$))", r"\1\\\2", escaped)


def prose(raw: str) -> str:
    """Text in which our options stand out."""
    return _OPTION.sub(lambda found: f"`{found[0]}`", text(raw)) if "`" not in raw else text(raw)


def block(raw: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", raw)), default=0))
    return "\n".join([fence, *map(printable, raw.split("\n")), fence])


def table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str) -> str:
    """The cells are Markdown already. `align` has an "l" or an "r" for each column. Empty columns are left out."""
    body = list(rows)
    used = [i for i in range(len(header)) if any(row[i] for row in body) or not body]
    grid, align = [[row[i] for i in used] for row in (header, *body)], "".join(align[i] for i in used)
    header = grid[0]
    widths = [min(48, max(3, *(len(row[i]) for row in grid))) for i in range(len(header))]
    rule = ["-" * (width - 1) + (":" if side == "r" else "-") for width, side in zip(widths, align, strict=True)]
    lines = []
    for row in (header, rule, *grid[1:]):
        cells = (
            cell.rjust(width) if side == "r" else cell.ljust(width)
            for cell, width, side in zip(row, widths, align, strict=True)
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def paragraphs(parts: Iterable[str | None]) -> str:
    return "\n\n".join(filter(None, parts))
