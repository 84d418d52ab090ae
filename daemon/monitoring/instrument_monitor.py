"""Follows one instrument's measurements: its alarms, stage changes, drift and health."""

import logging
import time
from dataclasses import dataclass, field
from datetime import datetime

from specvigil.common.quantities import STATUSES, Status, conversion_factor
from specvigil.daemon.catalogue import DERIVED
from specvigil.daemon.events import CheckResult, Event, Health, HealthState, Result, StageChange
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.monitoring.alarms import AlarmBook
from specvigil.daemon.monitoring.averages import Averages
from specvigil.daemon.monitoring.drift import DriftMonitor
from specvigil.daemon.monitoring.process_alarms import ProcessAlarms
from specvigil.daemon.monitoring.sampling_monitor import SamplingMonitor
from specvigil.daemon.monitoring.stages import StageMonitor
from specvigil.daemon.processing.attached_readings import find_reading
from specvigil.daemon.processing.empty_cell import EMPTY
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.processing.models import readings_of
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.records import local_time
from specvigil.daemon.state import POINTS, UNITS
from specvigil.daemon.status import SENSOR_SILENT

log = logging.getLogger(__name__)
QUIET = 600.0  # seconds before the log tells again of one state, which may come and go
REWORD = 5.0  # seconds between health records whose reasons alone differ
SENSOR_GRACE = 5.0  # seconds: at a start, a sensor's first reading may follow the first spectrum
PURGE_FALL = 300.0  # seconds in which purge gas may have brought the values down to zero
FEWEST_DOUBTS = 3  # uncertain results in a row, without which a doubt is not a lasting one


@dataclass
class _PointState:
    """What was last heard from one measuring point. Times are on the monotonic clock."""

    heard_at: float = field(default_factory=time.monotonic)
    current_until: float | None = None  # None until it has given a value
    excused_until: float = 0.0  # after a function check, it has its usual time again
    status: Status | None = None
    reasons: list[str] = field(default_factory=list)
    doubted_since: float = 0.0
    doubts: int = 0  # results in a row that were not good
    old_spectrum: datetime | None = None  # the time of the last one, if it came too late


class InstrumentMonitor:
    """Judges one instrument, on the recorder's thread."""

    def __init__(self, instrument: Instrument, publisher: Publisher, alarms: AlarmBook) -> None:
        self.instrument, self._name = instrument, instrument.name
        self._publisher, self._alarms = publisher, alarms
        self._process_alarms = ProcessAlarms(self._name, alarms)
        self.sampling = SamplingMonitor(instrument, publisher, alarms)
        self._averages = Averages(self._name, publisher, self._process_alarms.apply)
        self.stages = StageMonitor(self._name, publisher)
        self._drift = DriftMonitor(self._name, publisher.journal)
        self._points: dict[str | None, _PointState] = {}
        self._lacking: tuple[float, list[str]] | None = None  # since when, and which readings
        self._logged: dict[str, float] = {}
        self._health: Health | None = None
        self._health_at = 0.0

    def follow(self, instrument: Instrument) -> None:
        """Make the points, alarms and stages match the instrument's settings and models."""
        self.instrument, loaded = instrument, instrument.loaded
        self._needed_readings = loaded.needed_readings
        self._optional_readings = {n for model in loaded.models for n in model.optional_inputs}
        self._rules_read_readings = any(rule.model is None for rule in loaded.rules)
        self._points = {p: self._points.get(p) or _PointState() for p in self._present_points()}
        self._alarms.keep_only(
            lambda alarm: (
                alarm.instrument != self._name
                or alarm.name not in ("stale", "lasting-doubt")
                or alarm.point in self._points
            )
        )
        for point in self._points:
            self._alarms.declare((self._name, "stale", point), "high")
        self._process_alarms.follow(loaded.rules, self._points)
        self._averages.follow(loaded.averages)
        self.stages.follow(loaded, self._points, instrument.runs)
        self.sampling.follow(instrument)
        self._drift.follow(loaded.models)
        self._note_units()
        if not (self._needed_readings or self._optional_readings):
            self._note_lacking([])
        present = self._publisher.present
        for result in present.events(Result, self._name):  # a new or changed rule applies at once
            if self.gives(result) and present.is_current(result) and not result.shadow:
                self._process_alarms.apply(result)

    def _present_points(self) -> list[str | None]:
        """Those of the settings or, where the data name the points, all that have been seen."""
        journal, loaded = self._publisher.journal, self.instrument.loaded
        named = list(loaded.settings.points)
        named_before = POINTS.get(journal.state, self._name) or []
        journal.remember(POINTS.change(self._name, to=named or None))
        if named:
            return [*named]
        seen = [a.point for a in self._alarms if (a.instrument, a.name) == (self._name, "stale")]
        ruled = [rule.point for rule in loaded.rules if rule.point]
        return list(dict.fromkeys([*(p for p in seen if p not in named_before), *ruled])) or [None]

    def _note_units(self) -> None:
        """A reload refuses another unit, but a restart takes the files as it finds them."""
        journal, loaded = self._publisher.journal, self.instrument.loaded
        for entry in loaded.catalogue:
            name, unit = entry.quantity.name, entry.quantity.unit
            if entry.shadow or unit is None:
                continue
            place = (self._name, entry.model or "", name)
            before = UNITS.get(journal.state, *place)
            journal.remember(UNITS.change(*place, to=unit))
            if before and conversion_factor(before, unit) != 1:
                message = (
                    f"{name} is now in {unit}, and was in {before}. "
                    "Check the alarms' limits, and all that reads the value"
                )
                self._alarms.set_built_in(self._name, "unit-changed", message)

    def gives(self, event: Event) -> bool:
        """Whether the instrument, as it is now set up, could have given an event."""
        if isinstance(event, StageChange):
            return self.stages.stands(event)
        if isinstance(event, CheckResult):
            return self.sampling.gives(event)
        if not isinstance(event, Result):
            return True
        catalogue = self.instrument.loaded.catalogue
        models = {entry.model for entry in catalogue if entry.shadow == event.shadow}
        placed = event.purpose is not None or event.point in self._points
        return placed and event.model in (None, *models)

    def is_shown(self, measurement: Measurement) -> bool:
        """Whether a measurement's results become the present of their series."""
        if measurement.purpose:
            return not measurement.out_of_order
        return not (measurement.is_history or self._is_stray(measurement))

    def _is_stray(self, measurement: Measurement) -> bool:
        """A sample of no measuring point, such as a standard."""
        return measurement.spectrum.point is None and bool(self.instrument.loaded.settings.points)

    def observe(self, measurement: Measurement) -> None:
        """Judge a measurement that has just been journalled. Only one of the process counts."""
        if measurement.purpose:
            return
        spectrum, stray = measurement.spectrum, self._is_stray(measurement)
        self._alarms.set_built_in(
            self._name, "sample", "; ".join(spectrum.doubts) if stray else None
        )
        if stray or measurement.out_of_order:
            return
        results = [result for result in measurement.results if not result.shadow]
        for result in results:
            self.stages.observe(result)
        if spectrum.point not in self._points:
            if self.instrument.loaded.settings.points:
                return  # it was measured just before a reload removed its point
            if measurement.named_by_hand and not self.instrument.loaded.settings.on_demand:
                return  # a single sample, and no point that is expected to go on giving values
            self._add_point(spectrum.point)
        point = self._points[spectrum.point]
        point.old_spectrum = measurement.time if measurement.is_history else None
        if measurement.is_history:
            return
        self._averages.observe(results, spectrum.point)
        if len(spectrum.y) and (self._rules_read_readings or not results):
            results.append(readings_of(measurement))
        if EMPTY in spectrum.doubts:
            self._process_alarms.raise_again(PURGE_FALL, EMPTY)
        self._judge_results(results, point)
        self.sampling.observe(measurement)
        if self._needed_readings or self._optional_readings:
            # One that a model can do without has a doubt in its place, if it should be there.
            names = [
                *self._needed_readings,
                *self._optional_readings & spectrum.reading_doubts.keys(),
            ]
            self._note_lacking([n for n in names if not find_reading(spectrum.readings, n)])
        if point.status != "bad":
            point.heard_at, point.current_until = time.monotonic(), measurement.current_until
            self._alarms.set_built_in(self._name, "stale", None, spectrum.point)
        if not (self.instrument.failure or self.instrument.function_check):
            self._publisher.present.measuring.add(self._name)

    def _add_point(self, point: str | None) -> None:
        """The data name a new point. The unnamed one was only a guess, if it never gave a value."""
        self._points[point] = _PointState()
        self._alarms.declare((self._name, "stale", point), "high")
        present = self._publisher.present
        shown = [r for r in present.events(Result, self._name) if r.point is None]
        if point and None in self._points and not (self._points[None].status or shown):
            del self._points[None]
            self._alarms.keep_only(lambda alarm: alarm.key != (self._name, "stale", None))
        self._process_alarms.follow(self.instrument.loaded.rules, self._points)

    def _judge_results(self, results: list[Result], point: _PointState) -> None:
        worst, reasons, lacking = 0, [], []
        for result in results:
            lacking += self._process_alarms.apply(result)
            if result.model != DERIVED:  # a division by zero is no fault of the instrument
                self._drift.observe(result)
                worst = max(worst, STATUSES.index(result.prediction.status))
                reasons += result.prediction.reasons
        point.status = "bad" if lacking else STATUSES[worst]
        point.reasons = reasons or [f"there is no value {n!r} for its alarm" for n in lacking]
        point.doubts = 0 if point.status == "good" else point.doubts + 1
        if point.doubts == 1:
            point.doubted_since = time.monotonic()

    def _note_lacking(self, readings: list[str]) -> None:
        if not readings:
            self._lacking = None
            self._alarms.set_built_in(self._name, SENSOR_SILENT, None)
        else:
            self._lacking = (self._lacking[0] if self._lacking else time.monotonic(), readings)

    def review(self, heartbeat: bool) -> None:
        """Raise what only the passing of time shows, and publish health if it has changed."""
        instrument, alarms = self.instrument, self._alarms
        self.sampling.review()
        if instrument.failure or instrument.function_check:
            self._publisher.present.measuring.discard(self._name)
        else:
            self._publisher.present.measuring.add(self._name)
        self._averages.review(self._points)
        for name, point in self._points.items():
            self._review_silence(name, point)
            self._review_doubt(name, point)
        if (
            self._lacking
            and not instrument.function_check
            and time.monotonic() - self._lacking[0] > SENSOR_GRACE
        ):
            message = f"its results depend on {', '.join(self._lacking[1])}, which has no reading"
            alarms.set_built_in(self._name, SENSOR_SILENT, f"{message}. Check the sensor")
        drifting = bool(self._standing("drift"))
        alarms.set_built_in(self._name, "drift", self._drift.finding(drifting))
        self._review_health(heartbeat)

    def _review_silence(self, name: str | None, point: _PointState) -> None:
        instrument = self.instrument
        until = point.current_until or point.heard_at + instrument.patience(name)
        sample = instrument.sample
        if sample.maintenance or (sample.function_check and not instrument.failure):
            point.excused_until = time.monotonic() + instrument.patience(name)
        if (
            time.monotonic() <= max(until, point.excused_until)
            or instrument.loaded.settings.on_demand
        ):
            return
        cause = instrument.failure or instrument.function_check or self._standing("sample")
        if not cause and point.old_spectrum:
            cause = (
                f"the newest spectrum is from {local_time(point.old_spectrum)}. "
                "If it is new, check the clock of the instrument's computer"
            )
        if not cause and not sample.connected:
            cause = "the valves' position is not known"
        if (
            not cause
            and instrument.loaded.settings.sampling.stream_number
            and sample.stream != name
        ):
            cause = "the plant has not selected this stream"
        if not cause:
            cause = "; ".join(point.reasons) if point.status == "bad" else "nothing arrives"
        message = f"no value for {time.monotonic() - point.heard_at:.0f} s: {cause}"
        self._alarms.set_built_in(self._name, "stale", message, name)

    def _review_doubt(self, name: str | None, point: _PointState) -> None:
        lasted = time.monotonic() - point.doubted_since
        if point.status == "good":
            self._alarms.set_built_in(self._name, "lasting-doubt", None, name)
        elif (
            point.status == "uncertain"
            and not self.instrument.function_check
            and point.doubts >= FEWEST_DOUBTS
            and lasted >= self.instrument.loaded.settings.uncertain_after
        ):
            message = f"no good result for {lasted:.0f} s: {'; '.join(point.reasons)}"
            self._alarms.set_built_in(self._name, "lasting-doubt", message, name)

    def _standing(self, name: str, point: str | None = None) -> str | None:
        return self._alarms.standing((self._name, name, point))

    def _review_health(self, heartbeat: bool) -> None:
        state, reasons = self._judge_health()
        shown, moment = self._health, time.monotonic()
        changed = shown is None or state != shown.state
        reworded = shown and reasons != shown.reasons and moment > self._health_at + REWORD
        if changed and reasons and moment > self._logged.get(state, -QUIET) + QUIET:
            self._logged[state] = moment
            log.info("%s: %s: %s", self._name, state.replace("_", " "), "; ".join(reasons))
        if heartbeat or changed or reworded:
            self._health = Health(self._name, state, reasons, self.instrument.missed_polls)
            self._health_at = moment
            self._publisher.publish(self._health)

    def _judge_health(self) -> tuple[HealthState, list[str]]:
        instrument, points = self.instrument, self._points

        def reasons_for(status: Status) -> list[str | None]:
            return [r for point in points.values() if point.status == status for r in point.reasons]

        started = instrument.loaded.settings.on_demand or any(p.status for p in points.values())
        maintenance = instrument.sample.maintenance
        advice = [instrument.advice, self._standing("drift"), self._standing("reference")]
        findings: tuple[tuple[HealthState, list[str | None]], ...] = (
            ("function_check", [maintenance, instrument.failure] if maintenance else []),
            ("failure", [instrument.failure]),
            ("function_check", [instrument.function_check]),
            ("failure", reasons_for("bad") or [self._standing("stale", p) for p in points]),
            ("function_check", [] if started else ["waiting for the first measurement"]),
            ("out_of_specification", reasons_for("uncertain")),
            ("maintenance_required", [*advice, *self.sampling.advice()]),
        )
        for state, reasons in findings:
            if stated := list(dict.fromkeys(filter(None, reasons))):
                return state, stated
        return "normal", []
