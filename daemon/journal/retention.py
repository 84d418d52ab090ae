"""Keeps the journal within its age and size limits."""

import shutil
import sqlite3
import time
from contextlib import suppress
from functools import partial

from specvigil.config.station import JournalSettings
from specvigil.daemon.journal import format
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.records import to_json

WAL_ROOM = 10_000_000  # bytes of the size limit, and of the disk, left for SQLite's own files
SMALLEST = 1_000_000
SPECTRA_SHARE = 0.1  # of the limit stays with the newest spectra, while results can make room
SLICE = 0.25  # seconds of dropping at a time, as results and commands wait meanwhile
FEWEST, MOST = 500, 20_000  # records dropped in one transaction
MOST_BYTES = 20_000_000  # of spectra dropped in one transaction
SHRINK_BELOW = 300_000_000  # bytes in use; rewriting a larger file would hold results up too long
NOT_SET_ASIDE = (
    "AND position NOT IN "
    "(SELECT position FROM set_aside WHERE sink IN (SELECT value FROM json_each(:sinks)))"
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
        self._shrunk = False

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
            until = time.monotonic() + SLICE
            while time.monotonic() < until and (
                self._drop_spectra(None, spectrum, FEWEST)
                or self._drop_records(None, position, FEWEST, owed=False)
            ):
                pass
        except sqlite3.OperationalError as error:
            journal.failure = format.explain(error)

    def make_room(self) -> None:
        """Drop what does not fit. If that is much, the next calls go on with it."""
        # On a full disk, a part of the file is kept empty, so that new rows need not grow it.
        size, spare = self.size(), shutil.disk_usage(self._journal.data_dir).free - WAL_ROOM
        allowed = self._limits.max_size_mb * 1e6
        limit = max(SMALLEST, min(allowed - WAL_ROOM, size + max(spare, -size // 10)))
        until = time.monotonic() + SLICE
        try:
            while size > limit and (used := self._used()) > limit:
                if time.monotonic() > until or not self._drop_some(used, limit):
                    return
        except sqlite3.OperationalError as error:
            self._journal.failure = format.explain(error)
            return
        if size > allowed and not self._shrunk and self._used() < min(SHRINK_BELOW, spare / 2):
            self._shrink()

    def _shrink(self) -> None:
        """Give back to the disk what a lower limit has freed."""
        self._shrunk = True
        with suppress(sqlite3.OperationalError):  # the file then keeps its size, and grows no more
            self._db.execute("VACUUM")
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _drop_some(self, used: int, limit: float) -> int:
        """Drop old spectra, then delivered records, and undelivered records last."""
        journal, excess = self._journal, used - limit
        spectrum = self._one("SELECT length(y) FROM spectra ORDER BY id DESC LIMIT 1") + 200
        spectra = max(50, int(min(excess / 2, MOST_BYTES) / spectrum))
        held = journal.position - self._one(
            "SELECT position FROM records NOT INDEXED WHERE kind != 'audit' LIMIT 1"
        )
        records = max(FEWEST, min(int(held * excess / used / 2), MOST))
        older = journal.spectrum - int(SPECTRA_SHARE * limit / spectrum)
        return (
            self._drop_spectra("dropped_spectra", older, spectra)
            or self._drop_records("dropped_records", journal.position, records, owed=False)
            or self._drop_spectra("dropped_spectra", journal.spectrum, spectra)
            or self._drop_records("dropped_undelivered", journal.position, records, owed=True)
        )

    def _drop_spectra(self, counter: str | None, last: int, most: int) -> int:
        return self._journal.drop(counter, partial(self._delete_spectra, last, most))

    def _delete_spectra(self, last: int, most: int) -> int:
        count = self._db.execute(
            "DELETE FROM spectra WHERE id IN "
            "(SELECT id FROM spectra WHERE id <= ? ORDER BY id LIMIT ?)",
            (last, most),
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

    def _drop_records(self, counter: str | None, last: int, most: int, owed: bool) -> int:
        """Drop the oldest records up to `last`. Only if `owed` may a sink still lack them."""
        cursors = self._journal.cursors
        if not owed:
            last = min([last, *(cursor.position for cursor in cursors.values())])
        oldest = (
            "SELECT position FROM records NOT INDEXED WHERE kind != 'audit' AND position <= :last "
            f"{'' if owed else NOT_SET_ASIDE} ORDER BY position LIMIT :most"
        )
        values = {"last": last, "most": most, "sinks": to_json(list(cursors)).decode()}
        forgotten: dict[str, int] = {}

        def delete() -> int:
            for sink, cursor in cursors.items():
                if owed and cursor.set_aside:
                    query = f"DELETE FROM set_aside WHERE sink = :sink AND position IN ({oldest})"
                    forgotten[sink] = self._db.execute(query, values | {"sink": sink}).rowcount
            query = f"DELETE FROM records WHERE position IN ({oldest})"
            return self._db.execute(query, values).rowcount

        count = self._journal.drop(counter, delete)
        for sink, number in forgotten.items():
            cursors[sink].set_aside -= number
        return count
