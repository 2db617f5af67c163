"""What changed since the last run, judged by effect size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from downslope.cleaning.columns import Category, numbers
from downslope.cleaning.values.dates import as_date
from downslope.config.settings import differing
from downslope.evaluation.assessment import Assessment
from downslope.runs.folder import Record
from downslope.sources.header import name_key
from downslope.wording import figure, percent, short

INTERCEPT = "(intercept)"
_SHIFT = 0.25  # standard deviations
_SHARE = 0.1
_SPREAD = 1.5


@dataclass(frozen=True)
class Changes:
    earlier: Record
    same_data: bool
    other_settings: list[str]
    same_scale: bool  # whether the two θ can be compared at all
    moved: list[tuple[str, float, float]] = field(default_factory=list)  # term, before, now
    drifted: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


def summarise_inputs(assessment: Assessment) -> Record:
    """What the next run needs to see drift."""
    plan, values = assessment.model.plan, assessment.fit.problem.sample.values
    rows, summary = assessment.fit.problem.moments.count, Record()
    for column in (plan.target, *plan.telling):
        if isinstance(column, Category):
            summary[column.name] = {"shares": {level.label: level.rows / rows for level in column.levels}}
        elif not np.isnan(cells := numbers(values, column.name)).all():
            profile = assessment.fit.problem.scanned.tally.profiles[column.name]
            first, third = np.nanquantile(cells, [0.1, 0.9])
            summary[column.name] = {
                "mean": profile.total / (profile.rows - profile.gaps),
                "deviation": float(np.nanstd(cells)),
                "span": float(third - first),
                "gaps": column.gaps / rows,
                "date": bool(column.date_order),
            }
    return summary


def compare(earlier: Record, now: Record) -> Changes:
    same_scale = (
        name_key(earlier.get("target", "")) == name_key(now["target"])
        and earlier.get("target_transform") == now["target_transform"]
    )
    changes = Changes(
        earlier,
        earlier.get("data_hash") == now["data_hash"],
        differing(earlier.get("settings", {}), now["settings"]),
        same_scale,
    )
    before, after = ({INTERCEPT: record.get("intercept") or 0.0} | record["theta"] for record in (earlier, now))
    changes.added.extend(name for name in after if name not in before)
    changes.removed.extend(name for name in before if name not in after)
    shared = after.keys() & before.keys() - ({INTERCEPT} if changes.added or changes.removed else set())
    for name in shared if same_scale else ():
        noise = math.hypot(earlier.get("uncertainty", {}).get(name) or 0, now["uncertainty"][name] or 0)
        if abs(after[name] - before[name]) > max(
            2 * noise, 0.01 * abs(before[name]) * (name != INTERCEPT), 1e-9 * abs(after[name])
        ):
            changes.moved.append((name, before[name], after[name]))
    changes.moved.sort(key=lambda move: (-abs(move[2] - move[1]) / (now["uncertainty"][move[0]] or 1e-300), move[0]))
    chance = math.sqrt(1 / earlier["rows"]["used"] + 1 / now["rows"]["used"])
    for name, new in now["inputs"].items():
        if (old := earlier["inputs"].get(name)) and old.keys() == new.keys():
            changes.drifted.extend(f"{name}: {text}" for text in _drift(old, new, chance))
    return changes


def _drift(old: Record, new: Record, chance: float) -> Iterator[str]:
    """`chance` is the standard error of a difference of means, in standard deviations."""
    if "shares" in new:
        labels = sorted(old["shares"].keys() | new["shares"].keys())
        before, after = ({label: record["shares"].get(label, 0) for label in labels} for record in (old, new))
        label = max(labels, key=lambda label: abs(after[label] - before[label]))
        if abs(after[label] - before[label]) > max(_SHARE, 1.5 * chance):
            yield f"{label} went from {percent(before[label])} to {percent(after[label])} of the rows"
        return
    shift = abs(new["mean"] - old["mean"]) / (old["deviation"] or new["deviation"] or 1)
    if new["date"]:  # time moves on by itself; only going back is news
        if new["mean"] < old["mean"] and shift > max(_SHIFT, 3 * chance):
            yield f"the average went back from {as_date(old['mean'])} to {as_date(new['mean'])}"
    elif shift > max(_SHIFT, 3 * chance):
        yield (
            f"the mean went from {short(old['mean'])} to {short(new['mean'])}, "
            f"by {figure(shift, 2)} standard deviations"
        )
    elif min(old["span"], new["span"]) > 0 and abs(math.log(new["span"] / old["span"])) > max(
        math.log(_SPREAD), 3 * chance
    ):
        yield f"the spread is {figure(new['span'] / old['span'], 2)} times what it was"
    if abs(new["gaps"] - old["gaps"]) > max(_SHARE, chance):
        yield f"gaps went from {percent(old['gaps'])} to {percent(new['gaps'])} of the rows"
