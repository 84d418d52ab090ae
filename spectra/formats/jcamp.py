"""JCAMP-DX files: single blocks, LINK files and NTUPLES, each checked against its own header."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.asdf import Lines, Ordinates, ordinates
from specvigil.spectra.formats.header_times import time_from_fields, zone_of
from specvigil.spectra.formats.source import AGAIN, cut_short
from specvigil.spectra.numerals import to_number
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import RAMAN_SHIFT, RATIOS, beyond_fractions, signal_named, unit_in

TABLES = ("XYDATA", "XYPOINTS", "PEAKTABLE", "DATATABLE")
# NTUPLES lists each of these for all its variables. They stand for these labels of x and of y.
_PER_VARIABLE = {
    "SYMBOL": ("XSYMBOL", "YSYMBOL"),
    "UNITS": ("XUNITS", "YUNITS"),
    "FACTOR": ("XFACTOR", "YFACTOR"),
    "FIRST": ("FIRSTX", ""),  # the first y is of one page only
    "LAST": ("LASTX", ""),
    "VARDIM": ("XDIM", "YDIM"),
}
_LISTS = {*_PER_VARIABLE, "CONCENTRATIONS"}  # whose values may take several lines
_WANTED = {
    *_PER_VARIABLE, "TITLE", "DATATYPE", "SAMPLEDESCRIPTION", "ORIGIN", "LONGDATE", "DATE", "TIME",
    "XUNITS", "YUNITS", "XFACTOR", "YFACTOR", "FIRSTX", "LASTX", "FIRSTY", "NPOINTS",
    "BLOCKS", "CONCENTRATIONS",
}  # fmt: skip
# A remark may follow. Fortran writes D for E.
_NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+))(?: ?[ED]([+-]?\d+))?(?:\s.*|[,;])?", re.I)
_CONCENTRATION = re.compile(r"\(\s*(<[^<>]{1,200}>|[^(),]{1,200})\s*,([^(),]{0,50})[,)]")


@dataclass
class _Trace:
    """A table of data, with the labels that its block had given by then."""

    kind: str
    form: str
    labels: dict[str, str]
    block: dict[str, str]  # all its block's labels, with any that follow the table
    lines: Lines = field(default_factory=list)

    def number(self, label: str, default: float | None = None) -> float:
        """Read a label's number. One that is missing is an error, unless there is a default."""
        text = self.labels.get(label, "")
        text = re.sub(r"\. (?=\d)", ".", text)  # as Fortran pads some
        if not text and default is not None:
            return default
        found = _NUMBER.fullmatch(text)
        value = float(f"{found[1].replace(',', '.')}e{found[2] or 0}") if found else math.nan
        if not math.isfinite(value):
            raise InputError(f"##{label} is missing or is not a number. {AGAIN}")
        return value


def _may_be_whole(
    open_blocks: list[dict[str, str]], titles: int, last: _Trace | None, ends_in_data: bool
) -> bool:
    """Tell whether a file without its ##END states enough to show that nothing else is missing."""
    if not last or last.kind == "DATATABLE" or "NPOINTS" not in last.labels or ends_in_data:
        return False
    outer, inner = open_blocks[0], open_blocks[-1]
    if "BLOCKS" in outer or outer is not last.block:
        return outer.get("BLOCKS") == str(titles - 1) and (inner is outer or inner is last.block)
    return inner is outer


def _traces(lines: list[str]) -> Iterator[_Trace]:
    blocks: list[dict[str, str]] = []
    trace, last, label, titles = None, None, "", 0
    for number, line in enumerate(lines, 1):
        line = line.partition("$$")[0].strip()
        if not line.startswith("##"):
            if line and trace:
                trace.lines.append((number, line))
            elif label in _LISTS or (label in _WANTED and not blocks[-1][label]):
                blocks[-1][label] += line  # a list goes on, or a value starts under its label
            continue
        if trace:
            yield trace
        name, _, value = line[2:].partition("=")
        trace, label, value = None, re.sub(r"[\s/_-]", "", name).upper(), value.strip()
        if label == "END":
            del blocks[-1:]
            continue
        if label not in _WANTED and label not in TABLES:
            continue
        if not blocks or (label == "TITLE" and "TITLE" in blocks[-1]):
            blocks.append({})
            titles += 1
        if label in TABLES:
            trace = last = _Trace(
                label, value.replace(" ", "").upper(), blocks[-1].copy(), blocks[-1]
            )
        else:
            blocks[-1][label] = value
    if blocks and not _may_be_whole(blocks, titles, last, bool(trace and lines[-1].strip())):
        raise cut_short("its last ##END is missing")
    if trace:
        yield trace


def _label_page(trace: _Trace) -> None:
    """Give a page of NTUPLES the labels of an ordinary block."""
    labels = trace.labels
    found = re.match(r"\((\w+)\+\+\((\w+)\.\.|\((\w)(\w)", trace.form)
    symbols = [symbol.strip().upper() for symbol in labels.get("SYMBOL", "").split(",")]
    used = [symbol for symbol in found.groups() if symbol] if found else []
    if not used or not set(used) <= set(symbols):
        raise InputError(f"its table {trace.form} does not match ##SYMBOL. {AGAIN}")
    for listing, names in _PER_VARIABLE.items():
        entries = dict(zip(symbols, labels.get(listing, "").split(","), strict=False))
        for name, symbol in zip(names, used, strict=True):
            if name and (entry := entries.get(symbol, "").strip()):
                labels[name] = entry
    if "++" in trace.form:
        labels.setdefault("NPOINTS", labels.get("XDIM") or labels.get("YDIM", ""))


def _listed_axis(table: Ordinates, factor: float, even: Floats) -> Floats | None:
    """Take the x of each line, where a diode array's program has given each point its own."""
    listed = np.array([x for _, x, _ in table.starts])
    if [index for _, _, index in table.starts] != list(range(even.size)):
        return None
    rounding = abs(factor) * (0.1 if (listed % 1).any() else 1)
    off = np.abs(listed * factor - even) > rounding
    ordered = (np.diff(listed * factor) * (even[1] - even[0]) > 0).all()
    return listed * factor if ordered and off.any() and not (off[0] or off[-1]) else None


def _even(trace: _Trace, count: int) -> tuple[Floats, Floats]:
    table = ordinates(trace.lines, count)
    x = np.linspace(trace.number("FIRSTX"), trace.number("LASTX"), count)
    if len(table.values) == count > 1:
        factor = trace.number("XFACTOR", 1)
        if (listed := _listed_axis(table, factor, x)) is not None:
            return listed, np.array(table.values)
        # Programs round a line's x, and some are a point or two out, but none by a whole line.
        slack = abs(factor) + abs(x[1] - x[0]) * max(3, count / len(table.starts))
        numbers, starts, indexes = zip(*table.starts, strict=True)
        off = np.abs(np.array(starts) * factor - x.take(indexes, mode="clip")) > slack
        if off.any():
            raise InputError(f"the x on line {numbers[off.argmax()]} is not on its axis. {AGAIN}")
    return x, np.array(table.values)


def _pairs(trace: _Trace) -> tuple[Floats, Floats]:
    width = 3 if trace.form.startswith(("(XYW", "(XYM")) else 2  # a peak's width or multiplicity
    cells = [(n, cell) for n, line in trace.lines for cell in re.findall(r"[^\s,;()]+", line)]
    if len(cells) % width:
        raise InputError(f"the table from line {trace.lines[0][0]} has an x without a y. {AGAIN}")

    def value(number: int, cell: str) -> float:
        try:
            return math.nan if cell == "?" else float(cell)
        except ValueError:
            raise InputError(f"line {number} is not JCAMP-DX data. {AGAIN}") from None

    x, y = (np.array([value(*cell) for cell in cells[i::width]]) for i in range(2))
    x *= trace.number("XFACTOR", 1)
    if trace.kind == "XYPOINTS" and x.size:  # a peak table's FIRSTX is that of its spectrum
        in_header = trace.number("FIRSTX", x[0])
        if np.abs(x[[0, -1]] - in_header).min() > 0.01 * (np.ptp(x) + abs(in_header)):
            raise InputError(f"it states a first x of {in_header:g} and holds {x[0]:g}. {AGAIN}")
    return x, y


def _check_first(trace: _Trace, y: Floats, factor: float) -> None:
    in_header = trace.number("FIRSTY", y[0])
    decimals = re.search(r"[.,](\d+)$", trace.labels.get("FIRSTY", ""))
    low, high = np.fmin.reduce(y), np.fmax.reduce(y)
    slack = 0.01 * (high - low + abs(in_header)) + abs(factor)
    slack += 10.0 ** -len(decimals[1]) if decimals else 0
    # Real programs also put the last value, the largest or the unscaled first there.
    if all(abs(in_header - value) > slack for value in (y[0], y[-1], high, y[0] / factor)):
        raise InputError(f"it states a first y of {in_header:g} and holds {y[0]:g}. {AGAIN}")


def _time(labels: dict[str, str]) -> datetime | None:
    """Read a date in the standard's order, year first: 01/02/2024 may be either of two days."""
    text = labels.get("LONGDATE") or labels.get("DATE", "")
    found = re.match(
        r"(\d{4}|\d\d)[/-] ?(\d\d?)[/-] ?(\d\d?)[ T]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?"
        r" ?([+-][\d:]+)?",
        f"{text} {labels.get('TIME', '')}",
    )
    if not found:
        return None
    year, month, day, hour, minute = map(int, found.groups()[:5])
    if year < 100:
        year += 1900 if year > 70 else 2000
    if year > date.today().year:
        return None
    return time_from_fields(
        year, month, day, hour, minute, float(found[6] or 0), zone_of(found[7] or "")
    )


def _concentrations(labels: dict[str, str]) -> dict[str, float | str]:
    """Read entries such as `(<fat>, 3.5, %)`: a name, a reference value and its unit."""
    found: dict[str, float | str] = {}
    for name, amount in _CONCENTRATION.findall(labels.get("CONCENTRATIONS", "")):
        value = to_number(amount)
        if value is not None and math.isfinite(value):
            found[name.strip("<> ")] = value
    return found


def _spectrum(trace: _Trace, room: int) -> Spectrum:
    labels, even = trace.labels, "++" in trace.form
    count = int(trace.number("NPOINTS", None if even else 0))
    limits.check_shape(1, count)
    if count > room:
        raise InputError(f"it states far more points than a file of its size holds. {AGAIN}")
    if any(re.search(r"\d,\d", labels.get(name, "")) for name in ("FIRSTX", "LASTX", "FIRSTY")):
        trace.lines = [(n, re.sub(r"(?<=\d),(?=\d)", ".", line)) for n, line in trace.lines]
    x, y = _even(trace, max(count, 0)) if even else _pairs(trace)
    if not y.size or (y.size != count and (even or count)):
        raise InputError(f"it states {count} points and holds {y.size}. {AGAIN}")
    if not (factor := trace.number("YFACTOR", 1)):
        raise InputError(f"##YFACTOR is zero. {AGAIN}")
    y = y * factor
    _check_first(trace, y, factor)
    unit = unit_in(labels.get("XUNITS", "")) or labels.get("XUNITS") or None
    if unit == "1/cm" and "RAMAN" in labels.get("DATATYPE", "").upper():
        unit = RAMAN_SHIFT
    signal, percent = signal_named(labels.get("YUNITS", ""))
    # The standard says fractions, and many programs write percent under the same word.
    percent = percent or (signal in RATIOS and beyond_fractions(y))
    signal = signal or labels.get("YUNITS") or None
    name, readings = labels.get("TITLE") or None, _concentrations(trace.block)
    return Spectrum(x, y, unit, signal, percent, _time(labels), name, readings=readings)


def _is_accessory(trace: _Trace) -> bool:
    """Tell whether it only goes with another trace: an imaginary part, a dark, a reference."""
    labels = trace.labels
    return labels.get("YSYMBOL", "").upper() == "I" or (
        labels.get("ORIGIN", "").upper().startswith("OCEAN")
        and labels.get("SAMPLEDESCRIPTION", "").upper() in ("DARK SPECTRUM", "REFERENCE SPECTRUM")
    )


def is_jcamp(lines: list[str]) -> bool:
    """Tell whether the lines start as a JCAMP-DX file does."""
    head = "\n".join(line[:200].strip() for line in lines[:20]).upper()
    # Shimadzu's plain columns follow a few such labels, with no table declared.
    plain = re.search(r"^##YUNITS=.+\n[\d.,]+\s+-?\d", head, re.MULTILINE)
    return bool(re.search(r"^##\s*(TITLE|JCAMP.?DX)\s*=", head, re.MULTILINE)) and not plain


def parse_jcamp(lines: list[str]) -> list[Spectrum]:
    """Read each block or page as a spectrum, with its concentrations as reference values."""
    traces = list(_traces(lines))
    limits.check_shape(len(traces), 0)
    for trace in traces:
        if trace.kind == "DATATABLE":
            _label_page(trace)
    traces = [trace for trace in traces if trace.kind != "PEAKTABLE"] or traces
    traces = [trace for trace in traces if not _is_accessory(trace)] or traces
    # Repeat counts let a few bytes stand for any number of points.
    room = limits.CHANNELS + 10 * sum(map(len, lines))
    spectra: list[Spectrum] = []
    for trace in traces:
        spectrum = _spectrum(trace, room)
        room -= spectrum.y.size
        if spectra and np.array_equal(spectrum.x, spectra[-1].x):
            spectrum.x = spectra[-1].x
        spectra.append(spectrum)
    return spectra
