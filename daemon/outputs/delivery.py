"""Moves one sink's cursor along the journal."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from typing import Any

from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.outputs.output import RefusedError, Sink
from specvigil.daemon.outputs.runner import JournalReadError, Runner
from specvigil.daemon.records import Record

IDLE = 0.1  # seconds between looks at a link that has nothing to carry
RETRY_SET_ASIDE = 60.0


class Delivery(Runner[Sink[Any]]):
    """Delivers records in order. One that is refused is set aside, and offered again later."""

    def __init__(self, name: str, sink: Sink[Any], journal: Journal) -> None:
        self.cursor = journal.cursors[name]
        super().__init__(name, sink, self.cursor.wake)
        self.refusal: str | None = None  # the server's last objection to a record
        self._journal, self._reader = journal, JournalReader(journal.data_dir)
        self._damage_reported = 0
        self._retry_at = 0.0
        self._retried_to = 0
        self._refusing = False  # the last batch was refused whole

    @property
    def backlog(self) -> int:
        """The records that it has yet to reach."""
        return max(0, self._journal.position - self.cursor.position)

    def newly_damaged(self) -> int:
        """How many damaged records it has passed over since it was last asked."""
        before, self._damage_reported = self._damage_reported, self._reader.damaged
        return self._damage_reported - before

    def run(self) -> None:
        with self._reader:
            super().run()

    def _work(self) -> None:
        sink = self.output
        self._retry_at = self._retried_to = 0
        while True:
            finishing = self._finishing.is_set()
            self._wake.clear()
            records = self._next()
            due = time.monotonic() >= self._retry_at
            if self.cursor.set_aside and (due or (self._refusing and records)):
                self._retry_set_aside()
            wanted = [r for r in records if r.kind in sink.kinds] if sink.kinds else records
            refused = self._send(wanted) if wanted else {}
            if wanted:
                self._refusing = len(refused) == len(wanted)
            else:
                self._call(sink.idle)
            if records:
                self._journal.confirm(self.name, records[-1].position, refused, [])
            if wanted or not self.backlog:
                self._working()
            if len(records) < sink.batch:
                if finishing:
                    self._call(sink.idle)
                    return
                if wanted and (sink.linger or self._refusing):
                    self._finishing.wait(1 if self._refusing else sink.linger)
                self._wake.wait(IDLE)

    def _read(self, query: Callable[..., list[Record]], *arguments: object) -> list[Record]:
        try:
            return query(*arguments)
        except sqlite3.Error as error:
            raise JournalReadError(error) from None

    def _next(self) -> list[Record]:
        position, tail = self.cursor.position, self._journal.tail()
        if not tail or position + 1 < tail[0].position:
            older = self._read(self._reader.after, position, self.output.batch)
            # After a full disk, the journal has a gap where only the tail has records.
            older = [record for record in older if not tail or record.position < tail[0].position]
            if older or not tail:
                return older
        start = max(0, position + 1 - tail[0].position)
        return tail[start : start + self.output.batch]

    def _send(self, records: Sequence[Record]) -> dict[int, str]:
        """Halve a refused batch until the records at fault stand alone. Resending is harmless."""
        try:
            answer = self._call(self.output.write, records)
            refused = dict(answer or {})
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
        while records := self._read(self._reader.set_aside, self.name, position, count):
            refused = self._send(records)
            taken = [record.position for record in records if record.position not in refused]
            self._journal.confirm(self.name, self.cursor.position, {}, taken)
            position, count = records[-1].position, self.output.batch
            if not taken:
                self._retried_to = position  # next time, look past these
                return
        self._retried_to = 0
