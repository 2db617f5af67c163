"""Decides, from a column's profile and the file's, how its numbers and dates are written."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from downslope.cleaning.columns import BARE, split_unit
from downslope.cleaning.profile import Profile, looks_like_code
from downslope.cleaning.values.units import LETTER_MULTIPLIERS, conversion, is_currency, is_known, unit_in_name

Mark = Literal["point", "comma"]
_OTHER: dict[Mark, Mark] = {"point": "comma", "comma": "point"}


@dataclass(frozen=True)
class Habits:
    """What the file's columns show between them."""

    proofs: Counter[str]  # the columns that prove each decimal mark and each order of day and month
    codes: frozenset[float]  # proven gap codes
    semicolons: bool

    def majority(self, first: str, second: str) -> str | None:
        return None if self.proofs[first] == self.proofs[second] else max(first, second, key=self.proofs.__getitem__)


def file_habits(profiles: Iterable[Profile], semicolons: bool) -> Habits:
    proofs, codes = Counter[str](), set[float]()
    for profile in profiles:
        for pair in (("point", "comma"), ("day-first", "month-first")):
            if profile.forms[best := max(pair, key=profile.forms.__getitem__)]:
                proofs[best] += 1
        codes.update(gap_codes(profile))
    return Habits(proofs, frozenset(codes), semicolons)


def decimal_mark(profile: Profile, habits: Habits, prior: Mark | None = None) -> tuple[Mark, bool]:
    """The column's decimal mark, and whether that is certain enough to pass without a word."""
    forms = profile.forms
    written: Mark = "comma" if forms["either:comma"] > forms["either:point"] else "point"
    unsure = forms[f"either:{written}"]
    if forms["point"] or forms["comma"]:
        mark: Mark = "comma" if forms["comma"] > forms["point"] else "point"
        return mark, not unsure or forms[_OTHER[mark]] < 0.2 * forms[mark]
    if not unsure:
        return prior or "point", True
    # A program that writes 48.000 for 48 also writes 950.000; and money has no third decimal.
    mostly_round = 2 * forms[f"round:{written}"] > unsure
    money = any(is_currency(form_unit(form)[0]) for form in forms if form.startswith("unit:"))
    if (forms["whole"] and mostly_round) or (money and (mostly_round or written == "comma")):
        return _OTHER[written], True
    proven = habits.majority("point", "comma")
    if proven == "comma" or (proven is None and prior == "comma"):
        return "comma", True
    if written == "comma":
        return ("comma", False) if habits.semicolons and not (proven or mostly_round or prior) else ("point", True)
    if proven or prior:
        return "point", True
    with_units = any(form.startswith("unit:") and form != "unit: " for form in forms)
    return "comma" if mostly_round and (habits.semicolons or with_units) else "point", not (
        mostly_round or habits.semicolons
    )


def date_order(profile: Profile, habits: Habits) -> str:
    forms = profile.forms
    if forms["year-first"]:
        return "ambiguous"
    if forms["day-first"] or forms["month-first"]:
        rare, usual = sorted(("day-first", "month-first"), key=forms.__getitem__)
        return usual if forms[rare] < 0.05 * forms[usual] else "ambiguous"
    if forms["dotted"]:  # only day-first countries write dates with dots
        return "day-first"
    return habits.majority("day-first", "month-first") or ("ambiguous" if forms["either"] else "unknown")


def form_unit(form: str) -> tuple[str, str]:
    """The currency and the suffix of a profile's "unit:" form."""
    currency, _, suffix = form.removeprefix("unit:").partition(" ")
    return currency, suffix


def units_seen(profile: Profile, multipliers: dict[str, float]) -> Counter[str]:
    seen = Counter[str]()
    for form, count in profile.forms.items():
        if form.startswith("unit:"):
            seen[split_unit(*form_unit(form), multipliers)[0]] += count
    return seen


def letter_multipliers(profile: Profile) -> dict[str, float]:
    pairs = [form_unit(form) for form in profile.forms if form.startswith("unit:")]
    currencies, suffixes = {pair[0] for pair in pairs} - {""}, {pair[1] for pair in pairs}
    credit = any(form.endswith(" cr") and profile.examples[form].endswith("CR") for form in profile.forms)
    if "dr" in suffixes or (credit and not ("₹" in currencies or "l" in suffixes or profile.forms["multiplier"])):
        return {"cr": -1.0, "dr": 1.0}  # a ledger's credit and debit
    examples = [profile.examples[form].strip() for form in profile.forms if form.startswith("unit:")]
    bare = re.sub(r"[^\d.]", "", profile.examples.get(BARE, ""))
    if "%" in suffixes and re.fullmatch(r"0?\.\d+", bare):  # a spreadsheet keeps 5% as 0.05
        return {"%": 0.01}
    lettered = suffixes - {""} and suffixes <= {"", *LETTER_MULTIPLIERS} - {"mm"}
    # Metres are not written with a capital, and nobody measures 950000 litres beside 1.2.
    large = any(example[-1:] in "MB" for example in examples) or len(bare.partition(".")[0]) >= 5
    return (
        LETTER_MULTIPLIERS
        if currencies or profile.forms["multiplier"] or "cr" in suffixes or (lettered and large)
        else {}
    )


def main_unit(name: str, seen: Counter[str], stated: str) -> str:
    """`stated` is the unit from a row of units, if there is one."""
    written = sorted(seen.keys() - {""}, key=lambda unit: (-seen[unit], unit))
    if not written:
        return stated
    expected = stated or unit_in_name(name)
    if seen[""] and expected and any(conversion(unit, expected) for unit in written):
        return expected
    if seen[""] > seen[written[0]]:  # bare numbers take a rare unit only if it is a real one, and the only one
        real = [unit for unit in written if is_known(unit) or seen[unit] >= 0.05 * seen[""]]
        return real[0] if len(real) == 1 else ""
    return written[0]


def gap_codes(profile: Profile, proven: Collection[float] = ()) -> tuple[float, ...]:
    """Repeated codes far outside the other values, and `proven` ones that stand alone outside them."""
    values = sorted(profile.ends)
    found: list[float] = []
    for side in (values, values[::-1]):
        for count in (3, 2, 1):
            codes, rest = side[:count], [value for value in side[count:] if value not in found]
            if rest and all(map(looks_like_code, codes)) and all(_apart(code, rest, profile, proven) for code in codes):
                found += codes
                break
    return tuple(sorted(found))


def _apart(code: float, rest: list[float], profile: Profile, proven: Collection[float]) -> bool:
    distance, width = abs(code - rest[0]), abs(rest[-1] - rest[0])
    alone = distance > 0.25 * abs(code) or distance > 0.1 * width
    if code in proven and alone and (code < -9 or distance > 0.1 * width):
        return True
    if profile.ends[code] < 2 or not width:
        return False
    if code < 0 <= rest[0] and (code <= -99 or rest[0] - code > max(2, 0.15 * width)):  # the only negative value
        return True
    return distance > (1 if code <= -10 else 2) * width
