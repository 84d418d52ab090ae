"""Summaries of the journal, from which any span is drawn and its events listed at once.

They lie in a file of their own, which holds nothing that the journal lacks. So the journal's
writer does no work for them, and a file that is missing, damaged or out of step is made anew.
"""

import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from specvigil.daemon.journal import format
from specvigil.daemon.journal.lookup import JournalLookup
from specvigil.daemon.records import Record, describe_error, to_json
from specvigil.daemon.web.event_list import condition, topic
from specvigil.daemon.web.traces import traces_of

log = logging.getLogger(__name__)
FILE = "overview.db"
VERSION = 1  # a file of any other is made anew
KINDS = ("result", "shadow", "reading")  # of the records that hold values
BLOCK = 1024  # records of one kind and instrument, which are summarised together
FINE, COARSE = 16, 256  # samples in each group of a summary
PAGE = 2000  # records a transaction
TURN = 0.2  # seconds of work, and then of rest, so that catching up leaves time for measuring
TRIM = 600.0  # seconds between looks at what the journal has dropped
RETRY = 30.0  # seconds after a failure
SCHEMA = f"""
BEGIN;
CREATE TABLE progress (position INTEGER NOT NULL, crc INTEGER);
INSERT INTO progress VALUES (0, NULL);
CREATE TABLE blocks (
    last INTEGER PRIMARY KEY, first INTEGER NOT NULL, kind TEXT NOT NULL, instrument TEXT NOT NULL,
    since INTEGER NOT NULL, until INTEGER NOT NULL);
CREATE INDEX blocks_by_source ON blocks (kind, instrument);
CREATE TABLE summaries (
    block INTEGER NOT NULL REFERENCES blocks ON DELETE CASCADE, step INTEGER NOT NULL,
    trace BLOB NOT NULL, classes BLOB NOT NULL, samples BLOB NOT NULL);
CREATE INDEX summaries_by_block ON summaries (block, step);
CREATE TABLE events (
    position INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL,
    instrument TEXT NOT NULL, topic TEXT NOT NULL, count INTEGER NOT NULL);
CREATE INDEX events_by_topic ON events (instrument, topic, time);
CREATE TABLE conditions (series TEXT PRIMARY KEY, condition TEXT, event INTEGER NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""


def opened(data_dir: Path) -> closing[sqlite3.Connection]:
    """Open the summaries for reading, at one moment. If there are none, they read as empty."""
    if (data_dir / FILE).exists():
        db = format.connect(data_dir / FILE)
        db.execute("BEGIN")
    else:
        db = sqlite3.connect(":memory:")
        db.executescript(SCHEMA)
    return closing(db)


def summarised(db: sqlite3.Connection) -> int:
    """The journal position up to which the summaries go."""
    return int(db.execute("SELECT position FROM progress").fetchone()[0])


def last_in_block(db: sqlite3.Connection, kind: str, instrument: str) -> int:
    """The position after which an instrument's records of a kind are in no block yet."""
    query = "SELECT max(last) FROM blocks WHERE kind = ? AND instrument = ?"
    return db.execute(query, (kind, instrument)).fetchone()[0] or 0


class Summariser:
    """Follows the journal, and keeps its summaries up to date. It belongs to one thread."""

    def __init__(self, data_dir: Path) -> None:
        self._path, self._journal = data_dir / FILE, JournalLookup(data_dir)
        self._db: sqlite3.Connection | None = None
        self._work_at = self._trim_at = 0.0

    def work(self) -> None:
        """Take a short turn, if one is due. A failure costs the page its past, for a while."""
        if (began := time.monotonic()) < self._work_at:
            return
        try:
            while self.step() and time.monotonic() < began + TURN:
                pass
            self._work_at = time.monotonic() + TURN
        except Exception as error:  # whatever it is, the page can still show the present
            log.warning("cannot summarise the journal in %s: %s", self._path, describe_error(error))
            self._disconnect()
            self._work_at = time.monotonic() + RETRY

    def step(self) -> bool:
        """Summarise the next records, and say whether more may be waiting."""
        db = self._db = self._db or self._connect()
        records = self._journal.after(summarised(db), PAGE)
        if not records:
            return False
        with db:
            db.execute("BEGIN IMMEDIATE")
            _note_events(db, records)
            for kind, instrument in {(r.kind, r.instrument) for r in records if r.kind in KINDS}:
                self._close_blocks(db, kind, instrument, records[-1].position)
            progress = (records[-1].position, format.record_crc(records[-1]))
            db.execute("UPDATE progress SET position = ?, crc = ?", progress)
            if time.monotonic() >= self._trim_at:
                self._trim(db)
        return len(records) == PAGE

    def close(self) -> None:
        """Close both files."""
        self._disconnect()
        self._journal.db.close()

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _connect(self) -> sqlite3.Connection:
        if not self._matches_journal():
            for suffix in ("-wal", "-shm", ""):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            partial = self._path.with_suffix(".new")  # readers must never find it without tables
            partial.unlink(missing_ok=True)
            with closing(format.connect(partial, "rwc")) as db:
                db.executescript(f"{SCHEMA} PRAGMA journal_mode = WAL;")
            partial.replace(self._path)
        db = format.connect(self._path, "rw")
        db.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")
        return db

    def _matches_journal(self) -> bool:
        """Whether the file is sound, and of this very journal and not one since replaced."""
        try:
            with closing(format.connect(self._path, "rw")) as db:
                if db.execute("PRAGMA user_version").fetchone() != (VERSION,):
                    return False
                if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    return False
                position, crc = db.execute("SELECT position, crc FROM progress").fetchone()
        except sqlite3.DatabaseError:
            return False
        return [format.record_crc(record) for record in self._journal.at([position])] == [crc]

    def _close_blocks(self, db: sqlite3.Connection, kind: str, instrument: str, end: int) -> None:
        while True:
            first = last_in_block(db, kind, instrument) + 1
            last = self._journal.nth_position(kind, instrument, first, BLOCK)
            if last is None or last > end:
                return
            records = self._journal.between(kind, instrument, first, last)
            times = [record.time for record in records] or [0]
            block = (last, first, kind, instrument, min(times), max(times))
            db.execute("INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)", block)
            for key, trace in traces_of(records).items():
                for step in (FINE, COARSE):
                    samples = trace.thinned(np.arange(len(trace.samples)) // step).samples
                    row = (last, step, to_json([*key]), to_json(trace.classes), samples.tobytes())
                    db.execute("INSERT INTO summaries VALUES (?, ?, ?, ?, ?)", row)

    def _trim(self, db: sqlite3.Connection) -> None:
        self._trim_at = time.monotonic() + TRIM
        for table, end in (("blocks", "last"), ("events", "position")):
            sources = db.execute(f"SELECT DISTINCT kind, instrument FROM {table}").fetchall()
            for kind, name in sources:
                oldest = self._journal.nth_position(kind, name, 0, 1) or summarised(db) + 1
                gone = f"DELETE FROM {table} WHERE kind = ? AND instrument = ? AND {end} < ?"
                db.execute(gone, (kind, name, oldest))


def _note_events(db: sqlite3.Connection, records: list[Record]) -> None:
    """An event is a record that says something new of its series. Repeats add to its count."""
    latest: dict[str, tuple[str | None, int]] = {}
    for record in records:
        if (about := topic(record)) is None:
            continue
        series, now = "\n".join(record.series), condition(record)
        if series not in latest:
            query = "SELECT condition, event FROM conditions WHERE series = ?"
            latest[series] = db.execute(query, (series,)).fetchone() or ("", 0)
        before, event = latest[series]
        if now is not None and now == before:
            if now and about == "doubt":
                db.execute("UPDATE events SET count = count + 1 WHERE position = ?", (event,))
            continue
        latest[series] = now, record.position
        if now != "" or about != "doubt":
            row = (record.position, record.time, record.kind, record.instrument, about)
            db.execute("INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?, 1)", row)
    rows = [(series, *each) for series, each in latest.items()]
    db.executemany("INSERT OR REPLACE INTO conditions VALUES (?, ?, ?)", rows)
