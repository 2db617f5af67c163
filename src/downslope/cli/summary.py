"""What `downslope run` prints of a run."""

import shutil
import sys
import textwrap
from collections.abc import Iterator

from downslope.runs.result import RunResult
from downslope.wording import count, figure, printable

_SHOWN_FINDINGS = 3
_WIDEST = 110


def summary(result: RunResult) -> str:
    """The job's name, a few indented lines, and the report's place. Lines are wrapped only on a terminal."""
    lines = [f"  {printable(line)}" for line in _lines(result)]
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, _WIDEST)
        lines = [textwrap.fill(line, width, subsequent_indent="    ", break_on_hyphens=False) for line in lines]
    return "\n".join([result.name, *lines, f"  Report: {result.report}"])


def _lines(result: RunResult) -> Iterator[str]:
    rows, training, new = result.rows, result.training, result.new_rows
    yield result.verdict
    arrival = "reached the minimum in" if training.converged else "stopped short after"
    steps = count(training.iterations - training.refinements, "iteration")
    if training.refinements:
        steps += f" and {count(training.refinements, 'step')} of refinement"
    yield (
        f"{rows.used:,} of {count(rows.read, 'row')} used; {count(len(result.theta), 'term')}; "
        f"descent {arrival} {steps}."
    )
    if new and new.mae is not None:
        about = "about " if new.estimated else ""
        yield (
            f"On {about}{count(new.count, 'new row')} the last model was off by {figure(new.mae)}; "
            f"it had promised {figure(new.promised_mae)}."
        )
    if result.note:
        yield result.note
    yield from (f"? {guess}" for guess in result.guesses)
    yield from (f"! {message}" for message in _findings(result))
    if result.scoring and not result.scoring.failure:
        yield result.scoring.message


def _findings(result: RunResult) -> list[str]:
    """The worst few. A failure is told on standard error, and that the model stays is never left to the report."""
    kept = [finding.message for finding in result.findings if finding.code == "model-kept"]
    told = " ".join([result.failure or "", *kept, *result.guesses])
    messages = [finding.message for finding in result.findings if finding.message not in told]
    if len(messages) > _SHOWN_FINDINGS:
        more = count(len(messages) - _SHOWN_FINDINGS, "more finding")
        messages = [*messages[:_SHOWN_FINDINGS], f"The report has {more}."]
    return [*kept, *messages]
