"""Decides a category's levels, its pool of rare ones and its reference level."""

import re
import unicodedata
from collections import Counter, defaultdict

import pyarrow as pa

from downslope.cleaning.columns import Category, Level, Number
from downslope.cleaning.profile import Profile
from downslope.cleaning.values.levels import YES_NO, level_keys

MANY_LEVELS = 20  # beyond this, a column is also searched for words and embedded numbers
OPEN_POOL_ROWS = 30  # a pool this large stands for rare levels in general, seen or not


def spellings(column: Category, profile: Profile) -> dict[str, Counter[str]]:
    """For each level's key, the ways that it was written."""
    found = defaultdict[str, Counter[str]](Counter)
    keys = column.keys(pa.array(list(profile.texts), pa.string())).to_pylist()
    for key, (text, count) in zip(keys, profile.texts.items(), strict=True):
        found[key][text] += count
    return found


def with_levels(
    column: Category, profile: Profile, fewest_rows: int, most_levels: int, earlier: str | None
) -> Category:
    """The reference is the commonest level; but an `earlier` run's stays, so that θ stays comparable."""
    if len(profile.texts) <= 4 * len(YES_NO):
        seen = set(level_keys(pa.array(list(profile.texts), pa.string())).to_pylist()) - {""}
        column = column.replace(
            yes_no=seen <= YES_NO.keys() and len({YES_NO[key] for key in seen}) == 2 and seen != {"0", "1"}
        )
    else:
        column = column.replace(yes_no=False)
    written = spellings(column, profile)
    counts = {key: ways.total() for key, ways in written.items()}
    ranked = sorted(counts, key=lambda key: (-counts[key], key))
    kept = [key for key in ranked if key and counts[key] >= fewest_rows]
    rare = [key for key in ranked if key and counts[key] < fewest_rows]
    kept = kept[:most_levels]
    if "" in counts and (kept or not rare or counts[""] >= fewest_rows):
        kept.append("")
    reference = next((key for key in ("no" if column.yes_no else earlier, *kept) if key in kept), None)
    other_rows = profile.rows - sum(counts[key] for key in kept)
    pooled = sorted(counts.keys() - set(kept))
    return column.replace(
        levels=tuple(
            Level(key=key, label=_label(key, written[key], column.yes_no), rows=counts[key]) for key in sorted(kept)
        ),
        reference=reference,
        other_rows=other_rows,
        other_levels=len(pooled) + profile.rows - sum(counts.values()),
        keeps_reference=reference == earlier,
    )


def _label(key: str, ways: Counter[str], yes_no: bool) -> str:
    if not key:
        return "(blank)"
    commonest = " ".join(min(ways, key=lambda text: (-ways[text], text.endswith("."), text.isupper(), text)).split())
    commonest = unicodedata.normalize("NFC", commonest)
    return key if yes_no and len(ways) > 1 and commonest.lower() != key else commonest + "'" * (key == "(other)")


def embedded_numbers(column: Category, profile: Profile) -> list[Number]:
    """Numbers such as the 300 of "300HP V6", where a fifth of the rows have one with the same suffix."""
    if len(column.levels) + column.other_levels <= MANY_LEVELS:
        return []
    rows, figures = Counter[str](), defaultdict[str, set[str]](set)
    texts = dict(profile.texts.most_common(3000))
    for text, count in texts.items():
        for suffix, figure in {
            s: f for f, s in re.findall(r"\b(\d+(?:\.\d+)?) ?([a-z]{1,10})\b", text.lower()[:300])
        }.items():
            rows[suffix] += count
            figures[suffix].add(figure)
    common = [s for s, count in rows.most_common(4) if 5 * count >= sum(texts.values()) and len(figures[s]) > 4]
    return [Number(name=f"{column.name}[{s}]", source=column.name, part="embedded", unit=s) for s in sorted(common)]
