"""A table in text: a header, then a row for each sample."""

import math
import struct
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.header import Header, channel_of, read_header
from specvigil.spectra.formats.layout import Layout, split, trimmed
from specvigil.spectra.formats.source import cut_short
from specvigil.spectra.numerals import MISSING, decimal_mark, looks_cut, plain_numbers, to_number
from specvigil.spectra.samples import Table, fold
from specvigil.spectra.units import signal_named, unit_named

SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average", "median", "stdev")
FOOTER = 8  # rows in which a summary is looked for


class _Body:
    """Reads the rows' channels into one array, and keeps their named cells."""

    def __init__(self, header: Header, delimiter: str, mark: str, most: int) -> None:
        self.header, self.delimiter, self.mark = header, delimiter, mark
        channels = header.channels
        self.y = np.empty((most, len(channels)))
        self.named: list[list[str]] = []
        self.numbers: list[int] = []  # of the rows, in the file
        self._names = [header.cells[i] for i in header.named]
        self._pack = struct.Struct(f"{len(channels)}d").pack_into
        # How many named cells lie before and after the channels, if these are side by side.
        self._sides = None
        if channels and channels[-1] - channels[0] == len(channels) - 1 and delimiter != " ":
            self._sides = channels[0], len(header.cells) - 1 - channels[-1]

    def _store_plain(self, block: str, delimiter: str) -> bool:
        values = plain_numbers(block, delimiter, self.mark)
        if values is None or len(values) != self.y.shape[1]:
            return False
        self._pack(self.y[len(self.named)].data, 0, *values)  # quicker than NumPy's assignment
        return True

    def _value(self, cell: str, column: int, number: int) -> float:
        try:
            value = to_number(cell, self.mark)
            if value is None and cell.lower() not in MISSING:
                raise InputError(f"{cell!r} is not a number. Correct it, or delete the row.")
        except InputError as error:
            name = self.header.cells[column]
            raise InputError(f"row {number}, column {name!r}: {error}") from None
        return math.nan if value is None else value

    def _read_plain(self, line: str) -> list[str] | None:
        """The named cells of a row whose channels could be stored without splitting them."""
        if not self._sides:
            return None
        before, after = self._sides
        quoted: list[str] = []
        if end := line.rfind('"') + 1:
            if line[end : end + 1] != self.delimiter:
                return None
            try:
                quoted, line = split(iter([line[:end]]), self.delimiter, 0), line[end + 1 :]
            except InputError:  # the cell goes on in the next line
                return None
        if len(quoted) > before:
            return None
        *left, rest = line.split(self.delimiter, before - len(quoted))
        block, *right = rest.rsplit(self.delimiter, after)
        named = [cell.strip() for cell in quoted + left + right]
        whole = len(named) == before + after
        return named if whole and self._store_plain(block, self.delimiter) else None

    def _read_any(self, number: int, lines: Iterator[str]) -> list[str] | None:
        """The named cells of any row, or None for one that holds no sample."""
        header, cells = self.header, split(lines, self.delimiter, number)
        filled, width = trimmed(cells), len(header.cells)
        if not filled or filled == header.cells:
            return None
        if len(cells) < width or len(filled) > width:
            if cells[0].startswith("#") and 2 * len(filled) <= width:
                return None
            raise InputError(
                f"row {number}: the header has {width} cells and this row has {len(filled)}. "
                "Complete the row or the header, or delete the row if it is a note."
            )
        block = "\t".join([cells[i] for i in header.channels])
        if header.channels and not self._store_plain(block, "\t"):
            self.y[len(self.named)] = [self._value(cells[i], i, number) for i in header.channels]
        return [cells[i] for i in header.named]

    def add(self, number: int, line: str, following: Iterator[str]) -> None:
        named = self._read_plain(line)
        if named is None and (named := self._read_any(number, chain([line], following))) is None:
            return
        if named and (named == self._names or named[0] == self._names[0] == "id"):
            if np.array_equal(self.y[len(self.named)], self.header.x):
                return  # files that were joined repeat their header
            if any(named):
                raise InputError(f"row {number}: another table starts here. Give it its own file.")
        self.named.append(named)
        self.numbers.append(number)

    def check_end(self, last_line: str) -> None:
        if not self.named:
            raise InputError("it has no rows under its header. Add a row for each sample.")
        if self._sides and not self._sides[1]:
            channels = last_line.split(self.delimiter)[self._sides[0] :]
            if looks_cut(channels):
                raise cut_short("its last number is incomplete")
        names = [cells[0] for cells in self.named if cells]
        for number, name in zip(self.numbers[-FOOTER:], names[-FOOTER:], strict=False):
            # A word that comes again is a class, as in good, average and poor.
            if fold(name).rstrip(":") in SUMMARIES and names.count(name) == 1:
                raise InputError(
                    f"row {number}, {name!r}, is not a sample. "
                    "Delete it and any other summary rows, or rename it."
                )


def _decimal_mark(layout: Layout) -> str:
    """From the data or else the header. Semicolons go with decimal commas, if nothing tells."""
    header, *rows = (cells for _, cells in layout.rows[layout.header :])
    # Channels say more than names such as 1.2 do.
    channels = [i for i, cell in enumerate(header[:100]) if channel_of(cell)]
    cells = [row[i] for row in rows for i in channels if i < len(row)]
    cells += [cell for row in (*rows, header) for cell in row[:-100:-1]]
    commas = layout.delimiter == ";" and any("," in cell for cell in cells)
    return decimal_mark(cells) or ("," if commas else ".")


def _take_scale(table: Table) -> None:
    """Columns `unit` and `signal` describe the spectra. One alone must hold a word that we know."""
    names = {role: name for role in ("unit", "signal") if (name := table.find(role))}
    for role, name in names.items():
        words = set(table.columns[name])
        meanings = {(unit_named(w), False) if role == "unit" else signal_named(w) for w in words}
        # A single letter is more likely the name of a class.
        if (None, False) in meanings or min(map(len, words)) < 2:
            if len(names) < 2:
                continue
            meanings = {(word or None, False) for word in words}
        (meaning, percent), *others = meanings
        if others or (role == "unit" and table.unit not in (None, meaning)):
            raise InputError(
                f"column {name!r} gives the spectra more than one {role}. "
                "Split the table, or rename the column if it means something else."
            )
        if role == "unit":
            table.unit = meaning
        else:
            table.signal, table.percent = meaning, percent
        del table.columns[name]


def parse_table(
    lines: list[str], layout: Layout, path: Path, bad_rows: dict[int, str] | None = None
) -> Table:
    """Read the table, with its channels in the file's order and NaN in their empty cells.

    A bad row is an error or, if `bad_rows` is given, is left out and noted there by its line.
    """
    start, mark = layout.rows[layout.header][0], _decimal_mark(layout)
    numbered = enumerate(islice(lines, start, None), start + 1)
    following = (line for _, line in numbered)
    cells = trimmed(split(following, layout.delimiter, start + 1))
    try:
        header = read_header(cells, mark)
    except InputError as error:
        raise InputError(f"row {start + 1}, the header: {error}") from None
    if len(cells) == len(header.channels) == 1:
        raise InputError("it is one column of numbers. Export it with its axis beside them.")
    # A row takes a line at least, and a character for each cell.
    most = min(
        len(lines) - lines.count(""), (sum(map(len, lines)) + len(lines)) // max(len(cells), 1)
    )
    limits.check_shape(most - 1, len(header.channels))
    body = _Body(header, layout.delimiter, mark, most + 1)
    for number, line in numbered:
        if not line:
            continue
        try:
            # An open quote must not swallow the good rows after it.
            body.add(number, line, following if bad_rows is None else iter(()))
        except InputError as error:
            if bad_rows is None:
                raise
            bad_rows[number] = str(error)
    if bad_rows is None:
        body.check_end(lines[-1])
    columns, count = header.name_columns(body.named), len(body.named)
    given = columns.pop("id", None)
    ids = [str(row + 1) for row in range(count)]
    if given:
        ids = [name or f"row {number}" for name, number in zip(given, body.numbers, strict=True)]
    table = Table(path, header.x, body.y[:count], [cells[i] for i in header.channels], ids, columns)
    table.unit, table.lines, table.decimal, table.has_ids = (
        header.unit,
        body.numbers,
        mark,
        bool(given),
    )
    if header.channels and count:
        _take_scale(table)
    return table
