"""The block of numbers in an instrument's text file, and the settings above it."""

import re
from itertools import islice

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.cells import read_cells
from specvigil.spectra.formats.layout import cells_of, find_delimiter, is_point
from specvigil.spectra.formats.source import cut_short
from specvigil.spectra.formats.text import BATCH
from specvigil.spectra.numerals import MISSING, decimal_mark, looks_cut, to_number
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.spectrum import Floats


def _point(cells: list[str], mark: str) -> list[float | None] | None:
    """Read a line's numbers, with None for a missing value; or None if it is not such a line."""
    row = [to_number(cell, mark) for cell in cells]
    if None in row:
        gaps = [cell for cell, value in zip(cells, row, strict=True) if value is None]
        if row[0] is None or any(cell.lower() not in MISSING for cell in gaps):
            return None
    return row


def _read_at_once(lines: list[str], delimiter: str, mark: str, width: int) -> Floats | None:
    """Read the lines as columns, if each is `width` numbers and only notes follow them."""
    end = len(lines)
    while end and _is_note(lines[end - 1], delimiter, end):
        end -= 1
    step, parts = max(BATCH // (len(lines[0]) + 1), 1), []
    for first in range(0, end, step):
        block = "\n".join([*lines[first : min(first + step, end)], ""]).encode()
        if (cells := read_cells(block, delimiter, mark, width)) is None:
            return None
        parts.append(cells.numbers.T)
    if not parts:
        return None
    columns = np.concatenate(parts, axis=1, out=np.empty((width, end)))
    # A line without its first or last number may be damaged, which only its own cells can show.
    return None if np.isnan(columns[[0, -1]]).any() else columns


def _is_note(line: str, delimiter: str, number: int) -> bool:
    cells = cells_of(line, delimiter, number)
    return not cells or (bool(cells[0]) and not is_point(cells))


def read_numbers(
    lines: list[str],
    start: int,
    delimiter: str,
    headed: bool,
    mark: str | None = None,
    uneven: bool = False,
) -> Floats:
    """Read the numbers from line `start` on, as columns. Only notes may follow them.

    With `uneven`, they are pairs of x and y that may end at different lines, and are then NaN.
    """
    first = [cells_of(line, delimiter, start + 1) for line in lines[start : start + 50]]
    width, cells = len(first[0]), [cell for row in first for cell in row]
    limits.check_shape(width - 1, len(lines) - start - lines.count(""))
    whole_numbers = not re.search("[.,]", "".join(cells))
    if delimiter == "," and width > 2 and whole_numbers and not (headed or mark):
        raise InputError(
            f"line {start + 1}: its commas could be decimal marks as well as separators. Export it "
            "with tabs or decimal points or, if these are whole numbers, head each column."
        )
    mark = mark or decimal_mark(cells) or ("," if any("," in cell for cell in cells) else ".")
    columns = _read_at_once(lines[start:], delimiter, mark, width)
    if columns is None:
        columns = _read_by_line(lines, start, delimiter, mark, width, uneven)
    if lines[-1] and not _is_note(lines[-1], delimiter, len(lines)):
        last = [cells_of(line, delimiter, len(lines)) for line in lines[start:][-200:]]
        if looks_cut([cells[-1] for cells in last if cells]):
            raise cut_short("its last number is incomplete")
    return columns


def _read_by_line(
    lines: list[str], start: int, delimiter: str, mark: str, width: int, uneven: bool
) -> Floats:
    """Read the columns however their numbers are written, and name a line that is at fault."""
    values, note = [], 0
    for number, line in enumerate(islice(lines, start, None), start + 1):
        if not (cells := cells_of(line, delimiter, number)):
            continue
        try:
            row = _pairs(cells, mark, width) if uneven else _point(cells, mark)
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
        if row and not note and len(row) == width:
            values.append(row)
        elif values and not row and not (is_point(cells) and (len(cells) > 1 or not uneven)):
            note = note or number
        else:
            raise InputError(f"line {note or number} is not {width} numbers. Correct or delete it.")
    return np.array(values, dtype=float).T.copy()


def _pairs(cells: list[str], mark: str, width: int) -> list[float | None] | None:
    """Read a line of pairs as `_point` does, where any pair may have ended."""
    start = next(i for i, cell in enumerate(cells) if cell)
    row = _point(cells[start:], mark)
    if row is None or start % 2 or len(cells) % 2:
        return None
    return [None] * start + row + [None] * (width - len(cells))


def read_block(lines: list[str], start: int, options: ReadOptions, width: int) -> Floats:
    """Read the `width` columns that a maker's format has from line `start` on."""
    filled = (i for i in range(start, len(lines)) if lines[i].strip())
    if (start := next(filled, -1)) < 0:
        raise cut_short("its data are missing")
    sample = [line for line in lines[start : start + 20] if line.strip()]
    delimiter = options.delimiter or find_delimiter(sample)
    columns = read_numbers(lines, start, delimiter, True, options.decimal)
    if len(columns) != width:
        raise InputError(f"line {start + 1} is not {width} numbers. Correct or delete it.")
    if lines[-1].strip() and not ends_like_the_rest(lines):
        raise cut_short("its last number is incomplete")
    return columns


def ends_like_the_rest(lines: list[str]) -> bool:
    """Tell whether a last line with no line end is whole: it ends as the lines before it do."""
    ends = [re.search(r"[.,](\d[\dEe+-]*)\s*$", line) for line in lines[-4:]]
    decimals = [len(end[1]) if end else 0 for end in ends]
    return decimals[-1] > 0 and decimals[-1] >= max(decimals)


def check_count(x: Floats, in_header: int) -> None:
    """Refuse a spectrum with fewer points than its file states."""
    if x.size < in_header:
        raise cut_short(f"it states {in_header} points and holds {x.size}")


def settings_in(lines: list[str], separator: str) -> dict[str, str]:
    """Read lines such as `Channels: 2151`, with their names in lower case."""
    pairs = (line.partition(separator) for line in lines if separator in line)
    return {name.strip().lower(): value.strip() for name, _, value in pairs}
