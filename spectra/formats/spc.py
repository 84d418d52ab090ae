"""Galactic and Thermo GRAMS `.spc` files, with the new header or the old."""

import math
import struct
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.header_times import time_from_fields
from specvigil.spectra.formats.source import AGAIN, cut_short, fixed_text, float_array
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import RAMAN_SHIFT, RATIOS, beyond_fractions, signal_named, unit_in

VERSIONS = LITTLE_ENDIAN, BIG_ENDIAN, OLD = b"K", b"L", b"M"
SHORT_VALUES, SEVERAL, LABELS, OWN_AXES, LISTED_AXIS = 0x01, 0x04, 0x20, 0x40, 0x80
FLOATS = -128  # in place of an exponent
SUBHEADER = 32

UNITS = {
    1: "1/cm", 2: "µm", 3: "nm", 4: "s", 5: "min", 6: "Hz", 7: "kHz", 8: "MHz", 9: "m/z",
    10: "ppm", 13: RAMAN_SHIFT, 14: "eV", 16: "diode", 17: "channel", 22: "point",
}  # fmt: skip
SIGNALS = {
    1: "interferogram", 2: "absorbance", 3: "Kubelka-Munk", 4: "counts", 5: "V", 9: "mV",
    10: "absorbance", 11: "percent", 12: "intensity", 13: "relative intensity", 14: "energy",
    16: "dB", 128: "transmittance", 129: "reflectance", 130: "single beam", 131: "emission",
}  # fmt: skip


@dataclass
class _Header:
    order: str
    size: int
    flags: int
    exponent: int
    points: int  # or, where each spectrum has its own axis, the place of their directory
    first: float
    last: float
    count: int
    x_type: int
    y_type: int
    labels: bytes
    time: datetime | None
    log: int = 0
    old: bool = False


def _new_header(content: bytes) -> _Header:
    order = ">" if content[1:2] == BIG_ENDIAN else "<"
    flags, exponent, points, first, last, count, x_type, y_type, date, labels, log = (
        struct.unpack_from(f"{order}BxxbIddIBBxxI182x30sI", content)
    )
    time = time_from_fields(
        date >> 20, date >> 16 & 15, date >> 11 & 31, date >> 6 & 31, date & 63, 0
    )
    count = count if flags & SEVERAL else 1
    return _Header(
        order, 512, flags, exponent, points, first, last, count, x_type, y_type, labels, time, log
    )


def _old_header(content: bytes) -> _Header:
    flags, exponent, points, first, last, x_type, y_type, year, month, day, hour, minute, labels = (
        struct.unpack_from("<BxhfffBBH4B170x30s", content)
    )
    year &= 0xFFF
    if 0 < year < 200:
        year += 1900
    time = time_from_fields(year, month, day, hour, minute, 0)
    # It states no count. Rounding up makes a partial spectrum show as one that is cut short.
    size = SUBHEADER + abs(int(points)) * (2 if flags & SHORT_VALUES else 4)
    count = math.ceil((len(content) - 224) / size) if flags & SEVERAL else 1
    return _Header(
        "<", 224, flags, exponent, int(points), first, last, count, x_type, y_type, labels, time,
        old=True,
    )  # fmt: skip


class _Cursor:
    def __init__(self, content: bytes, header: _Header) -> None:
        self.content, self.header, self.at = content, header, header.size

    def take(self, kind: str, count: int) -> Floats:
        """Read the next `count` numbers of a NumPy type."""
        dtype = np.dtype(self.header.order + kind)
        start, self.at = self.at, self.at + count * dtype.itemsize
        return float_array(self.content, dtype, count, start)

    def subheader(self) -> tuple[int, int]:
        """Read the next spectrum's own exponent and number of points."""
        self.take("u1", SUBHEADER)
        return struct.unpack_from(f"{self.header.order}xb14xI", self.content, self.at - SUBHEADER)

    def values(self, count: int, own_exponent: int) -> Floats:
        """Read the next spectrum's values, scaled by their exponent."""
        header = self.header
        exponent = own_exponent if header.flags & SEVERAL else header.exponent
        if FLOATS in (header.exponent, exponent):
            return self.take("f4", count)
        if header.flags & SHORT_VALUES:
            return np.ldexp(self.take("i2", count), exponent - 16)
        if header.old:  # the high word comes first
            high, low = self.take("i2", 2 * count).reshape(count, 2).T
            return np.ldexp(high * 65536 + low % 65536, exponent - 32)
        return np.ldexp(self.take("i4", count), exponent - 32)


def _traces(content: bytes, header: _Header) -> list[tuple[Floats, Floats]]:
    cursor, traces = _Cursor(content, header), []
    if header.flags & OWN_AXES:
        limits.check_shape(header.count, 0)
        room = len(content)
        for index in range(header.count):
            if header.points:
                entry = header.points + 12 * index
                cursor.at, _, _ = struct.unpack_from(f"{header.order}IIf", content, entry)
            exponent, points = cursor.subheader()
            if (room := room - SUBHEADER - 4 * points) < 0:
                raise InputError(f"its spectra overlap or overrun it. {AGAIN}")
            traces.append((cursor.take("f4", points), cursor.values(points, exponent)))
        return traces
    if header.points < 1:
        raise InputError(f"it states no points. {AGAIN}")
    limits.check_shape(header.count, header.points)
    if header.flags & LISTED_AXIS:
        x = cursor.take("f4", header.points)
    else:
        x = np.linspace(header.first, header.last, header.points)
    return [(x, cursor.values(header.points, cursor.subheader()[0])) for _ in range(header.count)]


def parse_spc(content: bytes) -> list[Spectrum]:
    """Read every subfile as a spectrum."""
    if content[1:2] not in VERSIONS:
        raise InputError("it is not a GRAMS file. Export other makers' .spc files as JCAMP-DX.")
    header = _old_header(content) if content[1:2] == OLD else _new_header(content)
    traces = _traces(content, header)
    if header.log > len(content):
        raise cut_short("its log is missing")
    unit, signal, percent = UNITS.get(header.x_type), SIGNALS.get(header.y_type), False
    if header.flags & LABELS:
        x_label, y_label, *_ = map(fixed_text, (header.labels + b"\0").split(b"\0"))
        named, percent = signal_named(y_label)
        unit = unit or unit_in(x_label) or x_label or None
        signal = named or signal or (y_label if y_label and "arb" not in y_label.lower() else None)
    # The format has one code for a ratio, and programs write either scale under it.
    percent = signal in RATIOS and (percent or any(beyond_fractions(y) for _, y in traces))
    time = header.time if len(traces) == 1 else None  # a series states only its start
    return [Spectrum(x, y, unit, signal, percent, time) for x, y in traces]
