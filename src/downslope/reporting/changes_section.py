"""The report's section on what changed since the last run."""

from collections.abc import Iterator

from downslope.config.settings import option
from downslope.reporting.markdown import bullets, paragraphs, prose, table, text
from downslope.runs.changes import Changes
from downslope.runs.review import Review
from downslope.wording import clipped, count, figure, listed, r2_text


def changes_section(review: Review) -> str:
    if not (changes := review.changes):
        return ""
    earlier, now = changes.earlier.as_dict(), review.result
    when = f"the run of {text(str(earlier.get('run', ''))[:10])}"
    if not earlier.get("passed", True):
        when += ", which was not published"
    if changes.other_settings:
        data = "The data is unchanged" if changes.same_data else "The data or its reading has changed"
        opening = f"{data} since {when}. " + prose(
            f"These settings differ: {listed(list(map(option, changes.other_settings)))}."
        )
    elif changes.same_data:
        return f"The data and the settings are unchanged since {when}."
    else:
        opening = f"The data has changed since {when}. The settings are the same."
    rows = [
        ["Rows used", f"{earlier['rows']['used']:,}", f"{now['rows']['used']:,}"],
        ["Typical error", figure(earlier["validation"].get("mae")), figure(now["validation"]["mae"])],
        ["R²", r2_text(earlier["validation"].get("r2")), r2_text(now["validation"]["r2"])],
        *(
            [f"θ of {text(clipped(move.term, 50))}", figure(move.before), figure(move.after)]
            for move in changes.moved[:8]
        ),
    ]
    return paragraphs([opening, table(["", "Before", "Now"], rows, "lrr"), bullets(map(text, _remarks(changes)))])


def _remarks(changes: Changes) -> Iterator[str]:
    if not changes.same_scale:
        yield "The target or its scale has changed, so θ cannot be compared."
    elif moved := len(changes.moved):
        yield f"{count(moved, 'coefficient')} moved beyond {'its' if moved == 1 else 'their'} uncertainty."
    else:
        yield "No coefficient moved beyond its uncertainty."
    if changes.added:
        yield f"New terms: {listed(changes.added)}."
    if changes.removed:
        yield f"Terms that are gone: {listed(changes.removed)}."
    yield from [f"Drift in {drift}." for drift in changes.drifted[:8]] or ["No input drifted."]
