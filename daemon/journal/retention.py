"""Keeps the journal within its age and size limits."""

import shutil
import sqlite3
import time

from specvigil.config.station import JournalSettings
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.records import to_json

WAL_ROOM = 10_000_000  # bytes of the size limit, and of the disk, left for SQLite's own files
SMALLEST = 1_000_000
SPECTRA_SHARE = 0.1  # of the limit stays with the newest spectra, while results can make room
OLDEST = "FROM records NOT INDEXED WHERE kind != 'audit' AND position <= :last"
OWED = (
    "(position > :delivered OR position IN "
    "(SELECT position FROM set_aside WHERE sink IN (SELECT value FROM json_each(:sinks))))"
)


class Retention:
    """Drops what is too old or does not fit.

    Age is counted in hours that the daemon has run, so that a wrong clock deletes nothing.
    """

    def __init__(self, journal: Journal, limits: JournalSettings) -> None:
        self._journal, self._db, self._limits = journal, journal.db, limits
        self._born = time.monotonic() - journal.state.get("seconds_run", 0)
        self._page_size = self._one("PRAGMA page_size")
        self.last_size = 0  # for other threads, which may not ask the database

    def _one(self, query: str) -> int:
        return int((self._db.execute(query).fetchone() or [0])[0] or 0)

    def size(self) -> int:
        """The bytes of the journal's file."""
        self.last_size = self._page_size * self._one("PRAGMA page_count")
        return self.last_size

    def _used(self) -> int:
        return self.size() - self._page_size * self._one("PRAGMA freelist_count")

    def expire(self) -> None:
        """Drop spectra, and delivered records, that are past their age."""
        journal, seconds = self._journal, time.monotonic() - self._born
        journal.remember({"seconds_run": seconds})
        hour = int(seconds // 3600)
        query = "SELECT max({}) FROM hours WHERE hour < {}"
        try:
            mark = (hour, journal.position, journal.spectrum)
            self._db.execute("INSERT OR IGNORE INTO hours VALUES (?, ?, ?)", mark)
            spectrum = self._one(
                query.format("spectrum", hour - 24 * self._limits.keep_spectra_days)
            )
            position = self._one(query.format("position", hour - 24 * self._limits.keep_days))
            # A bounded amount at a time, as results wait meanwhile.
            until = time.monotonic() + 0.5
            while time.monotonic() < until and (
                self._drop_spectra(spectrum) or self._drop_records(position, owed=False)
            ):
                pass
        except sqlite3.OperationalError as error:
            journal.failure = str(error)

    def make_room(self) -> None:
        """Drop old spectra, then delivered records, and undelivered records last."""
        journal = self._journal
        # On a full disk, a part of the file is kept empty, so that new rows need not grow it.
        size, spare = self.size(), shutil.disk_usage(journal.data_dir).free - WAL_ROOM
        disk = size + max(spare, -size // 10)
        limit = max(SMALLEST, min(self._limits.max_size_mb * 1e6 - WAL_ROOM, disk))
        try:
            while self._used() > limit:
                each = self._one("SELECT length(y) FROM spectra ORDER BY id DESC LIMIT 1") + 200
                if count := self._drop_spectra(
                    journal.spectrum - int(SPECTRA_SHARE * limit / each)
                ):
                    journal.count("dropped_spectra", count)
                elif count := self._drop_records(journal.position, owed=False):
                    journal.count("dropped_records", count)
                elif count := self._drop_spectra(journal.spectrum):
                    journal.count("dropped_spectra", count)
                elif count := self._drop_records(journal.position, owed=True):
                    journal.count("dropped_undelivered", count)
                else:
                    return
        except sqlite3.OperationalError as error:
            journal.failure = str(error)

    def _drop_spectra(self, last: int) -> int:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            count = self._db.execute(
                "DELETE FROM spectra WHERE id IN "
                "(SELECT id FROM spectra WHERE id <= ? ORDER BY id LIMIT 50)",
                (last,),
            ).rowcount
            if count:  # an axis serves its instrument's spectra until that instrument's next one
                self._db.execute(
                    "WITH past AS (SELECT id, instrument FROM axes "
                    "WHERE id <= coalesce((SELECT min(id) FROM spectra), :last)) "
                    "DELETE FROM axes WHERE id IN "
                    "(SELECT id FROM past EXCEPT SELECT max(id) FROM past GROUP BY instrument)",
                    {"last": last},
                )
        return count

    def _drop_records(self, last: int, owed: bool) -> int:
        cursors = self._journal.cursors
        delivered = min((cursor.position for cursor in cursors.values()), default=last)
        values = {
            "last": last if owed else min(last, delivered),
            "delivered": delivered,
            "sinks": to_json(list(cursors)).decode(),
        }
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            which = OWED if owed else f"NOT {OWED}"
            query = f"SELECT position {OLDEST} AND {which} ORDER BY position LIMIT 500"
            positions = self._db.execute(query, values).fetchall()
            self._db.executemany("DELETE FROM records WHERE position = ?", positions)
            forget = "DELETE FROM set_aside WHERE sink = ? AND position = ?"
            forgotten = {
                sink: self._db.executemany(forget, ((sink, *p) for p in positions)).rowcount
                for sink in cursors
            }
        for sink, count in forgotten.items():
            cursors[sink].set_aside -= count
        return len(positions)
