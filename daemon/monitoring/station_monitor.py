"""The daemon's own counts and alarms: its outputs, its backlog, and whatever it had to drop."""

import time
from typing import Any

from specvigil.config.station import DAEMON
from specvigil.daemon.events import Counts, SinkCounts
from specvigil.daemon.journal import format
from specvigil.daemon.journal.retention import Retention
from specvigil.daemon.monitoring.alarms import STATION_ALARMS, AlarmBook
from specvigil.daemon.outputs.delivery import Delivery
from specvigil.daemon.outputs.runner import Runner
from specvigil.daemon.outputs.running import RunningOutputs
from specvigil.daemon.publisher import Publisher

OUTPUT_ALARM_ENDINGS = ("", "-refused", "-warning")  # after its name, in the names of its alarms
BEHIND = 5000  # records, which is more than a sink takes at once
LINK_GRACE = 3.0  # seconds: a server that restarts needs no operator
STEADY = 5.0  # seconds of writing, since a nearly full disk takes some writes and not others
QUIET = 24 * 3600.0  # seconds without dropping, after which the journal is no longer short of room
REPEAT_NORMAL = 3600.0  # seconds between records of the alarms that are normal
DROPS = ("dropped_spectra", "dropped_records", "dropped_undelivered", "damaged_records")
REPORTED = "counts/reported"  # the saved state's key for the drops that alarms have told of


class StationMonitor:
    """Judges the journal and the outputs, on the recorder's thread."""

    def __init__(
        self, publisher: Publisher, alarms: AlarmBook, retention: Retention, outputs: RunningOutputs
    ) -> None:
        self.retention = retention
        self.outpaced = False  # whether a sink that works is falling behind
        self._publisher, self._journal = publisher, publisher.journal
        self._alarms, self._outputs = alarms, outputs
        self._dropped_at = self._failed_at = time.monotonic()
        self._up_at = dict.fromkeys(outputs.runners, time.monotonic())
        self._repeat_normal_at = time.monotonic() + REPEAT_NORMAL
        own = {name + ending for name in outputs.runners for ending in OUTPUT_ALARM_ENDINGS}
        own |= STATION_ALARMS.keys()
        alarms.keep_only(lambda alarm: alarm.instrument != DAEMON or alarm.name in own)
        self._reported: dict[str, int] = self._journal.state.get(REPORTED) or self._drops()
        self._report_start()

    def _report_start(self) -> None:
        """Report a restore or damage, and take its mark off the journal in the same transaction."""
        journal, audit = self._journal, self._publisher.audit
        if made := journal.state.get(format.BACKUP):
            backup = f"the backup of {made}" if isinstance(made, str) else "a backup"
            detail = f"the journal is {backup}. Numbers go on from {journal.numbering.last + 1}"
            audit(DAEMON, "restore", detail, keep={format.BACKUP: None})
        if damage := journal.state.get(format.DAMAGE):
            audit(DAEMON, "salvage", damage, keep={format.DAMAGE: None})
            self._alarm("journal-damaged", damage)
            self._reported["damaged_records"] = journal.counts["damaged_records"]
        journal.remember({REPORTED: self._reported})

    def _drops(self) -> dict[str, int]:
        return {name: self._journal.counts[name] for name in DROPS}

    def counts(self, missed_polls: int) -> Counts:
        """The station's counters at this moment. Any thread may ask."""
        journal = self._journal
        totals = {"results": journal.numbering.last, "journal_bytes": self.retention.last_size}
        totals["missed_polls"] = missed_polls
        totals |= {name: journal.counts[name] for name in (*DROPS, "unusable_samples")}
        sinks = {
            name: SinkCounts(delivery.connected, delivery.backlog, delivery.cursor.set_aside)
            for name, delivery in self._outputs.deliveries().items()
        }
        return Counts(DAEMON, totals, sinks)

    def review(self, heartbeat: bool) -> None:
        """Raise and clear the station's own alarms, and at a heartbeat repeat what stands."""
        for name, runner in self._outputs.runners.copy().items():
            self._review_output(name, runner)
        deliveries = self._outputs.deliveries()
        for name, delivery in deliveries.items():
            self._review_delivery(name, delivery)
        unpaced = (d for d in deliveries.values() if d.connected and not d.pace.holds_back)
        self.outpaced = any(delivery.backlog > BEHIND for delivery in unpaced)
        self._review_journal()
        if heartbeat:
            self._publisher.publish(self._publisher.present.counts())
            repeat_all = time.monotonic() >= self._repeat_normal_at
            if repeat_all:
                self._repeat_normal_at = time.monotonic() + REPEAT_NORMAL
            for alarm in self._alarms:
                if (
                    repeat_all or alarm.state != "normal"
                ):  # so that a query of recent times finds it
                    self._publisher.publish(alarm.event())

    def _review_output(self, name: str, runner: Runner[Any]) -> None:
        if runner.connected:
            self._up_at[name] = time.monotonic()
            self._alarms.set((DAEMON, name, None), "high", None)
        elif runner.problem and time.monotonic() - self._up_at[name] > LINK_GRACE:
            self._alarms.set((DAEMON, name, None), "high", runner.problem)
        self._alarms.set((DAEMON, f"{name}-warning", None), "high", runner.output.warning)

    def _review_delivery(self, name: str, delivery: Delivery) -> None:
        message = None
        if delivery.cursor.set_aside:
            message = (
                f"the server refuses records ({delivery.refusal}). They are kept and offered again"
            )
        self._alarms.set((DAEMON, f"{name}-refused", None), "medium", message)
        if damaged := delivery.newly_damaged():
            self._journal.count("damaged_records", damaged)

    def _review_journal(self) -> None:
        journal = self._journal
        if journal.failure:
            self._failed_at = time.monotonic()
            self._alarm("journal", f"cannot write the journal: {journal.failure}")
        elif time.monotonic() - self._failed_at > STEADY:
            self._alarm("journal", None)
        drops = self._drops()
        new = {name for name in DROPS if drops[name] > self._reported[name]}
        if new:
            self._reported = drops
            journal.remember({REPORTED: drops})
        if "dropped_undelivered" in new:
            message = "records were dropped before they were delivered, for lack of room"
            self._alarm("records-lost", message)
        if "damaged_records" in new:
            message = "damaged records in the journal could not be delivered. Check the disk"
            self._alarm("journal-damaged", message)
        if new & {"dropped_spectra", "dropped_records"}:
            self._dropped_at = time.monotonic()
            message = "history is dropped before its age, for lack of room. Raise max_size_mb"
            self._alarm("journal-room", message + ", or shorten keep_spectra_days")
        elif time.monotonic() - self._dropped_at > QUIET:
            self._alarm("journal-room", None)

    def _alarm(self, name: str, message: str | None) -> None:
        self._alarms.set_built_in(DAEMON, name, message)
