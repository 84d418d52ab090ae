"""Everything that the daemon reports, as typed data, and the JSON that each becomes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from specvigil.analysis.prediction import Prediction
from specvigil.config.station import Priority
from specvigil.daemon.records import Body, Series, now, stamp, subject

# NAMUR NE 107, in the order of the numbers that OPC UA gives its states.
HealthState = Literal[
    "normal", "failure", "function_check", "out_of_specification", "maintenance_required"
]
AlarmState = Literal["normal", "unacknowledged", "acknowledged", "returned", "shelved"]
# What was in the beam, where it was not the process. "purge" is any gas on its way in or out.
Purpose = Literal["maintenance", "purge", "zero", "span"]
NONPROCESS = "nonprocess"  # the kind of record of every result that has a purpose


@dataclass(slots=True)
class Event(ABC):
    """Something that happened at an instrument, or to the station itself."""

    instrument: str
    time: datetime = field(default_factory=now, kw_only=True)

    @property
    @abstractmethod
    def series(self) -> Series:
        """Its kind, instrument and subject. The latest event of a series is the present."""

    @abstractmethod
    def details(self) -> Body:
        """The keys of its JSON that are particular to its kind."""

    def body(self, station: str) -> Body:
        """All the keys of its JSON."""
        head = {"time": stamp(self.time), "station": station, "instrument": self.instrument}
        return head | self.details()


@dataclass(slots=True)
class Result(Event):
    """The values that one model gave for one spectrum or, with no `model`, a sensor's readings."""

    prediction: Prediction
    model: str | None = None
    model_version: str | None = None
    id: str | None = None
    point: str | None = None
    shadow: bool = False
    simulated: bool = False
    seq: int | None = None  # given by the recorder, to live models' results
    purpose: Purpose | None = None  # None for the process
    run: str | None = None  # the name of the run in which it was measured

    @property
    def kind(self) -> str:
        """Which of the journal's kinds of record it is."""
        if self.purpose:
            return NONPROCESS
        if self.model is None:
            return "reading"
        return "shadow" if self.shadow else "result"

    @property
    def series(self) -> Series:
        if self.purpose:
            return NONPROCESS, self.instrument, subject(self.purpose, self.model)
        return self.kind, self.instrument, subject(self.model, self.point)

    def details(self) -> Body:
        body: Body = {"id": self.id}
        if self.point:
            body["point"] = self.point
        if self.purpose:
            body["purpose"] = self.purpose
        if self.run:
            body["run"] = self.run
        if self.model is None:
            fields = self.prediction.fields()
            return body | {key: fields[key] for key in READING_KEYS}
        body["model"], body["model_version"] = self.model, self.model_version
        body |= self.prediction.fields()
        if self.shadow:
            body["shadow"] = True
        if self.simulated:
            body["simulated"] = True
        return body

    def body(self, station: str) -> Body:
        body = Event.body(self, station)
        return body if self.seq is None else {"seq": self.seq} | body


READING_KEYS = ("status", "reasons", "values", "statuses", "units")


@dataclass(slots=True)
class StageChange(Event):
    """A point has passed from one class to another. Its `time` is when the change began."""

    model: str
    target: str
    point: str | None
    before: str
    after: str
    certain: bool  # a good result bore it out
    run: str | None = None

    @property
    def series(self) -> Series:
        return "stage", self.instrument, subject(self.model, self.target, self.point)

    def details(self) -> Body:
        body: Body = {"model": self.model, "target": self.target}
        if self.point:
            body["point"] = self.point
        if self.run:
            body["run"] = self.run
        return body | {"from": self.before, "to": self.after, "certain": self.certain}


@dataclass(slots=True)
class RunChange(Event):
    """A specimen's run has begun or ended at an instrument."""

    run: str
    specimen: str
    notes: str
    open: bool

    @property
    def series(self) -> Series:
        return "run", self.instrument, ""

    def details(self) -> Body:
        return {key: getattr(self, key) for key in RUN_KEYS}


RUN_KEYS = ("run", "specimen", "notes", "open")


@dataclass(slots=True)
class AlarmChange(Event):
    """An alarm's state at one moment."""

    name: str
    point: str | None
    priority: Priority
    message: str
    state: AlarmState
    active: bool
    acknowledged: bool
    latched: bool
    shelved_until: float | None

    @property
    def alarming(self) -> bool:
        """Whether it should sound a horn or call someone out."""
        return self.active and not self.shelved_until

    @property
    def level(self) -> int:
        """0, or 1 to 3 by priority while it is alarming."""
        return get_args(Priority).index(self.priority) + 1 if self.alarming else 0

    @property
    def series(self) -> Series:
        return "alarm", self.instrument, subject(self.name, self.point)

    def details(self) -> Body:
        return {key: getattr(self, key) for key in (*ALARM_KEYS, "alarming", "level")}


ALARM_KEYS = (
    "name", "point", "priority", "message", "active", "acknowledged", "latched", "shelved_until",
    "state",
)  # fmt: skip


@dataclass(slots=True)
class Health(Event):
    """An instrument's condition, in the terms of NAMUR NE 107."""

    state: HealthState
    reasons: list[str]
    missed_polls: int

    @property
    def code(self) -> int:
        """The state's number."""
        return get_args(HealthState).index(self.state)

    @property
    def series(self) -> Series:
        return "health", self.instrument, ""

    def details(self) -> Body:
        return {key: getattr(self, key) for key in ("state", "code", "reasons", "missed_polls")}


@dataclass(slots=True)
class Purge(Event):
    """Whether the plant is asked to purge an instrument's cell."""

    wanted: bool

    @property
    def series(self) -> Series:
        return "purge", self.instrument, ""

    def details(self) -> Body:
        return {"wanted": self.wanted}


@dataclass(slots=True)
class MaintenanceChange(Event):
    """Whether an instrument is in maintenance, and who asked for that."""

    on: bool
    who: str

    @property
    def series(self) -> Series:
        return "maintenance", self.instrument, ""

    def details(self) -> Body:
        return {"on": self.on, "who": self.who}


@dataclass(slots=True)
class CheckResult(Event):
    """How one value read on a zero or span gas. An `incomplete` check has no reading."""

    name: str
    purpose: Purpose
    model: str
    model_version: str
    target: str
    outcome: Literal["passed", "failed", "incomplete"]
    expected: float
    tolerance: float
    measured: float | None
    unit: str | None
    message: str
    cell_factor: float = 1.0  # by which the cell correction multiplied the model's own value

    @property
    def error(self) -> float | None:
        """The reading less the bottle's value."""
        return None if self.measured is None else self.measured - self.expected

    @property
    def series(self) -> Series:
        return "check", self.instrument, subject(self.name, self.target)

    def details(self) -> Body:
        return {key: getattr(self, key) for key in (*CHECK_KEYS, "error")}


CHECK_KEYS = (
    "name", "purpose", "model", "model_version", "target", "outcome", "expected", "tolerance",
    "measured", "unit", "message", "cell_factor",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class SinkCounts:
    """How delivery to one sink stands."""

    connected: bool
    backlog: int
    rejected: int


@dataclass(slots=True)
class Counts(Event):
    """The station's own counters."""

    totals: dict[str, int]
    sinks: dict[str, SinkCounts]

    @property
    def series(self) -> Series:
        return "counts", self.instrument, ""

    def details(self) -> Body:
        body = dict(self.totals)
        for name, sink in self.sinks.items():
            body[f"{name}_connected"] = int(sink.connected)
            body[f"{name}_backlog"] = sink.backlog
            body[f"{name}_rejected"] = sink.rejected
        return body


@dataclass(slots=True)
class Audit(Event):
    """A change that someone made to the station. It is history alone, with no present value."""

    who: str
    action: str
    detail: str

    @property
    def series(self) -> Series:
        return "audit", self.instrument, ""

    def details(self) -> Body:
        return {"who": self.who, "action": self.action, "detail": self.detail}
