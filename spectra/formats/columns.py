"""Spectra that run down a text file: an axis, then a column of values for each spectrum."""

from itertools import islice

import numpy as np

from specvigil.spectra import limits
from specvigil.spectra.errors import InputError
from specvigil.spectra.formats.layout import Layout, cells_of, is_point, names_axis
from specvigil.spectra.formats.source import cut_short
from specvigil.spectra.numerals import (
    MISSING,
    decimal_mark,
    looks_cut,
    narrow,
    plain_numbers,
    to_number,
)
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import signal_named, unit_in


def _point(cells: list[str], mark: str) -> list[float | None] | None:
    """A line's numbers, with None for a missing value; or None if it is not such a line."""
    row = [to_number(cell, mark) for cell in cells]
    if None in row:
        gaps = [cell for cell, value in zip(cells, row, strict=True) if value is None]
        if row[0] is None or any(cell.lower() not in MISSING for cell in gaps):
            return None
    return row


def _read_plain(lines: list[str], delimiter: str, mark: str, width: int) -> Floats | None:
    """All the lines at once, if each is `width` plain numbers."""
    if delimiter == " ":
        delimiter = "\t" if "\t" in lines[0] else " "
    if {line.count(delimiter) for line in lines} != {width - 1}:
        return None
    values = plain_numbers(delimiter.join(lines), delimiter, mark)
    return np.array(values, dtype=float).reshape(-1, width).T.copy() if values else None


def read_numbers(lines: list[str], start: int, delimiter: str) -> Floats:
    """The block of numbers from line `start` on, as columns. Only notes may follow it."""
    first = [cells_of(line, delimiter, start + 1) for line in lines[start : start + 50]]
    width, cells = len(first[0]), [cell for row in first for cell in row]
    limits.check_shape(width - 1, len(lines) - start - lines.count(""))
    mark = decimal_mark(cells) or ("," if any("," in cell for cell in cells) else ".")
    if (
        not lines[-1]
        and (plain := _read_plain(lines[start:-1], delimiter, mark, width)) is not None
    ):
        return plain
    values, last, note = [], [], 0
    for number, line in enumerate(islice(lines, start, None), start + 1):
        if not (cells := cells_of(line, delimiter, number)):
            continue
        try:
            row = _point(cells, mark)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
        if row and not note and len(row) == width:
            values.append(row)
            last.append(cells[-1])
        elif values and not row and not is_point(cells):
            note = note or number
        else:
            raise InputError(f"line {note or number} is not {width} numbers. Correct or delete it.")
    if lines[-1] and not note and looks_cut(last):
        raise cut_short("its last number is incomplete")
    return np.array(values, dtype=float).T.copy()


def misplaced_axis(heading: str) -> InputError:
    return InputError(
        f"column {heading!r} should be the axis of a spectrum. "
        "Put it first, and give each row a number in every column."
    )


def parse_columns(lines: list[str], layout: Layout) -> list[Spectrum]:
    first = layout.numbers or 0
    columns = read_numbers(lines, layout.rows[first][0], layout.delimiter)
    # Names, and perhaps units under them.
    above = [cells for _, cells in layout.rows[:first][-2:] if len(cells) == len(columns)]
    headings = list(zip(*above, strict=True)) or [()] * len(columns)
    x, unit = columns[0], unit_in(narrow(" ".join(headings[0])))
    spectra = []
    for column, words in zip(columns[1:], headings[1:], strict=True):
        if any(map(names_axis, words)):  # some programs repeat the axis before each spectrum
            if words != headings[0]:
                raise misplaced_axis(words[0])
            x = x if np.array_equal(x, column) else column
            continue
        spellings = [narrow(word) for word in (" ".join(words), *words) if len(word) > 1]
        known = (named for named in map(signal_named, spellings) if named[0])
        signal, percent = next(known, (None, False))
        name = words[0] if words and len(columns) > 2 else None
        spectra.append(Spectrum(x, column, unit, signal, percent, id=name))
    return spectra
