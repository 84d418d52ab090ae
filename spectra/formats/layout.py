"""How a text file is laid out: its delimiter, its header, and which way its spectra run."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from specvigil.common.errors import InputError
from specvigil.spectra.formats.header import channel_of
from specvigil.spectra.numerals import MISSING, to_number
from specvigil.spectra.units import unit_named

Row = tuple[int, list[str]]  # a line's index, and its cells without the empty ones at its end

_AXIS = re.compile(
    r"\W*(wave ?(length|number|$)|wellen(länge|zahl)|longueur d.onde|longitud de onda"
    r"|raman ?shift|λ|wvl$"
    # These mean other things too, unless they have a unit.
    r"|(wl|wn|lambda|x|frequency)[\W_]+(nm|cm\^?-1|1/cm)\W*$)",
    re.IGNORECASE,
)
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 300, 30_000


@dataclass
class Layout:
    delimiter: str
    rows: list[Row]  # the first few
    header: int  # which of `rows` heads a table
    numbers: int | None  # which of `rows` starts a block of numbers, if any does


def names_axis(header: str) -> bool:
    return bool(_AXIS.match(header) or unit_named(header))


def split(lines: Iterator[str], delimiter: str, number: int, strict: bool = True) -> list[str]:
    """The cells of the next row, which is row `number`. A quoted cell may take several lines."""
    ended = (f"{line.strip(' ')}\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        return [cell.strip() for cell in next(reader)]
    except csv.Error as error:
        fault = "a cell is too long or its quotes are unmatched"
        raise InputError(f"row {number}: {fault} ({error}). Correct it.") from None


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def cells_of(line: str, delimiter: str, number: int) -> list[str]:
    """The cells of one line taken alone, without the empty ones at its end."""
    if '"' in line:
        return trimmed(split(iter([line]), delimiter, number, strict=False))
    return line.split() if delimiter == " " else trimmed([c.strip() for c in line.split(delimiter)])


def _is_number(cell: str) -> bool:
    return to_number(cell.strip(' "')) is not None


def _delimiter(lines: list[str]) -> str:
    """The one that sets the most numbers free. A decimal comma sets free fewer than its rival."""
    ends = [line[:500] + line[500:][-500:] for line in lines[-20:]]
    marks = [mark for mark in "\t;|," if sum(mark in line for line in ends) > min(1, len(ends) - 1)]
    last = ends[-1].split()[:20]
    if "\t" not in marks and len(last) > 1 and all(_is_number(c) and c[-1] != "," for c in last):
        marks.insert(0, " ")

    def freed(mark: str) -> int:
        rows = [[cell for cell in line.split(mark) if cell] for line in ends]
        return sum(_is_number(cell) for row in rows if len(row) > 1 for cell in row)

    return max(marks, key=freed) if len(marks) > 1 else [*marks, " "][0]


def _header(rows: list[Row]) -> int:
    """The first row that is no title: as wide as the table, or plainly a header."""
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
    """Whether a row beside a block of numbers is one of them, if a broken one, and not a note."""
    first = cells[0].lower()
    broken = first in MISSING or bool(re.search(r"^#.*[!?]$|\d$", first))
    return _is_number(first) or (broken and len(cells) == 2 and _is_number(cells[1]))


def _numbers(rows: list[Row]) -> int | None:
    """Where the rows of numbers start that are the file's substance, and not its preamble."""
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
    width = len(rows[start][1])
    # Damage early in a spectrum must not make a preamble of the points before it.
    alike = (i for i in range(start) if len(rows[i][1]) == width and is_point(rows[i][1]))
    return next(alike, start)


def lay_out(lines: list[str], delimiter: str | None = None) -> Layout:
    sample: list[tuple[int, str]] = []
    size = 0
    for index, line in enumerate(lines):
        if content := line.strip('\t;|, "'):
            sample.append((index, line))
            size += min(len(content), _SAMPLE_CHARACTERS // 3)
            if len(sample) == _SAMPLE_LINES or size >= _SAMPLE_CHARACTERS:
                break
    if not sample:
        raise InputError("it is empty. Give a file that holds spectra or a table.")
    if any("\0" in line for _, line in sample):
        raise InputError(
            "it is binary, and in no format that is known. Export it as JCAMP-DX, CSV or .xlsx."
        )
    delimiter = delimiter or _delimiter([line for _, line in sample])
    rows = [(i, cells_of(line, delimiter, i + 1)) for i, line in sample]
    rows = [row for row in rows if row[1]] or [(0, [""])]
    return Layout(delimiter, rows, _header(rows), _numbers(rows))


def counts_points(headings: list[str]) -> bool:
    """Whether a column of pixel numbers, or pandas' or R's index, comes before the axis."""
    counter = re.fullmatch(r"\W*(pixels?|index|)\W*", headings[0], re.IGNORECASE)
    return bool(counter) and len(headings) > 2 and names_axis(headings[1])


def runs_down(layout: Layout, suffix: str) -> bool:
    """Whether the first column is an axis, so that each other column is a spectrum."""
    if layout.numbers is None:
        return False
    block = [cells for _, cells in layout.rows[layout.numbers :][:8]]
    above = [cells for _, cells in layout.rows[: layout.numbers]]
    headings = [cells for cells in above[-2:] if len(cells) >= len(block[0])]
    headed, pair = layout.header < layout.numbers, len(block[0]) == 2
    if any(map(counts_points, headings)):
        return True
    if headed and layout.rows[layout.header][1][0].lower() in ("id", ""):
        return False
    x = [value for cells in block if (value := to_number(cells[0])) is not None]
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
