"""This computer's time of day: its zone, its schedules, and noticing when it is set."""

import time
from datetime import datetime, timedelta, tzinfo

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger
from dateutil.tz import gettz
from tzlocal import get_localzone

STEP = 2.0  # seconds of disagreement between the two clocks that count as a step


def _local_zone() -> tzinfo | None:
    try:
        return get_localzone()
    except (LookupError, ValueError):  # TZ holds a rule such as "UTC0", and not a zone's name
        zone: tzinfo | None = gettz()
        return zone


def new_scheduler() -> BackgroundScheduler:
    """A scheduler for cron lines and housekeeping, in local time."""
    return BackgroundScheduler(timezone=_local_zone(), job_defaults={"misfire_grace_time": 30})


def cron_trigger(line: str) -> CronTrigger:
    """The times that a crontab line names, in local time."""
    return CronTrigger.from_crontab(line, _local_zone())


def period_around(moment: float, seconds: int) -> tuple[float, float]:
    """The start and end of the period of the local clock that holds a moment, as timestamps.

    The period divides an hour, or is whole hours that divide a day.
    """
    local = datetime.fromtimestamp(moment)
    if seconds <= 3600:
        start = int(moment) - (60 * local.minute + local.second) % seconds
        return start, start + seconds
    first = local.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    steps = range(-1, 86400 // seconds + 2)  # beyond the day, as a change of clock can skip a time
    edges = [(first + timedelta(seconds=step * seconds)).timestamp() for step in steps]
    return max(e for e in edges if e <= moment), min(e for e in edges if e > moment)


class ClockSteps:
    """Notices the time of day being set, by comparing it with the monotonic clock."""

    def __init__(self) -> None:
        self._offset = time.time() - time.monotonic()

    def step(self) -> float | None:
        """The seconds by which the clock has been set since the last call, if it has."""
        step = time.time() - time.monotonic() - self._offset
        self._offset += step
        return step if abs(step) > STEP else None
