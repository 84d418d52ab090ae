"""Bruker OPUS files, through brukeropus, with the checks that it leaves out."""

import logging
import re
import struct
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from brukeropus.file.block import FileBlock, is_data_status_type_match, is_data_status_val_match
from brukeropus.file.parse import parse_directory, parse_header

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.formats.header_times import time_from_fields, zone_of
from specvigil.spectra.formats.source import AGAIN, cut_short
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.units import RAMAN_SHIFT

log = logging.getLogger(__name__)

# A file holds every stage of one measurement. The first of these that it has is the spectrum.
SIGNALS = {
    "a": "absorbance", "t": "transmittance", "r": "reflectance", "logr": "absorbance",
    "atr": "ATR units", "km": "Kubelka-Munk", "ra": "Raman intensity", "e": "emission",
    "pas": "photoacoustic", "pw": "power", "aria": "arithmetic", "arit": "arithmetic",
    "sm": "counts", "rf": "reference counts", "igsm": "interferogram", "igrf": "interferogram",
}  # fmt: skip
UNITS = {"WN": "1/cm", "MI": "µm", "NM": "nm", "LGW": "log 1/cm", "PNT": "point"}
SAMPLE_PARAMETERS = (0, 0, 10, 0, 0, 0)
IMAGINARY = 2  # first in a block's type
ARRAYS, REPORT = (0, 2, 4), 6  # last in it; arrays are plain, a series or compact
MOST_BLOCKS = 4096


def _directory(content: bytes) -> list[FileBlock]:
    _, start, capacity, used = parse_header(content)
    if start < 24 or not 0 < capacity <= MOST_BLOCKS:
        raise InputError(f"its directory is damaged. {AGAIN}")
    entries = parse_directory(content[start : start + 12 * capacity])
    end = max((at + size for _, size, at in entries), default=0)
    if len(entries) < used or end > len(content):
        raise cut_short("its directory lists blocks that are not there")
    if sum(abs(size) for _, size, _ in entries) > 4 * len(content):
        raise InputError(f"its blocks overlap. {AGAIN}")
    return [FileBlock(content, *entry) for entry in entries]


def _parsed(block: FileBlock) -> Any:
    if block.is_param():  # brukeropus never returns from a negative length
        at = 0
        while at + 8 <= len(block.bytes) and block.bytes[at : at + 3] != b"END":
            (words,) = struct.unpack_from("<h", block.bytes, at + 6)
            if words < 0:
                raise InputError(f"its block {block.get_label()!r} is damaged. {AGAIN}")
            at += 8 + 2 * words
    block.parse()
    if block.parse_error:
        raise InputError(f"its block {block.get_label()!r} is damaged. {AGAIN}")
    return block.data


def _key(block: FileBlock) -> str:
    return (block.get_data_key() or "").removesuffix("_c")


def _spectrum_block(blocks: list[FileBlock]) -> FileBlock:
    """Choose the block to read: the last of its kind, as OPUS appends what it has corrected."""
    kinds = list(SIGNALS)
    known = [
        b for b in blocks if _key(b) in SIGNALS and b.type[0] != IMAGINARY and b.type[5] in ARRAYS
    ]
    if not known:
        raise InputError("it holds no spectrum. Save it from OPUS with its result block.")
    return min(
        known, key=lambda b: (kinds.index(_key(b)), b.type[4], b.is_compact_data(), -b.start)
    )


def _status(block: FileBlock, blocks: list[FileBlock]) -> dict[str, Any]:
    """Find the block's own parameters: among several, those with its minimum and maximum."""
    found = [b for b in blocks if b.is_data_status() and is_data_status_type_match(block, b)]
    for status in found:
        _parsed(status)
    if len(found) > 1:
        found = [status for status in found if is_data_status_val_match(block, status)]
    if not found:
        raise InputError(f"its block {block.get_label()!r} has no axis. {AGAIN}")
    parameters: dict[str, Any] = max(found, key=lambda status: status.start).data
    optional = [name for name in ("csf", "mny", "mxy") if name in parameters]
    for name in ("npt", "fxv", "lxv", *optional):
        if not isinstance(parameters.get(name), int | float):
            raise InputError(f"its parameter {name.upper()} is missing or damaged. {AGAIN}")
    return parameters


def _values(block: FileBlock, status: dict[str, Any]) -> Floats:
    """Read a row for each spectrum, without the padding."""
    series, points = block.is_data_series(), int(status["npt"])
    stored = block.data["y"] if series else block.data[np.newaxis]
    if not 0 < points <= stored.shape[1]:
        raise InputError(f"it states {points} points and holds {stored.shape[1]}. {AGAIN}")
    limits.check_shape(len(stored), points)
    if status.get("dpf") == 2:
        stored = stored.view("<i4")
    stored = stored[:, -points:] if block.is_compact_data() else stored[:, :points]
    y: Floats = stored.astype(float)
    if series:
        if len(y) < block.data["num_blocks"] and not block.data["store_table"]:
            raise cut_short(f"its series should hold {block.data['num_blocks']} spectra")
        scales = block.data["csf"]
        y *= np.where(scales == 0, status.get("csf", 1), scales)[:, np.newaxis]
        return y
    y *= status.get("csf", 1)
    low, high = status.get("mny", 0), status.get("mxy", 0)
    # Wide enough for a file that was trimmed later, yet garbage and unwritten space fall outside.
    if low < high and (y.max() > 2 * high - low or y.min() < 2 * low - high or not y.any()):
        raise InputError(f"its values do not lie between its stated {low:g} and {high:g}. {AGAIN}")
    return y


def _time(status: dict[str, Any]) -> datetime | None:
    found = re.fullmatch(
        r"(\d+)/(\d+)/(\d+) (\d+):(\d+):(\d+(?:\.\d+)?)(?: \(GMT(\S*)\))?",
        f"{status.get('dat')} {status.get('tim')}".strip(),
    )
    if not found:
        return None
    day, month, year, hour, minute = map(int, found.groups()[:5])
    if day > 31:
        day, year = year, day
    zone = None if found[7] is None else zone_of(found[7] or "+0")
    if found[7] and not zone:
        return None
    return time_from_fields(year, month, day, hour, minute, float(found[6]), zone)


def parse_opus(content: bytes, path: Path) -> list[Spectrum]:
    """Read the file's result: one spectrum, or a series."""
    blocks = _directory(content)
    for block in blocks:
        if "Unknown" in block.get_label() and block.type[5] != REPORT:
            log.warning("%s: skipped a block of unknown type %s", path, tuple(block.type))
    block = _spectrum_block(blocks)
    _parsed(block)
    status = _status(block, blocks)
    rows = _values(block, status)
    x = np.linspace(status["fxv"], status["lxv"], rows.shape[1])
    unit = UNITS.get(status.get("dxu", ""), str(status.get("dxu", ""))) or None
    if _key(block) == "ra" and unit == "1/cm":
        unit = RAMAN_SHIFT
    signal = SIGNALS[_key(block)] + (" derivative" if block.type[4] else "")
    sample: dict[str, Any] = next((_parsed(b) for b in blocks if b.type == SAMPLE_PARAMETERS), {})
    name = str(sample.get("snm", "")).strip() or None
    time = _time(status) if len(rows) == 1 else None  # a series states only its start
    return [Spectrum(x, y, unit, signal, time=time, id=name) for y in rows]
