"""CSV files of the TI NIRscan Nano and InnoSpectra modules: settings, then headed columns."""

import re

from specvigil.spectra.formats.columns import parse_columns
from specvigil.spectra.formats.header_times import header_time
from specvigil.spectra.formats.layout import find_layout
from specvigil.spectra.formats.number_block import check_count
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.spectrum import Spectrum


def is_nirscan(head: list[str]) -> bool:
    """Tell whether the lines start with a NIRscan's settings."""
    settings = re.compile(r"\W*(Scan Config Information|Host Date-Time:|Digital Resolution:)")
    return any(map(settings.match, head[:40]))


def parse_nirscan(lines: list[str], options: ReadOptions) -> list[Spectrum]:
    """Read the result, and leave out the reference and sample signals beside it."""
    spectra = parse_columns(lines, find_layout(lines, options))
    header = "\n".join(lines[:40])
    # A scan in several sections has a number of points for each, so it may hold more.
    count = re.search(r"^Digital Resolution:[,;\t](\d{1,6})\b", header, re.MULTILINE)
    taken = re.search(r"^(?:Data|Host) Date-Time:[,;\t]([^,;\t\n]+)", header, re.MULTILINE)
    for spectrum in spectra:
        if count:
            check_count(spectrum.x, int(count[1]))
        if taken:
            spectrum.time = header_time(taken[1].replace("@", " "), options.date_order)
    return spectra
