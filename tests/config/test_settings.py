import os

import pytest

from downslope.config.addresses import reveal
from downslope.config.settings import GROUPS, Settings, make_settings
from downslope.errors import InputError


def test_every_setting_is_in_one_group_and_the_usual_ones_come_first():
    assert [name for group in GROUPS for name in group.model_fields] == list(Settings.model_fields)
    assert list(Settings.model_fields)[:2] == ["source", "target"]


def test_only_what_bears_on_theta_is_of_the_fit():
    bearing = {"target": "y", "where": ["a=1"], "sheet": "B", "keep_totals": True, "degree": 2, "seed": 1}
    others = {"source": "t", "compare": True, "min_r2": 0.5, "score": "a", "output": "b", "keep": 1, "every": "1d"}
    assert Settings(**bearing, **others).of_the_fit() == bearing


@pytest.mark.parametrize(
    ("settings", "searches", "noted"),
    [
        ({}, True, False),
        ({"form": "plain", "optimizer": "adam"}, False, False),
        ({"optimizer": "adam"}, False, True),
        ({"iterations": 0}, False, True),
        ({"optimizer": "adam", "form": "auto"}, True, False),
        ({"optimizer": "adam", "degree": 2}, False, False),
        ({"cost": "mae"}, False, False),
        ({"cost": "sse"}, True, False),
    ],
)
def test_choosing_the_descent_makes_the_model_plain_and_says_so(settings, searches, noted):
    assert (Settings(**settings).searches, bool(Settings(**settings).form_note)) == (searches, noted)


def test_the_plain_models_limit_on_levels_can_be_asked_of_any_model():
    assert Settings(max_levels=200).of_the_fit() == {"max_levels": 200}


def test_addresses_hold_no_secret_and_still_open():
    before = dict(os.environ)
    database = "postgresql://ann:SEKRET@host.example/shop#"
    settings = Settings(source=f"{database}a", score=f"{database}b", output=f"{database}c", notify="slack://SEKRET/B/C")
    assert "SEKRET" not in settings.model_dump_json() + repr(settings)
    again = Settings(**settings.given())
    assert (reveal(again.output), reveal(again.notify[0])) == (f"{database}c", "slack://SEKRET/B/C")
    assert os.environ == before


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"score": "a.csv"}, "--score needs --output"),
        ({"output": "a.csv"}, "--output needs --score"),
        ({"strength": 1}, "--strength needs --penalty"),
        ({"penalty": "lasso", "optimizer": "adam"}, "exact zeros"),
        ({"cron": "0 6 * * *", "every": "1d"}, "not both"),
        ({"min_rows": 0}, "--min-rows"),
        ({"wher": "a=1"}, 'Did you mean "where"'),
    ],
)
def test_a_fault_is_named(values, said):
    with pytest.raises(InputError, match=said):
        make_settings(values)
