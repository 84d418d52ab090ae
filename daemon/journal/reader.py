"""Reads a journal, whether or not its daemon is running."""

import logging
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
import orjson

from specvigil.common.errors import InputError
from specvigil.daemon.journal import format
from specvigil.daemon.records import Record, nanoseconds
from specvigil.spectra.spectrum import Floats, Spectrum

log = logging.getLogger(__name__)
PAGE = 2000  # rows a query: an open cursor would keep the daemon from resetting its WAL
NEWEST = 2**63 - 1


class Span(NamedTuple):
    instrument: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    moments: Collection[datetime] | None = None  # only these, to the microsecond

    def clause(self) -> str:
        within = "instrument = coalesce(?, instrument) AND time BETWEEN ? AND ?"
        if self.moments is None:
            return within
        listed = ",".join(str(nanoseconds(each) // 1000) for each in self.moments)
        return f"time / 1000 IN ({listed}) AND {within}"

    def values(self) -> tuple[str | None, int, int]:
        first = nanoseconds(self.since) if self.since else -NEWEST
        last = nanoseconds(self.until) + 999_999 if self.until else NEWEST
        return self.instrument, max(-NEWEST, min(first, NEWEST)), max(-NEWEST, min(last, NEWEST))


class JournalReader:
    """For one thread at a time."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / format.FILE
        if not self.path.exists():
            raise InputError(f"there is no journal in {data_dir}. Run the station first")
        self.db = format.connect(self.path)
        format.version(self.db, self.path)
        self.damaged = 0  # rows passed over
        self._ends: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def _select(self, clause: str, *values: object) -> list[Record]:
        rows = self.db.execute(f"SELECT {format.RECORD} FROM records {clause}", values).fetchall()
        records = [record for row in rows if (record := format.unpack_record(row))]
        self._pass_over(len(rows) - len(records))
        return records

    def _pass_over(self, count: int) -> None:
        if count:
            self.damaged += count
            log.error("%s: passed over %d damaged rows", self.path, count)

    def last(self, table: str) -> int:
        last: int | None = self.db.execute(f"SELECT max(rowid) FROM {table}").fetchone()[0]
        return last or 0

    def after(self, position: int, count: int) -> list[Record]:
        """The next sound records. Empty only at the end."""
        while True:
            before = self.damaged
            records = self._select("WHERE position > ? ORDER BY position LIMIT ?", position, count)
            if records or self.damaged == before:
                return records
            position += count

    def set_aside(self, sink: str, position: int, count: int) -> list[Record]:
        return self._select(
            "WHERE position IN (SELECT position FROM set_aside WHERE sink = ? AND position > ? "
            "ORDER BY position LIMIT ?) ORDER BY position",
            *(sink, position, count),
        )

    def recent(self, kind: str, instrument: str, count: int, after: int = 0) -> list[Record]:
        """An instrument's last records of a kind, past a position, oldest first."""
        return self._select(
            "WHERE kind = ? AND instrument = ? AND position > ? ORDER BY position DESC LIMIT ?",
            *(kind, instrument, after, count),
        )[::-1]

    def records(self, kind: str, span: Span) -> Iterator[Record]:
        """In order. Each reading of one reader ends where the first did."""
        for page in self._pages("records", PAGE):
            yield from self._select(
                f"NOT INDEXED WHERE position BETWEEN ? AND ? AND kind = ? AND {span.clause()}",
                *(*page, kind, *span.values()),
            )

    def spectra(self, span: Span) -> Iterator[tuple[int, Spectrum]]:
        """Each with its number, which `results_by_spectrum` also gives."""
        axes: dict[int, Floats | None] = {}
        for page in self._pages("spectra", PAGE // 10):
            rows = self.db.execute(
                "SELECT id, axis, time, CAST(details AS BLOB), crc, y FROM spectra "
                f"WHERE id BETWEEN ? AND ? AND {span.clause()}",
                (*page, *span.values()),
            ).fetchall()
            for number, axis, *row in rows:
                if axis not in axes:
                    axes = {axis: self._axis(axis)}
                x = axes[axis]
                if x is not None and (spectrum := format.unpack_spectrum(x, *row)):
                    yield number, spectrum
                else:
                    self._pass_over(1)

    def results_by_spectrum(self, span: Span) -> Iterator[tuple[int, Record]]:
        for page in self._pages("records", PAGE):
            rows = self.db.execute(
                f"SELECT spectrum, {format.RECORD} FROM records NOT INDEXED "
                f"WHERE position BETWEEN ? AND ? AND kind = 'result' AND spectrum IS NOT NULL "
                f"AND {span.clause()}",
                (*page, *span.values()),
            ).fetchall()
            yield from ((row[0], r) for row in rows if (r := format.unpack_record(row[1:])))

    def _pages(self, table: str, size: int) -> Iterator[tuple[int, int]]:
        start, last = 0, self._ends.setdefault(table, self.last(table))
        while True:
            query = f"SELECT min(rowid) FROM {table} WHERE rowid BETWEEN ? AND ?"
            if (start := self.db.execute(query, (start, last)).fetchone()[0]) is None:
                return
            yield start, min(start + size - 1, last)
            start += size

    def _axis(self, axis: int) -> Floats | None:
        query = "SELECT CAST(x AS BLOB), crc FROM axes WHERE id = ?"
        x, crc = self.db.execute(query, (axis,)).fetchone() or (b"", None)
        return np.frombuffer(x, "<f8") if crc32(x or b"") == crc else None

    def instruments(self) -> dict[str, bool]:
        """Those that have measured something, and whether it had channels."""
        query = "SELECT instrument, max(length(x)) > 0 FROM axes GROUP BY instrument"
        return dict(self.db.execute(query).fetchall())

    def state(self) -> dict[str, Any]:
        found = {}
        for key, value in self.db.execute("SELECT key, value FROM state").fetchall():
            try:
                found[key] = orjson.loads(value)
            except orjson.JSONDecodeError:
                self._pass_over(1)
        return found

    def back_up(self, copy: Path) -> None:
        """One consistent moment, in one file."""
        self.db.execute("VACUUM INTO ?", (str(copy),))
