"""The last section: how the model was chosen, what a statistician asks for, and how to repeat the run."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from downslope.config.commands import repeat_call, repeat_command
from downslope.effects import Effect, Pair, Season, Slope
from downslope.evaluation.inference import Inference, why_withheld
from downslope.reporting.document import (
    Block,
    Bullets,
    Listing,
    Paragraph,
    Section,
    Table,
    TableColumn,
    present,
    table,
    with_options,
)
from downslope.reporting.inputs import ReportInputs
from downslope.reporting.sections.theta import MAIN_TERMS, figure_column, term_table
from downslope.reporting.sections.verdict import TOP_FINDINGS, findings_list
from downslope.reporting.sheets import theta_columns
from downslope.selection.summary import SelectionSummary
from downslope.version import VERSION
from downslope.wording import count, figure, percent, r2_text, short

_LEAST_P_VALUE = 1e-4
_KINDS = {"missing": "whether it is missing", "number-levels": "each value", "levels": "levels", "words": "words"}


def details(inputs: ReportInputs) -> list[Block]:
    """Ends with the command that repeats the run."""
    inference = inputs.inference
    statistics = None
    repeat = repeat_call if inputs.in_memory else repeat_command
    if inference:
        statistics = _effects(inputs, inference) if inputs.spec.is_additive else _terms(inputs)
    return present(
        Section("Further findings", present(findings_list(inputs.outcome.findings[TOP_FINDINGS:]))),
        Section("How the model was chosen", _choice(inputs)),
        Section("Statistics", present(statistics, Bullets(list(_facts(inputs))))),
        Section("To repeat this run", [Listing(repeat(inputs.settings))]),
    )


def _choice(inputs: ReportInputs) -> list[Block]:
    selection, remarks = inputs.selection, []
    if penalty := inputs.training.penalty:
        how = "chosen by cross-validation" if penalty.cross_validated else "as given"
        remarks.append(f"The {penalty.name} penalty has strength {short(penalty.strength)}, {how}.")
        if zeros := sum(value == 0 for value in inputs.model.theta.values()):
            remarks.append(f"It set {count(zeros, 'term')} to zero.")
    if selection.additive:
        remarks.append("The model is a sum of effects, each with a penalty that shrinks what the rows do not support.")
    elif selection.steps:
        remarks.append("Other forms were tried, and none was clearly better than this one.")
    if selection.robust:
        remarks.append("Rows far from the fit have less weight, by Huber's rule, so that a slip cannot spoil the rest.")
    if selection.kept_from_last_run:
        remarks.append("An earlier run chose this form, and no other is clearly better now.")
    if selection.on_sample and selection.steps:
        remarks.append("The choice was made on a sample.")
    if selection.additive:
        remarks.append("For ordinary least squares, give --form plain; to rule out one kind of effect, use --forbid.")
    return present(Paragraph(with_options(" ".join(remarks))), _steps(selection))


def _steps(selection: SelectionSummary) -> Table | None:
    if len(selection.steps) < 2:
        return None
    plain, *later = selection.steps
    rows = [[plain.description, figure(plain.mae), ""]]
    for step in later:
        change = step.mae / plain.mae - 1 if plain.mae else 0.0
        rows.append(
            [step.description, figure(step.mae), f"{percent(abs(change))} {'higher' if change > 0 else 'lower'}"]
        )
    figures = ["Estimated error", "Against plain"]
    return table("Models that were tried", ["Tried", *figures], rows, numeric=figures)


def _terms(inputs: ReportInputs) -> Table:
    figures = theta_columns(inputs)
    p_values = figure_column("p", figures["p_value"], 2)
    cells = [
        f"<\N{NO-BREAK SPACE}{_LEAST_P_VALUE}" if value < _LEAST_P_VALUE else cell
        for value, cell in zip(figures["p_value"], p_values.cells, strict=True)
    ]
    columns = [
        figure_column("Standard error", figures["standard_error"]),
        figure_column("Robust (HC3)", figures["robust_standard_error"]),
        replace(p_values, cells=cells),
        figure_column("VIF", figures["vif"], 3),
    ]
    return term_table(inputs, "Statistics of each term", columns)


def _effects(inputs: ReportInputs, inference: Inference) -> Table:
    effects = inputs.spec.effects
    sizes = [effect.size for effect in effects]
    columns = [
        TableColumn("Effect of", [" by ".join(effect.columns) for effect in effects]),
        TableColumn("Kind", list(map(_kind, effects))),
        TableColumn("Terms", [f"{size:,}" for size in sizes], numeric=True, values=sizes),
        TableColumn("Effective terms", [f"{edf:,.1f}" for edf in inference.edf], numeric=True, values=inference.edf),
        figure_column("Penalty λ", np.array(inputs.spec.penalties), 3),
    ]
    freest = sorted(np.argsort(-np.array(inference.edf), kind="stable")[:MAIN_TERMS].tolist())
    return Table("Statistics of each effect", columns, freest)


def _kind(effect: Effect) -> str:
    match effect:
        case Slope():
            return "line" if effect.log is None else "line in the logarithm"
        case Season():
            return f"season ({effect.step})"
        case Pair():
            return f"{_kind(effect.first)} by {_kind(effect.second)}"
    return _KINDS.get(effect.kind, effect.kind)


def _facts(inputs: ReportInputs) -> Iterator[str]:
    result = inputs.outcome.result
    yield f"R² on the fitted rows: {r2_text(inputs.residuals.training_r2)}."
    if inputs.inference:
        yield from _inference_facts(inputs, inputs.inference)
    else:
        yield f"Standard errors and intervals are withheld, as {why_withheld(inputs.training, inputs.log.rows_used)}."
    if result.files.cached:
        yield f"Unchanged, and so not read again: {result.files.cached:,} of {count(inputs.log.files_read, 'file')}."
    yield f"Data hash {result.data_hash}. Downslope {VERSION}, numpy {np.__version__}, pyarrow {pa.__version__}."


def _inference_facts(inputs: ReportInputs, inference: Inference) -> Iterator[str]:
    scale = " on the log scale" if inputs.spec.log_target else ""
    if not inputs.training.intercept:
        scale += ", measured about zero"
    yield f"Adjusted R²{scale}: {r2_text(inference.adjusted_r2)}, with {inference.df_resid:,.0f} degrees of freedom."
    if inference.condition is not None:
        yield f"Condition number of the standardised terms: {figure(inference.condition, 3)}."
    if inference.kind == "clustered":
        yield f"Standard errors are clustered by {inference.groups}, in {count(inference.clusters or 0, 'cluster')}."
    elif inference.kind == "bayesian":
        yield "Intervals are Bayesian, with the penalty as the prior."
    if not inputs.sample.complete and np.isfinite(inference.robust_errors).any():
        yield "Robust errors and influence are estimated from a sample."
    if inputs.selection.additive:
        yield "Intervals and p-values take the form as given, though it was chosen on these rows."
