"""Spectra that run down a text file: an axis, then a column of values for each spectrum."""

import re
from itertools import islice

import numpy as np

from specvigil.spectra import limits
from specvigil.spectra.errors import InputError
from specvigil.spectra.formats.layout import Layout, trimmed
from specvigil.spectra.formats.source import AGAIN, cut_short
from specvigil.spectra.numerals import MISSING, decimal_mark, looks_cut, to_number
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import signal_named, unit_named


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    if '"' in line:  # decimal commas between commas
        line = re.sub(r'"([^"]*)"', lambda quoted: quoted[1].replace(",", "."), line)
    return trimmed([cell.strip() for cell in line.split(delimiter)])


def read_numbers(lines: list[str], start: int, delimiter: str) -> Floats:
    """The block of numbers from line `start` on, as columns. Only notes may follow it."""
    first = [_cells(line, delimiter) for line in lines[start : start + 50]]
    width, cells = len(first[0]), [cell for row in first for cell in row]
    limits.check_shape(width - 1, len(lines) - start - lines.count(""))
    mark = decimal_mark(cells) or ("," if any("," in cell for cell in cells) else ".")
    values, last, note = [], [], 0
    for number, line in enumerate(islice(lines, start, None), start + 1):
        if not (cells := _cells(line, delimiter)):
            continue
        try:
            row = [to_number(cell, mark) for cell in cells]
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
        if row[0] is None and (len(row) < 2 or not cells[0][:1].isdigit() or row[-1] is None):
            note = note or number
            continue
        wrong = None in row and any(
            value is None and cell.lower() not in MISSING
            for value, cell in zip(row, cells, strict=True)
        )
        if note or wrong or len(row) != width:
            raise InputError(
                f"line {note or number} is not {width} numbers. Correct it or delete it."
            )
        values.append(row)
        last.append(cells[-1])
    if lines[-1] and not note and looks_cut(last):
        raise cut_short("its last number is incomplete")
    if not values:
        raise InputError(f"it holds no numbers. {AGAIN}")
    return np.array(values, dtype=float).T.copy()


def _unit(heading: str) -> str | None:
    """From a heading such as `Wavelength (nm)`."""
    if "raman" in heading.lower():
        return "Raman shift 1/cm"
    words = [*reversed(re.split(r"[\s()\[\]_,]+", heading)), heading.rpartition("/")[2]]
    return next(filter(None, map(unit_named, words)), None)


def parse_columns(lines: list[str], layout: Layout) -> list[Spectrum]:
    first = layout.numbers or 0
    x, *columns = read_numbers(lines, layout.rows[first][0], layout.delimiter)
    # Names, and perhaps units under them.
    above = [cells for _, cells in layout.rows[:first][-2:] if len(cells) == len(columns) + 1]
    headings = list(zip(*above, strict=True)) or [()] * (len(columns) + 1)
    unit = _unit(" ".join(headings[0]))
    spectra = []
    for y, words in zip(columns, headings[1:], strict=True):
        spellings = [" ".join(words), *words[-1:]]
        known = (named for word in spellings if len(word) > 1 and (named := signal_named(word))[0])
        signal, percent = next(known, (None, False))
        name = words[0] if words and len(columns) > 1 else None
        spectra.append(Spectrum(x, y, unit, signal, percent, id=name))
    return spectra
