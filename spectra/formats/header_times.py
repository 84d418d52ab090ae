"""The times that instruments write in their files' headers."""

import logging
import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache

from specvigil.common.errors import InputError
from specvigil.spectra.times import DateOrder, OpenDateOrder, parse_times

log = logging.getLogger(__name__)


def header_time(text: str, order: DateOrder | None = None) -> datetime | None:
    """Read the time in an instrument's header, or give None if it is not a clear date and time."""
    try:
        [time] = parse_times([text], order, need_clock=True)
    except OpenDateOrder:
        _warn_of_open_order()
        return None
    except InputError:
        return None
    return time


@cache  # so that a folder of such files gives one warning
def _warn_of_open_order() -> None:
    log.warning(
        "A file's date could be day-first or month-first, so its spectrum has no time. "
        "Give the date order to have it read."
    )


def zone_of(offset: str) -> tzinfo | None:
    """Make a zone from an offset such as +1, -0500 or +5:30."""
    if not (found := re.fullmatch(r"([+-])([01]?\d):?([0-5]\d)?", offset)):
        return None
    ahead = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
    return timezone(-ahead if found[1] == "-" else ahead)


def time_from_fields(
    year: int,
    month: int,
    day: int,
    hour: int,
    minute: int,
    second: float,
    zone: tzinfo | None = None,
) -> datetime | None:
    """Make a time, which is local unless it has a zone, or None if the fields hold no time."""
    try:
        whole, micro = divmod(round(second * 1e6), 10**6)
        time = datetime(year, month, day, hour, minute, whole, micro, zone)
        return (time if zone else time.astimezone()) if 1970 < year < 2200 else None
    except (ValueError, OverflowError, OSError):
        return None
