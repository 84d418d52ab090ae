"""PerkinElmer's text export (`.asc`), whose `#GR` block gives units and the number of points."""

import re

from specvigil.spectra.formats.header_times import header_time
from specvigil.spectra.formats.number_block import check_count, read_block
from specvigil.spectra.formats.source import cut_short
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.units import signal_named, unit_named


def is_perkinelmer(head: list[str]) -> bool:
    """Tell whether the lines start as a PerkinElmer export does."""
    return bool(re.match(r"PE .*ASCII +PEDS", head[0]))


def parse_perkinelmer(lines: list[str], options: ReadOptions) -> list[Spectrum]:
    """Read the spectrum with its unit, signal and time."""
    header = [line.strip() for line in lines[:1000]]
    if "#GR" not in header or "#DATA" not in header:
        raise cut_short("its data are missing")
    unit, y_unit, _, _, _, _, count = header[header.index("#GR") + 1 :][:7]
    x, y = read_block(lines, header.index("#DATA") + 1, options, 2)
    check_count(x, int(count))
    signal, percent = signal_named(y_unit)
    time = header_time(f"{header[3]} {header[4]}", options.date_order or "year-first")
    return [
        Spectrum(x, y, unit_named(unit) or unit or None, signal or y_unit or None, percent, time)
    ]
