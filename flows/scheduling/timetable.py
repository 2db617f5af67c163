"""A job's `cron`, `every` and `timezone` as Prefect's schedules."""

from collections import defaultdict
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from prefect.schedules import Cron, Interval, Schedule
from tzlocal import get_localzone_name

from downslope.config.settings import ScheduleSettings
from downslope.errors import InputError

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_CRON_FIELDS = 5  # Prefect takes a sixth for seconds, and would then fire all through the minute


def schedules_of(job: ScheduleSettings) -> list[Schedule]:
    """The job's schedules, in its time zone: Prefect would use UTC, whatever the machine's."""
    zone = _zone(job.timezone)
    if job.cron:
        return [_cron(job.cron, zone)]
    seconds = job.interval_seconds
    if not seconds:
        return []
    # Prefect counts an interval in UTC. That is right for one that divides the hour; others would move in summer.
    if _DAY % seconds == 0 and seconds % _MINUTE == 0 and _HOUR % seconds != 0:
        return [_cron(line, zone) for line in _daily_cron_lines(seconds)]
    midnight = datetime(2024, 1, 1, tzinfo=zone)  # fixed, so that a restart does not put the next run off
    return [Interval(timedelta(seconds=seconds), anchor_date=midnight, timezone=zone.key)]


def _zone(name: str | None) -> ZoneInfo:
    try:
        return ZoneInfo(name or get_localzone_name() or "UTC")
    except (LookupError, ValueError, OSError):
        raise InputError(
            f'"{name or "The local zone"}" is not a time zone. Give --timezone a name such as Europe/Paris.'
        ) from None


def _cron(line: str, zone: ZoneInfo) -> Schedule:
    refusal = InputError(
        f'"{line}" is not a cron line. It has five fields: minute, hour, day, month and weekday, as in "0 6 * * *".'
    )
    if len(line.split()) > _CRON_FIELDS:
        raise refusal
    try:
        return Cron(line, timezone=zone.key)
    except ValueError:
        raise refusal from None


def _daily_cron_lines(seconds: int) -> list[str]:
    """The lines that together fire every `seconds` from midnight: one for 6 hours, two for 90 minutes."""
    hours_by_minute: dict[int, list[str]] = defaultdict(list)
    for moment in range(0, _DAY, seconds):
        hours_by_minute[moment % _HOUR // _MINUTE].append(str(moment // _HOUR))
    return [f"{minute} {','.join(hours)} * * *" for minute, hours in hours_by_minute.items()]
