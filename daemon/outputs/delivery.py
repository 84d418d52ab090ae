"""Moves one sink's cursor along the journal."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from typing import Any

from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.outputs.output import RefusedError, Sink, UnavailableError
from specvigil.daemon.outputs.pace import BacklogPace
from specvigil.daemon.outputs.runner import JournalReadError, Runner
from specvigil.daemon.records import Record

IDLE = 0.1  # seconds between looks at a link that has nothing to carry
RETRY_SET_ASIDE = 60.0
QUICK = 2.0  # seconds within which a batch must be written for the next to be twice as large
Confirm = Callable[[Sequence[Record], dict[int, str]], None]  # records, and which were refused


class Delivery(Runner[Sink[Any]]):
    """Delivers records in order. One that is refused is set aside, and offered again later."""

    def __init__(self, name: str, sink: Sink[Any], journal: Journal) -> None:
        self.cursor = journal.cursors[name]
        super().__init__(name, sink, self.cursor.wake)
        self.refusal: str | None = None  # the server's last objection to a record
        self.pace = BacklogPace(sink.backlog_rate)
        self._batch = sink.batch  # smaller while the link or the server cannot take a full one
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
        self.pace.begin(self._journal.position)
        while True:
            finishing = self._finishing.is_set()
            self._wake.clear()
            most = self._allowed() if self.pace.catching_up else self._batch
            records = self._next(most)
            sink.behind = len(records) == most
            due = time.monotonic() >= self._retry_at
            if self.cursor.set_aside and (due or (self._refusing and records)):
                self._retry_set_aside()
            wrote = self._deliver(records)
            if wrote or not self.backlog:
                self._working()
            if not sink.behind:
                self.pace.end()
                if finishing:
                    self._call(sink.idle)
                    return
                if wrote and (sink.linger or self._refusing):
                    self._finishing.wait(1 if self._refusing else sink.linger)
                self._wake.wait(IDLE)

    def _allowed(self) -> int:
        """Wait until the pace allows some records, and say how many."""
        waits = 0
        while not (count := self.pace.take(self._journal.position, self._batch)):
            if waits:  # the pace is a very slow one, and live values must go on meanwhile
                self._call(self.output.idle)
            time.sleep(IDLE)
            waits += 1
        return count

    def _deliver(self, records: list[Record]) -> bool:
        """Take the cursor past some records. False if the sink wants none of them."""
        kinds = self.output.kinds
        wanted = [record for record in records if record.kind in kinds] if kinds else records
        if wanted:
            self._refusing = self._send(wanted, self._advance) == 0
        else:
            self._call(self.output.idle)
        if records:
            self._advance(records, {})
        return bool(wanted)

    def _advance(self, records: Sequence[Record], refused: dict[int, str]) -> None:
        self._journal.confirm(self.name, records[-1].position, refused, [])

    def _recover(self, records: Sequence[Record], refused: dict[int, str]) -> None:
        taken = [record.position for record in records if record.position not in refused]
        self._journal.confirm(self.name, self.cursor.position, {}, taken)

    def _read(self, query: Callable[..., list[Record]], *arguments: object) -> list[Record]:
        try:
            return query(*arguments)
        except sqlite3.Error as error:
            raise JournalReadError(error) from None

    def _next(self, most: int) -> list[Record]:
        position, tail = self.cursor.position, self._journal.tail()
        if not tail or position + 1 < tail[0].position:
            older = self._read(self._reader.after, position, most)
            # After a full disk, the journal has a gap where only the tail has records.
            older = [record for record in older if not tail or record.position < tail[0].position]
            if older or not tail:
                return older
        start = max(0, position + 1 - tail[0].position)
        return tail[start : start + most]

    def _send(self, records: Sequence[Record], confirm: Confirm) -> int:
        """Write records, confirm each part as soon as it is dealt with, and count those taken.

        A refused batch is halved until the records at fault stand alone. Resending is harmless.
        """
        began = time.monotonic()
        try:
            answer = self._call(self.output.write, records)
            refused = dict(answer or {})
        except RefusedError as error:
            if len(records) > 1:
                half = len(records) // 2
                return self._send(records[:half], confirm) + self._send(records[half:], confirm)
            refused = {record.position: str(error) for record in records}
        except UnavailableError as error:
            self._batch = max(1, len(records) // 4)
            if error.written:
                confirm(records[: error.written], {})
            raise
        if len(records) >= self._batch:
            growth = self._batch if time.monotonic() - began < QUICK else 1 + self._batch // 10
            self._batch = min(self._batch + growth, self.output.batch)
        if refused:
            self.refusal = next(iter(refused.values()))
        confirm(records, refused)
        return len(records) - len(refused)

    def _retry_set_aside(self) -> None:
        """Go on while the server takes some. Starting with one keeps a steady refusal cheap."""
        self._retry_at = time.monotonic() + RETRY_SET_ASIDE
        position, count = (0, 1) if self._refusing else (self._retried_to, 20)
        while records := self._read(self._reader.set_aside, self.name, position, count):
            position = records[-1].position
            if not self._send(records, self._recover):
                self._retried_to = position  # next time, look past these
                return
            count = self._allowed()
        self._retried_to = 0
