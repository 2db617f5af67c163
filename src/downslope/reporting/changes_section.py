"""The report's section on what changed since the last run."""

from downslope.history.review import Review
from downslope.reporting.markdown import bullets, paragraphs, prose, table, text
from downslope.settings import option
from downslope.words import clipped, count, figure, listed, r2_text


def changes_section(review: Review) -> str:
    if not (changes := review.changes):
        return ""
    earlier, now = changes.earlier, review.result
    when = f"the run of {text(str(earlier.get('run', ''))[:10])}" + (
        "" if earlier.get("passed", True) else ", which was not published"
    )
    keys = changes.other_settings
    if changes.same_data and not keys:
        return f"The data and the settings are unchanged since {when}."
    data = (
        "The data is unchanged"
        if changes.same_data
        else "The data has changed"
        if not keys
        else "The data or its reading has changed"
    )
    settings = (
        f" These settings differ: {listed([option(key) for key in keys])}." if keys else " The settings are the same."
    )
    rows = [
        ["Rows used", f"{earlier['rows']['used']:,}", f"{now['rows']['used']:,}"],
        ["Typical error", figure(earlier["validation"].get("mae")), figure(now["validation"]["mae"])],
        ["R²", r2_text(earlier["validation"].get("r2")), r2_text(now["validation"]["r2"])],
        *(
            [f"θ of {text(clipped(name, 50))}", figure(before), figure(after)]
            for name, before, after in changes.moved[:8]
        ),
    ]
    moved = (
        f"{count(len(changes.moved), 'coefficient')} moved beyond {'its' if len(changes.moved) == 1 else 'their'} "
        "uncertainty."
        if changes.moved
        else "No coefficient moved beyond its uncertainty."
    )
    remarks = [
        moved if changes.same_scale else "The target or its scale has changed, so θ cannot be compared.",
        *([f"New terms: {listed(changes.added)}."] * bool(changes.added)),
        *([f"Terms that are gone: {listed(changes.removed)}."] * bool(changes.removed)),
        *([f"Drift in {drift}." for drift in changes.drifted[:8]] or ["No input drifted."]),
    ]
    return paragraphs(
        [
            f"{data} since {when}. {prose(settings)}",
            table(["", "Before", "Now"], rows, "lrr"),
            bullets(map(text, remarks)),
        ]
    )
