"""Moves one sink's cursor along the journal."""

import logging
import threading
import time
from collections.abc import Sequence

from specvigil.common.errors import InputError
from specvigil.daemon.host.backoff import Backoff
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.outputs.output import RefusedError, Sink, UnavailableError
from specvigil.daemon.records import Record

log = logging.getLogger(__name__)
IDLE = 0.1  # seconds between looks at a link that has nothing to carry
RETRY_SET_ASIDE = 60.0


class Delivery:
    """A record that the server refuses is set aside, kept, and offered again until it is taken."""

    def __init__(self, sink: Sink, journal: Journal) -> None:
        self.sink = sink
        self.cursor = journal.cursors[sink.name]
        self.connected = False
        self.problem: str | None = None  # why the server cannot be used
        self.refusal: str | None = None  # the server's last objection to a record
        self.reader = JournalReader(journal.data_dir)
        self._journal = journal
        self._finishing = threading.Event()
        self._backoff = Backoff(longest=5)
        self._retry_at = 0.0
        self._retried_to = 0
        self._refusing = False  # the last batch was refused whole

    @property
    def backlog(self) -> int:
        return max(0, self._journal.position - self.cursor.position)

    def finish(self) -> None:
        """Deliver what is left, if the server is there, and end."""
        self._finishing.set()
        self.cursor.wake.set()

    def run(self) -> None:
        with self.reader:
            while True:
                last_try = self._finishing.is_set()
                try:
                    self.sink.connect()
                    self._retry_at = self._retried_to = 0
                    self._deliver()
                    return
                except (UnavailableError, InputError, OSError) as error:
                    if str(error) != self.problem:
                        log.warning("%s: %s", self.sink.name, error)
                    self.connected, self.problem = False, str(error)
                    asked = error.retry_after if isinstance(error, UnavailableError) else 0
                finally:
                    self.sink.close()
                if last_try or (self._finishing.wait(max(asked, self._backoff.next())) and asked):
                    return

    def _deliver(self) -> None:
        while True:
            finishing = self._finishing.is_set()
            self.cursor.wake.clear()
            records = self._next()
            due = time.monotonic() >= self._retry_at
            if self.cursor.set_aside and (due or (self._refusing and records)):
                self._retry_set_aside()
            refused = self._send(records)
            if records:
                self._refusing = len(refused) == len(records)
                self._journal.confirm(self.sink.name, records[-1].position, refused, [])
                self._working()
            if len(records) < self.sink.batch:
                if finishing:
                    self._send([])
                    return
                if records and (self.sink.linger or self._refusing):
                    self._finishing.wait(1 if self._refusing else self.sink.linger)
                self.cursor.wake.wait(IDLE)

    def _working(self) -> None:
        if not self.connected:
            log.info("%s: connected", self.sink.name)
            self.connected, self.problem = True, None
            self._backoff.reset()

    def _next(self) -> list[Record]:
        position, tail = self.cursor.position, self._journal.tail()
        if not tail or position + 1 < tail[0].position:
            older = self.reader.after(position, self.sink.batch)
            # After a full disk, the journal has a gap where only the tail has records.
            older = [record for record in older if not tail or record.position < tail[0].position]
            if older or not tail:
                return older
        start = max(0, position + 1 - tail[0].position)
        return tail[start : start + self.sink.batch]

    def _send(self, records: Sequence[Record]) -> dict[int, str]:
        """Halve a refused batch until the records at fault stand alone. Resending is harmless."""
        try:
            refused = self.sink.write(records)
        except RefusedError as error:
            if len(records) > 1:
                half = len(records) // 2
                return self._send(records[:half]) | self._send(records[half:])
            refused = {record.position: str(error) for record in records}
        if refused:
            self.refusal = next(iter(refused.values()))
        return refused

    def _retry_set_aside(self) -> None:
        """Go on while the server takes some. Starting with one keeps a steady refusal cheap."""
        self._retry_at = time.monotonic() + RETRY_SET_ASIDE
        position, count = (0, 1) if self._refusing else (self._retried_to, 20)
        while records := self.reader.set_aside(self.sink.name, position, count):
            refused = self._send(records)
            taken = [record.position for record in records if record.position not in refused]
            self._journal.confirm(self.sink.name, self.cursor.position, {}, taken)
            position, count = records[-1].position, self.sink.batch
            if not taken:
                self._retried_to = position  # next time, look past these
                return
        self._retried_to = 0
