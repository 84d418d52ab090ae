"""The journal's tables, and how records and spectra are packed into them."""

import os
import sqlite3
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote
from zlib import crc32

import numpy as np
import orjson

from specvigil.common.errors import InputError
from specvigil.daemon.measurement import CIRCUMSTANCES, Measurement
from specvigil.daemon.records import Body, Record, from_nanoseconds, to_json
from specvigil.spectra.spectrum import Floats, Spectrum

FILE = "journal.db"
VERSION = 2

# Ids are counted in `state`, not by SQLite, so that they go on rising when a table empties.
# What a format adds goes last, as a salvage may rely on where each table starts in the file.
SCHEMA = f"""
BEGIN;
CREATE TABLE state (key TEXT NOT NULL UNIQUE, value TEXT NOT NULL);
CREATE TABLE records (
    position INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL,
    instrument TEXT NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL,
    crc INTEGER NOT NULL, spectrum INTEGER);
CREATE INDEX records_by_source ON records (kind, instrument);
CREATE TABLE set_aside (
    sink TEXT NOT NULL, position INTEGER NOT NULL, reason TEXT NOT NULL, UNIQUE (sink, position));
CREATE TABLE hours (hour INTEGER PRIMARY KEY, position INTEGER NOT NULL, spectrum INTEGER NOT NULL);
CREATE TABLE axes (
    id INTEGER PRIMARY KEY, instrument TEXT NOT NULL, x BLOB NOT NULL, crc INTEGER NOT NULL);
CREATE TABLE spectra (
    id INTEGER PRIMARY KEY, time INTEGER NOT NULL, instrument TEXT NOT NULL, axis INTEGER NOT NULL,
    details TEXT NOT NULL, crc INTEGER NOT NULL, y BLOB NOT NULL);
CREATE INDEX records_by_time ON records (kind, time);
CREATE INDEX spectra_by_time ON spectra (time);
PRAGMA user_version = {VERSION};
COMMIT;
"""
# From each format to the next. No row is rewritten: a format only adds keys to the rows' JSON.
MIGRATIONS = {
    1: """
    CREATE INDEX records_by_time ON records (kind, time);
    CREATE INDEX spectra_by_time ON spectra (time);
    """
}
TABLES = ("state", "records", "set_aside", "hours", "axes", "spectra")  # the most precious first
RECORD = "position, time, kind, instrument, subject, CAST(body AS BLOB), crc"
# A record's JSON, with the text before it that `record_crc` covers, and the checksum.
CHECKED_JSON = """CAST(body AS BLOB), CAST(
    position || x'0a' || time || x'0a' || kind || x'0a' || instrument || x'0a' || subject AS BLOB
), crc"""
DETAILS = ("unit", "signal", "percent", "id", "point", "readings", "doubts", "exposure")
# Keys of the saved state, for what befell the file, until the daemon has reported it.
BACKUP = "backup"  # when the copy was made; `true` in format 1
DAMAGE = "damage"  # what was lost, in words
DAMAGED_RECORDS = "damage/records"  # how many a salvage could not read
CURES = {
    sqlite3.SQLITE_BUSY: "Close the other program that has it open",
    sqlite3.SQLITE_LOCKED: "Close the other program that has it open",
    sqlite3.SQLITE_FULL: "Free some space",
    sqlite3.SQLITE_READONLY: "Check its permissions, and that the disk is not read-only",
    sqlite3.SQLITE_CANTOPEN: "Check its permissions, and those of its folder",
}
PackedSpectrum = tuple[Floats, str, int, bytes]  # its axis, details, checksum and values


def connect(path: Path, mode: str = "ro") -> sqlite3.Connection:
    """Open a journal. Only one connection may write, as two can corrupt the WAL."""
    db = sqlite3.connect(
        f"file:{quote(os.fsencode(path.absolute()), safe='')}?mode={mode}",
        uri=True,
        isolation_level=None,
        check_same_thread=False,
    )
    db.text_factory = lambda text: text.decode(errors="replace")  # checksums judge the damage
    return db


def version(db: sqlite3.Connection, path: Path) -> int:
    """A journal's format, or 0 for an empty file. A newer one is refused."""
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > VERSION:
        raise InputError(
            f"{path} is in journal format {found}, and this specvigil knows formats up to "
            f"{VERSION}. Upgrade specvigil"
        )
    return found


def migrate(db: sqlite3.Connection, found: int) -> None:
    """Bring a journal up to the present format, in one transaction."""
    steps = "".join(MIGRATIONS[each] for each in range(found, VERSION))
    db.executescript(f"BEGIN; {steps} PRAGMA user_version = {VERSION}; COMMIT;")


def is_damage(error: sqlite3.Error) -> bool:
    """Whether an error means that the file is damaged."""
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def explain(error: sqlite3.Error) -> str:
    """An error of the journal's file, with what to do about it."""
    return f"{error}. {CURES.get(_code(error), 'Check the disk and its free space')}"


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def record_crc(record: Record) -> int:
    """The checksum of a record."""
    return crc32(record.json, crc32("\n".join(map(str, record[:5])).encode()))


def unpack_record(row: tuple[Any, ...]) -> Record | None:
    """A row's record, or None if it is not what was written, which SQLite alone cannot tell."""
    record = Record(*row[:6])
    return record if isinstance(record.json, bytes) and record_crc(record) == row[6] else None


def sound_json(rows: list[tuple[bytes | None, bytes | None, int]]) -> list[bytes]:
    """The JSON of those rows of `CHECKED_JSON` that are what was written."""
    return [json for json, head, crc in rows if json and head and crc32(json, crc32(head)) == crc]


def spectrum_details(spectrum: Spectrum) -> Body:
    """All that is kept of a spectrum, besides its time and its channels."""
    details = {name: getattr(spectrum, name) for name in DETAILS}
    if spectrum.reading_doubts:
        details["reading_doubts"] = spectrum.reading_doubts
    return details


def spectrum_from_details(x: Floats, y: Floats, time: datetime, details: Body) -> Spectrum:
    """The inverse of `spectrum_details`."""
    fields: Body = {name: details[name] for name in DETAILS}
    fields["doubts"] = tuple(fields["doubts"])
    return Spectrum(x, y, time=time, reading_doubts=details.get("reading_doubts", {}), **fields)


def pack_measurement(measurement: Measurement) -> PackedSpectrum:
    """Pack a spectrum with its circumstances. Single precision is finer than any spectrometer."""
    spectrum = measurement.spectrum
    details = spectrum_details(spectrum)
    for name in CIRCUMSTANCES:
        if (value := getattr(measurement, name)) not in (None, {}):
            details[name] = value
    described, y = to_json(details), spectrum.y.astype("<f4").tobytes()
    return spectrum.x, described.decode(), crc32(y, crc32(described)), y


def unpack_measurement(
    x: Floats, instrument: str, time: int, described: bytes, crc: int, y: bytes
) -> Measurement | None:
    """A row's measurement, without its results, or None if the row is not what was written."""
    if not (isinstance(described, bytes) and isinstance(y, bytes)):
        return None
    if crc32(y, crc32(described)) != crc:
        return None
    details, taken = orjson.loads(described), from_nanoseconds(time)
    spectrum = spectrum_from_details(x, np.frombuffer(y, "<f4").astype(float), taken, details)
    circumstances = {name: details[name] for name in CIRCUMSTANCES if name in details}
    return Measurement(instrument, taken, spectrum, **circumstances)
