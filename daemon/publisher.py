"""Publishes events: into the journal for delivery in order, and then into the present."""

import logging
from collections.abc import Callable

from specvigil.config.station import DAEMON
from specvigil.daemon.events import Audit, Event, Result
from specvigil.daemon.journal.decoding import decode
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.present import Latest, Present
from specvigil.daemon.records import Record, Series
from specvigil.daemon.state import PRESENT_SERIES, Change

log = logging.getLogger(__name__)
# The kinds whose present outlasts a restart. The monitors issue the others anew.
RESTORED = ("result", "shadow", "reading", "stage", "purge", "check", "nonprocess", "run")
MOST_WITHDRAWN = 200  # series that brokers are still told to remove, at each connection


class Publisher:
    """Gives each event its record. It belongs to the recorder's thread."""

    def __init__(self, journal: Journal, present: Present) -> None:
        self.journal, self.present = journal, present
        self._unshown: dict[Series, Latest] = {}
        saved = PRESENT_SERIES.of_all_instruments(journal.state)
        # Whatever an output may still hold, from earlier runs too.
        self._known = dict.fromkeys((kind, name, subject) for kind, name, subject in saved)

    def restore_present(self) -> None:
        """Show the last results and stages of earlier runs. None of those results is current."""
        self.present.withdrawn.update(self._known)
        sources = {(kind, instrument) for kind, instrument, _ in self._known if kind in RESTORED}
        with JournalReader(self.journal.data_dir) as reader:
            for kind, instrument in sorted(sources):
                for record in reader.latest_of_each_subject(kind, instrument):
                    if record.series in self._known:
                        self.present.show(Latest(decode(record), record._replace(position=0)))

    def publish(self, event: Event) -> None:
        """Journal an event, and make it the present of its series."""
        self._show(event, self._journal(event))

    def publish_result(
        self, result: Result, spectrum: int | None, current_until: float | None
    ) -> None:
        """Number and journal a result. With no `current_until`, it does not become the present."""
        if result.kind == "result":
            result.seq = self.journal.numbering.next()
        record = self._journal(result, spectrum)
        if current_until is not None:
            self._show(result, record, current_until)

    def audit(
        self,
        who: str,
        action: str,
        detail: str,
        instrument: str = DAEMON,
        keep: Change | None = None,
    ) -> None:
        """Log who changed what, in one transaction with the change to the saved state."""
        log.info("%s: %s: %s (%s)", instrument, action, detail, who)
        self.journal.remember(keep or {})
        self._journal(Audit(instrument, who, action, detail))

    def _journal(self, event: Event, spectrum: int | None = None) -> Record:
        body = event.body(self.present.station)
        return self.journal.add(*event.series, event.time, body, spectrum)

    def _show(self, event: Event, record: Record, current_until: float = 0.0) -> None:
        series = record.series
        self._unshown[series] = Latest(event, Record(0, *record[1:]), current_until)
        if series not in self._known:
            self._known[series] = None
            self._save(series, series)

    def _save(self, series: Series, value: Series | None) -> None:
        kind, instrument, subject = series
        self.journal.remember(PRESENT_SERIES.change(instrument, kind, subject, to=value))

    def withdraw(self, series: Series) -> None:
        """Take a series out of the present."""
        self._unshown.pop(series, None)
        self.present.withdraw(series)

    def keep_only(self, belongs: Callable[[Event], bool]) -> None:
        """Withdraw each part of the present that the station no longer has."""
        self.release()
        events = self.present.events(Event)  # type: ignore[type-abstract]
        for event in (*events, *self.present.nonprocess()):
            if not belongs(event):
                self.withdraw(event.series)
        withdrawn = [series for series in self._known if series in self.present.withdrawn]
        for series in withdrawn[:-MOST_WITHDRAWN]:
            del self._known[series]
            self._save(series, None)

    def release(self) -> None:
        """Commit, and only then show, or a crash could take back a number that has been seen."""
        self.journal.commit()
        if self._unshown:
            for latest in self._unshown.values():
                self.present.show(latest)
            self._unshown.clear()
            for listener in self.present.listeners:
                listener.set()
