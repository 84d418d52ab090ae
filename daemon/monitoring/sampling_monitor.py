"""Follows one instrument's maintenance, its plant's contacts and the outcomes of its checks."""

import time
from collections.abc import Sequence

from specvigil.daemon.events import CheckResult, MaintenanceChange
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.monitoring.alarms import Alarm, AlarmBook
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.processing.sampling import NO_FLOW, SAMPLE_FAULT, sample_faults
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.records import local_time, now
from specvigil.daemon.state import ABSENCES, AWAITING_SAMPLE, MAINTENANCE

COMMAND, CONTACT = "command", "contact"  # each can hold an instrument in maintenance by itself
FAILED, INCOMPLETE = "check-failed", "check-incomplete"


class SamplingMonitor:
    """Keeps the journal, the alarms and the sample's state in step, on the recorder's thread."""

    def __init__(self, instrument: Instrument, publisher: Publisher, alarms: AlarmBook) -> None:
        self._instrument, self._name = instrument, instrument.name
        self._publisher, self._alarms = publisher, alarms
        state, loaded = publisher.journal.state, instrument.loaded
        saved = MAINTENANCE.entries(state, self._name)
        self._requests = {source: request for (source,), request in saved.items()}
        self._checking_since: float | None = None
        instrument.sample.absences = ABSENCES.get(state, self._name) or []
        instrument.sample.stopped = any(
            alarm.active and alarm.instrument == self._name
            for alarm in alarms
            if alarm.name in (NO_FLOW, SAMPLE_FAULT)
        )
        if AWAITING_SAMPLE.get(state, self._name):  # nothing says how much of the wait is left
            instrument.sample.await_sample(max(loaded.settle, loaded.settle_after_reference))
        self._show_maintenance("daemon")

    def follow(self, instrument: Instrument) -> None:
        """Drop the alarms of the contacts, positions and checks that the station no longer has."""
        self._instrument, loaded = instrument, instrument.loaded
        sampling, points = loaded.settings.sampling, loaded.settings.points
        checks = {bottle.name for bottle in loaded.bottles}

        def is_wanted(alarm: Alarm) -> bool:
            if alarm.instrument != self._name:
                return True
            if alarm.name in (NO_FLOW, SAMPLE_FAULT):
                contact = sampling.flow if alarm.name == NO_FLOW else sampling.fault
                return bool(contact) and (not points or alarm.point in points)
            if alarm.name == "actuator-failed":
                return alarm.point in loaded.positions
            return alarm.name not in (FAILED, INCOMPLETE) or alarm.point in checks

        self._alarms.keep_only(is_wanted)
        if not sampling.maintenance:
            self.set_maintenance(False, "the station file", CONTACT)
        self._doubt_failed_checks()

    def gives(self, result: CheckResult) -> bool:
        """Whether the instrument still has the check and the value that a result is of."""
        return any(
            (bottle.name, value.name) == (result.name, result.target)
            for bottle in self._instrument.loaded.bottles
            for value in bottle.values
        )

    def set_maintenance(self, on: bool, who: str, source: str = COMMAND) -> str:
        """Begin or end maintenance, and say how the instrument then stands."""
        if on != (source in self._requests):
            if on:
                self._requests[source] = {"who": who, "since": time.time(), "at": local_time(now())}
            else:
                del self._requests[source]
            keep = MAINTENANCE.change(self._name, source, to=self._requests.get(source))
            keep |= AWAITING_SAMPLE.change(self._name, to=True)
            self._show_maintenance(who)
            self._save_absences()
            self._publisher.audit(who, "maintenance", "on" if on else "off", self._name, keep)
            if not self._instrument.loaded.settings.on_demand:  # which would not measure again
                self._expire_values()
        sample = self._instrument.sample
        if sample.maintenance:
            return f"{self._name} is {'' if on else 'still '}{sample.maintenance}"
        wait = f". Values resume in {sample.flush_left:.0f} s" if sample.flush_left >= 1 else ""
        return f"{self._name} is in service{wait}"

    def _save_absences(self) -> None:
        sample = self._instrument.sample
        if self._instrument.loaded.driver.type.drains and sample.note_absence():
            self._publisher.journal.remember(ABSENCES.change(self._name, to=sample.absences))

    def _expire_values(self) -> None:
        """Make the earlier values no longer current, so that they cannot come back."""
        self._publisher.release()
        self._publisher.present.expire(self._name)

    def _show_maintenance(self, who: str) -> None:
        instrument, reason = self._instrument, None
        if request := next(iter(self._requests.values()), None):
            who = request["who"]
            reason = f"in maintenance since {request['at']}, by {who}"
        instrument.sample.set_maintenance(reason, instrument.loaded.settle)
        if reason:
            self._publisher.present.measuring.discard(self._name)
        self._publisher.publish(MaintenanceChange(self._name, bool(reason), who))

    def observe(self, measurement: Measurement) -> None:
        """Raise or clear the contacts' alarms, by a measurement of the process."""
        settings, spectrum = self._instrument.loaded.settings.sampling, measurement.spectrum
        if settings.readings:
            for alarm, message in sample_faults(settings, spectrum).items():
                self._alarms.set_built_in(self._name, alarm, message, spectrum.point)

    def review(self) -> None:
        """Follow the plant's maintenance contact, and remind of a function check that goes on."""
        instrument, journal = self._instrument, self._publisher.journal
        settings = instrument.loaded.settings.sampling
        if settings.maintenance:
            contact = instrument.reading_now(settings.maintenance)
            if contact is not None:
                self.set_maintenance(bool(contact), f"the contact {settings.maintenance}", CONTACT)
        self._save_absences()
        reason, reminder = instrument.function_check, None
        if reason:
            self._checking_since = self._checking_since or time.monotonic()
            saved = (time.time() - request["since"] for request in self._requests.values())
            lasted = max([time.monotonic() - self._checking_since, *saved])
            if lasted > settings.remind_after:
                reminder = f"no process value for {lasted / 3600:.1f} hours: {reason}"
        else:
            self._checking_since = None
            if AWAITING_SAMPLE.get(journal.state, self._name):
                journal.remember(AWAITING_SAMPLE.change(self._name, to=None))
        self._alarms.set_built_in(self._name, "long-maintenance", reminder)

    def report_check(self, results: Sequence[CheckResult], who: str) -> None:
        """Publish one check's results. One that was not completed leaves a failure standing."""
        name, outcomes = results[0].name, {result.outcome for result in results}
        for result in results:
            self._publisher.publish(result)
        if "incomplete" in outcomes:
            outcome = f"the check {name} was not completed: {results[0].message}"
            self._alarms.set_built_in(self._name, INCOMPLETE, outcome, name)
        else:
            failures = "; ".join(r.message for r in results if r.outcome == "failed")
            outcome = f"the check {name} " + (f"failed: {failures}" if failures else "passed")
            self._alarms.set_built_in(self._name, INCOMPLETE, None, name)
            self._alarms.set_built_in(self._name, FAILED, outcome if failures else None, name)
        self._publisher.audit(who, "check", outcome, self._name)
        if "failed" in outcomes:
            self._expire_values()
        self._doubt_failed_checks()

    def _doubt_failed_checks(self) -> None:
        self._instrument.sample.doubts = tuple(
            f"the check {bottle.name} has failed, and has not passed since"
            for bottle in self._instrument.loaded.bottles
            if self._alarms.standing((self._name, FAILED, bottle.name))
        )

    def advice(self) -> list[str]:
        """The faults of the valves and checks that need someone to see to them."""
        loaded = self._instrument.loaded
        keys = [(self._name, "actuator-failed", position) for position in sorted(loaded.positions)]
        keys += [(self._name, INCOMPLETE, bottle.name) for bottle in loaded.bottles]
        return list(filter(None, map(self._alarms.standing, keys)))
