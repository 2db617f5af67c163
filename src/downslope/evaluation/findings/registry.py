"""Every family of findings about a model. A new family is one file here, and one entry in `FAMILIES`."""

from collections.abc import Callable, Iterable

from downslope.evaluation.findings.collinearity import collinearity_findings
from downslope.evaluation.findings.context import FindingContext
from downslope.evaluation.findings.convergence import convergence_findings
from downslope.evaluation.findings.far_rows import far_row_findings
from downslope.evaluation.findings.finding import Finding, worst_first
from downslope.evaluation.findings.groups import group_findings
from downslope.evaluation.findings.heaps import heap_findings
from downslope.evaluation.findings.leaks import leak_findings
from downslope.evaluation.findings.patterns import pattern_findings
from downslope.evaluation.findings.scores import score_findings

FAMILIES: tuple[Callable[[FindingContext], Iterable[Finding]], ...] = (
    leak_findings,
    convergence_findings,
    far_row_findings,
    score_findings,
    group_findings,
    heap_findings,
    pattern_findings,
    collinearity_findings,
)

# For each cause, the findings that would only be its symptoms, and whose remedies would mislead.
_SYMPTOMS = {
    "leak": {
        "slip",
        "groups",
        "few-rows",
        "later-rows",
        "influential",
        "curvature",
        "collinear",
        "uneven-spread",
        "outliers",
    },
    "slip": {"no-signal", "overfit", "later-rows", "influential", "curvature", "uneven-spread"},
}


def model_findings(context: FindingContext) -> list[Finding]:
    """What a reader should know before acting on this model, worst first. A healthy one has nothing."""
    found = [finding for family in FAMILIES for finding in family(context)]
    symptoms = {code for finding in found for code in _SYMPTOMS.get(finding.code, ())}
    return worst_first([finding for finding in found if finding.code not in symptoms])
