"""The rows under a table's header."""

import io
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra.formats.cells import LONG_ROW, Cells, read_cells, read_long_rows
from specvigil.spectra.formats.header import Header
from specvigil.spectra.formats.layout import split_row, trimmed
from specvigil.spectra.formats.text import LineReader
from specvigil.spectra.numerals import number_or_missing, plain_numbers


class TableBody:
    """Reads the rows' channels into one array, and their named cells into columns."""

    def __init__(self, header: Header, delimiter: str, mark: str, most: int) -> None:
        self.header, self.delimiter, self.mark = header, delimiter, mark
        self.y = np.empty((most, len(header.channels)))
        self.named: list[list[str]] = [[] for _ in header.named]
        self.numbers: list[int] = []  # of the rows, in the file
        self._names = [header.cells[i] for i in header.named]
        names_first = header.named == list(range(len(header.named)))
        self._long_and_plain = names_first and len(header.channels) >= LONG_ROW

    def read(self, lines: LineReader, bad_rows: dict[int, str] | None) -> None:
        """Add all the remaining lines. A bad row is an error, or is noted in `bad_rows`."""
        while batch := lines.look_ahead():
            first = lines.number + 1
            if cells := self._samples_in(batch):
                self._add_cells(cells, range(first, first + len(cells.numbers)))
                lines.skip(batch, len(cells.numbers))
                continue
            each, empty = io.BytesIO(batch).readlines(), f" \r\n{self.delimiter}".encode()
            filled = {number: line for number, line in enumerate(each, first) if line.strip(empty)}
            if cells := self._samples_in(b"".join(filled.values())):
                self._add_cells(cells, list(filled))
                lines.skip(batch, len(each))
            else:
                self._read_by_row(lines, lines.number + len(each), bad_rows)

    def _cells_in(self, batch: bytes) -> Cells | None:
        width, named = len(self.header.cells), self.header.named
        if self._long_and_plain:
            if cells := read_long_rows(batch, self.delimiter, self.mark, width, len(named)):
                return cells
            self._long_and_plain = False  # the later rows are likely to be written as these are
        return read_cells(batch, self.delimiter, self.mark, width, named)

    def _samples_in(self, batch: bytes) -> Cells | None:
        """Read lines at once, unless one is unusually written, is empty or repeats the header."""
        if (cells := self._cells_in(batch)) is None:
            return None
        y, texts = cells
        if texts and self._names[0] in texts[0]:
            return None
        if not texts and (y[:, :8] == self.header.x[:8]).all(axis=1).any():
            return None
        if not texts or "" in texts[0]:
            without_values = np.flatnonzero(np.isnan(y).all(axis=1))
            if not all(any(column[row] for column in texts) for row in without_values):
                return None
        return cells

    def _add_cells(self, cells: Cells, numbers: Sequence[int]) -> None:
        self.y[len(self.numbers) :][: len(numbers)] = cells.numbers
        for column, texts in zip(self.named, cells.texts, strict=True):
            column += texts
        self.numbers += numbers

    def _read_by_row(self, lines: LineReader, last: int, bad_rows: dict[int, str] | None) -> None:
        while lines.number < last:
            if not (line := next(lines)):
                continue
            number = lines.number
            try:
                # Where bad rows are passed over, an open quote must not swallow good ones.
                self._add_row(number, chain([line], lines if bad_rows is None else ()))
            except InputError as error:
                if bad_rows is None:
                    raise
                bad_rows[number] = str(error)

    def _add_row(self, number: int, lines: Iterator[str]) -> None:
        """Add the next row, however it is written, unless it holds no sample."""
        header, cells = self.header, split_row(lines, self.delimiter, number)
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
        values = plain_numbers([cells[i] for i in header.channels], self.mark)
        if values is None:
            values = np.array([self._value(cells[i], i, number) for i in header.channels])
        self.y[len(self.numbers)] = values
        for column, cell in zip(self.named, named, strict=True):
            column.append(cell)
        self.numbers.append(number)

    def _value(self, cell: str, column: int, number: int) -> float:
        try:
            return number_or_missing(cell, self.mark)
        except InputError as error:
            name = self.header.cells[column]
            raise InputError(f"row {number}, column {name!r}: {error}") from None
