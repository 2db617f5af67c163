import json
from pathlib import Path

import pytest
from awkward import CASES, additive
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import ROOT, cars, plain

import downslope
from downslope import InputError
from downslope.model.display import equation
from downslope.model.export.program import compile_model
from downslope.model.export.sql import SqlWriter

ODD_VALUES = [None, 0, -1, 1, 1e308, -1e308, 10**30, "", "age", "(", "level", "\ud800", [], {}, [[]], True]
OLD = ROOT / "tests/format_1/models"


def test_a_saved_model_is_whole():
    model = additive().model
    model.save("model.json")
    assert downslope.load_model("model.json") == model == downslope.load_model(".")


def test_a_saved_model_holds_no_rows():
    plain(cars(60).assign(owner=[f"Owner Name{i}" for i in range(60)])).save("model.json")
    assert "name17" not in Path("model.json").read_text().lower()


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "not complete JSON"),
        (b"\x80\x04K\x01.", "not complete JSON"),
        (b"[" * 100_000, "not complete JSON"),
        (b"[]", "is not a model"),
        (b'{"format": 3}', "Upgrade"),
        (b'{"format": 2}', "table_schema"),
        (b'{"format": 1}', "plan"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_is_no_model_is_refused(content, why):
    Path("model.json").write_bytes(content)
    with pytest.raises(InputError, match=why):
        downslope.load_model("model.json")


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ('"intercept": 9.5', '"intercept": "x"', "intercept"),
        ('"base": 9.5', '"base": NaN', "finite"),
        ('"column": "shop"', '"column": "gone"', "gone"),
        ('"column": "shop"', '"column": "zip"', "zip"),
        ('"knots": [0.0, 5.0, 30.0]', '"knots": [0.0, 5.0]', "theta does not match"),
        ('"source": "shop"', '"source": "age"', "read from another"),
        ('"label": "None"', '"label": "\\ud800"', "surrogate"),
        ('"kind": "missing"', '"kind": "os.system"', "does not match any"),
    ],
)
def test_a_damaged_model_is_refused_with_the_place(old, new, why):
    Path("model.json").write_text(additive().model.to_json().decode().replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=why):
        downslope.load_model("model.json")


def sound_file(name):
    """A model.json, and rows for it."""
    if name in CASES:
        model, rows = CASES[name]()
        return model.to_json(), rows
    return (OLD / f"{name}.json").read_bytes(), OLD / "rows.csv"


@pytest.mark.parametrize("name", [*CASES, "searched", "classical"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # 1e308 overflows, and such a row gets no prediction
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_a_mangled_model_is_refused_or_still_works(name, data):
    content, rows = sound_file(name)
    node = document = json.loads(content)
    key = data.draw(st.sampled_from(["form", "table_schema"] if name in CASES else list(document)))
    while isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 7)):
        node = node[key]
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
    node[key] = data.draw(st.sampled_from(ODD_VALUES))
    Path("model.json").write_text(json.dumps(document))
    try:
        model = downslope.load_model("model.json")
    except InputError as refusal:
        assert "model.json" in str(refusal)
        return
    program = compile_model(model)
    assert SqlWriter(program, "sqlite").expression() and repr(model) and equation(model)
    try:
        assert len(model.explain(rows)) in (14, 34)
    except InputError as refusal:
        assert "has no column" in str(refusal)  # the mangling renamed one
