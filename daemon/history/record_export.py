"""Writes the journal's records as JSON lines, or as one CSV table.

A table's header is known only after its last record, so the rows wait in a temporary file. A second
process makes the later rows of a long table meanwhile.
"""

import logging
import multiprocessing
import os
import signal
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from specvigil.daemon.history.record_table import ROW_END, RecordTable
from specvigil.daemon.history.selection import Page
from specvigil.daemon.journal.reader import JournalReader
from specvigil.spectra.spreadsheet import csv_line

EMPTY_HEADER = ["seq", "time", "station", "instrument"]
IN_MEMORY = 10_000_000  # bytes of rows, beyond which they wait on the disk
HEAD_START = 80_000  # records that one process does while another starts


class WaitingRows(AbstractContextManager["WaitingRows"]):
    """Rows that are kept until all the table's columns are known."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._table = RecordTable(columns)
        self._file = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        self._pages: list[tuple[int, int]] = []  # the bytes and the columns of each

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def columns(self) -> list[str]:
        """The columns so far, in the order in which they first came."""
        return list(self._table.columns)

    def add(self, records: list[bytes]) -> None:
        """Add a row for each record's JSON."""
        if records:
            self._pages.append((self._file.write(self._table.rows(records)), len(self.columns)))

    def padded(self, width: int) -> Iterator[bytes]:
        """Give the rows a page at a time, with empty cells added to make `width` columns."""
        self._file.seek(0)
        for size, own_width in self._pages:
            yield self._file.read(size).replace(ROW_END, b"," * (width - own_width) + b"\r\n")


class SecondProcess(AbstractContextManager["SecondProcess"]):
    """Makes the rows of some pages in another process."""

    def __init__(self, data_dir: Path, pages: Sequence[Page], columns: list[str]) -> None:
        context = multiprocessing.get_context("spawn")  # SQLite's locks do not survive a fork
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(
            target=_make_rows, args=(data_dir, pages, columns, other_end)
        )
        self._process.start()
        other_end.close()

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def columns_after(self, earlier: list[str]) -> list[str] | None:
        """Wait for its rows, and give the columns of a table in which they follow `earlier` ones.

        Gives None if it has failed, or has found the columns in another order.
        """
        try:
            later: list[str] = self._pipe.recv()
        except (EOFError, OSError):
            return None
        shorter, longer = sorted([earlier, later], key=len)
        return longer if longer[: len(shorter)] == shorter else None

    def padded(self, width: int) -> Iterator[bytes]:
        """Give its rows as `WaitingRows.padded` does."""
        self._pipe.send(width)
        try:
            yield from iter(self._pipe.recv_bytes, b"")
        except EOFError:
            raise OSError("the export's second process was ended") from None


def _make_rows(data_dir: Path, pages: Sequence[Page], columns: list[str], pipe: Connection) -> None:
    """Do a `SecondProcess`'s work. Any trouble is left for the first process to meet and report."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()
    with (
        suppress(OSError, EOFError, sqlite3.Error),
        JournalReader(data_dir) as reader,
        WaitingRows(columns) as rows,
    ):
        for page in pages:
            rows.add(page.read(reader))
        if not reader.damaged:
            pipe.send(rows.columns)
            for text in rows.padded(pipe.recv()):
                pipe.send_bytes(text)
            pipe.send_bytes(b"")


def _own_share(pages: int, records_in_page: int) -> int:
    """Say how many pages the first process should do itself."""
    if pages * records_in_page < 3 * HEAD_START or os.cpu_count() == 1:
        return pages
    return (pages + HEAD_START // records_in_page) // 2


def write_table(reader: JournalReader, pages: Sequence[Page], out: IO[bytes]) -> None:
    """Write the records of these pages as CSV, with a column for every field that any one has."""
    with ExitStack() as stack:
        rows = stack.enter_context(WaitingRows([]))
        first = pages[0].read(reader) if pages else []
        rows.add(first)
        share = _own_share(len(pages), len(first))
        second = None
        if later := pages[share:]:
            second = stack.enter_context(SecondProcess(reader.path.parent, later, rows.columns))
        for page in pages[1:share]:
            rows.add(page.read(reader))
        parts: list[WaitingRows | SecondProcess] = [rows]
        if second and (columns := second.columns_after(rows.columns)):
            parts.append(second)
        else:
            for page in later:
                rows.add(page.read(reader))
            columns = rows.columns
        out.write(csv_line(columns or EMPTY_HEADER) + b"\r\n")
        for part in parts:
            out.writelines(part.padded(len(columns)))


def write_json(reader: JournalReader, pages: Sequence[Page], out: IO[bytes]) -> None:
    """Write the records of these pages as they are stored, one to a line."""
    out.writelines(b"\n".join([*page.read(reader), b""]) for page in pages)
