"""Text exports of Ocean Optics' programs: OOIBase32, SpectraSuite, OceanView and the Jaz."""

import re
from datetime import datetime

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.header_times import header_time
from specvigil.spectra.formats.layout import find_layout
from specvigil.spectra.formats.number_block import ends_like_the_rest, read_numbers
from specvigil.spectra.formats.source import AGAIN, cut_short
from specvigil.spectra.numerals import looks_cut
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.units import RAMAN_SHIFT

MARKER = (">>>>>", '">>>>>')  # the words after it are translated, and a spreadsheet may quote it
AXES = {"wavelengths": "nm", "wavenumbers": "1/cm", "raman shifts": RAMAN_SHIFT}
# Only OOIBase32 says what it saved, and it does so in the file's suffix.
SUFFIXES = {".absorbance": "absorbance", ".transmission": "transmittance", ".scope": "counts"}


def is_ocean(lines: list[str]) -> bool:
    """Tell whether the lines start as an Ocean export does."""
    head = lines[:60]
    return any(line.startswith(MARKER) for line in head) or any(
        line.startswith(("SpectraSuite ", "OOIBase32 ", "Jaz Data")) for line in head[:1]
    )


def _time(header: str) -> datetime | None:
    found = re.search(r"\d\d-\d\d-\d{4}, [\d:]{8}|\w{3} +\d\d? [\d:]{8} (\S+ )?\d{4}", header)
    return header_time(found[0], "month-first") if found else None


def _series(lines: list[str], start: int) -> list[Spectrum]:
    """Read OceanView's time series: a row of wavelengths, then rows that start with a time."""
    axis = lines[start].split()
    limits.check_shape(len(lines) - start, len(axis))
    x = np.array([cell.replace(",", ".") for cell in axis], dtype=float)
    skip = max(lines[start].rstrip().count("\t") + 1 - x.size, 1)  # cells that hold the time
    spectra = []
    for number, line in enumerate(lines[start + 1 :], start + 2):
        if not line.strip():
            continue
        cells = line.rstrip().replace(",", ".").split("\t")
        if len(cells) != skip + x.size:
            raise InputError(f"line {number} does not have {x.size} values. {AGAIN}")
        if number == len(lines) and looks_cut(cells[-x.size :]):
            raise cut_short("its last number is incomplete")
        spectra.append(
            Spectrum(x, np.array(cells[-x.size :], dtype=float), time=header_time(cells[0]))
        )
    return spectra


def _columns(lines: list[str], start: int, header: str, options: ReadOptions) -> list[Spectrum]:
    # A Jaz heads its columns W, D, R, S and P: raw dark, reference and sample, then processed.
    headed = lines[start - 1].startswith("W")
    delimiter = find_layout(lines[start : start + 20], options).delimiter
    x, *columns = read_numbers(lines, start, delimiter, headed, options.decimal)
    if not columns:
        raise InputError("it has no wavelengths. Export it again with them.")
    if headed or len(columns) == 1:
        return [Spectrum(x, columns[-1], time=_time(header))]
    return [Spectrum(x, column) for column in columns]


def parse_ocean(lines: list[str], options: ReadOptions) -> list[Spectrum]:
    """Read the processed spectrum, a spectrum in each column, or a time series."""
    markers = [i for i, line in enumerate(lines) if line.startswith(MARKER)]
    begin = markers[0] if markers else len(lines)
    header = "\n".join(line.rstrip('\t;,"') for line in lines[:begin])  # as a spreadsheet pads it
    if again := [i for i in markers[1:] if lines[i] == lines[begin]]:
        raise InputError(f"line {again[0] + 1}: another export starts here. Give it its own file.")
    if len(markers) > 1:  # a Jaz adds its calibration after the end
        lines = [*lines[: markers[1]], ""]
    start = next((i for i in range(begin + 1, len(lines)) if re.search(r"\d", lines[i])), None)
    if start is None:
        raise cut_short("the end of its data is missing")
    first, second = (len(line.split()) for line in [*lines[start : start + 2], ""][:2])
    if lines[start].startswith("\t") or (first > 8 and second != first):
        spectra = _series(lines, start)
    else:
        spectra = _columns(lines, start, header, options)
    # A spliced spectrum has more points than the one spectrometer that the header describes.
    pixels = re.search(r"p[ií]xel[^:\n]*: *(\d+)\s*$", header, re.IGNORECASE | re.MULTILINE)
    if pixels and spectra and spectra[0].x.size < int(pixels[1]):
        raise cut_short(f"it states {pixels[1]} pixels and holds {spectra[0].x.size}")
    # The programs that rule off their title also mark the end of the data. Without that mark, only
    # the stated number of pixels shows that the file is whole.
    if "++++++++" in header and len(markers) < 2:
        all_there = pixels and spectra and spectra[0].x.size == int(pixels[1])
        if not all_there or (lines[-1].strip() and not ends_like_the_rest(lines)):
            raise cut_short("the end of its data is missing")
    mode = re.search(r"XAxis mode: *(.*\S)", header)
    for spectrum in spectra:
        spectrum.unit = AXES.get(mode[1].lower(), mode[1]) if mode else "nm"
    return spectra


def with_signal_of(suffix: str, spectra: list[Spectrum]) -> list[Spectrum]:
    """Give the spectra the signal that their file's suffix states, if it states one."""
    for spectrum in spectra:
        spectrum.signal = SUFFIXES.get(suffix)
        spectrum.percent = spectrum.signal == "transmittance"
    return spectra
