"""A table's header: which columns are channels, and what the others are called."""

import logging
import re
from dataclasses import dataclass

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra.formats.axes import LOWEST_WAVELENGTH, is_regular
from specvigil.spectra.numerals import decimal_mark, narrow, to_number
from specvigil.spectra.samples import Table, fold
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.spreadsheet import unguard
from specvigil.spectra.units import unit_in, unit_named

log = logging.getLogger(__name__)

_CHANNEL = re.compile(r"([+-]?[.,]?\d(?:[\d.,]|['\s]\d{3})*(?:[eE][+-]?\d+)?)[\s_]*(.{0,14})")
_PLAIN_CHANNEL = re.compile(r"[0-9]{1,20}(\.[0-9]+)?")
# A number with anything before and after it. R writes cm-1 as cm.1, and SQL 1100.5 as 1100_5.
_NUMBERED = re.compile(r"(.*?)(\d{3,}_\d+|\d+(?:[.,]\d+)?)(\D*(?:cm\W{0,2}1\W*)?)")
_CHANNEL_WORDS = re.compile(
    r"[\W_]*(x|wl|wn|wv|wvl|wave\w*|lambda|spc|spectra|spectrum|nir|abs|波[长長数數])[\W_]*",
    re.IGNORECASE,
)
# Before the numbers 1, 2, 3 and so on: words for a channel, and words for any column.
_BAND_WORDS = re.compile(
    r"[\W_]*(band|pixel|px|wl|wn|wv|wvl|wave\w*|lambda|spc|spectr(a|um)|nir|波[段长長数數]|像素)[\W_]*",
    re.IGNORECASE,
)
_GENERIC_WORDS = re.compile(r"[\W_]*(v|x|var|col|column|feature|unnamed|w)[\W_]*", re.IGNORECASE)
_FEWEST_BANDS = 8
_MOST_NUMBERED_SENSORS = 64
_MOST_NAMED_SENSORS = 40

Channels = dict[int, tuple[float, str | None]]  # the position and unit of each, by column


@dataclass
class Header:
    """A table's header row, sorted into channels and named columns."""

    cells: list[str]
    channels: list[int]  # the columns that are channels
    named: list[int]  # and the rest
    x: Floats
    unit: str | None

    def name_columns(self, named: list[list[str]], guarded: bool = True) -> dict[str, list[str]]:
        """Give the named columns their names. One with neither name nor values is left out.

        With `guarded`, cells may have the apostrophe that keeps text from being run as a formula.
        """
        columns, channels = {}, set(self.channels)
        for i, cells in zip(self.named, named, strict=True):
            name = unguard(self.cells[i])
            if not name and any(cells):
                if i and i + 1 in channels and decimal_mark(cells):
                    raise InputError(f"column {i + 1} has values and no header. Give it one.")
                # R and pandas write their row names under an empty header.
                name = f"column {i + 1}" if i or "id" in map(fold, self.cells) else "id"
            if name:
                texts = list(map(unguard, cells)) if guarded and "'" in "".join(cells) else cells
                columns["id" if fold(name) == "id" else name] = texts
        return columns


def channel_of(cell: str, mark: str | None = None) -> tuple[float, str | None] | None:
    """Read the position and unit in a header such as `1450` or `1450 nm`."""
    if _PLAIN_CHANNEL.fullmatch(cell) and mark != ",":  # as thousands of headings in a row are
        return float(cell), None
    found = _CHANNEL.fullmatch(narrow(cell)) if len(cell) < 50 else None
    unit = unit_named(found[2]) if found and found[2] else None
    if not found or (found[2] and not unit):
        return None
    position = to_number(found[1], mark)
    return None if position is None else (position, unit)


def _families(cells: list[str]) -> dict[tuple[str, str], dict[int, float]]:
    """Group headings such as `X1100` and `X1102` by the text around their numbers."""
    families: dict[tuple[str, str], dict[int, float]] = {}
    for i, cell in enumerate(cells):
        found = _NUMBERED.fullmatch(narrow(cell)) if len(cell) < 80 else None
        if found and (found[1] or found[3]):
            number = float(re.sub("[_,]", ".", found[2]))
            families.setdefault((found[1], found[3]), {})[i] = number
    return families


def _only_counts(numbers: Floats) -> bool:
    """Tell whether the numbers are columns' or sensors' own, as 1 to 600 are, even with gaps."""
    return bool(
        numbers.min() < 100 and (numbers % 1 == 0).all() and np.median(np.diff(numbers)) < 2
    )


def _are_positions(prefix: str, suffix: str, numbers: Floats) -> bool:
    """Tell channels' positions from the numbers of sensors, such as `TT201` to `TT212`."""
    x = np.sort(numbers)
    if x.size < 3 or _only_counts(x):
        return False
    if x.max() < LOWEST_WAVELENGTH and (x % 1 == 0).all():  # depths and the like
        return False
    if x.size >= 30 or _CHANNEL_WORDS.fullmatch(prefix):
        return True
    in_unit = bool(unit_in(f"{prefix} {suffix}"))
    spaced = x[0] >= LOWEST_WAVELENGTH and is_regular(x) and np.median(np.diff(x)) != 1
    return x.size >= 8 and (in_unit or bool(spaced))


def _affixed_channels(cells: list[str]) -> Channels:
    """Find channels whose headings share a prefix or suffix, as R and databases write them."""
    found = {
        affixes: members
        for affixes, members in _families(cells).items()
        if _are_positions(*affixes, np.array(list(members.values())))
    }
    if not found:
        return {}
    first_names = [cells[min(members)] for members in found.values()]
    if len(found) > 1:
        raise InputError(
            f"it has more than one set of channels, starting at {first_names[0]!r} and "
            f"{first_names[1]!r}. Keep one set in each table."
        )
    log.debug("Channels: the columns named like %r", first_names[0])
    [((prefix, suffix), members)] = found.items()
    unit = unit_in(f"{prefix} {suffix}".replace("cm.1", "cm-1").replace(".", " "))
    return {i: (position, unit) for i, position in members.items()}


def _counting_family(names: list[str]) -> tuple[str, list[str]]:
    """Find the largest set of names that only count columns, and the text before the numbers."""
    families = [
        (prefix, [names[i] for i in members])
        for (prefix, _), members in _families(names).items()
        if len(members) > 2 and _only_counts(np.sort(list(members.values())))
    ]
    return max(families, key=lambda family: len(family[1]), default=("", []))


def channels_without_positions(names: list[str]) -> list[str]:
    """Find names that count channels and cannot be sensors': `Band1` to `Band30`, or very many."""
    prefix, counted = _counting_family(names)
    are_bands = len(counted) >= _FEWEST_BANDS and _BAND_WORDS.fullmatch(prefix)
    return counted if are_bands or len(counted) > _MOST_NUMBERED_SENSORS else []


def unnamed_columns(names: list[str]) -> list[str]:
    """Find names such as `V1` to `V30`, which programs give to channels and sensors alike."""
    prefix, counted = _counting_family(names)
    return counted if len(counted) >= _FEWEST_BANDS and _GENERIC_WORDS.fullmatch(prefix) else []


def axis_like_columns(table: Table) -> list[str]:
    """Name the columns whose numbers are evenly spaced, and high enough to be an axis."""
    names = []
    for name, cells in table.columns.items():
        x = np.array([to_number(cell) for cell in cells[:50]], dtype=float)
        if x.size > 7 and x.min() >= LOWEST_WAVELENGTH and is_regular(x):
            names.append(name)
    return names


def is_sensor_table(table: Table) -> bool:
    """Tell a table of sensors' readings from one of spectra whose axis was not found."""
    _, counted = _counting_family(list(table.columns))
    if unnamed_columns(list(table.columns)):
        return False
    if not (table.has_ids or table.time_columns()) and axis_like_columns(table):
        return False
    few = len(table.columns) - len(counted) <= _MOST_NAMED_SENSORS
    return few and bool(table.has_ids or table.time_columns() or counted)


def read_header(cells: list[str], mark: str, has_channels: bool = True) -> Header:
    """Sort the header's cells into channels and named columns, and refuse duplicates."""
    mark = decimal_mark(cell.partition(" ")[0] for cell in cells) or mark
    found = {i: channel for i, cell in enumerate(cells) if (channel := channel_of(cell, mark))}
    if not has_channels:
        found = {}
    elif len(found) < 3:
        found = _affixed_channels(cells) or found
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
