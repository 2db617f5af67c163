from types import SimpleNamespace

import pytest

from downslope.flows.scheduling.dispatch import is_on_timetable


@pytest.mark.parametrize(
    ("auto_scheduled", "run_count", "expected"), [(True, 0, True), (True, 1, False), (False, 0, False)]
)
def test_a_run_retried_from_the_ui_is_not_the_clocks(auto_scheduled, run_count, expected):
    assert is_on_timetable(SimpleNamespace(auto_scheduled=auto_scheduled, run_count=run_count)) == expected
