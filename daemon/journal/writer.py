"""Appends to the journal, and hands each record on to the sinks."""

import sqlite3
import threading
import time as clock
from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any
from zlib import crc32

from specvigil.common.errors import InputError
from specvigil.daemon.journal import format
from specvigil.daemon.journal.numbering import Numbering, after_restore
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.journal.salvage import salvage_if_damaged
from specvigil.daemon.records import Body, Record, nanoseconds, to_json
from specvigil.spectra.spectrum import Floats

TAIL = 10_000  # records kept in memory: a sink's usual source, and its only one on a full disk
ROWS_A_STATEMENT = 64
INSERT_SPECTRA = "INSERT OR REPLACE INTO spectra VALUES {}"
INSERT_RECORDS = "INSERT OR REPLACE INTO records VALUES {}"
INSERT_STATE = "INSERT INTO state VALUES {} ON CONFLICT (key) DO UPDATE SET value = excluded.value"
LOCK_PATIENCE_MS = 100  # results wait meanwhile, so a journal that is locked counts as full
Confirmation = tuple[str, dict[int, str], list[int]]  # a sink, what it refused, what it now took


@dataclass
class Cursor:
    """How far a sink has got. Every earlier record is delivered, or set aside to be tried again."""

    position: int = 0
    set_aside: int = 0
    wake: threading.Event = field(default_factory=threading.Event)


class Journal:
    """Writes the journal, on the recorder's thread. Sinks call `tail` and `confirm` on theirs."""

    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        salvage_if_damaged(data_dir)
        self.db = format.connect(data_dir / format.FILE, "rwc")
        for setting in (
            "journal_mode = WAL",
            "synchronous = FULL",  # what has been published must outlast a power cut
            "secure_delete = OFF",
            "journal_size_limit = 8000000",
            "cache_spill = 2000",  # pages: what spills before a commit is written twice
        ):
            self.db.execute(f"PRAGMA {setting}")
        found = format.version(self.db, data_dir / format.FILE)
        if not found:
            self.db.executescript(format.SCHEMA)
        elif found < format.VERSION:
            format.migrate(self.db, found)
        self.db.execute(f"PRAGMA busy_timeout = {LOCK_PATIENCE_MS}")
        self._changed: set[str] = set()
        with JournalReader(data_dir) as reader:
            self.state = reader.state()
            self.counts: Counter[str] = Counter(self.state.get("counts", {}))
            self._resume(reader, whole=bool(found) and not reader.damaged)
            self._note_losses(reader.last("records"))
        # Whether an earlier run may have delivered results that the journal does not know of.
        self.went_back = format.BACKUP in self.state or format.DAMAGE in self.state
        self.cursors: dict[str, Cursor] = {}
        self.failure: str | None = None  # why the last commit did not reach the disk
        self._newest: dict[tuple[str, str, str], int] = {}
        self._axes: dict[str, tuple[Floats, int]] = {}
        self._unwritten: deque[tuple[Record, int | None]] = deque()
        self._unsent: list[Record] = []
        self._spectra: list[tuple[int, int, str, format.PackedSpectrum]] = []
        self._confirmations: deque[Confirmation] = deque()
        self._retry_at = 0.0
        self._tail: list[Record] = []

    def _resume(self, reader: JournalReader, whole: bool) -> None:
        head = self.state.get("head", {})
        self.position: int = max(head.get("position", 0), reader.last("records"))
        self.spectrum: int = max(head.get("spectrum", 0), reader.last("spectra"))
        self._newest_at_start = self._newest_of_all = head.get("time", 0)
        query = "SELECT max(json_extract(body, '$.seq')) FROM records WHERE json_valid(body)"
        seq = head["seq"] if "seq" in head else self.db.execute(query).fetchone()[0] or 0
        if format.BACKUP in self.state:
            seq = after_restore(seq)
        whole = whole and format.DAMAGE not in self.state
        self.numbering = Numbering(self.data_dir, seq, self.position, whole)

    def _note_losses(self, last_record: int) -> None:
        """Count what a salvage could not read, and what is missing from the journal's end."""
        lost = 0
        if format.DAMAGED_RECORDS in self.state:
            lost = self.state[format.DAMAGED_RECORDS] + self.position - last_record
        missing = max(0, self.numbering.released - self.position)
        self.position += missing
        if missing and format.BACKUP not in self.state:
            lost += missing
            cause = self.state.get(
                format.DAMAGE,
                "the journal was damaged or replaced, or could not be written before a stop",
            )
            self.remember({format.DAMAGE: f"{cause}. Its last {missing:,} records are lost"})
        if format.DAMAGE in self.state:
            self.count("damaged_records", lost)
            self.remember({format.DAMAGED_RECORDS: None})

    def open_cursor(self, sink: str, from_oldest: bool = True) -> Cursor:
        """Keep records for a sink: from where it left off, or else from the oldest or from now."""
        query = "SELECT count(*) FROM set_aside WHERE sink = ?"
        saved = self.state.get(f"cursor/{sink}", 0 if from_oldest else self.position)
        set_aside = self.db.execute(query, (sink,)).fetchone()[0]
        self.cursors[sink] = Cursor(min(saved, self.position), set_aside)
        return self.cursors[sink]

    def add_spectrum(self, instrument: str, time: datetime, packed: format.PackedSpectrum) -> int:
        """Add a spectrum to the next commit, and return its number."""
        self.spectrum += 1
        self._spectra.append((self.spectrum, nanoseconds(time), instrument, packed))
        return self.spectrum

    def add(
        self,
        kind: str,
        instrument: str,
        subject: str,
        time: datetime,
        body: Body,
        spectrum: int | None = None,
    ) -> Record:
        """Add a record to the next commit."""
        self.position += 1
        moment = self._unique(nanoseconds(time), (kind, instrument, subject))
        record = Record(self.position, moment, kind, instrument, subject, to_json(body))
        self._unwritten.append((record, spectrum))
        self._unsent.append(record)
        return record

    def _unique(self, time: int, series: tuple[str, str, str]) -> int:
        """Move a time that may repeat by under 1 ms, as InfluxDB keeps one point for each time."""
        if time <= self._newest.get(series, self._newest_at_start):
            return time + 1 + self.position % 999_983
        self._newest[series] = time
        self._newest_of_all = max(time, self._newest_of_all)
        return time

    def remember(self, changes: Mapping[str, object]) -> None:
        """Change the saved state, in one transaction with the records so far. None forgets."""
        for key, value in changes.items():
            if value is None:
                self.state.pop(key, None)
            else:
                self.state[key] = value
            self._changed.add(key)

    def count(self, what: str, number: int = 1) -> None:
        """Add to one of the saved counters."""
        self.counts[what] += number
        self.remember({"counts": self.counts})

    def drop(self, what: str | None, delete: Callable[[], int]) -> int:
        """Run a deletion, and add its number of rows to a counter in the same transaction."""
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            count = delete()
            if what and count:
                self._save({"counts": self.counts + Counter({what: count})})
        if what and count:
            self.count(what, count)
        return count

    def commit(self) -> None:
        """Write, then release to the sinks. What a full disk refuses goes out all the same."""
        for sink, cursor in self.cursors.items():
            if self.state.get(f"cursor/{sink}") != cursor.position:
                self.remember({f"cursor/{sink}": cursor.position})
        pending = self._unwritten or self._spectra or self._changed or self._confirmations
        if pending and clock.monotonic() >= self._retry_at:
            self.failure = self._write()
        if self._spectra:
            self.count("dropped_spectra", len(self._spectra))
            self._spectra.clear()
        if self.failure and clock.monotonic() >= self._retry_at:
            self._retry_at = clock.monotonic() + 1
            self._write()  # the records may fit without their spectra
        self.numbering.release(self.position, ahead=bool(self._unwritten))
        # Sinks read the list without a lock, so it only ever grows or is replaced.
        self._tail.extend(self._unsent)
        if len(self._tail) > TAIL * 1.1:
            self._tail = self._tail[-TAIL:]
        while len(self._unwritten) > len(self._tail):
            record, _ = self._unwritten.popleft()
            owed = any(cursor.position < record.position for cursor in self.cursors.values())
            self.count("dropped_undelivered" if owed else "dropped_records")
        if self._unsent:
            self._unsent.clear()
            for cursor in self.cursors.values():
                cursor.wake.set()

    def _write(self) -> str | None:
        confirmations = list(self._confirmations)
        try:
            with self.db:
                self.db.execute("BEGIN IMMEDIATE")
                spectra = [
                    (id, time, source, self._axis(source, id, x), *columns)
                    for id, time, source, (x, *columns) in self._spectra
                ]
                self._insert(INSERT_SPECTRA, "(?, ?, ?, ?, ?, ?, ?)", spectra)
                records = [(*r, format.record_crc(r), spectrum) for r, spectrum in self._unwritten]
                self._insert(INSERT_RECORDS, "(?, ?, ?, ?, ?, CAST(? AS TEXT), ?, ?)", records)
                aside = self._save_confirmations(confirmations)
                self._save_state()
        except sqlite3.OperationalError as error:
            self._axes.clear()
            return format.explain(error)
        for sink, change in aside.items():
            self.cursors[sink].set_aside += change
        for _ in confirmations:
            self._confirmations.popleft()
        for written in (self._unwritten, self._spectra, self._changed):
            written.clear()
        return None

    def _insert(self, statement: str, row: str, rows: list[tuple[Any, ...]]) -> None:
        """Insert many rows a statement, as after each this thread must wait for the interpreter."""
        for start in range(0, len(rows), ROWS_A_STATEMENT):
            some = rows[start : start + ROWS_A_STATEMENT]
            places = ", ".join([row] * len(some))
            self.db.execute(statement.format(places), list(chain.from_iterable(some)))

    def _axis(self, instrument: str, spectrum: int, x: Floats) -> int:
        """An axis is stored when it changes, under the id of the first spectrum that has it."""
        last, axis = self._axes.get(instrument, (None, 0))
        if last is not x:
            packed = x.astype("<f8").tobytes()
            if last is None or packed != last.astype("<f8").tobytes():
                axis = spectrum
                row = (axis, instrument, packed, crc32(packed))
                self.db.execute("INSERT OR REPLACE INTO axes VALUES (?, ?, ?, ?)", row)
            self._axes[instrument] = (x, axis)
        return axis

    def _save_confirmations(self, confirmations: list[Confirmation]) -> Counter[str]:
        change: Counter[str] = Counter()
        for sink, refused, recovered in confirmations:
            change[sink] += self.db.executemany(
                "INSERT OR IGNORE INTO set_aside VALUES (?, ?, ?)",
                ((sink, *refusal) for refusal in refused.items()),
            ).rowcount
            change[sink] -= self.db.executemany(
                "DELETE FROM set_aside WHERE sink = ? AND position = ?",
                ((sink, position) for position in recovered),
            ).rowcount
        return change

    def _save_state(self) -> None:
        head = {"position": self.position, "spectrum": self.spectrum, "seq": self.numbering.last}
        self.remember({"head": head | {"time": self._newest_of_all}})
        self._save({key: self.state[key] for key in self._changed if key in self.state})
        forgotten = [(key,) for key in self._changed if key not in self.state]
        self.db.executemany("DELETE FROM state WHERE key = ?", forgotten)

    def _save(self, state: Mapping[str, object]) -> None:
        rows = [(key, to_json(value).decode()) for key, value in state.items()]
        self._insert(INSERT_STATE, "(?, ?)", rows)

    def tail(self) -> list[Record]:
        """The newest released records, with no gaps."""
        return self._tail

    def confirm(
        self, sink: str, position: int, refused: dict[int, str], recovered: list[int]
    ) -> None:
        """Note that a sink has dealt with everything up to `position`."""
        if refused or recovered:  # first, so that no commit has the position without them
            self._confirmations.append((sink, refused, recovered))
        self.cursors[sink].position = position

    def discard(self, sink: str) -> int:
        """Stop offering a sink what it has refused. The records themselves stay."""
        if sink not in self.cursors:
            raise InputError(f"the station delivers to: {', '.join(self.cursors) or 'nothing'}")
        rows = self.db.execute("SELECT position FROM set_aside WHERE sink = ?", (sink,)).fetchall()
        self._confirmations.append((sink, {}, [position for (position,) in rows]))
        return len(rows)

    def close(self) -> None:
        """Commit what is left, and close the file."""
        self._retry_at = 0
        self.commit()
        self.db.close()
        self.numbering.close()
