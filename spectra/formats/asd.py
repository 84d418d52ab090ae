"""Files of ASD's FieldSpec, LabSpec and TerraSpec: binary `.asd`, and ViewSpec's text export."""

import re
import struct

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra.formats.columns import parse_columns
from specvigil.spectra.formats.header_times import header_time, time_from_fields
from specvigil.spectra.formats.layout import find_layout
from specvigil.spectra.formats.source import AGAIN, float_array
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.spectrum import Spectrum

HEADER = 484  # bytes
REFERENCE_HEADER = 20  # bytes: a flag, two times, and the length of a description
VALUE_TYPES = {0: "<f4", 1: "<i2", 2: "<f8"}
SIGNALS = {
    0: "counts", 1: "reflectance", 2: "radiance", 4: "irradiance", 6: "transmittance",
    8: "absorbance",
}  # fmt: skip
FAULTS = (
    "the VNIR detector was saturated",
    "the SWIR1 detector was saturated",
    "the SWIR2 detector was saturated",
)


def is_asd(content: bytes) -> bool:
    """Tell whether the bytes start as an `.asd` file does."""
    return bool(re.match(rb"ASD|as[d2-9]", content)) and b"\0" in content[160:206]


def parse_asd(content: bytes) -> list[Spectrum]:
    """Read the spectrum, as a ratio to the white reference if the file holds one."""
    second, minute, hour, day, month, year = struct.unpack_from("<6h", content, 160)
    kind, first, step, value_type, count = struct.unpack_from("<B4xffB4xH", content, 186)
    if value_type not in VALUE_TYPES or count < 2 or not step > 0:
        raise InputError(f"its header is not that of an ASD spectrum. {AGAIN}")
    dtype = np.dtype(VALUE_TYPES[value_type])
    y, signal = float_array(content, dtype, count, HEADER), SIGNALS.get(kind)
    # The first version stores the result. Later ones store counts, whatever was on the screen.
    if content[:3].lower() != b"asd":
        start = HEADER + count * dtype.itemsize
        taken, described = struct.unpack_from("<h16xH", content, start)
        reference = float_array(content, dtype, count, start + REFERENCE_HEADER + described)
        if not (taken or signal in ("reflectance", "transmittance")) or not reference.any():
            signal = "counts"
        elif signal == "absorbance":
            y = -np.log10(y / reference)
        else:
            y, signal = y / reference, signal if signal == "transmittance" else "reflectance"
    doubts = tuple(fault for bit, fault in enumerate(FAULTS) if content[422] >> bit & 1)
    time = time_from_fields(1900 + year, month + 1, day, hour, minute, second)
    return [Spectrum(first + step * np.arange(count), y, "nm", signal, time=time, doubts=doubts)]


def is_viewspec(head: list[str]) -> bool:
    """Tell whether the lines start as ViewSpec's export with a header does."""
    return any(line.startswith("Text conversion of header file") for line in head[:5])


def parse_viewspec(lines: list[str], options: ReadOptions) -> list[Spectrum]:
    """Read the columns of an export, whose axis is always in nm."""
    spectra = parse_columns(lines, find_layout(lines, options))
    saved = re.search(r"Spectrum saved: (\S+) at ([\d:]+)", "\n".join(lines[:30]))
    for spectrum in spectra:
        spectrum.unit = "nm"
        if saved and len(spectra) == 1:
            spectrum.time = header_time(f"{saved[1]} {saved[2]}", options.date_order)
    return spectra
