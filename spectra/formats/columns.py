"""Spectra that run down a text file: an axis, then a column of values for each spectrum."""

import logging
import math
import re
from dataclasses import dataclass, replace

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra.formats.axes import (
    is_ordered,
    is_regular,
    is_true_axis,
    may_be_deviation,
    restates_axis,
    scan_starts,
)
from specvigil.spectra.formats.headings import (
    Role,
    axis_unit,
    is_result,
    is_setting,
    may_be_statistic,
    may_name_axis,
    names_axis,
    role_of,
    signal_in,
)
from specvigil.spectra.formats.layout import TextLayout, counts_points, no_axis
from specvigil.spectra.formats.number_block import check_count, read_numbers
from specvigil.spectra.numerals import to_number
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import (
    RAMAN_SHIFT,
    RATIOS,
    beyond_fractions,
    signal_named,
    unit_in,
    unit_named,
)

log = logging.getLogger(__name__)

# JASCO, Shimadzu and spectral libraries put JCAMP-DX's labels above plain columns.
_LABEL = re.compile(r"\W*([XY]) ?UNITS[\s=:,;]+([^\t,;]+)", re.IGNORECASE)
_HEADING = re.compile(r"(?:standard )?[^\s#,;]+(?: [(\[][^)\]]*[)\]])?", re.IGNORECASE)
_FEWEST_POINTS = 8  # from whose values a column's role can be guessed
_MAKE_WIDE = "Make it wide, with a row for each sample and a column for each channel."
_COUNT = re.compile(r"\W*(?:NPOINTS|Number of X Values)[\s=:,;]+(\d{1,9})\W*$", re.IGNORECASE)


@dataclass(eq=False)
class _Column:
    words: tuple[str, ...]  # its headings: a name, and perhaps a unit under it
    values: Floats
    role: Role


def misplaced_axis(heading: str) -> InputError:
    """Make the error for a table in which an axis is one of the named columns."""
    return InputError(
        f"column {heading!r} should be the axis of a spectrum. Put it first, and give each row a "
        f"number in every column. Or is it a long table, with a row for each point? {_MAKE_WIDE}"
    )


def _heading_rows(rows: list[list[str]], width: int) -> list[list[str]]:
    """Pick the rows that head the columns, and give each a cell for every column."""
    headings: list[list[str]] = []
    for cells in rows:
        # Some programs name a column that they leave out, or give no unit to the last.
        uneven = names_axis(cells[0]) and (len(cells) > width or bool(headings))
        if (len(cells) == width or uneven) and not is_setting(cells):
            headings.append((cells + [""] * width)[:width])
    return headings


def _described_columns(preamble: list[str], width: int) -> list[list[str]]:
    """Find headings that stand further up, or are set apart by spaces unlike the numbers."""
    for line in reversed(preamble[-30:]):
        words = _HEADING.findall(line[:2000])
        fits = len(words) == width > 2 and names_axis(words[0])
        if fits and any(role_of((word,)) != "spectrum" for word in words[1:]):
            return [words]
    return []


def _heads_axis(column: _Column) -> bool:
    return column.role == "axis" or any(map(may_name_axis, column.words))


def _heads_pairs(cells: list[str]) -> bool:
    """Tell whether every other heading is that of an axis."""
    return not len(cells) % 2 and all(names_axis(c) or may_name_axis(c) for c in cells[::2])


def _columns(numbers: Floats, headings: list[list[str]]) -> list[_Column]:
    """Give each column its role, from its headings or else from its numbers."""
    titles = list(zip(*headings, strict=True)) or [()] * len(numbers)
    columns = [
        _Column(words, values, role_of(words))
        for words, values in zip(titles, numbers, strict=True)
    ]
    first, *others = columns
    for column in others:
        name = column.words[0] if column.words else ""
        misplaced = column.role == "axis" and not _heads_axis(first)
        if misplaced or name.lower() == "id":
            raise misplaced_axis(name if misplaced else first.words[0])
        repeated = bool(name) and column.words == first.words
        if repeated or restates_axis(column.values, first.values):
            column.role = "axis"
    first.role = "axis"
    if any(column.role == "dark or reference" for column in others):
        for column in others:
            if column.words[0].lower() == "white":  # which is otherwise a sample's colour
                column.role = "dark or reference"
    if any(column.role == "mean" for column in others):
        for column in others:
            if may_be_statistic(column.words):
                column.role = "deviation"
    # Unheaded pairs of x and y may each have an axis of their own.
    x, y = numbers[::2], numbers[1::2]
    in_pairs = not headings and len(x) == len(y) > 1 and x.shape[1] >= _FEWEST_POINTS
    if in_pairs and all(map(is_regular, x)) and not any(map(is_regular, y)):
        for column in columns[::2]:
            column.role = "axis"
    return columns


def _samples(columns: list[_Column]) -> list[_Column]:
    """Pick the columns that are spectra of samples."""
    results = [column for column in columns if column.role == "spectrum"]
    raw = [column for column in columns if column.role == "raw signal"]
    means = [column for column in columns if column.role == "mean"]
    has_stages = raw or any(column.role == "dark or reference" for column in columns)
    if has_stages and (computed := [column for column in results if is_result(column.words)]):
        # The file shows the stages of one measurement, unless two columns hold one signal.
        known = [column for column in computed if signal_in(column.words)[0]]
        if len({signal_in(column.words)[0] for column in known}) == len(known):
            return (known or computed)[:1]
        raw = []
    if len(results + raw) > 1:
        means = []
    # A file of a dark or a reference alone is that spectrum.
    lone = [column for column in columns[1:] if len(columns) == 2]
    return results + raw + means or lone


def _without_empty_end(spectrum: Spectrum) -> Spectrum:
    """Drop the rows after the end of a scan that is shorter than the ones beside it."""
    x, y = spectrum.x, spectrum.y
    if not (math.isnan(x[-1]) and math.isnan(y[-1])):
        return spectrum
    end = np.flatnonzero(np.isfinite(x) | np.isfinite(y)).max(initial=-1) + 1
    return replace(spectrum, x=x[:end], y=y[:end])


def _split_scans(spectrum: Spectrum, starts: list[int]) -> list[Spectrum]:
    """Split scans that lie one under another."""
    x, y = spectrum.x, spectrum.y
    if min(np.diff([0, *starts, x.size])) < 3:
        raise InputError(f"its axis jumps back at {x[starts[0]]:g}. Correct or delete that line.")
    if spectrum.id and all(np.ptp(part) == 0 for part in np.split(y, starts)) and np.ptp(y):
        raise InputError(
            f"column {spectrum.id!r} numbers the samples of a long table. {_MAKE_WIDE}"
        )
    parts = zip(np.split(x, starts), np.split(y, starts), strict=True)
    return [replace(spectrum, x=own_x, y=own_y) for own_x, own_y in parts]


def _scans(spectra: list[Spectrum]) -> list[Spectrum]:
    """Give each scan in these columns as a spectrum."""
    scans, axis, starts = [], None, list[int]()
    for spectrum in map(_without_empty_end, spectra):
        if spectrum.x is not axis:
            axis, starts = spectrum.x, scan_starts(spectrum.x)
        scans += _split_scans(spectrum, starts) if starts else [spectrum]
    return scans


def _spectra(columns: list[_Column]) -> list[Spectrum]:
    samples, spectra = set(_samples(columns)), []
    axis = previous = columns[0]
    unit = axis_unit(axis.words)
    for column in columns[1:]:
        if column in samples:
            name = column.words[0] if column.words and len(samples) > 1 else None
            signal, percent = signal_in(column.words)
            spectra.append(Spectrum(axis.values, column.values, unit, signal, percent, id=name))
        elif column.role == "axis" and previous.role != "axis":
            same = np.array_equal(column.values, axis.values) and column.words == axis.words
            if not same:
                axis, unit = column, axis_unit(column.words)
        else:
            log.debug("Left out: %s column %r", column.role, " ".join(column.words))
        previous = column
    return spectra


def _take_labels(spectrum: Spectrum, preamble: list[str]) -> None:
    labels = {found[1].upper(): found[2] for found in map(_LABEL.match, preamble) if found}
    spectrum.unit = spectrum.unit or unit_in(labels.get("X", ""))
    if spectrum.unit == "1/cm" and any(re.search("TYPE.+RAMAN", line, re.I) for line in preamble):
        spectrum.unit = RAMAN_SHIFT
    if not spectrum.signal:
        spectrum.signal, spectrum.percent = signal_named(labels.get("Y", ""))
    if count := next(filter(None, map(_COUNT.match, preamble)), None):
        check_count(spectrum.x, int(count[1]))


def _starts_axis(cells: list[str], x: Floats) -> bool:
    """Tell whether a lone number above the block is a point with no value, and not a count."""
    if len(cells) > 1 or len(x) < 2 or (position := to_number(cells[0])) is None:
        return False
    return bool(abs(2 * x[0] - x[1] - position) < abs(x[1] - x[0]) / 10)


def _check_direction(numbers: Floats) -> None:
    """Refuse unheaded numbers whose first column is not an axis, but samples' numbers or values."""
    first, values = numbers[0], numbers[1:]
    if len(values) < 8 or first.size < 3:
        return
    numbered = (first % 1 == 0).all() and first[0] <= 1
    few_points = first.size < len(values) and (first.size < 20 or not is_regular(first))
    across, down = (np.nanmean(np.abs(np.diff(values, 2, axis))) for axis in (0, 1))
    if (few_points or numbered or first.min() > 1e5) and across < down:
        raise no_axis("its rows are spectra, and it has no header")


def _check_no_deviations(columns: list[_Column]) -> None:
    """Refuse unheaded columns in which each spectrum is followed by what may be its deviation."""
    values = [column.values for column in columns if column.role == "spectrum"]
    if not values or len(values) % 2 or values[0].size < _FEWEST_POINTS:
        return
    pairs = zip(values[::2], values[1::2], strict=True)
    if all(may_be_deviation(second, first) for first, second in pairs):
        number = [i for i, column in enumerate(columns, 1) if column.role == "spectrum"][1]
        raise InputError(
            f"column {number} has no heading, and is so much smaller than the one before it that "
            "it could be a standard deviation. Add a row of headings, such as `Wavelength, "
            "Sample, SD`. If each column is a spectrum, give the layout as columns."
        )


def parse_columns(lines: list[str], layout: TextLayout) -> list[Spectrum]:
    """Read the spectra, without any dark, reference, deviation or second axis beside them."""
    if layout.numbers is None:
        raise InputError("it has no columns of numbers. Give an axis, and values beside it.")
    start, point = layout.rows[layout.numbers]
    rows = layout.rows[: layout.numbers][-2:]
    before = [cells for i, cells in rows if not _LABEL.match(lines[i])]
    headings = _heading_rows(before, len(point))
    headings = headings or _described_columns(lines[:start], len(point))
    in_pairs = len(point) > 2 and any(map(_heads_pairs, headings))
    mark = layout.options.decimal
    numbers = read_numbers(lines, start, layout.delimiter, bool(headings), mark, uneven=in_pairs)
    log.debug("Layout: columns, with the first point in line %d", start + 1)
    if rows and _starts_axis(rows[-1][1], numbers[0]):
        raise InputError(f"line {rows[-1][0] + 1} has no value. Correct or delete it.")
    if any(map(counts_points, headings)):
        numbers, headings = numbers[1:], [cells[1:] for cells in headings]
    elif not headings and len(numbers) > 2 and is_true_axis(numbers[1], numbers[0]):
        numbers = numbers[1:]
    columns = _columns(numbers, headings)
    if not headings and not layout.options.layout:
        _check_direction(numbers)
        _check_no_deviations(columns)
    spectra = _spectra(columns)
    match before:
        case [*_, [unit, "A"]] if unit_named(unit) and len(spectra) == 1:  # PerkinElmer
            spectra[0].signal = "absorbance"
        case [names, _] if len(names) + 1 == 2 * len(spectra) > 2 and not any(names[1::2]):
            for spectrum, name in zip(spectra, names[::2], strict=True):  # Cary: above each axis
                spectrum.id = name
    if len(spectra) == 1:
        _take_labels(spectra[0], lines[:start])
    percent = {s.signal for s in spectra if s.signal in RATIOS and beyond_fractions(s.y)}
    for spectrum in spectra:
        spectrum.percent = spectrum.percent or spectrum.signal in percent
    spectra = _scans(spectra)
    for x in {id(spectrum.x): spectrum.x for spectrum in spectra}.values():
        if x.size > 20 and not (layout.options.layout or is_ordered(x) or is_regular(np.sort(x))):
            raise no_axis("its first column does not run one way")
    return spectra
