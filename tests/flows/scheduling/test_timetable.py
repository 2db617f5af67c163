from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.flows.scheduling.timetable import schedules_of


def schedules(**settings):
    return schedules_of(Settings(**{"timezone": "Europe/Paris"} | settings))


@pytest.mark.parametrize(("every", "lines"), [("6h", ["0 0,6,12,18 * * *"]), ("1d", ["0 0 * * *"])])
def test_an_interval_that_divides_the_day_keeps_to_the_local_clock(every, lines):
    assert [(each.cron, each.timezone) for each in schedules(every=every)] == [(line, "Europe/Paris") for line in lines]


@given(st.sampled_from([minutes for minutes in range(1, 1441) if 1440 % minutes == 0 and 60 % minutes]))
def test_the_cron_lines_fire_at_every_multiple_and_no_other_time(minutes):
    fired = []
    for schedule in schedules(every=f"{minutes}m"):
        minute, hours, *_ = schedule.cron.split()
        fired += [60 * int(hour) + int(minute) for hour in hours.split(",")]
    assert sorted(fired) == list(range(0, 1440, minutes))


@pytest.mark.parametrize(("every", "seconds"), [("20s", 20), ("15m", 900), ("1h", 3600), ("7h", 25200), ("1w", 604800)])
def test_other_intervals_stay_intervals(every, seconds):
    assert [each.interval for each in schedules(every=every)] == [timedelta(seconds=seconds)]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"cron": "61 * * * *"}, "not a cron line"),
        ({"cron": "0 0 6 * * *"}, "five fields"),
        ({"cron": "0 6 * * *", "timezone": "Mars/Olympus"}, "not a time zone"),
    ],
)
def test_refusals(settings, said):
    with pytest.raises(InputError, match=said):
        schedules(**settings)
