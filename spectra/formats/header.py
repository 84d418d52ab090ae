"""A table's header: which columns are channels, and what the others are called."""

import re
from dataclasses import dataclass

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.numerals import decimal_mark, narrow, to_number
from specvigil.spectra.samples import fold
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.spreadsheet import unguard
from specvigil.spectra.units import unit_named

_CHANNEL = re.compile(r"([+-]?[.,]?\d(?:[\d.,]|['\s]\d{3})*(?:[eE][+-]?\d+)?)[\s_]*(.{0,14})")


@dataclass
class Header:
    cells: list[str]
    channels: list[int]  # the columns that are channels
    named: list[int]  # and the rest
    x: Floats
    unit: str | None

    def name_columns(self, rows: list[list[str]]) -> dict[str, list[str]]:
        """The rows' named cells by column. A column with neither name nor values is left out."""
        columns, channels = {}, set(self.channels)
        for i, cells in zip(self.named, zip(*rows, strict=True), strict=False):
            name = unguard(self.cells[i])
            if not name and any(cells):
                if i and i + 1 in channels and decimal_mark(cells):
                    raise InputError(f"column {i + 1} has values and no header. Give it one.")
                # R and pandas write their row names under an empty header.
                name = f"column {i + 1}" if i or "id" in map(fold, self.cells) else "id"
            if name:
                columns["id" if fold(name) == "id" else name] = [unguard(cell) for cell in cells]
        return columns


def channel_of(cell: str, mark: str | None = None) -> tuple[float, str | None] | None:
    """The position and unit in a header such as `1450` or `1450 nm`."""
    found = _CHANNEL.fullmatch(narrow(cell)) if len(cell) < 50 else None
    unit = unit_named(found[2]) if found and found[2] else None
    if not found or (found[2] and not unit):
        return None
    position = to_number(found[1], mark)
    return None if position is None else (position, unit)


def read_header(cells: list[str], mark: str) -> Header:
    limits.check_shape(1, len(cells))
    mark = decimal_mark(cell.partition(" ")[0] for cell in cells) or mark
    found = {i: channel for i, cell in enumerate(cells) if (channel := channel_of(cell, mark))}
    seen: dict[float | str, int] = {}
    for i, cell in enumerate(cells):
        first = seen.setdefault(found[i][0] if i in found else fold(cell), i)
        if cell and first != i:
            raise InputError(
                f"columns {first + 1} and {i + 1} are duplicates, {cells[first]!r} and {cell!r}. "
                "Delete one, or correct its header."
            )
        if i not in found and i - 1 in found and i + 1 in found and cell[:1].isdigit():
            raise InputError(f"column {i + 1}, {cell!r}, is not a channel's number. Correct it.")
    units = sorted({unit for _, unit in found.values() if unit})
    if len(units) > 1:
        raise InputError(f"its channels are in {' and '.join(units)}. Give them all in one unit.")
    named = [i for i in range(len(cells)) if i not in found]
    x = np.array([position for position, _ in found.values()], dtype=float)
    return Header(cells, list(found), named, x, units[0] if units else None)
