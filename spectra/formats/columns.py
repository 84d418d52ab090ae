"""Spectra that run down a text file: an axis, then a column of values for each spectrum."""

import re
from itertools import islice

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.layout import Layout, cells_of, counts_points, is_point, names_axis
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
from specvigil.spectra.units import RATIOS, beyond_fractions, signal_named, unit_in, unit_named

# JASCO, Shimadzu and spectral libraries put JCAMP-DX's labels above plain columns.
_LABEL = re.compile(r"\W*([XY]) ?UNITS[\s=:,;]+([^\t,;]+)", re.IGNORECASE)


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


def read_numbers(lines: list[str], start: int, delimiter: str, headed: bool) -> Floats:
    """The block of numbers from line `start` on, as columns. Only notes may follow it."""
    first = [cells_of(line, delimiter, start + 1) for line in lines[start : start + 50]]
    width, cells = len(first[0]), [cell for row in first for cell in row]
    limits.check_shape(width - 1, len(lines) - start - lines.count(""))
    if delimiter == "," and width > 2 and not headed and not re.search("[.,]", "".join(cells)):
        raise InputError(
            f"line {start + 1}: its commas could be decimal marks as well as separators. Export it "
            "with tabs or decimal points or, if these are whole numbers, head each column."
        )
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


def _signal(words: tuple[str, ...]) -> tuple[str | None, bool]:
    """What a column's headings say it holds. A single letter is more likely a sample's name."""
    spellings = [narrow(word) for word in (" ".join(words), *words) if len(word) > 1]
    return next((named for named in map(signal_named, spellings) if named[0]), (None, False))


def _spectra(columns: Floats, above: list[list[str]]) -> list[Spectrum]:
    """The spectra under these rows of headings: names, and perhaps units under them."""
    headings = list(zip(*above, strict=True)) or [()] * len(columns)
    x, unit = columns[0], unit_in(narrow(" ".join(headings[0])))
    spectra = []
    for column, words in zip(columns[1:], headings[1:], strict=True):
        if any(map(names_axis, words)):  # some programs repeat the axis before each spectrum
            if words != headings[0]:
                raise misplaced_axis(words[0])
            x = x if np.array_equal(x, column) else column
            continue
        name = words[0] if words and len(columns) > 2 else None
        spectra.append(Spectrum(x, column, unit, *_signal(words), id=name))
    return spectra


def _take_labels(spectrum: Spectrum, preamble: list[str]) -> None:
    labels = {found[1].upper(): found[2] for found in map(_LABEL.match, preamble) if found}
    spectrum.unit = spectrum.unit or unit_in(labels.get("X", ""))
    if spectrum.unit == "1/cm" and any(re.search("TYPE.+RAMAN", line, re.I) for line in preamble):
        spectrum.unit = "Raman shift 1/cm"
    if not spectrum.signal:
        spectrum.signal, percent = signal_named(labels.get("Y", ""))
        spectrum.percent = percent or (spectrum.signal in RATIOS and beyond_fractions(spectrum.y))


def _starts_axis(cells: list[str], x: Floats) -> bool:
    """A lone number above the block may be a count of points, or else a point with no value."""
    if len(cells) > 1 or len(x) < 2 or (position := to_number(cells[0])) is None:
        return False
    return bool(abs(2 * x[0] - x[1] - position) < abs(x[1] - x[0]) / 10)


def parse_columns(lines: list[str], layout: Layout) -> list[Spectrum]:
    start, point = layout.rows[layout.numbers or 0]
    rows = layout.rows[: layout.numbers or 0][-2:]
    before = [cells for i, cells in rows if not _LABEL.match(lines[i])]
    above = [cells for cells in before if len(cells) == len(point)]
    columns = read_numbers(lines, start, layout.delimiter, headed=bool(above))
    if rows and _starts_axis(rows[-1][1], columns[0]):
        raise InputError(f"line {rows[-1][0] + 1} has no value. Correct or delete it.")
    if any(map(counts_points, above)):
        columns, above = columns[1:], [cells[1:] for cells in above]
    spectra = _spectra(columns, above)
    match before:
        case [*_, [unit, "A"]] if unit_named(unit) and len(spectra) == 1:  # PerkinElmer
            spectra[0].signal = "absorbance"
        case [names, _] if len(names) + 1 == 2 * len(spectra) > 2 and not any(names[1::2]):
            for spectrum, name in zip(spectra, names[::2], strict=True):  # Cary: above each axis
                spectrum.id = name
    if len(spectra) == 1:
        _take_labels(spectra[0], lines[:start])
    return spectra
