"""What a station file may say."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from apscheduler.triggers.cron import CronTrigger
from pydantic import AfterValidator, ConfigDict, Field, model_validator

from specvigil.common.errors import InputError
from specvigil.common.server import ExistingFile, Server, read_secret
from specvigil.common.settings import Settings, StationPath
from specvigil.drivers.broker import Broker

DAEMON = "daemon"  # stands where an instrument's name would, for the station's own alarms
Priority = Literal["low", "medium", "high"]


def plain_name(name: str) -> str:
    """Check a name that will become a topic level, a tag or a file's name."""
    if not re.fullmatch(r"[^\W_][\w.-]{0,63}", name):
        raise ValueError(
            f"{name!r} cannot be a name: use up to 64 letters, digits, '.', '_' and '-', "
            "starting with a letter or digit"
        )
    return name


def _crontab(schedule: str) -> str:
    trigger = CronTrigger.from_crontab(schedule, "UTC")
    if trigger.get_next_fire_time(None, datetime.now(UTC)) is None:
        raise ValueError("that day never comes")
    *_, day, _, weekday = schedule.split()
    # APScheduler counts weekdays from Monday and requires both fields to match; cron does neither.
    if re.search(r"\d", weekday) or "*" not in (day, weekday):
        raise ValueError("give weekdays by name, as in 'mon-fri', and not with a day of the month")
    return schedule


def _clock_period(seconds: int) -> int:
    if 3600 % seconds and (seconds % 3600 or 86400 % seconds):
        raise ValueError("give seconds that divide an hour, or whole hours that divide a day")
    return seconds


Name = Annotated[str, AfterValidator(plain_name)]
ValueName = Annotated[str, Field(max_length=64, pattern=r"^[^\W_][^\x00-\x1f]*$")]
Crontab = Annotated[str, AfterValidator(_crontab)]
Seconds = Annotated[float, Field(ge=0, le=366 * 86400)]
Unit = Annotated[str, Field(min_length=1, max_length=20, pattern=r"^[^\x00-\x1f]+$")]
Positive = Annotated[float, Field(gt=0)]
Range = Annotated[list[float], Field(min_length=2, max_length=2), AfterValidator(sorted)]


class Identity(Settings):
    """The table [station]."""

    name: Name
    data_dir: StationPath = Field(default="state", validate_default=True)


class JournalSettings(Settings):
    """The table [journal]."""

    max_size_mb: Annotated[float, Field(ge=20)] = 4000
    keep_days: Positive = 400
    keep_spectra_days: Positive = 30


class ReferenceSettings(Settings):
    """The table [instrument.reference]."""

    signal: Literal["absorbance", "reflectance", "transmittance"] | None = None  # from counts
    max_age: Positive = 86400
    max_dark_age: Positive = 30 * 86400
    tolerance: Annotated[float, Field(gt=0, lt=1)] = 0.05
    schedule: Crontab | None = None
    purge_timeout: Seconds = 600
    settle: Seconds | None = None  # as in [instrument.sampling], by default
    position: Name | None = None  # of the actuator, for the purge gas


class SamplingSettings(Settings):
    """The table [instrument.sampling]: how the sample reaches the beam."""

    actuator: str | None = None
    settle: Seconds | None = None  # a minute for a gas cell, and otherwise none
    carry_over: bool = True  # of one stream into the next, which a moving probe has not
    # Each of these four names a reading.
    stream_number: str | None = None
    flow: str | None = None
    fault: str | None = None
    maintenance: str | None = None
    least_flow: float = 0.5
    remind_after: Positive = 4 * 3600
    doubt_empty: Seconds = 3600

    @property
    def readings(self) -> list[str]:
        """The readings that it names."""
        return list(filter(None, (self.stream_number, self.flow, self.fault, self.maintenance)))


class StreamSettings(Settings):
    """One [[instrument.stream]]. It is one of the instrument's measuring points."""

    name: Name
    position: Name | None = None
    number: int | None = None  # by which the plant selects it
    settle: Seconds | None = None
    scans: Annotated[int, Field(ge=1, le=100_000)] = 1

    @property
    def valve_position(self) -> str:
        """The position of the actuator that selects it."""
        return self.position or self.name


class CheckSettings(Settings):
    """One [[instrument.check]]."""

    name: Name
    kind: Literal["zero", "span"]
    tolerance: Annotated[dict[str, Positive], Field(min_length=1)]
    values: dict[str, float] = Field(default_factory=dict)  # what the bottle holds
    unit: Unit | None = None  # of both; the values' own by default
    model: str | None = None
    position: Name | None = None  # with none, a person connects the bottle
    schedule: Crontab | None = None
    settle: Seconds | None = None
    scans: Annotated[int, Field(ge=1, le=1000)] = 3
    timeout: Seconds = 300  # for a stable reading, after `settle`

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if lacking := self.values.keys() - self.tolerance.keys():
            raise ValueError(f"give a tolerance for {', '.join(sorted(lacking))}")
        if self.kind == "span" and (lacking := self.tolerance.keys() - self.values.keys()):
            raise ValueError(f"give the bottle's {', '.join(sorted(lacking))} under values")
        if self.schedule and not self.position:
            raise ValueError("a scheduled check needs the position of its valve")
        return self


class ActuatorSettings(Settings):
    """The keys of [[actuator]] that every driver has."""

    model_config = ConfigDict(extra="ignore")  # the other keys are the driver's

    name: Name
    driver: str
    rest: str  # the position at a start, a stop or a failure


class Cell(Settings):
    """The readings that give a gas cell's conditions, and the conditions of the calibration."""

    pressure: str | None = None
    temperature: str | None = None
    calibration_kpa: Positive | None = None
    calibration_c: Annotated[float, Field(gt=-273.15)] | None = None
    range_kpa: Range | None = None
    range_c: Range | None = None
    values: list[str] | None = None  # all numbers, by default

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if (self.pressure is None) != (self.calibration_kpa is None):
            raise ValueError("give pressure and calibration_kpa together")
        if (self.temperature is None) != (self.calibration_c is None):
            raise ValueError("give temperature and calibration_c together")
        return self


class InstrumentSettings(Settings):
    """The keys of [[instrument]] that every driver has."""

    model_config = ConfigDict(extra="ignore")  # the other keys are the driver's

    name: Name
    driver: str
    interval: Seconds = 1.0
    schedule: Crontab | None = None
    stale_after: Positive | None = None
    uncertain_after: Seconds = 60
    value_units: dict[str, Unit] = Field(default_factory=dict)  # where a model or driver has none
    models: list[ExistingFile] = Field(default_factory=list)
    shadow_models: list[ExistingFile] = Field(default_factory=list)
    points: dict[Name, str] = Field(default_factory=dict)  # patterns for the samples' names
    readings: list[str] | None = None  # the instruments whose readings to attach; all by default
    reference: ReferenceSettings | None = None
    cell: Cell | None = None
    water_bands: bool | None = None  # by default, for an XDS with no model of real specimens
    on_demand: bool = False
    replicates: Annotated[int, Field(ge=1, le=100)] = 1
    sampling: SamplingSettings = SamplingSettings()
    stream: list[StreamSettings] = Field(default_factory=list)
    check: list[CheckSettings] = Field(default_factory=list)

    @model_validator(mode="after")
    def _streams_are_points(self) -> Self:
        names = {stream.name: stream.name for stream in self.stream}
        if names and self.points not in ({}, names):
            raise ValueError("the streams are its measuring points. Remove points")
        self.points.update(names)
        return self

    @model_validator(mode="after")
    def _one_pace(self) -> Self:
        if {"interval", "schedule"} <= self.model_fields_set:
            raise ValueError("give interval or schedule, not both")
        if self.on_demand and self.schedule:
            raise ValueError("give on_demand or schedule, not both")
        if self.name == DAEMON:
            raise ValueError(f"the name {DAEMON!r} is taken by the station's own topics")
        return self


class AlarmRule(Settings):
    """One [[alarm]]."""

    name: Name
    instrument: str
    value: str
    kind: Literal["high", "low", "rate", "class"]
    limit: float | None = None  # for a rate: per minute, in either direction
    unit: Unit | None = None  # of the limit and the deadband; the value's own by default
    classes: list[str] = Field(default_factory=list)
    model: str | None = None
    point: str | None = None
    deadband: Annotated[float, Field(ge=0)] = 0
    delay: Seconds = 0
    window: Positive = 60  # seconds over which a rate is taken
    priority: Priority = "high"

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind == "class" and (not self.classes or self.limit is not None or self.unit):
            raise ValueError('a class alarm takes classes, such as ["saturated"], and no limit')
        if self.kind != "class" and (self.limit is None or self.classes):
            raise ValueError(f"a {self.kind} alarm takes a limit, and no classes")
        if self.kind == "rate" and (self.limit or 0) <= self.deadband:
            raise ValueError("a rate's limit counts both directions: make it above the deadband")
        return self


class DerivedSettings(Settings):
    """One [[derived]]."""

    name: ValueName
    instrument: str
    formula: Annotated[str, Field(max_length=500)]
    unit: Unit | None = None


class AverageSettings(Settings):
    """One [[average]]."""

    name: ValueName
    instrument: str
    value: str
    model: str | None = None
    period: Annotated[int, Field(gt=0), AfterValidator(_clock_period)]  # seconds
    min_coverage: Annotated[float, Field(ge=0, le=100)] = 75  # per cent; under it, uncertain


class OutputSettings(Settings):
    """One [[output]]. Its other keys are those of its kind."""

    model_config = ConfigDict(extra="allow")

    kind: Name
    name: Name | None = None  # its kind, by default


class Mqtt(Broker):
    """The table [mqtt]."""

    backlog_rate: Annotated[float, Field(ge=0)] = 300  # records a second; 0 for no limit


class Influx(Server):
    """The table [influx]."""

    ports: ClassVar = {"http": 8086, "https": 8086}

    bucket: Annotated[str, Field(min_length=1)]
    org: str = ""
    token_env: str | None = None
    token_file: StationPath | None = None

    def token(self) -> str | None:
        """Read the token, if the settings name one."""
        token = read_secret(self.token_env, self.token_file)
        if token and not token.isascii():
            raise InputError(
                "the token holds a character that no token has. Copy it without quotes"
            )
        return token


class Web(Settings):
    """The table [web]."""

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65535)] = 8750
    certificate: ExistingFile | None = None  # with `key`, the page is served over TLS
    key: ExistingFile | None = None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("TLS needs both certificate and key")
        return self


class StationSettings(Settings):
    """The station file's tables."""

    station: Identity
    journal: JournalSettings = JournalSettings()
    instrument: Annotated[list[InstrumentSettings], Field(min_length=1)]
    actuator: list[ActuatorSettings] = Field(default_factory=list)
    derived: list[DerivedSettings] = Field(default_factory=list)
    average: list[AverageSettings] = Field(default_factory=list)
    alarm: list[AlarmRule] = Field(default_factory=list)
    mqtt: Mqtt | None = None
    influx: Influx | None = None
    web: Web | None = None
    output: list[OutputSettings] = Field(default_factory=list)

    def model_files(self) -> list[Path]:
        """The files of the live and shadow models, each once."""
        paths = (path for each in self.instrument for path in (*each.models, *each.shadow_models))
        return list(dict.fromkeys(paths))

    def model_file(self, name: str) -> Path:
        """The file of the model that has this name."""
        files = self.model_files()
        found = [path for path in files if path.stem == name]
        if len(found) != 1:
            names = ", ".join(sorted(path.stem for path in files))
            raise InputError(f"{name!r} must name exactly one of the station's models ({names})")
        return found[0]
