"""How a text file is laid out: its delimiter, its header, and which way its spectra run."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from specvigil.spectra.errors import InputError
from specvigil.spectra.numerals import to_number
from specvigil.spectra.units import unit_named

Row = tuple[int, list[str]]  # a line's index, and its cells without the empty ones at its end

_CHANNEL = re.compile(r"([+\-−]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?)[\s_]*(.{0,14})", re.DOTALL)
_AXIS = re.compile(r"\W*(wave|wellen|longueur d|longitud de|lambda|λ|raman ?shift)", re.IGNORECASE)
_NUMBER = re.compile(r'[ "]*[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?[ "]*')
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 300, 30_000


@dataclass
class Layout:
    delimiter: str
    rows: list[Row]  # the first few
    header: int  # which of `rows` heads a table
    numbers: int | None  # which of `rows` starts a block that is all numbers, if any does


def channel_of(header: str, mark: str | None = None) -> tuple[float, str | None] | None:
    """The position and unit in a header such as `1450` or `1450 nm`."""
    found = _CHANNEL.fullmatch(header)
    unit = unit_named(found[2]) if found and found[2] else None
    if not found or (found[2] and not unit):
        return None
    position = to_number(found[1], mark)
    return None if position is None else (position, unit)


def names_axis(header: str) -> bool:
    return bool(_AXIS.match(header) or unit_named(header))


def split(lines: Iterator[str], delimiter: str, strict: bool = True) -> list[str]:
    """The next row's cells. A quoted cell may run on over several lines."""
    reader = csv.reader(
        (f"{line.strip(' ') if delimiter == ' ' else line.rstrip(' ')}\n" for line in lines),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=strict,
    )
    try:
        return [cell.strip() for cell in next(reader)]
    except csv.Error as error:
        raise InputError(
            f"a cell is too long or its quotes are unmatched ({error}). Mend it."
        ) from None


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def is_comment(line: str, delimiter: str) -> bool:
    return line.startswith("#") and delimiter not in line.rstrip(delimiter + " ").replace(" ", "")


def _delimiter(lines: list[str]) -> str:
    """The one that sets the most numbers free. A decimal comma sets free fewer than its rival."""
    ends = [line[:500] + line[500:][-500:] for line in lines[-20:]]
    marks = [mark for mark in "\t;|," if sum(mark in line for line in ends) > min(1, len(ends) - 1)]
    if "\t" not in marks and all(_NUMBER.fullmatch(cell) for cell in lines[-1].split()[:50]):
        marks.insert(0, " ")

    def freed(mark: str) -> int:
        rows = [[cell for cell in line.split(mark) if cell] for line in ends]
        return sum(bool(_NUMBER.fullmatch(cell)) for row in rows if len(row) > 1 for cell in row)

    return max(marks, key=freed, default=" ")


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


def _numbers(rows: list[Row]) -> int | None:
    """Where the longest run of rows of numbers starts, if it is the file's substance."""
    runs, start = Counter[int](), 0
    for i, (_, cells) in enumerate(rows):
        if len(cells) < 2 or any(to_number(cell) is None for cell in cells[:3]):
            start = i + 1
        else:
            start = start if len(cells) == len(rows[start][1]) else i
            runs[start] += 1
    substantial = [start for start, length in runs.items() if 2 * length > max(runs.values())]
    return substantial[0] if substantial else None


def lay_out(lines: list[str], delimiter: str | None = None) -> Layout:
    sample: list[tuple[int, str]] = []
    size = 0
    for index, line in enumerate(lines):
        if line.strip('\t;|, "'):
            sample.append((index, line))
            size += min(len(line), _SAMPLE_CHARACTERS // 3)
            if len(sample) == _SAMPLE_LINES or size >= _SAMPLE_CHARACTERS:
                break
    if not sample:
        raise InputError("it is empty. Give a file that holds spectra or a table.")
    if any("\0" in line for _, line in sample):
        raise InputError("its format is not one that is known. Export it as JCAMP-DX or CSV.")
    delimiter = delimiter or _delimiter([line for _, line in sample])
    rows = [(i, trimmed(split(iter([line]), delimiter, strict=False))) for i, line in sample]
    rows = [row for row in rows if row[1]] or [(0, [""])]
    return Layout(delimiter, rows, _header(rows), _numbers(rows))


def runs_down(layout: Layout, suffix: str) -> bool:
    """Whether the first column is an axis, so that each other column is a spectrum."""
    if layout.numbers is None:
        return False
    block = [cells for _, cells in layout.rows[layout.numbers :][:8]]
    x = [value for cells in block if (value := to_number(cells[0])) is not None]
    above = [cells for _, cells in layout.rows[: layout.numbers]]
    headings = [cells for cells in above[-2:] if len(cells) >= len(block[0])]
    if any(cells[0].lower() in ("id", "") for cells in headings[-1:]):
        return False
    if any(names_axis(cells[0]) for cells in headings):
        return x[0] not in (0, 1) or channel_of(headings[-1][-1]) is None
    pair = len(block[0]) == 2
    if headings and layout.header < layout.numbers:
        named = [cell.lower() for cell in headings[-1]] == ["x", "y"]
        return pair and (named or suffix not in (".csv", ".tsv", ".xlsx"))
    # With numbers alone, the first row is either a header of channels or the first point.
    steps = [after - before for before, after in pairwise(x)]
    if len(steps) < 2:
        return pair
    steady = abs(steps[0]) <= 10 * max(map(abs, steps[1:]))
    return steady and (pair or min(steps) > 0 or max(steps) < 0)
