"""Copies what can still be read from a damaged journal into a new one."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from specvigil.common.system import replace_file
from specvigil.daemon.journal import format
from specvigil.daemon.records import now, to_json

CHECK_BELOW = 300_000_000  # bytes; a larger journal is checked as it is used, to start quickly
PAGE_SIZE = 4096
MARKER = "journal.needs-salvage"
GIVE_UP = 10**10  # unreadable ids in a row, after which a table is taken to have ended


def mark_damaged(data_dir: Path) -> None:
    """Have the next start salvage the journal."""
    (data_dir / MARKER).touch()


def salvage_if_damaged(data_dir: Path) -> None:
    """Keep a damaged journal under another name. The new one's state says what was lost.

    A kill at any moment loses nothing: the next start begins again, or finishes the renaming.
    """
    path, marker = data_dir / format.FILE, data_dir / MARKER
    salvaged = next(data_dir.glob("journal-damaged-*.salvaged"), None)
    if salvaged is None and path.exists():
        _remove_foreign_log(path)
        if marker.exists() or not _sound(path):
            salvaged = _salvage(path)
    marker.unlink(missing_ok=True)
    if salvaged:
        for ending in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                replace_file(
                    path.with_name(path.name + ending), salvaged.with_suffix(f".db{ending}")
                )
        replace_file(salvaged, path)


def _remove_foreign_log(path: Path) -> None:
    """Remove the old journal's log, if a backup has been copied over that journal."""
    with path.open("rb") as file:
        keeps_no_log = file.read(20)[18:] == b"\1\1"
    if keeps_no_log:
        for ending in ("-wal", "-shm"):
            path.with_name(path.name + ending).unlink(missing_ok=True)


def _salvage(path: Path) -> Path:
    rebuilt = path.with_suffix(".salvaging")
    kept = path.with_name(f"journal-damaged-{now():%Y%m%dT%H%M%S%fZ}.db")
    for leftover in path.parent.glob(f"{rebuilt.name}*"):
        leftover.unlink()
    with closing(format.connect(rebuilt, "rwc")) as new:
        new.executescript(format.SCHEMA)
        with _opened(path, rebuilt) as old:
            copied = {table: _copy(table, old, new) for table in format.TABLES}
        findings = "; ".join(finding for _, finding in copied.values() if finding)
        notes = {
            format.DAMAGE: f"the journal was damaged and is kept as {kept.name}. {findings}",
            format.DAMAGED_RECORDS: copied["records"][0],
        }
        rows = [(key, to_json(note).decode()) for key, note in notes.items()]
        new.executemany("INSERT OR REPLACE INTO state VALUES (?, ?)", rows)
    replace_file(rebuilt, kept.with_suffix(".salvaged"))
    return kept.with_suffix(".salvaged")


@contextmanager
def _opened(path: Path, blank: Path) -> Iterator[sqlite3.Connection]:
    """Open a damaged journal. If its first page is lost, that of a blank one takes its place."""

    def lenient(file: Path) -> closing[sqlite3.Connection]:
        db = format.connect(file)
        db.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file that was cut short
        return closing(db)

    with lenient(path) as db:
        try:
            for table in format.TABLES:
                db.execute(f"SELECT * FROM {table} LIMIT 0")
        except (sqlite3.DatabaseError, UnicodeError):
            pass
        else:
            yield db
            return
    mended = blank.with_name(f"{blank.name}-mended")
    page = bytearray(blank.read_bytes()[:PAGE_SIZE])
    page[28:32] = bytes(4)  # the count of pages, which SQLite then takes from the file's length
    shutil.copyfile(path, mended)
    with mended.open("r+b") as file:
        file.write(page)
    with lenient(mended) as db:
        yield db
    mended.unlink()


def _sound(path: Path) -> bool:
    with closing(format.connect(path)) as db:
        try:
            if not format.version(db, path):
                return not db.execute("SELECT 1 FROM sqlite_master").fetchall()
            for table in format.TABLES:
                db.execute(f"SELECT max(rowid) FROM {table}").fetchall()
            large = path.stat().st_size >= CHECK_BELOW
            return large or db.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
        except UnicodeError:  # SQLite quotes a damaged schema in its message
            return False
        except sqlite3.DatabaseError as error:
            if format.is_damage(error) or error.sqlite_errorcode == sqlite3.SQLITE_ERROR:
                return False
            raise


def _copy(table: str, old: sqlite3.Connection, new: sqlite3.Connection) -> tuple[int, str | None]:
    """Copy a table's readable rows. Give the number lost among them, and the outcome in words."""
    columns = [row[1] for row in new.execute(f"PRAGMA table_info({table})")]
    insert = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(columns))})"
    # One row a query: Python's cursors read ahead, and would lose the row before each fault.
    select = (
        f"SELECT rowid, {', '.join(columns)} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
    )
    saved = lost = misses = last = 0
    new.execute("BEGIN")
    while misses < GIVE_UP:
        try:
            row = old.execute(select, (last + misses,)).fetchone()
        except (sqlite3.DatabaseError, UnicodeError):
            misses += 1 + misses // 500
            continue
        if row is None or row[0] <= last:
            break
        lost, last, misses = lost + (row[0] - last - 1 if misses else 0), row[0], 0
        saved += new.execute(insert, row[1:]).rowcount
    new.execute("COMMIT")
    if not (lost or misses) and table not in ("records", "spectra"):
        return 0, None
    rest = f" and any after number {last:,}" if misses else ""
    return lost, f"{table}: saved {saved:,}, lost up to {lost:,}{rest}"
