"""Alarm states in the manner of ISA-18.2: active or not, acknowledged or not, and shelved."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import NamedTuple

from specvigil.common.errors import InputError
from specvigil.config.station import DAEMON, Priority
from specvigil.daemon.events import AlarmChange, AlarmState
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.state import ALARMS
from specvigil.daemon.status import SENSOR_SILENT

log = logging.getLogger(__name__)
LONGEST_SHELVING = 24 * 3600.0  # seconds; longer and it would be forgotten
Key = tuple[str, str, str | None]  # instrument, name, point


class BuiltIn(NamedTuple):
    """An alarm that needs no setting."""

    priority: Priority
    latched: bool = False  # about an event, not a condition: it ends when acknowledged


INSTRUMENT_ALARMS = {
    "stale": BuiltIn("high"),
    SENSOR_SILENT: BuiltIn("high"),
    "lasting-doubt": BuiltIn("medium"),
    "unit-changed": BuiltIn("high", latched=True),
    "drift": BuiltIn("low"),
    "laboratory-check": BuiltIn("medium"),
    "reference": BuiltIn("medium", latched=True),
    "sample": BuiltIn("low"),
    "no-flow": BuiltIn("high"),
    "sample-fault": BuiltIn("high"),
    "actuator-failed": BuiltIn("high"),
    "check-failed": BuiltIn("high"),
    "check-incomplete": BuiltIn("medium"),
    "job-interrupted": BuiltIn("medium", latched=True),
    "long-maintenance": BuiltIn("medium"),
}
STATION_ALARMS = {
    "journal": BuiltIn("high"),
    "journal-room": BuiltIn("low"),
    "journal-damaged": BuiltIn("high", latched=True),
    "records-lost": BuiltIn("high", latched=True),
    "reload": BuiltIn("medium", latched=True),
}


@dataclass
class Alarm:
    """One alarm at one point. Its fields are saved in the journal."""

    instrument: str
    name: str
    point: str | None
    priority: Priority
    message: str = ""
    active: bool = False
    acknowledged: bool = True
    latched: bool = False
    shelved_until: float | None = None  # seconds since 1970
    condition: str = ""  # what its rule looks for, by which it is known again under a new name

    @property
    def key(self) -> Key:
        """What tells it from every other alarm."""
        return self.instrument, self.name, self.point

    @property
    def label(self) -> str:
        """Its name and its point, for people."""
        return f"{self.name} at {self.point}" if self.point else self.name

    @property
    def state(self) -> AlarmState:
        """Its state in a word."""
        if self.shelved_until:
            return "shelved"
        if self.active:
            return "acknowledged" if self.acknowledged else "unacknowledged"
        return "normal" if self.acknowledged else "returned"

    def event(self) -> AlarmChange:
        """Its state at this moment."""
        return AlarmChange(
            *self.key,
            self.priority,
            self.message,
            self.state,
            self.active,
            self.acknowledged,
            self.latched,
            self.shelved_until,
        )


class AlarmBook:
    """All of a station's alarms. It saves and publishes each change, on the recorder's thread."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher
        saved = (Alarm(**fields) for fields in ALARMS.of_all_instruments(publisher.journal.state))
        self._alarms = {alarm.key: alarm for alarm in saved}
        self._shelved_until = {
            a.key: time.monotonic() + LONGEST_SHELVING for a in self if a.shelved_until
        }
        for alarm in self:
            publisher.publish(alarm.event())

    def __iter__(self) -> Iterator[Alarm]:
        return iter(list(self._alarms.values()))

    def __contains__(self, key: Key) -> bool:
        return key in self._alarms

    def standing(self, key: Key) -> str | None:
        """An alarm's message, if it is active."""
        alarm = self._alarms.get(key)
        return alarm.message if alarm and alarm.active else None

    def declare(self, key: Key, priority: Priority, condition: str = "") -> Alarm:
        """Make an alarm exist before it rises, so that outputs can tell normal from unknown."""
        alarm = self._alarms.get(key)
        if alarm is None:
            self._alarms[key] = alarm = Alarm(*key, priority, condition=condition)
            self._changed(alarm)
        elif (alarm.priority, alarm.condition) != (priority, condition or alarm.condition):
            alarm.priority, alarm.condition = priority, condition
            self._changed(alarm)
        return alarm

    def set(self, key: Key, priority: Priority, message: str | None, latched: bool = False) -> None:
        """Raise an alarm with a message, or clear it with None."""
        if message is None and key not in self._alarms:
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

    def set_built_in(
        self, instrument: str, name: str, message: str | None, point: str | None = None
    ) -> None:
        """Raise or clear one of the alarms that need no setting."""
        priority, latched = (STATION_ALARMS if instrument == DAEMON else INSTRUMENT_ALARMS)[name]
        self.set((instrument, name, point), priority, message, latched)

    def find(self, name: str, instrument: str | None, point: str | None) -> list[Alarm]:
        """The alarms that an operator means. An instrument or point left out stands for any."""
        found = [
            alarm
            for alarm in self
            if alarm.name == name
            and instrument in (None, alarm.instrument)
            and point in (None, alarm.point)
        ]
        if not found:
            known = ", ".join(sorted({f"{alarm.name} ({alarm.instrument})" for alarm in self}))
            raise InputError(f"there is no such alarm as {name!r} there. The alarms are: {known}")
        return found

    def acknowledge(self, alarm: Alarm) -> None:
        """Note that an operator has seen an alarm. That ends a latched one."""
        if not alarm.acknowledged:
            alarm.acknowledged = True
            alarm.active = alarm.active and not alarm.latched
            self._changed(alarm)

    def shelve(self, alarm: Alarm, seconds: float) -> None:
        """Silence an alarm for a time. Its condition is still followed."""
        if not 0 < seconds <= LONGEST_SHELVING:
            raise InputError(f"an alarm can be shelved for 0 to {LONGEST_SHELVING / 60:g} minutes")
        alarm.shelved_until = time.time() + seconds
        self._shelved_until[alarm.key] = time.monotonic() + seconds
        self._changed(alarm)

    def unshelve(self, alarm: Alarm) -> None:
        """Take an alarm off the shelf. If it is active, it needs acknowledging again."""
        alarm.shelved_until = None
        alarm.acknowledged = alarm.acknowledged and not alarm.active
        self._shelved_until.pop(alarm.key, None)
        self._changed(alarm)

    def end_shelving(self) -> None:
        """Unshelve those whose time is up by either clock, as one may have been set back."""
        for key, until in list(self._shelved_until.items()):
            alarm = self._alarms[key]
            if time.monotonic() >= until or time.time() >= (alarm.shelved_until or 0):
                self.unshelve(alarm)
                detail = f"{alarm.label}, as its time is up"
                self._publisher.audit(DAEMON, "unshelve", detail, alarm.instrument)

    def keep_only(self, wanted: Callable[[Alarm], bool]) -> None:
        """Remove the alarms that the station no longer has, and say that they have ended."""
        for alarm in self:
            if wanted(alarm):
                continue
            if alarm.state != "normal":
                alarm.active, alarm.acknowledged, alarm.shelved_until = False, True, None
                alarm.message = "removed from the station"
                self._changed(alarm)
            del self._alarms[alarm.key]
            self._shelved_until.pop(alarm.key, None)
            self._save(alarm, None)
            self._publisher.withdraw(alarm.event().series)

    def _changed(self, alarm: Alarm) -> None:
        if alarm.message:
            if not alarm.active:
                words = "has cleared. It was:"
            elif alarm.state == "unacknowledged":
                words = "has risen:"
            else:
                words = f"is {alarm.state}:"
            log.warning("%s: alarm %s %s %s", alarm.instrument, alarm.label, words, alarm.message)
        self._save(alarm, asdict(alarm))
        self._publisher.publish(alarm.event())

    def _save(self, alarm: Alarm, fields: dict[str, object] | None) -> None:
        change = ALARMS.change(alarm.instrument, alarm.name, alarm.point or "", to=fields)
        self._publisher.journal.remember(change)
