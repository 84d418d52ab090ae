"""The one picture of the station as it now is, which every output shows."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from specvigil.common.quantities import Status, conversion_factor
from specvigil.config.station import DAEMON
from specvigil.daemon.catalogue import Entry, is_average
from specvigil.daemon.events import (
    NONPROCESS,
    Counts,
    Event,
    Health,
    MaintenanceChange,
    Result,
    RunChange,
)
from specvigil.daemon.records import Record, Series, now, subject

E = TypeVar("E", bound=Event)
STUCK = 10.0  # seconds without a round of the recorder


class Latest(NamedTuple):
    """The last event of a series."""

    event: Event
    record: Record
    current_until: float = 0.0  # for a result, on the monotonic clock


@dataclass(frozen=True, slots=True)
class Value:
    """One value as a control system should take it. Unless it is current, it is `bad` and None."""

    value: float | str | None = None
    status: Status = "bad"
    result: Result | None = None  # the last one, current or not

    @property
    def age(self) -> float | None:
        """Seconds since it was measured, or None if it never was."""
        return max(0.0, (now() - self.result.time).total_seconds()) if self.result else None


@dataclass(frozen=True, slots=True)
class PointStage:
    """The class that a point has settled on."""

    model: str
    target: str
    point: str | None
    stage: str
    pending: str | None = None  # another class that the latest results give, but not yet enough


class Present:
    """The latest events, in memory, so that no backlog or full disk can hide them.

    The recorder writes, and any thread reads.
    """

    def __init__(self, station: str) -> None:
        self.station = station
        self.drivers: dict[str, str] = {}  # each instrument's, in the order of the station file
        self.catalogue: Sequence[Entry] = ()
        self.measuring: set[str] = set()  # instruments that neither have failed nor are checked
        self.stages: dict[str, list[PointStage]] = {}  # by instrument
        self.counts: Callable[[], Counts] = lambda: Counts(DAEMON, {}, {})
        self.withdrawn: set[Series] = set()  # series that were once present, and are no longer
        self.moved_at = time.monotonic()  # the recorder's last round
        self.listeners: list[threading.Event] = []  # each is set after a change
        self._latest: dict[Series, Latest] = {}

    @property
    def moving(self) -> bool:
        """Whether measurements are still being recorded."""
        return time.monotonic() - self.moved_at < STUCK

    def is_current(self, result: Result) -> bool:
        """Whether a result still stands for the process. This is the one rule for every output."""
        latest = self._latest.get(result.series)
        return (
            latest is not None
            and time.monotonic() < latest.current_until
            and result.instrument in self.measuring
            and self.moving
        )

    def value(self, entry: Entry, point: str | None = None) -> Value:
        """The present value of one of the catalogue's entries."""
        kind = "reading" if entry.model is None else "shadow" if entry.shadow else "result"
        latest = self._latest.get((kind, entry.instrument, subject(entry.model, point)))
        if latest is None or not isinstance(result := latest.event, Result):
            return Value()
        name, prediction = entry.quantity.name, result.prediction
        if name not in prediction.values or not self.is_current(result):
            return Value(result=result)
        unit, listed = prediction.units.get(name), entry.quantity.unit
        if unit and listed and unit != listed and conversion_factor(unit, listed) != 1:
            return Value(result=result)  # it was being measured as a reload changed the unit
        return Value(prediction.values[name], prediction.statuses[name], result)

    def events(self, kind: type[E], instrument: str | None = None) -> list[E]:
        """The latest event of each series of one type, such as `Health` or `AlarmChange`.

        Results that are not of the process are left out.
        """
        return [
            event
            for event, record, _ in list(self._latest.values())
            if isinstance(event, kind)
            and instrument in (None, event.instrument)
            and record.kind != NONPROCESS
        ]

    def nonprocess(self, instrument: str | None = None) -> list[Result]:
        """Each model's latest result of each purpose, oldest first."""
        results = [
            event
            for event, _, _ in list(self._latest.values())
            if isinstance(event, Result)
            and event.purpose
            and instrument in (None, event.instrument)
        ]
        return sorted(results, key=lambda result: result.time)

    def health(self, instrument: str) -> Health:
        """An instrument's health. It is failure unless something is watching the instrument."""
        latest = self._latest.get(("health", instrument, ""))
        if latest and isinstance(latest.event, Health) and self.moving:
            return latest.event
        return Health(instrument, "failure", ["nothing is being measured"], 0)

    def in_maintenance(self, instrument: str) -> bool:
        """Whether an instrument is in maintenance, by a command or by the plant's contact."""
        return any(change.on for change in self.events(MaintenanceChange, instrument))

    def open_run(self, instrument: str) -> str | None:
        """The name of the run that is open on an instrument, if one is."""
        return next((each.run for each in self.events(RunChange, instrument) if each.open), None)

    def records(self) -> list[Record]:
        """The latest record of each series."""
        return [latest.record for latest in list(self._latest.values())]

    def show(self, latest: Latest) -> None:
        """Make an event the present of its series."""
        series = latest.record.series
        self._latest[series] = latest
        self.withdrawn.discard(series)

    def expire(self, instrument: str) -> None:
        """Leave none of an instrument's values current until it is measured again.

        An average stays, as it is of a period that has passed.
        """
        for series, latest in list(self._latest.items()):
            event = latest.event
            measured = isinstance(event, Result) and not is_average(event.model)
            if measured and event.instrument == instrument:
                self._latest[series] = latest._replace(current_until=0.0)

    def withdraw(self, series: Series) -> None:
        """Remove a series that the station no longer has."""
        self._latest.pop(series, None)
        self.withdrawn.add(series)
