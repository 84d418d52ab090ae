"""Foss and Metrohm files: Vision's NSAS `.da`, and ISI's `.nir` and `.cal`. Both hold log(1/R)."""

import math
import struct
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.header_times import time_from_fields
from specvigil.spectra.formats.source import AGAIN, cut_short, errors_named, fixed_text, float_array
from specvigil.spectra.spectrum import Floats, Spectrum

BLOCK = 128  # headers and values are padded to whole blocks


def _padded(count: int) -> int:
    return math.ceil(4 * count / BLOCK) * BLOCK


def _values(content: bytes, count: int, offset: int) -> Floats:
    return float_array(content, "<f4", count, offset)


def _da_axis(header: bytes) -> Floats:
    count, first, end = struct.unpack_from("<3h", header, 14)
    if count < 2 or not 0 < first < end:
        raise InputError(f"it does not start with a Vision .da record. {AGAIN}")
    return np.linspace(first, end, count, endpoint=False)


def _da_record_size(header: bytes) -> int:
    return BLOCK + _padded(_da_axis(header).size)


def _da_records(content: bytes, header: bytes, start: int) -> list[Spectrum]:
    """Read the whole records in `content`, which begins at record `start` of the file."""
    x, size = _da_axis(header), _da_record_size(header)
    limits.check_shape(len(content) // size, x.size)
    spectra = []
    for number, at in enumerate(range(0, len(content) - size + 1, size), start + 1):
        if content[at + 14 : at + 20] != header[14:20]:
            fault = f"record {number} is damaged, or not on the first one's axis"
            spectra.append(
                Spectrum(x, np.full(x.size, np.nan), "nm", "absorbance", doubts=(fault,))
            )
            continue
        day, month, year, hour, minute, second = struct.unpack_from("<6h", content, at + 64)
        time = time_from_fields(year, month, day, hour, minute, second)
        name = fixed_text(content[at + 4 : at + 14]) or None
        y = _values(content, x.size, at + BLOCK)
        spectra.append(Spectrum(x, y, "nm", "absorbance", time=time, id=name))
    return spectra


def parse_da(content: bytes) -> list[Spectrum]:
    """Read every record of a Vision file, and refuse a damaged or unfinished one."""
    size = _da_record_size(content)
    if len(content) % size:
        raise cut_short(f"record {len(content) // size + 1} is incomplete")
    spectra = _da_records(content, content[:BLOCK], 0)
    for spectrum in spectra:
        if spectrum.doubts:
            raise InputError(f"{spectrum.doubts[0]}. {AGAIN}")
    return spectra


def read_da(path: Path | str, start: int = 0, count: int | None = None) -> list[Spectrum]:
    """Read up to `count` whole records of a growing file, after the first `start`.

    A damaged record comes as NaN with a doubt, so that it does not hold up those after it.
    """
    with errors_named(Path(path)), Path(path).open("rb") as file:
        header = file.read(BLOCK)
        if len(header) < BLOCK:
            return []
        size = _da_record_size(header)
        unread = max(Path(path).stat().st_size - file.seek(start * size), 0)
        if count is not None:
            unread = min(unread, count * size)
        limits.check(unread, limits.FILE_BYTES, "bytes")
        return _da_records(file.read(unread), header, start)


def da_ends_whole(path: Path | str) -> bool:
    """Tell whether the file ends with a whole record. Only its first header is read."""
    with errors_named(Path(path)), Path(path).open("rb") as file:
        header = file.read(BLOCK)
        return len(header) == BLOCK and not Path(path).stat().st_size % _da_record_size(header)


def _isi_axis(content: bytes, count: int) -> Floats:
    segments, *widths, spacing = struct.unpack_from("<22H", content, 160)
    starts, steps = _values(content, 14, 204).reshape(2, 7)
    if spacing != 1:
        raise InputError("its channels are filters or unevenly spaced. Export it as JCAMP-DX.")
    if segments > 7 or sum(widths[:segments]) != count or not steps[:segments].all():
        raise InputError(f"its segments do not add up to its {count} points. {AGAIN}")
    return np.concatenate([starts[i] + steps[i] * np.arange(widths[i]) for i in range(segments)])


def parse_isi(content: bytes) -> list[Spectrum]:
    """Read the records of an ISI file that are not deleted, with their reference values."""
    kind, live, deleted, count, constituents = struct.unpack_from("<5H", content)
    if kind & 0xFF not in (1, 2) or not count:
        raise InputError("it is not a Foss ISI file. Export other makers' .nir files as JCAMP-DX.")
    x = _isi_axis(content, count)
    size = 2 * BLOCK + _padded(count) + BLOCK
    end = 7 * BLOCK + (live + deleted) * size
    if len(content) < end + 16 * (live + deleted):  # an index of the records ends the file
        raise cut_short(f"it should hold {live + deleted} records")
    names = [fixed_text(content[at : at + 16]) for at in range(3 * BLOCK, 7 * BLOCK, 16)]
    spectra = []
    for at in range(7 * BLOCK, end, size):
        if content[at + 15]:  # deleted
            continue
        (seconds,) = struct.unpack_from("<I", content, at + 214)
        references = np.frombuffer(content, "<f4", min(constituents, 32), at + size - BLOCK)
        spectrum = Spectrum(x, _values(content, count, at + 2 * BLOCK), "nm", "absorbance")
        spectrum.id = fixed_text(content[at : at + 13]) or None
        spectrum.time = datetime.fromtimestamp(seconds, UTC) if seconds else None
        # Zero stands for "not measured". The shortest text of a float32 is what was typed.
        spectrum.readings = {
            name: float(str(value))
            for name, value in zip(names, references, strict=False)
            if name and value
        }
        spectra.append(spectrum)
    if len(spectra) != live:
        raise InputError(f"it states {live} spectra and holds {len(spectra)}. {AGAIN}")
    return spectra
