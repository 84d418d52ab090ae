"""One instrument while the daemon runs: its condition, and what it makes of each spectrum."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np
from apscheduler.triggers.cron import CronTrigger

from specvigil.analysis.model import Model
from specvigil.analysis.prediction import Prediction
from specvigil.common.errors import InputError
from specvigil.daemon import memory
from specvigil.daemon.loading import InstrumentPlan
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.cell import Readings, analyse
from specvigil.daemon.processing.references import NoReferenceError, References
from specvigil.daemon.records import now, printable, stamp
from specvigil.drivers.driver import InstrumentError
from specvigil.spectra.spectrum import Spectrum

FOLDER_PATIENCE = 900.0  # seconds; how often an operator scans is not ours to know
TICK = timedelta(seconds=1)


class Outcome(NamedTuple):
    model: Model
    shadow: bool
    prediction: Prediction


@dataclass(slots=True)
class Measurement:
    """Everything about one spectrum that goes into the journal, in one transaction."""

    instrument: str
    time: datetime
    spectrum: Spectrum
    outcomes: list[Outcome] = field(default_factory=list)
    remember: dict[str, object] = field(default_factory=dict)
    late: bool = False  # a file older than one already taken: history, not the present

    def readings(self) -> Prediction:
        """The readings as values in their own right."""
        doubts, values = list(self.spectrum.doubts), dict(self.spectrum.readings)
        return Prediction("uncertain" if doubts else "good", doubts, values)


class Instrument:
    """Its poller's thread writes, and others read."""

    def __init__(self, plan: InstrumentPlan, readings: RecentReadings) -> None:
        self.plan = plan  # replaced whole on a reload, so that models change between spectra
        self.name = plan.settings.name
        self.failure: str | None = None
        self.function_check: str | None = None
        self.advice: str | None = None
        self.missed_polls = 0
        self.poll_seconds: float | None = None  # how long the last acquisition took
        self.latest: dict[str | None, Spectrum] = {}  # by measuring point
        self._readings = readings
        readings.expect(self.name, plan.wiring.readings)
        schedule = plan.settings.schedule
        self.trigger = CronTrigger.from_crontab(schedule) if schedule else None
        self.restore({})

    def restore(self, state: Mapping[str, Any]) -> None:
        kept = memory.recall(state, self.name, "reference", memory.spectrum_from_json)
        self.references = References(
            self.plan.settings.reference,
            self.plan.wiring.driver.takes,
            {kind: spectrum for (kind,), spectrum in kept.items()},
        )
        dry = memory.recall(state, self.name, "dry", memory.spectrum_from_json)
        self.dry = {point: dry[point, count] for point, count in sorted(dry)}
        self._dry_count = len(dry)
        self._newest = memory.recall(state, self.name, "newest")
        earlier = memory.recall(state, self.name, "earlier")
        self._earlier = {point: rows for (point,), rows in earlier.items()}

    def period(self, after: datetime, polls: int = 1) -> float:
        """Seconds from a moment to the next poll, or to a later one."""
        if self.trigger is None:
            return polls * max(self.plan.settings.interval, self.poll_seconds or 0)
        moment = after
        for _ in range(polls):
            # In UTC: adding to a local time forgets which of a repeated hour it is in.
            moment = self.trigger.get_next_fire_time(None, moment.astimezone(UTC) + TICK)
        return moment.timestamp() - after.timestamp()

    def patience(self) -> float:
        """Seconds of silence after which the latest value is stale."""
        if self.plan.settings.stale_after:
            return self.plan.settings.stale_after
        if self.poll_seconds is None and not self.failure:
            least = 60.0  # it has yet to show how long it takes
        else:
            least = 5.0 + (self.poll_seconds or 0)
        least = FOLDER_PATIENCE if self.plan.wiring.driver.drains else least
        return max(least, self.period(now(), 3))

    def measure(self, given: Spectrum) -> Measurement:
        plan = self.plan
        spectrum, time = self._tidy(given)
        measurement = Measurement(self.name, time, spectrum)
        if given.bookmark:
            name, value = given.bookmark
            measurement.remember[memory.key(self.name, "bookmark", name)] = value or None
        doubts: dict[str, tuple[str, ...]] = {}
        if len(spectrum.y):
            attached, doubts = self._readings.at(time, plan.settings.readings)
            if attached:
                spectrum.readings = {**attached, **spectrum.readings}
        else:
            self._readings.add(self.name, time, 1.5 * self.period(time) + 2, spectrum)
        refusal = None
        try:
            measurement.spectrum = spectrum = self.references.apply(spectrum)
        except NoReferenceError as error:
            refusal = f"{error}. Take one with `specvigil reference`"
        if plan.wiring.driver.drains:
            self._judge_lateness(measurement)
        if not measurement.late:
            self.latest[spectrum.point] = spectrum
        cell, dry = plan.settings.cell, self.dry.get(spectrum.point or "")
        earlier = self._history(measurement)
        for shadow, models in ((False, plan.models), (True, plan.shadows)):
            for model in models:
                if refusal:
                    prediction = Prediction("bad", [refusal])
                else:
                    prediction = analyse(model, spectrum, cell, dry, earlier)
                used = (*model.inputs, *((cell.pressure, cell.temperature) if cell else ()))
                for name in doubts.keys() & used:
                    prediction.doubt(f"{name}: {'; '.join(doubts[name])}")
                measurement.outcomes.append(Outcome(model, shadow, prediction))
        return measurement

    def fall_silent(self) -> None:
        """A poll found nothing, so its earlier readings no longer stand."""
        self._readings.end(self.name, now())

    def _judge_lateness(self, measurement: Measurement) -> None:
        """Times in the future are not believed, or all that follow would be late."""
        point, time, present = (
            measurement.spectrum.point or "",
            measurement.time.timestamp(),
            now().timestamp(),
        )
        measurement.late = time < self._newest.get((point,), 0) <= present
        if not measurement.late:
            self._newest[point,] = newest = min(time, present)
            measurement.remember[memory.key(self.name, "newest", point)] = newest

    def _tidy(self, given: Spectrum) -> tuple[Spectrum, datetime]:
        """A copy that the journal can hold, whatever a driver or a file has put in it."""
        x, y = np.asarray(given.x, float), np.asarray(given.y, float)
        if x.ndim != 1 or x.shape != y.shape:
            raise InstrumentError(f"the driver gave {y.size} values for {x.size} channels")
        time, doubts = given.time or now(), tuple(given.doubts)
        if not 1970 < time.year < 2200:
            time, doubts = now(), (*doubts, f"its own time, in the year {time.year}, is impossible")
        time = time if time.tzinfo else time.astimezone()
        name, point = printable(given.id), printable(given.point)
        if (points := self.plan.settings.points) and point not in points:
            sample = (point or name or "").strip().casefold()
            matches = [
                p for p, pattern in points.items() if fnmatchcase(sample, pattern.casefold())
            ]
            point = matches[0] if len(matches) == 1 else None
            if point is None:
                doubts += (f"the sample name {name!r} fits {len(matches)} measuring points",)
        readings = {
            key: value if isinstance(value, str) else float(value)
            for key, value in given.readings.items()
            if isinstance(value, str) or math.isfinite(value)
        }
        kind = given.unit, given.signal, given.percent
        return Spectrum(
            x, y, *kind, time, name, point, readings, tuple(dict.fromkeys(doubts)), given.exposure
        ), time

    def _history(self, measurement: Measurement) -> list[Readings]:
        """The rows before this one. After a gap they are not "one poll ago", so none are given."""
        lags = max((model.lags for model in (*self.plan.models, *self.plan.shadows)), default=0)
        if not lags:
            return []
        point, time = measurement.spectrum.point or "", measurement.time
        past = self._earlier.get(point, {"time": stamp(time), "rows": []})
        then = datetime.fromisoformat(past["time"])
        gap, period = (time - then).total_seconds(), self.period(then)
        if self.plan.wiring.driver.drains or self.plan.settings.points:
            steady = 0 <= gap <= self.patience()
        else:
            steady = abs(gap - period) <= period / 2 + 2
        rows: list[Readings] = past["rows"] if steady else []
        kept = [*rows, measurement.spectrum.readings][-lags:]
        self._earlier[point] = {"time": stamp(time), "rows": kept}
        measurement.remember[memory.key(self.name, "earlier", point)] = self._earlier[point]
        return rows

    def take_dry(self, point: str | None) -> tuple[str, Spectrum]:
        """Make a point's latest spectrum its dry one. Earlier ones stay, for replays."""
        spectrum = self.latest.get(point)
        if spectrum is None or not len(spectrum.y):
            seen = ", ".join(filter(None, self.latest))
            raise InputError(
                f"{self.name} has no spectrum yet{f' at {point!r}' if point else ''}. "
                + (f"Name a point of: {seen}" if seen else "Wait for one")
            )
        if spectrum.doubts:
            raise InputError(f"the latest spectrum is in doubt: {'; '.join(spectrum.doubts)}")
        self.dry[point or ""] = spectrum
        self._dry_count += 1
        return memory.key(self.name, "dry", point or "", f"{self._dry_count:06}"), spectrum
