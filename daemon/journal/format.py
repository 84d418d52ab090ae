"""The journal's tables, and how records and spectra are packed into them."""

import sqlite3
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import orjson

from specvigil.common.errors import InputError
from specvigil.daemon.records import Body, Record, from_nanoseconds, to_json
from specvigil.spectra.spectrum import Floats, Spectrum

FILE = "journal.db"
VERSION = 1

# Ids are counted in `state`, not by SQLite, so that they go on rising when a table empties.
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
PRAGMA user_version = {VERSION};
COMMIT;
"""
TABLES = ("state", "records", "set_aside", "hours", "axes", "spectra")  # the most precious first
RECORD = "position, time, kind, instrument, subject, CAST(body AS BLOB), crc"
DETAILS = ("unit", "signal", "percent", "id", "point", "readings", "doubts", "exposure")
Packed = tuple[Floats, str, int, bytes]  # a spectrum's axis, details, checksum and values


def connect(path: Path, mode: str = "ro") -> sqlite3.Connection:
    """Only the daemon's recorder may write: SQLite can corrupt a WAL that two connections reset."""
    db = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={mode}",
        uri=True,
        isolation_level=None,
        check_same_thread=False,
    )
    db.text_factory = lambda text: text.decode(errors="replace")  # checksums judge the damage
    return db


def version(db: sqlite3.Connection, path: Path) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > VERSION:
        raise InputError(
            f"{path} is in journal format {found}, and this specvigil knows formats up to "
            f"{VERSION}. Upgrade specvigil"
        )
    return found


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def record_crc(record: Record) -> int:
    return crc32(record.json, crc32("\n".join(map(str, record[:5])).encode()))


def unpack_record(row: tuple[Any, ...]) -> Record | None:
    """None if the row is not what was written, which SQLite alone cannot tell."""
    record = Record(*row[:6])
    return record if isinstance(record.json, bytes) and record_crc(record) == row[6] else None


def details(spectrum: Spectrum) -> Body:
    return {name: getattr(spectrum, name) for name in DETAILS}


def pack_spectrum(spectrum: Spectrum) -> Packed:
    """Single precision halves the disk's work, and is finer than any spectrometer."""
    described, y = to_json(details(spectrum)), spectrum.y.astype("<f4").tobytes()
    return spectrum.x, described.decode(), crc32(y, crc32(described)), y


def unpack_spectrum(x: Floats, time: int, described: bytes, crc: int, y: bytes) -> Spectrum | None:
    if not (isinstance(described, bytes) and isinstance(y, bytes)):
        return None
    if crc32(y, crc32(described)) != crc:
        return None
    fields = orjson.loads(described)
    fields["doubts"] = tuple(fields["doubts"])
    return Spectrum(x, np.frombuffer(y, "<f4").astype(float), time=from_nanoseconds(time), **fields)
