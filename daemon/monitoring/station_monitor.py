"""The daemon's own counts and alarms: its links, its backlog, and whatever it had to drop."""

import time
from collections.abc import Mapping

from specvigil.config.station import DAEMON, Priority
from specvigil.daemon.journal.retention import Keeper
from specvigil.daemon.outputs.delivery import Delivery
from specvigil.daemon.processing.pipeline import Instrument
from specvigil.daemon.publisher import Bulletin
from specvigil.daemon.records import Body

BEHIND = 5000  # records, which is more than a sink takes at once
LINK_GRACE = 3.0  # seconds: a server that restarts needs no operator
STEADY = 5.0  # seconds of writing, since a nearly full disk takes some writes and not others
QUIET = 24 * 3600.0  # seconds without dropping, after which the journal is no longer short of room
DROPS = ("dropped_spectra", "dropped_records", "dropped_undelivered", "damaged_records")


class Upkeep:
    """Belongs to the recorder's thread, though any may ask for `counts`."""

    def __init__(
        self,
        bulletin: Bulletin,
        keeper: Keeper,
        deliveries: Mapping[str, Delivery],
        instruments: Mapping[str, Instrument],
    ) -> None:
        self.keeper = keeper
        self._bulletin, self._journal = bulletin, bulletin.journal
        self._deliveries, self._instruments = deliveries, instruments
        self._seen = self._journal.counts.copy()
        self._dropped_at = self._failed_at = time.monotonic()
        self._damage_counted = dict.fromkeys(deliveries, 0)
        self._up_at = dict.fromkeys(deliveries, time.monotonic())
        self._size, self._roll_call_at = 0, 0.0
        for key in list(bulletin.alarms.alarms):
            link = key[1].removesuffix("-refused")
            if key[0] == DAEMON and link in ("mqtt", "influx") and link not in deliveries:
                bulletin.remove_alarm(key)

    def _alarm(
        self, name: str, priority: Priority, message: str | None, latched: bool = False
    ) -> None:
        self._bulletin.alarms.set((DAEMON, name, None), priority, message, latched)

    def counts(self) -> Body:
        journal = self._journal
        counts: Body = {"results": journal.sequence.last, "journal_bytes": self._size}
        counts["missed_polls"] = sum(i.missed_polls for i in list(self._instruments.values()))
        counts |= {name: journal.counts[name] for name in (*DROPS, "unusable_samples")}
        for name, delivery in self._deliveries.items():
            counts[f"{name}_connected"] = int(delivery.connected)
            counts[f"{name}_backlog"] = delivery.backlog
            counts[f"{name}_rejected"] = delivery.cursor.set_aside
        return counts

    def outpaced(self) -> bool:
        """Whether a server that works is falling behind."""
        return any(d.connected and d.backlog > BEHIND for d in self._deliveries.values())

    def review(self, heartbeat: bool) -> None:
        self._size = self.keeper.size()
        for name, delivery in self._deliveries.items():
            self._review_link(name, delivery)
        self._review_journal()
        if heartbeat:
            self._bulletin.issue("counts", DAEMON, "", self.counts())
            if (
                self._roll_call_at
                and "mqtt" in self._deliveries
                and self._deliveries["mqtt"].connected
            ):
                self._bulletin.forget_withdrawn()
            hourly = time.monotonic() >= self._roll_call_at
            self._roll_call_at = time.monotonic() + 3600 if hourly else self._roll_call_at
            for alarm in self._bulletin.alarms.alarms.values():
                if hourly or alarm.state != "normal":  # so that a query of recent times finds it
                    self._bulletin.issue_alarm(alarm)

    def _review_link(self, name: str, delivery: Delivery) -> None:
        if delivery.connected:
            self._up_at[name] = time.monotonic()
            self._alarm(name, "high", None)
        elif delivery.problem and time.monotonic() - self._up_at[name] > LINK_GRACE:
            self._alarm(name, "high", delivery.problem)
        refusal = (
            f"the server refuses records ({delivery.refusal}). They are kept and offered again"
        )
        self._alarm(f"{name}-refused", "medium", refusal if delivery.cursor.set_aside else None)
        if damaged := delivery.reader.damaged - self._damage_counted[name]:
            self._damage_counted[name] += damaged
            self._journal.count("damaged_records", damaged)

    def _review_journal(self) -> None:
        journal = self._journal
        failure = (
            journal.failure and f"cannot write the journal: {journal.failure}. Free some space"
        )
        if failure:
            self._failed_at = time.monotonic()
        if failure or time.monotonic() - self._failed_at > STEADY:
            self._alarm("journal", "high", failure)
        new = {name for name in DROPS if journal.counts[name] > self._seen[name]}
        for name in new:
            self._seen[name] = journal.counts[name]
        if "dropped_undelivered" in new:
            message = "records were dropped before they were delivered, for lack of room"
            self._alarm("records-lost", "high", message, latched=True)
        if "damaged_records" in new:
            message = "damaged records in the journal could not be delivered. Check the disk"
            self._alarm("journal-damaged", "high", message, latched=True)
        if new & {"dropped_spectra", "dropped_records"}:
            self._dropped_at = time.monotonic()
            message = "history is dropped before its age, for lack of room. Raise max_size_mb"
            self._alarm("journal-room", "low", message + ", or shorten keep_spectra_days")
        elif time.monotonic() - self._dropped_at > QUIET:
            self._alarm("journal-room", "low", None)
