"""A table in text: a header, then a row for each sample."""

import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.axes import is_ordered, is_regular, is_true_axis, restates_axis
from specvigil.spectra.formats.header import Header, channel_of, read_header
from specvigil.spectra.formats.layout import TextLayout, no_axis, split, trimmed
from specvigil.spectra.formats.source import cut_short
from specvigil.spectra.formats.summary_rows import summary_rows
from specvigil.spectra.formats.text import LineReader, Text
from specvigil.spectra.numerals import (
    MISSING,
    decimal_mark,
    looks_cut,
    plain_numbers,
    plain_rows,
    to_number,
)
from specvigil.spectra.samples import Table
from specvigil.spectra.units import signal_named, unit_named

log = logging.getLogger(__name__)

_MASK = "\x01"  # stands for a delimiter within quotes
_SIMPLY_QUOTED = re.compile(r'(?:(?:"[^"\n]*+"|[^"\n]*+)\r?\n)*+')


def _texts(cells: Sequence[bytes], delimiter: str) -> list[str] | None:
    """Decode a column's cells, or give None if their quotes need a CSV parser."""
    column = b"\n".join(cells).decode()
    if '"' in column:
        if not _SIMPLY_QUOTED.fullmatch(column + "\n"):
            return None
        column = column.replace('"', "").replace(_MASK, delimiter)
    texts = column.split("\n")
    if not column.isascii() or any(space in column for space in " \t\r"):
        return [text.strip() for text in texts]
    return texts


def _masked(line: bytes, delimiter: bytes) -> bytes:
    """Hide the delimiters within quotes, so that the line can be split at the others."""
    quoted, quote, rest = line.rpartition(b'"')
    parts = quoted.split(b'"')
    parts[1::2] = [part.replace(delimiter, _MASK.encode()) for part in parts[1::2]]
    return b'"'.join(parts) + quote + rest


def _columns_of(
    cut: Callable[[bytes, bytes, int], list[bytes]], lines: list[bytes], delimiter: bytes, cuts: int
) -> list[list[bytes]]:
    """Cut each line so many times, and gather the parts as columns."""
    if not cuts:
        return [lines]
    parts = list(chain.from_iterable(map(cut, lines, repeat(delimiter), repeat(cuts))))
    if len(parts) != len(lines) * (cuts + 1):
        raise ValueError("short rows")
    return [parts[i :: cuts + 1] for i in range(cuts + 1)]


class _Body:
    """Reads the rows' channels into one array, and their named cells into columns."""

    def __init__(self, header: Header, delimiter: str, mark: str, most: int) -> None:
        self.header, self.delimiter, self.mark = header, delimiter, mark
        channels = header.channels
        self.y = np.empty((most, len(channels)))
        self.named: list[list[str]] = [[] for _ in header.named]
        self.numbers: list[int] = []  # of the rows, in the file
        self._names = [header.cells[i] for i in header.named]
        # How many named cells lie before and after the channels, if these are side by side.
        self.sides = None
        if channels and channels[-1] - channels[0] == len(channels) - 1:
            self.sides = channels[0], len(header.cells) - 1 - channels[-1]

    def _split_batch(self, lines: list[bytes]) -> tuple[list[list[bytes]], list[bytes]]:
        """Split lines into their named columns, and the unsplit text of each row's channels.

        Raises ValueError if the rows do not all have the named cells.
        """
        delimiter = self.delimiter.encode()
        if not self.header.channels:
            if {line.count(delimiter) for line in lines} != {len(self.named) - 1}:
                raise ValueError("rows of other lengths")
            cells = b"".join(lines).removesuffix(b"\n").replace(b"\n", delimiter).split(delimiter)
            return [cells[i :: len(self.named)] for i in range(len(self.named))], []
        if not self.sides:
            raise ValueError("named columns among the channels")
        before, after = self.sides
        if after or lines[0].rstrip().endswith(delimiter):
            lines = [line.rstrip(b"\r\n" if after else b"\r\n" + delimiter) for line in lines]
        *left, rest = _columns_of(bytes.split, lines, delimiter, before)
        rest, *right = _columns_of(bytes.rsplit, rest, delimiter, after)
        return [*left, *right], rest

    def add_batch(self, lines: list[bytes], first: int) -> bool:
        """Add lines from number `first` on at once if each is a plain row, and say if so."""
        try:
            cells, channels = self._split_batch(lines)
        except ValueError:
            return False
        named = [texts for column in cells if (texts := _texts(column, self.delimiter))]
        if len(cells) != len(self.named) or len(named) != len(cells):
            return False
        if named and self._names[0] in named[0]:  # the header again
            return False
        if channels:
            y = plain_rows(channels, self.delimiter, self.mark, self.y.shape[1])
            if y is None:
                return False
            self.y[len(self.numbers) :][: len(y)] = y
        elif "" in named[0]:  # perhaps an empty row
            return False
        for column, texts in zip(self.named, named, strict=True):
            column += texts
        self.numbers += range(first, first + len(lines))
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

    def add_row(self, number: int, lines: Iterator[str]) -> None:
        """Add the next row, however it is written, unless it holds no sample."""
        header, cells = self.header, split(lines, self.delimiter, number)
        filled, width = trimmed(cells), len(header.cells)
        if not filled or filled == header.cells:
            return
        if len(cells) < width or len(filled) > width:
            if cells[0].startswith("#") and 2 * len(filled) <= width:
                return
            raise InputError(
                f"row {number}: the header has {width} cells and this row has {len(filled)}. "
                "Complete the row or the header, or delete the row if it is a note."
            )
        named = [cells[i] for i in header.named]
        if any(named) and (named == self._names or named[0] == self._names[0] == "id"):
            raise InputError(f"row {number}: another table starts here. Give it its own file.")
        block = "\t".join([cells[i] for i in header.channels])
        values = plain_numbers(block.encode(), "\t", self.mark)
        if values is None or len(values) != len(header.channels):
            values = np.array([self._value(cells[i], i, number) for i in header.channels])
        self.y[len(self.numbers)] = values
        for column, cell in zip(self.named, named, strict=True):
            column.append(cell)
        self.numbers.append(number)

    def read(self, lines: LineReader, bad_rows: dict[int, str] | None) -> None:
        """Add all the remaining lines."""
        while batch := lines.look_ahead():
            first, delimiter = lines.number + 1, self.delimiter.encode()
            if self.add_batch(batch, first) or self.add_batch(
                [_masked(line, delimiter) for line in batch], first
            ):
                lines.skip(batch)
                continue
            end = lines.number + len(batch)
            while lines.number < end:
                if not (line := next(lines)):
                    continue
                number = lines.number
                try:
                    # Where bad rows are passed over, an open quote must not swallow good ones.
                    self.add_row(number, chain([line], lines if bad_rows is None else ()))
                except InputError as error:
                    if bad_rows is None:
                        raise
                    bad_rows[number] = str(error)


def _decimal_mark(layout: TextLayout) -> str:
    """Find it in the data or else the header. If nothing tells, semicolons go with commas."""
    header, *rows = (cells for _, cells in layout.rows[layout.header :])
    # Channels say more than names such as 1.2 do.
    channels = [i for i, cell in enumerate(header[:100]) if channel_of(cell)]
    cells = [row[i] for row in rows for i in channels if i < len(row)]
    cells += [cell for row in (*rows, header) for cell in row[:-100:-1]]
    commas = layout.delimiter == ";" and any("," in cell for cell in cells)
    return decimal_mark(cells) or ("," if commas else ".")


def _lacks_first_heading(cells: list[str], line: str, layout: TextLayout) -> bool:
    """Tell whether the rows start with names that have no heading, as R's `write.table` writes."""
    rows = [row for _, row in layout.rows[layout.header + 1 :]]
    if not rows or any(len(row) != len(cells) + 1 for row in rows) or "id" in cells:
        return False
    named_rows = channel_of(cells[0]) is not None and to_number(rows[0][0]) is None
    return named_rows or line.count('"') == 2 * len(cells)


def _check_axis(cells: list[str], layout: TextLayout) -> None:
    """Refuse a first row that is a sample, and not the channels' positions."""
    if cells[0].lower() == "id" or len(layout.rows) == layout.header + 1:
        return
    below = layout.rows[layout.header + 1][1]
    pairs = [(to_number(a), to_number(b)) for a, b in zip(cells[1:2000], below[1:], strict=False)]
    x, y = np.array([pair for pair in pairs if None not in pair], dtype=float).reshape(-1, 2).T
    if x.size < 4 or is_regular(x) or is_regular(np.sort(x)):
        return
    like_a_sample = np.median(np.abs(x - y)) < 0.5 * np.median(np.abs(x))
    if like_a_sample or np.median(np.abs(x)) < 0.2 or (x.size > 20 and not is_ordered(x)):
        raise no_axis(f"row {layout.rows[layout.header][0] + 1} holds values, and not a header")


def _gives_units(layout: TextLayout) -> bool:
    """Tell whether the row under the header has no sample's name and no number, but units."""
    rows = [cells for _, cells in layout.rows[layout.header + 1 :][:2]]
    if len(rows) < 2 or not re.fullmatch(r"-*|units?|单位|[(\[].*[)\]]", rows[0][0], re.IGNORECASE):
        return False
    units, sample = ([cell for cell in cells[:50] if to_number(cell) is not None] for cells in rows)
    return bool(sample) and not units


def _read_header(lines: LineReader, layout: TextLayout, mark: str) -> Header:
    start = layout.rows[layout.header][0]
    line = next(islice(lines, start, None))
    cells = trimmed(split(chain([line], lines), layout.delimiter, start + 1))
    limits.check_shape(1, len(cells))
    if _lacks_first_heading(cells, line, layout):
        cells = ["", *cells]
    if cells and not layout.options.layout:
        _check_axis(cells, layout)
    try:
        header = read_header(cells, mark, layout.options.layout != "readings")
    except InputError as error:
        raise InputError(f"row {start + 1}, the header: {error}") from None
    if len(cells) == len(header.channels) == 1:
        raise InputError("it is one column of numbers. Export it with its axis beside them.")
    if _gives_units(layout):
        log.debug("Left out: the row of units under the header")
        while lines.number <= layout.rows[layout.header + 1][0]:
            next(lines)
    return header


def _take_scale(table: Table) -> None:
    """Take unit and signal from columns so named. One alone must hold a word that we know."""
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


def _without(table: Table, rows: Sequence[int]) -> Table:
    return table.take(np.delete(np.arange(len(table)), rows)) if rows else table


def _samples_only(table: Table, labels: list[str], bad_rows: dict[int, str] | None) -> Table:
    """Leave out a second row of channel positions, and refuse or report summary rows."""
    if len(table) and is_true_axis(table.y[0], table.x):
        raise InputError(
            f"row {table.lines[0]} is the axis, and the header only counts the channels. "
            "Put the axis in the header's place."
        )
    axes = [row for row, y in enumerate(table.y[:2]) if restates_axis(y, table.x)]
    for row in axes:
        log.debug("Left out: row %d, which is the axis again", table.lines[row])
    table = _without(table, axes)
    labels = [label for row, label in enumerate(labels) if row not in axes] if axes else labels
    summaries = summary_rows(table, labels) if len(table) else {}
    for row, reason in summaries.items():
        name = f", {labels[row]!r}," if labels else ""
        message = (
            f"row {table.lines[row]}{name} is not a sample: {reason}. "
            "Delete it and any other summary rows, or give it a name with a number in it."
        )
        if bad_rows is None:
            raise InputError(message)
        bad_rows[table.lines[row]] = message
    return _without(table, list(summaries))


def parse_table(
    text: Text, layout: TextLayout, path: Path, bad_rows: dict[int, str] | None = None
) -> Table:
    """Read the table, with its channels in the file's order and NaN in their empty cells.

    A bad row is an error or, if `bad_rows` is given, is left out and noted there by its line.
    """
    lines, mark = LineReader(text.content), layout.options.decimal or _decimal_mark(layout)
    header = _read_header(lines, layout, mark)
    log.debug("Layout: rows, under a header in row %d; decimal mark %r", lines.number, mark)
    # A row takes a line at least, and a character for each cell.
    most = min(text.line_count - lines.number, len(text.content) // max(len(header.cells), 1))
    limits.check_shape(most - 1, len(header.channels))
    body = _Body(header, layout.delimiter, mark, most + 1)
    body.read(lines, bad_rows)
    count = len(body.numbers)
    if not count and bad_rows is None:
        raise InputError("it has no rows under its header. Add a row for each sample.")
    if body.sides and not body.sides[1] and bad_rows is None:
        last = text.last_line().decode().split(layout.delimiter)
        if looks_cut(last[body.sides[0] :]):
            raise cut_short("its last number is incomplete")
    columns = header.name_columns(body.named)
    given = columns.pop("id", None)
    ids = given or [str(row) for row in range(1, count + 1)]
    if "" in ids:
        ids = [name or f"row {number}" for name, number in zip(ids, body.numbers, strict=True)]
    table = Table(
        path, header.x, body.y[:count], [header.cells[i] for i in header.channels], ids, columns,
        unit=header.unit, lines=body.numbers, decimal=mark, has_ids=bool(given),
        date_order=layout.options.date_order,
    )  # fmt: skip
    table = _samples_only(table, next(filter(any, body.named), []), bad_rows)
    if header.channels and len(table):
        _take_scale(table)
    return table
