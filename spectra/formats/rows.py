"""A table in text: a header, then a row for each sample."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import orjson

from specvigil.spectra import limits
from specvigil.spectra.errors import InputError
from specvigil.spectra.formats.layout import Layout, channel_of, is_comment, split, trimmed
from specvigil.spectra.formats.source import cut_short
from specvigil.spectra.numerals import MISSING, decimal_mark, looks_cut, to_number
from specvigil.spectra.samples import Table, fold
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.spreadsheet import unguard
from specvigil.spectra.units import signal_named, unit_named

SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average", "stdev", "std")


@dataclass
class _Header:
    cells: list[str]
    channels: list[int]  # the columns that are channels
    named: list[int]
    x: Floats
    unit: str | None


def _read_header(cells: list[str], mark: str) -> _Header:
    limits.check_shape(1, len(cells))
    mark = decimal_mark(cells) or mark
    found = {i: channel for i, cell in enumerate(cells) if (channel := channel_of(cell, mark))}
    named = [i for i in range(len(cells)) if i not in found]
    seen: dict[float | str, int] = {}
    for i, cell in enumerate(cells):
        first = seen.setdefault(found[i][0] if i in found else fold(cell), i)
        if cell and first != i:
            raise InputError(
                f"columns {first + 1} and {i + 1} are duplicates, {cells[first]!r} and {cell!r}. "
                "Delete one, or correct its header."
            )
    channels = list(found)
    for i in named:
        if i - 1 in found and i + 1 in found and cells[i][:1].isdigit():
            raise InputError(
                f"column {i + 1}, {cells[i]!r}, is not a channel's number. Correct it."
            )
    units = sorted({unit for _, unit in found.values() if unit})
    if len(units) > 1:
        raise InputError(f"its channels are in {' and '.join(units)}. Give them all in one unit.")
    x = np.array([position for position, _ in found.values()], dtype=float)
    return _Header(cells, channels, named, x, units[0] if units else None)


def _decimal_mark(layout: Layout) -> str:
    """From the data or else the header. Semicolons go with decimal commas, if nothing tells."""
    rows = [cells for _, cells in layout.rows[layout.header :]]
    # Channels come last as a rule, and say more than names such as 1.2 do.
    shown = decimal_mark(cell for cells in rows[1:] + rows[:1] for cell in reversed(cells))
    commas = layout.delimiter == ";" and any("," in cell for cells in rows for cell in cells)
    return shown or ("," if commas else ".")


class _Body:
    """Reads rows into one array."""

    def __init__(self, header: _Header, delimiter: str, mark: str, most: int) -> None:
        self.header, self.delimiter, self.mark = header, delimiter, mark
        channels = header.channels
        self.y = np.empty((most, len(channels)))
        self.named: list[list[str]] = []
        self._pack = struct.Struct(f"{len(channels)}d").pack_into
        # How many named cells lie before and after the channels, if these are side by side.
        self._sides = None
        if channels and channels[-1] - channels[0] == len(channels) - 1 and delimiter != " ":
            self._sides = channels[0], len(header.cells) - 1 - channels[-1]

    def _store(self, block: str, delimiter: str) -> bool:
        """Store a row of plain numbers. A JSON parser reads them several times faster than any CSV
        reader, and whatever is not plain is left to `_store_each`."""
        if delimiter != "," and ("," if self.mark == "." else ".") in block:
            return False
        if "u" in block or "l" in block:  # true and false would pass for numbers
            return False
        if delimiter != ",":
            block = block.replace(",", ".").replace(delimiter, ",")
        elif self.mark != ".":
            return False
        try:
            self._pack(self.y[len(self.named)].data, 0, *orjson.loads(f"[{block}]"))
        except (orjson.JSONDecodeError, struct.error):
            return False
        return True

    def _store_each(self, cells: list[str]) -> None:
        row = self.y[len(self.named)]
        for i, column in enumerate(self.header.channels):
            cell = cells[column]
            try:
                value = to_number(cell, self.mark)
                if value is None and cell.lower() not in MISSING:
                    raise InputError(f"{cell!r} is not a number. Correct it, or delete the row.")
            except InputError as error:
                raise InputError(f"column {self.header.cells[column]!r}: {error}") from None
            row[i] = math.nan if value is None else value

    def _quick(self, line: str) -> list[str] | None:
        """The named cells of a row whose channels were stored without being split."""
        if not self._sides or '"' in line:
            return None
        before, after = self._sides
        *left, rest = line.split(self.delimiter, before)
        block, *right = rest.rsplit(self.delimiter, after)
        named = [cell.strip() for cell in left + right]
        whole = len(named) == before + after and block != self.header.cells[before]
        return named if whole and self._store(block, self.delimiter) else None

    def _careful(self, line: str, following: Iterator[str]) -> list[str] | None:
        header = self.header
        if is_comment(line, self.delimiter):
            return None
        cells = split(chain([line], following), self.delimiter)
        if not any(cells):
            return None
        if len(cells) < len(header.cells) or any(cells[len(header.cells) :]):
            raise InputError(
                f"it has {len(trimmed(cells))} cells and the header has {len(header.cells)}. "
                "Complete the row or the header, or delete the row if it is a note."
            )
        block = "\t".join([cells[i] for i in header.channels])
        if header.channels and not self._store(block, "\t"):
            self._store_each(cells)
        return [cells[i] for i in header.named]

    def add(self, line: str, following: Iterator[str]) -> bool:
        """Read the row that starts with `line`, and say whether it was a sample."""
        named = self._quick(line)
        if named is None and (named := self._careful(line, following)) is None:
            return False
        header = self.header
        if any(named) and [fold(cell) for cell in named[:1]] == [
            fold(header.cells[i]) for i in header.named[:1]
        ]:
            if named == [header.cells[i] for i in header.named]:
                if np.array_equal(self.y[len(self.named)], header.x):
                    return False  # files that were joined repeat their header
                raise InputError("a second table starts here. Give it a file of its own.")
        self.named.append(named)
        return True


def _name_columns(header: _Header, rows: list[list[str]]) -> dict[str, list[str]]:
    columns = {}
    for i, cells in zip(header.named, zip(*rows, strict=True), strict=True):
        name = unguard(header.cells[i])
        if not name and any(cells):
            if i - 1 in header.channels[-1:] + header.channels[:-1] and i + 1 in header.channels:
                raise InputError(f"column {i + 1} has values and no header. Give it one.")
            # R and pandas write their row names under an empty header.
            taken = i or any(fold(cell) == "id" for cell in header.cells)
            name = f"column {i + 1}" if taken else "id"
        if name:
            columns["id" if fold(name) == "id" else name] = [unguard(cell) for cell in cells]
    return columns


def _take_scale(table: Table) -> None:
    """Columns named `unit` and `signal` describe the spectra, if they hold words that we know."""
    for role, named in (("unit", unit_named), ("signal", lambda word: signal_named(word)[0])):
        name = table.find(role)
        words = sorted(set(table.columns[name])) if name and table.x.size else []
        # A single letter is more likely the name of a plant's unit, or of a class.
        if (
            not name
            or not words
            or not all(len(word) > 1 and named(word) for word in words if word)
        ):
            continue
        if role == "unit":
            stated = {unit_named(word) or table.unit for word in words} | {table.unit} - {None}
            table.unit, differ = next(iter(stated)), len(stated) > 1
        else:
            table.signal, table.percent = signal_named(words[0])
            differ = len({signal_named(word) for word in words}) > 1
        if differ:
            raise InputError(
                f"column {name!r} gives the spectra different {role}s. Split the table."
            )
        del table.columns[name]


def parse_table(lines: list[str], layout: Layout, path: Path) -> Table:
    """The table, with its channels in the file's order and NaN in their empty cells."""
    start = layout.rows[layout.header][0]
    numbered = enumerate(islice(lines, start, None), start + 1)
    following = (line for _, line in numbered)
    mark, number = _decimal_mark(layout), start + 1
    try:
        header = _read_header(trimmed(split(following, layout.delimiter)), mark)
    except InputError as error:
        raise InputError(f"row {number}, the header: {error}") from None
    # A row takes a line at least, and a character for each channel.
    most = len(lines) - start - lines.count("") - 1
    most = min(max(most, 0), sum(map(len, lines)) // max(len(header.cells) - 1, 1))
    limits.check_shape(most, len(header.channels))
    body, numbers = _Body(header, layout.delimiter, mark, most + 1), []
    try:
        for number, line in numbered:
            if line and body.add(line, following):
                numbers.append(number)
    except InputError as error:
        raise InputError(
            f"row {number}{', ' if str(error).startswith('column') else ': '}{error}"
        ) from None
    if not numbers:
        raise InputError(
            "it has no rows under its header. Give a table with a row for each sample."
        )
    if looks_cut(
        lines[-1].split(layout.delimiter)[-min(len(header.channels), 1000) :][-1000:]
    ) and header.channels[-1:] == [len(header.cells) - 1]:
        raise cut_short("its last number is incomplete")
    columns = _name_columns(header, body.named)
    has_ids = "id" in columns
    ids = [name or str(i) for i, name in enumerate(columns.pop("id", [""] * len(numbers)), 1)]
    if body.named[-1] and fold(body.named[-1][0]).rstrip(":") in SUMMARIES:
        raise InputError(
            f"row {numbers[-1]}, {body.named[-1][0]!r}, is a summary and not a sample. Delete or rename it."
        )
    headers = [header.cells[i] for i in header.channels]
    y = body.y[: len(numbers)]
    table = Table(
        path,
        header.x,
        y,
        headers,
        ids,
        columns,
        header.unit,
        lines=numbers,
        decimal=mark,
        has_ids=has_ids,
    )
    _take_scale(table)
    return table
