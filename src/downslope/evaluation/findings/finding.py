"""A finding: what was seen, why it matters, and the setting that mends it."""

import shlex
from dataclasses import dataclass

# The stable codes, worst first.
CODES = (
    "leak",
    "gate",
    "not-converged",
    "no-signal",
    "ambiguous-number",
    "ambiguous-date",
    "passed-over",
    "dropped-rows",
    "overfit",
    "drift",
    "few-rows",
    "missing-code",
    "unreadable-cells",
    "capped-target",
    "influential",
    "curvature",
    "suspicious-zeros",
    "duplicates",
    "collinear",
    "uneven-spread",
    "outliers",
)


@dataclass(frozen=True)
class Finding:
    code: str
    message: str


def worst_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: CODES.index(finding.code))


def typed(*names: str) -> str:
    """Column names as they are typed in a shell."""
    return shlex.join(names)
