"""Judges an instrument's health, and raises the alarms for silence and for lasting doubt."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from specvigil.common.quantities import Status
from specvigil.daemon.events import Health, HealthState
from specvigil.daemon.monitoring.alarms import AlarmBook
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.records import local_time

log = logging.getLogger(__name__)
QUIET = 600.0  # seconds before the log tells again of one state, which may come and go
REWORD = 5.0  # seconds between health records whose reasons alone differ
FEWEST_DOUBTS = 3  # uncertain results in a row, without which a doubt is not a lasting one


@dataclass
class PointState:
    """What was last heard from one measuring point. Times are on the monotonic clock."""

    heard_at: float = field(default_factory=time.monotonic)
    current_until: float | None = None  # None until it has given a value
    excused_until: float = 0.0  # after a function check, it has its usual time again
    status: Status | None = None
    reasons: list[str] = field(default_factory=list)
    doubted_since: float = 0.0
    doubts: int = 0  # results in a row that were not good
    old_spectrum: datetime | None = None  # the time of the last one, if it came too late


Points = Mapping[str | None, PointState]


class HealthMonitor:
    """Looks at what was last heard from one instrument's points, on the recorder's thread."""

    def __init__(self, instrument: str, publisher: Publisher, alarms: AlarmBook) -> None:
        self._name, self._publisher, self._alarms = instrument, publisher, alarms
        self._logged: dict[str, float] = {}
        self._health: Health | None = None
        self._health_at = 0.0

    def review_point(self, instrument: Instrument, name: str | None, point: PointState) -> None:
        """Raise a point's `stale` alarm, and raise or clear its `lasting-doubt`."""
        self._review_silence(instrument, name, point)
        self._review_doubt(instrument, name, point)

    def _review_silence(self, instrument: Instrument, name: str | None, point: PointState) -> None:
        sample, moment = instrument.sample, time.monotonic()
        if sample.maintenance or (sample.function_check and not instrument.failure):
            point.excused_until = moment + instrument.patience(name)
        until = point.current_until or point.heard_at + instrument.patience(name)
        if instrument.loaded.settings.on_demand:
            self._alarms.set_built_in(self._name, "stale", None, name)
        elif moment > max(until, point.excused_until):
            cause = self._cause_of_silence(instrument, name, point)
            message = f"no value for {moment - point.heard_at:.0f} s: {cause}"
            self._alarms.set_built_in(self._name, "stale", message, name)

    def _cause_of_silence(self, instrument: Instrument, name: str | None, point: PointState) -> str:
        if cause := instrument.failure or instrument.function_check or self._standing("sample"):
            return cause
        if point.old_spectrum:
            return (
                f"the last spectrum to arrive is from {local_time(point.old_spectrum)}. "
                "If it is new, check the clock of the instrument's computer"
            )
        if not instrument.sample.connected:
            return "the valves' position is not known"
        if instrument.loaded.settings.sampling.stream_number and instrument.sample.stream != name:
            return "the plant has not selected this stream"
        return "; ".join(point.reasons) if point.status == "bad" else "nothing arrives"

    def _review_doubt(self, instrument: Instrument, name: str | None, point: PointState) -> None:
        lasted = time.monotonic() - point.doubted_since
        if point.status == "good":
            self._alarms.set_built_in(self._name, "lasting-doubt", None, name)
        elif (
            point.status == "uncertain"
            and not instrument.function_check
            and point.doubts >= FEWEST_DOUBTS
            and lasted >= instrument.loaded.settings.uncertain_after
        ):
            message = f"no good result for {lasted:.0f} s: {'; '.join(point.reasons)}"
            self._alarms.set_built_in(self._name, "lasting-doubt", message, name)

    def _standing(self, name: str, point: str | None = None) -> str | None:
        return self._alarms.standing((self._name, name, point))

    def review(
        self, instrument: Instrument, points: Points, advice: list[str], heartbeat: bool
    ) -> None:
        """Publish health if it has changed. `advice` is what else needs someone's attention."""
        state, reasons = self._judge(instrument, points, advice)
        shown, moment = self._health, time.monotonic()
        changed = shown is None or state != shown.state
        reworded = shown and reasons != shown.reasons and moment > self._health_at + REWORD
        if changed and reasons and moment > self._logged.get(state, -QUIET) + QUIET:
            self._logged[state] = moment
            log.info("%s: %s: %s", self._name, state.replace("_", " "), "; ".join(reasons))
        if heartbeat or changed or reworded:
            self._health = Health(self._name, state, reasons, instrument.missed_polls)
            self._health_at = moment
            self._publisher.publish(self._health)

    def _judge(
        self, instrument: Instrument, points: Points, advice: list[str]
    ) -> tuple[HealthState, list[str]]:
        def reasons_for(status: Status) -> list[str | None]:
            return [r for point in points.values() if point.status == status for r in point.reasons]

        started = instrument.loaded.settings.on_demand or any(p.status for p in points.values())
        maintenance = instrument.sample.maintenance
        own = [instrument.advice, self._standing("drift"), self._standing("reference")]
        findings: tuple[tuple[HealthState, list[str | None]], ...] = (
            ("function_check", [maintenance, instrument.failure] if maintenance else []),
            ("failure", [instrument.failure]),
            ("function_check", [instrument.function_check]),
            ("failure", reasons_for("bad") or [self._standing("stale", p) for p in points]),
            ("function_check", [] if started else ["waiting for the first measurement"]),
            ("out_of_specification", reasons_for("uncertain")),
            ("maintenance_required", [*own, *advice]),
        )
        for state, reasons in findings:
            if stated := list(dict.fromkeys(filter(None, reasons))):
                return state, stated
        return "normal", []
