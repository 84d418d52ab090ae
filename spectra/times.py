"""Dates and times as people and spreadsheets write them."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from itertools import pairwise
from typing import Literal, cast

from specvigil.common.errors import InputError
from specvigil.spectra.numerals import MISSING, narrow

DateOrder = Literal["day-first", "month-first", "year-first"]

# Hours from UTC. Names that mean several zones, such as CST and IST, are left out.
_ZONES = {
    "GMT": 0, "UTC": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
    "KST": 9, "AEST": 10, "AEDT": 11, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6,
    "PST": -8, "PDT": -7,
}  # fmt: skip
_RESPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in (
        (r"(\d+) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日号일]?", r"\1-\2-\3 "),
        (r"(?:星期|周)[一二三四五六日天]", " "),
        (r"(\d+)[时時点](\d+)分(\d+)秒", r"\1:\2:\3"),
        (r"(\d+)[时時点](\d+)分?", r"\1:\2"),
        (r"(\d+)[时時点]", r"\1:00"),
        (r"(?:上午|午前|오전) ?([\d:.]+)", r"\1 AM"),
        (r"(?:下午|午後|오후) ?([\d:.]+)", r"\1 PM"),
        (r"([ap])\. ?m\.", r"\1m"),
        (r"(?:GMT|UTC) ?(?=[+-]\d)", ""),  # dateutil would take GMT+8 for eight hours behind
        (r" (\d\d?)\.(\d\d)\.(\d\d)$", r" \1:\2:\3"),
        (r"(?<=[./-]\d{4}) (\d\d?)\.(\d\d)$", r" \1:\2"),
    )
]
_YEAR_FIRST = re.compile(r"^(\d{4})([./-])(\d\d?)\2(\d\d?)(?!\d)")
_ANY_ORDER = re.compile(r"(?<![\d:./-])(\d\d?)([./ -])(\d\d?)\2(\d{4}|\d\d?)(?![\d:])")
_DATE_OR_CLOCK = re.compile(
    r"\d:\d\d|\d([./-])\d+\1\d|\d ?[年년]|\d{8}[T_ ]\d{4}|\d[ ./-]+[^\W\d]{3,}[ ./-]+\d\d"
    r"|[^\W\d]{3,}\.? \d\d?,? \d{4}"
)
_NUMBER = re.compile(r"\d+(\.\d+)?")
_EXCEL_DAY_ZERO = datetime(1899, 12, 30)
_LONGEST = 80  # characters
_CURE = "Write it as 2027-03-01 14:30."


class OpenDateOrder(InputError):
    """Dates such as 01/03/2026 could be read in more than one order."""


def parse_time(text: str, order: DateOrder | None = None, need_clock: bool = False) -> datetime:
    """Read one date and time, which is local unless it has a zone.

    A date alone is its midnight, or is refused if `need_clock` is set. Text that is no time, or
    could be two, raises an InputError that says why.
    """
    plain = _respell(text)
    written = _read(text, plain, order or _order_of([plain]), need_clock)
    if _is_repeated(written):
        raise InputError(
            f"{text!r} came twice, as the clocks went back. "
            f"Add its offset from UTC, as in {written.astimezone().isoformat(' ')}."
        )
    return _with_zone(text, written)


def parse_times(
    texts: Sequence[str], order: DateOrder | None = None, need_clock: bool = False
) -> list[datetime | None]:
    """Read a column of times in one order of day and month, with None for an empty cell."""
    times = []
    for found in times_or_errors(texts, order, need_clock):
        if isinstance(found, InputError):
            raise found
        times.append(found)
    return times


def times_or_errors(
    texts: Sequence[str], order: DateOrder | None = None, need_clock: bool = False
) -> list[datetime | InputError | None]:
    """Read a column as `parse_times` does, but give a bad cell's error in its place.

    It still raises if the order of day and month is open, since that concerns the whole column.
    """
    plain = {row: _respell(text) for row, text in enumerate(texts) if not _is_empty(text)}
    order = order or _order_of(list(plain.values()))
    found: list[datetime | InputError | None] = [None] * len(texts)
    written = {}
    for row, text in plain.items():
        try:
            written[row] = _read(texts[row], text, order, need_clock)
        except InputError as error:
            found[row] = error
    second_pass = _second_pass(written)
    for row, moment in written.items():
        try:
            found[row] = _with_zone(texts[row], moment.replace(fold=int(row in second_pass)))
        except InputError as error:
            found[row] = error
    return found


def holds_times(texts: Sequence[str]) -> bool:
    """Tell a column of dates or clock times from one of durations or names, such as `10 min`."""
    filled = [text for text in texts if not _is_empty(text)]
    if any(_DATE_OR_CLOCK.search(narrow(text[:_LONGEST])) for text in filled):
        return True
    return bool(filled) and all(_from_number(text) for text in filled)


def order_in(heading: str) -> DateOrder | None:
    """Find the order that a heading states, as `time (day first)` and `date (mm/dd/yyyy)` do."""
    orders: dict[DateOrder, str] = {
        "year-first": r"year.first|y+\W?m+\W?d",
        "day-first": r"day.first|d+\W?m+\W?y",
        "month-first": r"month.first|m+\W?d+\W?y",
    }
    return next((name for name, words in orders.items() if re.search(words, heading.lower())), None)


def _is_empty(text: str) -> bool:
    return text.strip().lower() in MISSING or text == "NaT"


def _respell(text: str) -> str:
    """Put other languages' and programs' spellings into one that the parser knows."""
    plain = " ".join(narrow(text[: _LONGEST + 1]).split())
    if not re.fullmatch(r"[\d:/TZ+-]+( [\d:+-]+)?", plain):
        for pattern, replacement in _RESPELLINGS:
            plain = pattern.sub(replacement, plain)
    return _YEAR_FIRST.sub(lambda d: f"{d[1]}-{d[3]:0>2}-{d[4]:0>2}", plain.strip())


def _dates(text: str) -> dict[DateOrder, date]:
    """List what a date such as 01/03/2026 means in each order in which it exists."""
    first, second, third = re.split(r"\D", text)
    fields: dict[DateOrder, tuple[str, str, str]] = {
        "day-first": (third, second, first),
        "month-first": (third, first, second),
        "year-first": (first, second, third),
    }
    dates = {}
    for order, (year, month, day) in fields.items():
        century = {2: "20" if year < "70" else "19", 4: ""}.get(len(year))
        if century is not None:
            with suppress(ValueError):
                dates[order] = date(int(century + year), int(month), int(day))
    return dates


def _order_of(texts: list[str]) -> DateOrder:
    """Find the one order that fits all the dates."""
    written = dict.fromkeys(found[0] for found in map(_ANY_ORDER.search, texts) if found)
    meanings = {text: dates for text in written if (dates := _dates(text))}
    orders: list[DateOrder] = ["day-first", "month-first", "year-first"]
    for text, dates in meanings.items():
        fitting = [order for order in orders if order in dates]
        if not fitting:
            raise InputError(
                f"{text!r} is {next(iter(dates))}, unlike the dates before it. Write all alike."
            )
        orders = fitting
    if "day-first" in orders and all("." in text for text in meanings):
        return "day-first"  # as everywhere that dates are written with dots
    for text, dates in meanings.items():
        if len({dates[order] for order in orders}) > 1:
            choices = " or ".join(f"{order} ({dates[order]})" for order in orders)
            raise OpenDateOrder(f"{text!r} could be {choices}. {_CURE}")
    return orders[0]


def _from_number(text: str) -> datetime | None:
    """Read digits run together, Unix time or Excel's count of days, if the date is a likely one."""
    text = text.replace(",", ".")
    if not _NUMBER.fullmatch(text):
        return None
    if text.isdigit() and len(text) in (8, 12, 14) and text.startswith(("19", "20")):
        with suppress(ValueError):
            return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    number = float(text)
    if 40_000 < number < 55_000:  # 2009 to 2050
        return _EXCEL_DAY_ZERO + timedelta(seconds=round(number * 86_400))
    for seconds in (number, number / 1e3):
        if 1.2e9 < seconds < 2.6e9:
            return datetime.fromtimestamp(seconds, UTC)
    return None


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name in _ZONES:
        return timezone(timedelta(hours=_ZONES[name]))
    if name and name not in time.tzname:
        raise InputError(f"has a zone, {name}, that is not known. Give an offset such as +08:00.")
    return None


def _parse(plain: str) -> datetime:
    """Parse text whose date is no longer open to doubt. Raises ValueError if it has none."""
    if _NUMBER.fullmatch(plain.replace(",", ".")):
        if moment := _from_number(plain):
            return moment
        raise ValueError(plain)
    with suppress(ValueError):
        return datetime.fromisoformat(plain)
    from dateutil.parser import parse

    # The parser fills what is missing from a default, so two defaults show whether anything is.
    one, other = (
        parse(plain, default=default, tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if one != other:
        raise InputError(f"has no whole date. {_CURE}")
    return cast(datetime, one)


def _read(text: str, plain: str, order: DateOrder, need_clock: bool) -> datetime:
    """Read the time as it is written: without a zone, unless it states one."""
    if found := _ANY_ORDER.search(plain):
        dates = _dates(found[0])
        if order not in dates:
            raise InputError(f"{text!r} is not a {order + ' ' if dates else ''}date. {_CURE}")
        plain = f"{plain[: found.start()]}{dates[order]}{plain[found.end() :]}"
    try:
        if len(text) > _LONGEST:
            raise ValueError(text)
        moment = _parse(plain)
        moment.utcoffset()  # which checks that the offset is less than a day
    except InputError as error:
        raise InputError(f"{text!r} {error}") from None
    except (ValueError, ArithmeticError):
        raise InputError(f"{text[:_LONGEST]!r} is not a date and time. {_CURE}") from None
    if not 1970 < moment.year < 2200:
        raise InputError(f"{text!r} is in the year {moment.year}. {_CURE}")
    if need_clock and ":" not in plain and moment.time() == datetime.min.time():
        raise InputError(f"{text!r} has no time of day. {_CURE}")
    return moment


def _is_repeated(moment: datetime) -> bool:
    return not moment.tzinfo and moment.replace(fold=1).timestamp() > moment.timestamp()


def _second_pass(written: dict[int, datetime]) -> set[int]:
    """Find the rows that were written after the clocks went back, from the order of the rows."""
    local = {row: moment for row, moment in written.items() if not moment.tzinfo}
    steps = list(pairwise(local.values()))
    newest_first = sum(b < a for a, b in steps) > sum(b > a for a, b in steps)
    repeats = sum(a == b for a, b in steps)
    nights: dict[date, list[int]] = {}
    for row in sorted(local, reverse=newest_first):
        if _is_repeated(local[row]):
            nights.setdefault(local[row].date(), []).append(row)
    later: set[int] = set()
    for rows in nights.values():
        for i in range(1, len(rows)):
            before, after = local[rows[i - 1]], local[rows[i]]
            hourly = len(rows) == 2 and before == after and repeats <= len(nights)
            if after < before or hourly:
                later.update(rows[i:])
                break
    return later


def _with_zone(text: str, moment: datetime) -> datetime:
    if moment.tzinfo:
        return moment
    local = moment.astimezone()
    if local.replace(tzinfo=None) != moment:
        raise InputError(
            f"{text!r} never came here, as the clocks went forward. Add its offset from UTC."
        )
    return local
