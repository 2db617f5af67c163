"""Markdown's escapes, by which users' text stays text."""

import re
from collections.abc import Sequence

from downslope.wording import printable

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
# Beyond the usual signs: $ is mathematics on GitHub, and addresses, @names and :emoji: would come alive there.
_ACTIVE = re.compile(
    r"[\\`*\[\]|$~<>]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|#(?=\S|$)|(?<!\S)#|^ *[+=-](?= |$)|^ *-(?=[ -]*$)|"
    r":(?=//|[a-z_]+:)|(?<=www)\.|@",
    re.I,
)
_LIST_NUMBER = re.compile(r"^( *\d+)([.)](?: |$))")
_WIDEST_PADDING = 48


def escape(text: str) -> str:
    """One line that renders as this text."""
    return _LIST_NUMBER.sub(r"\1\\\2", _ACTIVE.sub(_escaped_sign, printable(text)))


def _escaped_sign(found: re.Match[str]) -> str:
    indent, sign = found[0][:-1], found[0][-1]
    return indent + _ENTITIES.get(sign, "\\" + sign)


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def code_span(text: str, in_table: bool = False) -> str:
    """Code within a line. A table's cell ends at any bare "|", even there."""
    text = printable(text).replace("|", "\\|") if in_table else printable(text)
    marks, padding = "`" * (1 + _longest_backticks(text)), " " if "`" in text else ""
    return f"{marks}{padding}{text}{padding}{marks}"


def code_block(text: str) -> str:
    """Lines of code, in a fence that none of them can close."""
    fence = "`" * max(3, 1 + _longest_backticks(text))
    return "\n".join([fence, *map(printable, text.split("\n")), fence])


def grid(columns: Sequence[Sequence[str]], numeric: Sequence[bool]) -> str:
    """A table that also lines up as plain text. Each column is Markdown already, with its title first."""
    padded = []
    for cells, is_numeric in zip(columns, numeric, strict=True):
        width = min(_WIDEST_PADDING, max(3, *map(len, cells)))
        title, *body = (cell.rjust(width) if is_numeric else cell.ljust(width) for cell in cells)
        padded.append([title, "-" * (width - 1) + (":" if is_numeric else "-"), *body])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))
