"""The present as OPC UA variables: their identifiers, values and status codes."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from specvigil.common.errors import InputError
from specvigil.config.station import DAEMON
from specvigil.daemon.catalogue import Entry, find_entry
from specvigil.daemon.events import AlarmChange, Result
from specvigil.daemon.present import Present, Value

Kind = Literal["number", "text", "health", "boolean"]


class Variable(NamedTuple):
    """What a variable is. Its path, joined by slashes, is its identifier."""

    path: tuple[str, ...]
    kind: Kind
    unit: str | None = None


class Content(NamedTuple):
    """What a variable holds. `status` is the name of an OPC UA status code."""

    value: float | str | bool | None
    status: str
    time: datetime | None


def variables(present: Present) -> Iterator[tuple[Variable, Content]]:
    """Every value, health and alarm of the station."""
    for instrument in list(present.drivers):
        health = present.health(instrument)
        since = health.time if present.moving else None
        yield Variable((instrument, "DeviceHealth"), "health"), Content(health.code, "Good", since)
        seen = dict.fromkeys(result.point for result in present.events(Result, instrument))
        entries = [e for e in present.catalogue if e.instrument == instrument and not e.shadow]
        for entry in entries:
            quantity, source = entry.quantity, _source(entry, entries)
            for point in entry.points or seen or [None]:
                path = (instrument, *filter(None, (point, source)), quantity.name)
                variable = Variable(path, "text" if quantity.classes else "number", quantity.unit)
                checked = health.state == "function_check"
                yield variable, _content(present.value(entry, point), variable, checked)
    status = "Good" if present.moving else "BadNoCommunication"
    for alarm in present.events(AlarmChange):
        if alarm.instrument == DAEMON or alarm.instrument in present.drivers:
            path = (alarm.instrument, *filter(None, [alarm.point]), "alarms", alarm.name)
            yield Variable(path, "boolean"), Content(alarm.alarming, status, alarm.time)


def _source(entry: Entry, entries: list[Entry]) -> str | None:
    """The model's name for a value's path, if another value has the same name."""
    try:
        plain = find_entry(entries, entry.instrument, entry.quantity.name) is entry
    except InputError:
        plain = False
    return None if plain else entry.model or "reading"


def _content(value: Value, variable: Variable, checked: bool) -> Content:
    time = value.result.time if value.result else None
    fits = isinstance(value.value, str) == (variable.kind == "text")
    if value.status != "bad" and fits:
        status = "Good" if value.status == "good" else "UncertainSensorNotAccurate"
        return Content(value.value, status, time)
    if value.result is None:
        return Content(None, "BadWaitingForInitialData", None)
    return Content(None, "BadOutOfService" if checked else "BadSensorFailure", time)
