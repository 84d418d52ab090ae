"""Thermo OMNIC `.spa` files: a directory of blocks, of which one describes the spectrum."""

import struct
from datetime import UTC, datetime, timedelta

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.source import AGAIN, cut_short, fixed_text, float_array
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.units import RAMAN_SHIFT, RATIOS

SIGNATURE = b"Spectral Data File"
DIRECTORY, ENTRY = 304, 16  # its place, and the bytes in each entry
DESCRIPTION, VALUES = 2, 3  # kinds of block
EPOCH = datetime(1899, 12, 31, tzinfo=UTC)
UNITS = {1: "1/cm", 2: "point", 3: "nm", 4: "µm", 32: RAMAN_SHIFT}
SIGNALS = {
    11: "reflectance", 12: "absorbance", 15: "single beam", 16: "transmittance", 17: "absorbance",
    20: "Kubelka-Munk", 22: "V", 26: "photoacoustic", 31: "Raman intensity",
}  # fmt: skip


def parse_spa(content: bytes) -> list[Spectrum]:
    """Read the spectrum, and leave out any interferograms that are stored with it."""
    entries, seconds = struct.unpack_from("<HI", content, 294)
    blocks: dict[int, tuple[int, int]] = {}
    for index in range(entries):
        kind, place, size = struct.unpack_from("<BxII", content, DIRECTORY + ENTRY * index)
        if kind == VALUES and kind in blocks:
            raise InputError("it is a group of spectra. Save each from OMNIC as an .spa file.")
        blocks.setdefault(kind, (place, size))
    if not {DESCRIPTION, VALUES} <= blocks.keys():
        raise InputError(f"its directory lists no spectrum. {AGAIN}")
    if (needed := max(map(sum, blocks.values()))) > len(content):
        raise cut_short(f"it has {len(content):,} bytes and needs at least {needed:,}")
    count, unit, kind, first, last = struct.unpack_from(
        "<4xIBxxxBxxxff", content, blocks[DESCRIPTION][0]
    )
    place, size = blocks[VALUES]
    limits.check_shape(1, count)
    if not count or size != 4 * count:
        raise InputError(f"it states {count} points and holds {size // 4}. {AGAIN}")
    x, y = np.linspace(first, last, count), float_array(content, "<f4", count, place)
    time = EPOCH + timedelta(seconds=seconds)
    signal, name = SIGNALS.get(kind), fixed_text(content[30:286]) or None
    percent = signal in RATIOS  # OMNIC has no other scale for them
    return [
        Spectrum(x, y, UNITS.get(unit), signal, percent, time if time.year > 1970 else None, name)
    ]
