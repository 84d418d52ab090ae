"""Follows one instrument's measurements: its alarms, stage changes, drift and health."""

import time

from specvigil.common.quantities import STATUSES, conversion_factor
from specvigil.daemon.catalogue import DERIVED
from specvigil.daemon.events import CheckResult, Event, Result, StageChange
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.monitoring.alarms import AlarmBook
from specvigil.daemon.monitoring.averages import Averages
from specvigil.daemon.monitoring.drift import DriftMonitor
from specvigil.daemon.monitoring.health import HealthMonitor, PointState
from specvigil.daemon.monitoring.process_alarms import ProcessAlarms
from specvigil.daemon.monitoring.sampling_monitor import SamplingMonitor
from specvigil.daemon.monitoring.stages import StageMonitor
from specvigil.daemon.processing.attached_readings import find_reading
from specvigil.daemon.processing.derived import derived_version
from specvigil.daemon.processing.empty_cell import EMPTY
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.processing.models import readings_of
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.state import POINTS, UNITS
from specvigil.daemon.status import SENSOR_SILENT

SENSOR_GRACE = 5.0  # seconds: at a start, a sensor's first reading may follow the first spectrum
PURGE_FALL = 300.0  # seconds in which purge gas may have brought the values down to zero


class InstrumentMonitor:
    """Judges one instrument, on the recorder's thread."""

    def __init__(self, instrument: Instrument, publisher: Publisher, alarms: AlarmBook) -> None:
        self.instrument, self._name = instrument, instrument.name
        self._publisher, self._alarms = publisher, alarms
        self._process_alarms = ProcessAlarms(self._name, alarms)
        self.sampling = SamplingMonitor(instrument, publisher, alarms)
        self._averages = Averages(self._name, publisher, self._judge_average)
        self.stages = StageMonitor(self._name, publisher)
        self._drift = DriftMonitor(self._name, publisher.journal)
        self._points: dict[str | None, PointState] = {}
        self._lacking: tuple[float, list[str]] | None = None  # since when, and which readings
        self._health = HealthMonitor(self._name, publisher, alarms)

    def follow(self, instrument: Instrument) -> None:
        """Make the points, alarms and stages match the instrument's settings and models."""
        self.instrument, loaded = instrument, instrument.loaded
        self._derived_version = derived_version(loaded.derived)
        self._needed_readings = loaded.needed_readings
        self._optional_readings = {n for model in loaded.models for n in model.optional_inputs}
        self._rules_read_readings = any(rule.model is None for rule in loaded.rules)
        self._points = {p: self._points.get(p) or PointState() for p in self._present_points()}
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

    def _judge_average(self, average: Result) -> None:
        """Apply the alarm rules to an average, except in maintenance, when alarms hold."""
        if not self._publisher.present.in_maintenance(self._name):
            self._process_alarms.apply(average)

    def _present_points(self) -> list[str | None]:
        """The points of the settings or, where the data name them, all that have been seen."""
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
        """Raise an alarm for a changed unit. A reload refuses one, but a restart takes it up."""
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
        """Whether a sample is of none of the measuring points, as a standard is."""
        return measurement.spectrum.point is None and bool(self.instrument.loaded.settings.points)

    def _is_of_old_formula(self, result: Result) -> bool:
        """Whether a result was being measured as a reload changed the formulas."""
        return result.model == DERIVED and result.model_version != self._derived_version

    def observe(self, measurement: Measurement) -> None:
        """Judge a measurement that has just been journalled. Only one of the process counts."""
        if measurement.purpose:
            return
        spectrum, stray = measurement.spectrum, self._is_stray(measurement)
        self._alarms.set_built_in(
            self._name, "sample", "; ".join(spectrum.doubts) if stray else None
        )
        if measurement.out_of_order and spectrum.point in self._points:
            self._points[spectrum.point].old_spectrum = measurement.time
        if stray or measurement.out_of_order:
            return
        results = [r for r in measurement.results if not (r.shadow or self._is_of_old_formula(r))]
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
        """Add a point that the data name, and drop the unnamed one if it never gave a value."""
        self._points[point] = PointState()
        self._alarms.declare((self._name, "stale", point), "high")
        present = self._publisher.present
        shown = [r for r in present.events(Result, self._name) if r.point is None]
        if point and None in self._points and not (self._points[None].status or shown):
            del self._points[None]
            self._alarms.keep_only(lambda alarm: alarm.key != (self._name, "stale", None))
        self._process_alarms.follow(self.instrument.loaded.rules, self._points)

    def _judge_results(self, results: list[Result], point: PointState) -> None:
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
            self._health.review_point(instrument, name, point)
        if (
            self._lacking
            and not instrument.function_check
            and time.monotonic() - self._lacking[0] > SENSOR_GRACE
        ):
            message = f"its results depend on {', '.join(self._lacking[1])}, which has no reading"
            alarms.set_built_in(self._name, SENSOR_SILENT, f"{message}. Check the sensor")
        drifting = bool(alarms.standing((self._name, "drift", None)))
        alarms.set_built_in(self._name, "drift", self._drift.finding(drifting))
        self._health.review(instrument, self._points, self.sampling.advice(), heartbeat)
