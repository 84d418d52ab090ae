"""How a text file is laid out: its delimiter, its header, and which way its spectra run."""

import csv
import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra.formats.axes import LOWEST_WAVELENGTH, is_regular
from specvigil.spectra.formats.header import channel_of
from specvigil.spectra.formats.headings import may_name_axis, names_axis
from specvigil.spectra.numerals import MISSING, to_number
from specvigil.spectra.options import AUTOMATIC, ReadOptions

log = logging.getLogger(__name__)

Row = tuple[int, list[str]]  # a line's index, and its cells without the empty ones at its end

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 300, 30_000
_DATA_LINES = 50  # so many lines of numbers in a row are no preamble
_MOST_LINE_BREAKS = 3  # in a heading that a spreadsheet has wrapped
_OPEN_CELL = re.compile(r'(?:^|[,;|\t])"[^"]*$')
_ONLY_NUMBERS = re.compile(r"[-+.\deE]*+[,;|\s][-+.\deE,;|\s]*+")


@dataclass
class TextLayout:
    """What the first lines of a text file show of its structure."""

    delimiter: str
    rows: list[Row]  # the first few
    header: int  # which of `rows` heads a table
    numbers: int | None  # which of `rows` starts a block of numbers, if any does
    options: ReadOptions


def no_axis(reason: str) -> InputError:
    """Make the error for spectra whose file does not say where their channels are."""
    return InputError(
        f"the axis is missing: {reason}. Head each channel with its wavelength or wavenumber, or "
        "put these in the first column. If the file is right as it is, give `convert` its layout."
    )


def split_row(lines: Iterator[str], delimiter: str, number: int, strict: bool = True) -> list[str]:
    """Split off the cells of the next row, which is row `number`, of one line or several."""
    ended = (f"{line.strip(' ')}\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        return [cell.strip() for cell in next(reader)]
    except csv.Error as error:
        fault = "a cell is too long or its quotes are unmatched"
        raise InputError(f"row {number}: {fault} ({error}). Correct it.") from None


def trimmed(cells: list[str]) -> list[str]:
    """Drop the empty cells at the end of a row."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def cells_of(line: str, delimiter: str, number: int) -> list[str]:
    """Split the cells of one line taken alone, without the empty ones at its end."""
    if '"' in line:
        return trimmed(split_row(iter([line]), delimiter, number, strict=False))
    if delimiter == " ":  # a unit in brackets belongs to the heading before it
        return re.findall(r"\S+(?: [(\[][^)\]]{1,20}[)\]])?", line)
    return trimmed(list(map(str.strip, line.split(delimiter))))


def _is_number(cell: str) -> bool:
    return to_number(cell.strip(' "')) is not None


def find_delimiter(lines: list[str]) -> str:
    """Find the delimiter that leaves the most cells as numbers, which a decimal comma does not."""
    ends = [line[:500] + line[500:][-500:] for line in lines[-20:]]
    marks = [mark for mark in "\t;|," if sum(mark in line for line in ends) > min(1, len(ends) - 1)]
    last = ends[-1].split()[:20]
    if "\t" not in marks and len(last) > 1 and all(_is_number(c) and c[-1] != "," for c in last):
        marks.insert(0, " ")

    def numbers_with(mark: str) -> int:
        rows = [[cell for cell in line.split(mark) if cell] for line in ends]
        return sum(_is_number(cell) for row in rows if len(row) > 1 for cell in row)

    return marks[0] if len(marks) == 1 else max(marks, key=numbers_with, default=" ")


def _header(rows: list[Row]) -> int:
    """Find the first row that is no title: as wide as the table, or plainly a header."""
    widths = Counter[int]()
    for _, cells in rows:
        widths[len(cells)] += len(cells) ** 2
    [(width, _)] = widths.most_common(1)

    def heads(cells: list[str]) -> bool:
        filled = len(cells) - cells.count("")
        if len(cells) >= width:
            return 2 * filled >= width
        # Taking a short header for a title would make a header of the first sample.
        plain = cells[0].lower() == "id" or sum(channel_of(c) is not None for c in cells[-3:]) == 3
        return plain and len(cells) > 2 and 3 * filled > width

    found = [i for i, (_, cells) in enumerate(rows) if heads(cells)] or [0]
    if width < 5:  # titles can be as wide as so narrow a table
        return next((i for i in found[:-1] if rows[i][1][0].lower() in ("id", "file")), found[0])
    return found[0]


def is_point(cells: list[str]) -> bool:
    """Tell whether a row beside a block of numbers is a point, perhaps broken, or a note."""
    first = cells[0].lower()
    broken = first in MISSING or bool(re.search(r"^#.*[!?]$|\d$", first))
    return _is_number(first) or (broken and len(cells) == 2 and _is_number(cells[1]))


def _numbers(rows: list[Row]) -> int | None:
    """Find where the main block of numbers starts, after any numbers in a preamble."""
    runs, start = Counter[int](), 0
    for i, (_, cells) in enumerate(rows):
        if len(cells) < 2 or not _is_number(cells[0]):
            start = i + 1
        else:
            start = start if len(cells) == len(rows[start][1]) else i
            runs[start] += 1
    if not runs:
        return None
    longest = max(runs.values())
    start = next(start for start, length in runs.items() if 2 * length > longest)
    # Where pairs of columns end at different lines, the widest rows come first.
    wider = start
    while wider and len(rows[wider - 1][1]) > len(rows[start][1]):
        if not all(_is_number(cell) for cell in rows[wider - 1][1] if cell):
            break
        wider -= 1
    start = wider if start - wider > 2 else start
    width = len(rows[start][1])
    # Damage early in a spectrum must not make a preamble of the points before it.
    alike = (i for i in range(start) if len(rows[i][1]) == width and is_point(rows[i][1]))
    return next(alike, start)


def _whole_rows(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Give each line with its index, joined to the next few if a quoted cell goes on in them."""
    held: list[tuple[int, str]] = []
    for index, line in enumerate(lines):
        held.append((index, line))
        joined = " ".join(text for _, text in held) if len(held) > 1 else line
        if not joined.count('"') % 2:
            yield held[0][0], joined
            held = []
        elif len(held) > _MOST_LINE_BREAKS or not _OPEN_CELL.search(joined):  # a stray quote
            yield from held
            held = []
    yield from held


def _first_lines(lines: Iterable[str]) -> list[tuple[int, str]]:
    """Take enough filled lines, with their indexes, to reach well past any preamble."""
    sample: list[tuple[int, str]] = []
    size = of_numbers = 0
    for index, line in _whole_rows(lines):
        if content := line.strip('\t;|, "'):
            sample.append((index, line))
            size += min(len(content), _SAMPLE_CHARACTERS // 3)
            of_numbers = of_numbers + 1 if _ONLY_NUMBERS.fullmatch(content[-40:]) else 0
        if len(sample) == _SAMPLE_LINES or size >= _SAMPLE_CHARACTERS or of_numbers == _DATA_LINES:
            break
    return sample


def find_layout(lines: Iterable[str], options: ReadOptions = AUTOMATIC) -> TextLayout:
    """Find the delimiter, the header and the start of the numbers, from the first lines."""
    sample = _first_lines(lines)
    if not sample:
        raise InputError("it is empty. Give a file that holds spectra or a table.")
    delimiter = options.delimiter or find_delimiter([line for _, line in sample])
    rows = [(i, cells_of(line, delimiter, i + 1)) for i, line in sample]
    rows = [row for row in rows if row[1]] or [(0, [""])]
    log.debug("Delimiter: %r", delimiter)
    return TextLayout(delimiter, rows, _header(rows), _numbers(rows), options)


def counts_points(headings: list[str]) -> bool:
    """Tell whether a column of pixel numbers, or pandas' or R's index, comes before the axis."""
    counter = re.fullmatch(r"\W*(pixels?|index|)\W*", headings[0], re.IGNORECASE)
    if not counter or len(headings) < 3:
        return False
    return names_axis(headings[1]) or headings[1].lower() in ("wl", "wn", "lambda")


def _has_axis_under(heading: str, x: list[float]) -> bool:
    """Tell whether the numbers make an axis of a column whose heading leaves it open."""
    if len(x) < 4 or not is_regular(np.array(x)):
        return False
    if len(heading) < 2:  # which may also stand above row numbers or coordinates
        return min(x) >= LOWEST_WAVELENGTH and (not heading or may_name_axis(heading))
    return may_name_axis(heading) and x[0] not in (0, 1)


def holds_columns(layout: TextLayout, suffix: str, prefer_table: bool = False) -> bool:
    """Tell whether the first column is an axis, so that each other column is a spectrum."""
    if layout.options.layout:
        return layout.options.layout == "columns"
    if layout.numbers is None or (prefer_table and layout.header != layout.numbers):
        return False
    block = [cells for _, cells in layout.rows[layout.numbers :][:8]]
    above = [cells for _, cells in layout.rows[: layout.numbers]]
    headings = [cells for cells in above[-2:] if len(cells) >= len(block[0])]
    headed, pair = layout.header < layout.numbers, len(block[0]) == 2
    if any(map(counts_points, headings)):
        return True
    x = [value for cells in block if (value := to_number(cells[0])) is not None]
    for corner, *names in headings:
        # Under an empty corner, pandas numbers unnamed samples from 0.
        if _has_axis_under(corner, x) and (corner or names[0] == "0" or not channel_of(names[-1])):
            return True
    if headed and layout.rows[layout.header][1][0].lower() in ("id", ""):
        return False
    if any(names_axis(cells[0]) for cells in headings):
        # The word may also stand in a table's corner, above its row numbers.
        return x[:1] not in ([0], [1]) or channel_of(headings[-1][-1]) is None
    if headings and headed:
        named = [cell.lower() for cell in headings[-1]] == ["x", "y"]
        preamble = layout.header < layout.numbers - 1
        likely = named or preamble or suffix not in (".csv", ".tsv", ".xlsx")
        return likely and pair and _is_number(block[0][1])
    # With numbers alone, the first row is either a header of channels or the first point.
    steps = [after - before for before, after in pairwise(filter(math.isfinite, x))]
    if len(steps) < 2:
        return pair
    jump = abs(steps[0]) > 10 * max(map(abs, steps[1:]))
    return not jump and (pair or min(steps) >= 0 or max(steps) <= 0)
