from pathlib import Path

import pytest
from processes import runs, webhook
from tables import cars, write

from downslope.config.settings import Settings
from downslope.errors import InputError
from downslope.progress import silent
from downslope.runs.identity import is_running
from downslope.tasks.head_start import HeadStart

JOB = Settings(source="cars.csv", target="price", form="plain")


def adopted(head_start, *names):
    return [name for name in names if head_start.adopt(name)]


def test_it_stops_when_the_server_is_up_and_hands_the_open_job_over():
    write(cars())
    starting = iter([True, True, True, False])
    with HeadStart() as head_start:
        head_start.run(JOB, silent, lambda: next(starting))
        with head_start.open_job(JOB, silent):
            assert is_running(JOB)
            assert adopted(head_start, "load", "clean", "select", "scan") == ["load", "clean"]
        assert not is_running(JOB)


def test_nothing_is_published_ahead():
    write(cars())
    with HeadStart() as head_start:
        head_start.run(JOB, silent, lambda: True)
        assert Path("reports/cars").exists() and not runs()


def test_a_large_source_is_not_scanned_ahead(small_blocks):
    write(cars(20_000))
    activities = []
    with HeadStart() as head_start:
        head_start.run(JOB, lambda activity, share: activities.append(activity), lambda: True)
    assert "Cleaning" in activities and "Scanning" not in activities


def test_an_error_is_raised_by_its_own_task_and_announced_once():
    with webhook() as (host, notices), HeadStart() as head_start:
        job = Settings(source="gone.csv", notify=[f"json://{host}/hook"])
        head_start.run(job, silent, lambda: True)
        with pytest.raises(InputError, match="no file"), head_start.open_job(job, silent):
            head_start.adopt("load").result()
        assert head_start.adopt("load") is None  # so a retry does the work
    assert len(notices) == 1
