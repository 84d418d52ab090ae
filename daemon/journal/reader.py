"""Reads a journal, whether or not its daemon is running."""

import logging
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
import orjson

from specvigil.common.errors import InputError
from specvigil.daemon.events import Result
from specvigil.daemon.journal import format
from specvigil.daemon.journal.decoding import decode_result
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.records import Record, nanoseconds, to_json
from specvigil.spectra.spectrum import Floats

log = logging.getLogger(__name__)
PAGE = 2000  # rows a query: an open cursor would keep the daemon from resetting its WAL
NEWEST = 2**63 - 1
WITHIN = "instrument = coalesce(?, instrument) AND time BETWEEN ? AND ?"
IN_PAGE = f"NOT INDEXED WHERE position BETWEEN ? AND ? AND kind = ? AND {WITHIN}"


class Span(NamedTuple):
    """A stretch of the journal: one instrument's or all, between two times or without end."""

    instrument: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def values(self) -> tuple[str | None, int, int]:
        """The instrument, and the first and last nanoseconds, for `WITHIN`."""
        first = nanoseconds(self.since) if self.since else -NEWEST
        last = nanoseconds(self.until) + 999_999 if self.until else NEWEST  # a time may be moved
        return self.instrument, max(-NEWEST, min(first, NEWEST)), max(-NEWEST, min(last, NEWEST))


class JournalReader:
    """Reads records, spectra and the saved state, for one thread at a time."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / format.FILE
        if not self.path.exists():
            raise InputError(f"there is no journal in {data_dir}. Run the station first")
        self.db = format.connect(self.path)
        format.version(self.db, self.path)
        self.damaged = 0  # rows passed over
        self._ends: dict[str, int] = {}
        self._axis = lru_cache(16)(self._read_axis)  # so that spectra on one axis share it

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
        """The number of a table's last row, or 0."""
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
        """The next records that a sink has refused."""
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

    def latest_of_each_subject(self, kind: str, instrument: str) -> list[Record]:
        """The newest record of each subject, among an instrument's last few of a kind."""
        return self._select(
            "WHERE position IN (SELECT position FROM (SELECT position, max(time) FROM "
            "(SELECT position, time, subject FROM records WHERE kind = ? AND instrument = ? "
            "ORDER BY position DESC LIMIT 1000) GROUP BY subject)) ORDER BY position",
            *(kind, instrument),
        )

    def records(self, kind: str, span: Span) -> Iterator[Record]:
        """The records of a kind, in order. Each reading of one reader ends where the first did."""
        for page in self._pages("records", PAGE, span, kind):
            yield from self._select(IN_PAGE, *page, kind, *span.values())

    def record_pages(self, kind: str, span: Span) -> list[tuple[int, int]]:
        """The first and last positions of each page in which `records` would look."""
        return list(self._pages("records", PAGE, span, kind))

    def json_page(self, kind: str, span: Span, page: tuple[int, int]) -> list[bytes]:
        """The JSON alone of what `records` finds in one page, which is much quicker to read."""
        rows = self.db.execute(
            f"SELECT {format.CHECKED_JSON} FROM records {IN_PAGE}",
            (*page, kind, *span.values()),
        ).fetchall()
        sound = format.sound_json(rows)
        self._pass_over(len(rows) - len(sound))
        return sound

    def records_of_samples(self, kind: str, span: Span, ids: Iterable[str]) -> Iterator[Record]:
        """Those of `records` that have one of some ids. SQLite picks them out far more quickly."""
        sample = "CASE WHEN json_valid(body) THEN json_extract(body, '$.id') END"
        wanted = to_json(list(ids)).decode()
        for page in self._pages("records", 10 * PAGE, span, kind):
            yield from self._select(
                f"{IN_PAGE} AND {sample} IN (SELECT value FROM json_each(?))",
                *(*page, kind, *span.values(), wanted),
            )

    def measurements(
        self, span: Span, process_only: bool = True
    ) -> Iterator[tuple[int, Measurement]]:
        """The process's spectra or all, in order, each with its circumstances and its number."""
        for page in self._pages("spectra", PAGE // 10, span):
            clause = f"NOT INDEXED WHERE id BETWEEN ? AND ? AND {WITHIN}"
            found = self._measurements(clause, *page, *span.values())
            yield from (
                (number, each) for number, each in found if not (process_only and each.purpose)
            )

    def last_measurements(self, instrument: str, count: int) -> list[Measurement]:
        """The spectra behind an instrument's last results, whatever their times, oldest first."""
        clause = (
            "WHERE id IN (SELECT spectrum FROM records WHERE kind = 'result' AND instrument = ? "
            "ORDER BY position DESC LIMIT ?) ORDER BY id"
        )
        return [measurement for _, measurement in self._measurements(clause, instrument, count)]

    def _measurements(self, clause: str, *values: object) -> Iterator[tuple[int, Measurement]]:
        columns = "id, axis, instrument, time, CAST(details AS BLOB), crc, y"
        rows = self.db.execute(f"SELECT {columns} FROM spectra {clause}", values).fetchall()
        for number, axis, *row in rows:
            x = self._axis(axis)
            if x is not None and (measurement := format.unpack_measurement(x, *row)):
                yield number, measurement
            else:
                self._pass_over(1)

    def results(self, span: Span, from_spectrum: int = 0) -> Iterator[tuple[int | None, Result]]:
        """The live models' results, in order, each with the number of its spectrum.

        With `from_spectrum`, only the results of that spectrum and of later ones are read.
        """
        for page in self._pages("records", PAGE, span, "result"):
            rows = self.db.execute(
                f"SELECT spectrum, {format.RECORD} FROM records {IN_PAGE} "
                "AND coalesce(spectrum, 0) >= ?",
                (*page, "result", *span.values(), from_spectrum),
            ).fetchall()
            for row in rows:
                if record := format.unpack_record(row[1:]):
                    yield row[0], decode_result(record)

    def _pages(
        self, table: str, size: int, span: Span, kind: str | None = None
    ) -> Iterator[tuple[int, int]]:
        """Ranges of row numbers that cover a span. The index by time gives its ends."""
        start, last = 0, self._ends.setdefault(table, self.last(table))
        if span.since or span.until:
            of_kind = "kind = :kind AND" if kind else ""
            _, since, until = span.values()
            start, end = self.db.execute(
                f"SELECT min(rowid + 0), max(rowid + 0) FROM {table} "
                f"WHERE {of_kind} time BETWEEN :since AND :until",
                {"kind": kind, "since": since, "until": until},
            ).fetchone()
            last = min(last, end or 0)
        query = f"SELECT min(rowid) FROM {table} WHERE rowid BETWEEN ? AND ?"
        while (start := self.db.execute(query, (start, last)).fetchone()[0]) is not None:
            yield start, min(start + size - 1, last)
            start += size

    def _read_axis(self, axis: int) -> Floats | None:
        query = "SELECT CAST(x AS BLOB), crc FROM axes WHERE id = ?"
        x, crc = self.db.execute(query, (axis,)).fetchone() or (b"", None)
        return np.frombuffer(x, "<f8") if crc32(x or b"") == crc else None

    def instruments(self) -> dict[str, bool]:
        """The instruments that have measured something, and whether it had channels."""
        query = "SELECT instrument, max(length(x)) > 0 FROM axes GROUP BY instrument"
        return dict(self.db.execute(query).fetchall())

    def state(self, prefix: str = "") -> dict[str, Any]:
        """All that the daemon remembers, by key, or the part whose keys have a prefix."""
        found, query = {}, "SELECT key, value FROM state WHERE instr(key, ?) = 1"
        for key, value in self.db.execute(query, (prefix,)).fetchall():
            try:
                found[key] = orjson.loads(value)
            except orjson.JSONDecodeError:
                self._pass_over(1)
        return found

    def back_up(self, copy: Path) -> None:
        """Copy one consistent moment of the journal into a new file."""
        self.db.execute("VACUUM INTO ?", (str(copy),))
