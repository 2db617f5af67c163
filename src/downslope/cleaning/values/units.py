"""Units, currencies and multipliers, and the conversions that are certain."""

import re

MULTIPLIERS = {
    spelling: factor
    for spellings, factor in {
        "k thousand thousands tsd": 1e3,
        "万": 1e4,
        "lakh lakhs lac lacs": 1e5,
        "million millions mn mio mln": 1e6,
        "crore crores": 1e7,
        "億 亿": 1e8,
        "billion billions bn mrd": 1e9,
        "trillion tn": 1e12,
    }.items()
    for spelling in spellings.split()
}
# These also name units (metres, litres), so they multiply only in a column of money or of other multipliers.
LETTER_MULTIPLIERS = {"m": 1e6, "mm": 1e6, "b": 1e9, "t": 1e12, "l": 1e5, "cr": 1e7}

CURRENCY = (
    r"(?:us|ca|au|nz|hk|nt|mx|[acrs])?\$|[€£¥₹₩₽₺₪₫₦₱฿₴]|rs\.?|rp\.?|kr\.?|zł|kč|руб\.?|円|元|원|"
    r"usd|eur|gbp|inr|jpy|cny|chf|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|brl|mxn|zar|rub|krw|sgd|hkd|aed|pkr|idr|myr|rm|"
    r"thb|php|vnd|try|tl|ron|lei|ngn|kes|ksh|egp|sar|ils|uah|twd|ars|clp|cop|bdt|lkr|s?fr\.?|r"
)

# Each measure maps its units to their size and their other spellings.
_MEASURES: list[dict[str, tuple[float, str]]] = [
    {
        "km": (1000, "kilometer kilometre км"),
        "miles": (1609.344, "mi mile"),
        "m": (1, "meter metre"),
        "cm": (0.01, ""),
        "mm": (0.001, ""),
        "ft": (0.3048, "foot feet"),
        "in": (0.0254, "inch inche"),
        "yd": (0.9144, "yard"),
    },
    {
        "m²": (1, "m2 sqm sqmeter sqmetre squaremeter squaremetre qm м2"),
        "ft²": (0.09290304, "ft2 sqft sqfeet sqfoot squarefeet squarefoot sft sf"),
        "yd²": (0.83612736, "yd2 sqyd sqyard squareyard"),
        "km²": (1e6, "km2 sqkm"),
        "acres": (4046.8564224, "acre"),
        "ha": (1e4, "hectare"),
    },
    {"kg": (1, "kilo kilogram"), "g": (0.001, "gram"), "lb": (0.45359237, ""), "oz": (0.028349523125, "ounce"),
     "t": (1000, "tonne")},
    {"l": (1, "litre liter ltr"), "cc": (0.001, "cm3 ccm"), "ml": (0.001, "")},
    {"years": (12, "year yr y"), "months": (1, "month mo mth")},
    {"weeks": (604800, "week wk"), "days": (86400, "day"), "hours": (3600, "hour hr h"), "min": (60, "minute"),
     "s": (1, "sec second")},
    {"km/h": (1, "kmh kph kmph"), "mph": (1.609344, "")},
    {"hp": (1, "bhp")},
    {"km/l": (1, "kmpl")},
    {"$": (1, "usd us$ dollar")},
    {"€": (1, "eur euro")},
    {"£": (1, "gbp")},
    {"₹": (1, "inr rs rupee")},
    {"%": (1, "pct percent")},
]  # fmt: skip
_SPELLINGS = {
    spelling: unit
    for measure in _MEASURES
    for unit, (_, others) in measure.items()
    for spelling in (unit, *others.split())
}


def unit_key(text: str) -> str:
    """One spelling for "km", "kms" and "Kilometres"."""
    key = re.sub(r"[ .^]", "", text.casefold())
    single = key.removesuffix("s") if len(key) > 2 else key
    return _SPELLINGS.get(key) or _SPELLINGS.get(single, single)


def is_currency(unit: str) -> bool:
    return re.fullmatch(CURRENCY, unit) is not None


def is_known(unit: str) -> bool:
    return unit in _SPELLINGS or is_currency(unit)


def conversion(unit: str, to: str) -> float | None:
    """The factor from one unit to another. A bare number is taken to be in the column's unit."""
    if unit in ("", to):
        return 1.0
    return next((measure[unit][0] / measure[to][0] for measure in _MEASURES if unit in measure and to in measure), None)


def unit_in_name(name: str) -> str:
    """The unit that a column's name states, as in total_sqft or "Length (m)"."""
    words = re.findall(r"[(\[]([^)\]]+)[)\]]", name) + [
        w for w in re.split(r"[\W_]+", name) if len(w) > 1 and w != "in"
    ]
    return next((key for key in map(unit_key, words) if key in _SPELLINGS), "")
