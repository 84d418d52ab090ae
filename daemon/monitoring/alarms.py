"""Alarm states in the manner of ISA-18.2: active or not, acknowledged or not, and shelved."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

from specvigil.common.errors import InputError
from specvigil.config.station import Priority
from specvigil.daemon.records import Body

MAX_SHELF = 24 * 3600.0  # seconds; longer and it would be forgotten


@dataclass
class Alarm:
    instrument: str
    name: str
    point: str | None
    priority: Priority
    message: str = ""
    active: bool = False
    acknowledged: bool = True
    latched: bool = False  # about an event, not a condition: it ends when acknowledged
    shelved_until: float | None = None  # seconds since 1970

    @property
    def state(self) -> str:
        if self.shelved_until:
            return "shelved"
        if self.active:
            return "acknowledged" if self.acknowledged else "unacknowledged"
        return "normal" if self.acknowledged else "returned"

    def body(self) -> Body:
        """`alarming` is what should sound a horn or page someone."""
        alarming = self.active and not self.shelved_until
        level = get_args(Priority).index(self.priority) + 1 if alarming else 0  # for Grafana
        return vars(self) | {"state": self.state, "alarming": alarming, "level": level}


Key = tuple[str, str, str | None]  # instrument, name, point


class AlarmBook:
    """Calls `changed` with each alarm whose state changes."""

    def __init__(self, saved: list[Body], changed: Callable[[Alarm], None]) -> None:
        alarms = (Alarm(**fields) for fields in saved)
        self.alarms = {(a.instrument, a.name, a.point): a for a in alarms}
        self._changed = changed
        self._shelves = {
            key: time.monotonic() + MAX_SHELF for key, a in self.alarms.items() if a.shelved_until
        }

    def declare(self, key: Key, priority: Priority) -> Alarm:
        """An alarm exists from the start, so that subscribers can tell normal from unknown."""
        if key not in self.alarms:
            self.alarms[key] = Alarm(*key, priority)
            self._changed(self.alarms[key])
        self.alarms[key].priority = priority
        return self.alarms[key]

    def set(self, key: Key, priority: Priority, message: str | None, latched: bool = False) -> None:
        """Raise an alarm with a message, or clear it with None."""
        if message is None and key not in self.alarms:
            return
        alarm = self.declare(key, priority)
        another_event = latched and message not in (None, alarm.message)
        if alarm.active == (message is not None) and not another_event:
            alarm.message = message or alarm.message  # shown at the next heartbeat
            return
        alarm.active = message is not None
        if message is not None:
            alarm.message, alarm.acknowledged, alarm.latched = message, False, latched
        self._changed(alarm)

    def find(self, name: str, instrument: str | None, point: str | None) -> list[Alarm]:
        found = [
            alarm
            for alarm in self.alarms.values()
            if alarm.name == name
            and instrument in (None, alarm.instrument)
            and point in (None, alarm.point)
        ]
        if not found:
            known = ", ".join(sorted({f"{a.name} ({a.instrument})" for a in self.alarms.values()}))
            raise InputError(f"there is no such alarm as {name!r} there. The alarms are: {known}")
        return found

    def acknowledge(self, alarm: Alarm) -> None:
        if not alarm.acknowledged:
            alarm.acknowledged = True
            alarm.active = alarm.active and not alarm.latched
            self._changed(alarm)

    def shelve(self, alarm: Alarm, seconds: float) -> None:
        """Its condition is still followed. Zero seconds takes it off the shelf."""
        if not 0 <= seconds <= MAX_SHELF:
            raise InputError(f"an alarm can be shelved for 0 to {MAX_SHELF / 60:g} minutes")
        key = (alarm.instrument, alarm.name, alarm.point)
        if seconds:
            alarm.shelved_until = time.time() + seconds
            self._shelves[key] = time.monotonic() + seconds
        else:
            alarm.shelved_until = None
            alarm.acknowledged = alarm.acknowledged and not alarm.active  # it calls out anew
            self._shelves.pop(key, None)
        self._changed(alarm)

    def end_shelving(self) -> None:
        """By either clock, so that setting one back cannot prolong the silence."""
        for key, until in list(self._shelves.items()):
            alarm = self.alarms[key]
            if time.monotonic() >= until or time.time() >= (alarm.shelved_until or 0):
                self.shelve(alarm, 0)

    def remove(self, key: Key) -> None:
        self._shelves.pop(key, None)
        alarm = self.alarms[key]
        if alarm.state != "normal":
            alarm.active, alarm.acknowledged, alarm.shelved_until = False, True, None
            alarm.message = "removed from the station"
            self._changed(alarm)
        del self.alarms[key]
