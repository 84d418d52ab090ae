"""Spectra as JSON lines, or as a table that `read_table` reads back to the same values."""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC
from itertools import groupby
from pathlib import Path

import numpy as np
import orjson

from specvigil.spectra.samples import fold
from specvigil.spectra.spectrum import Floats, Spectrum
from specvigil.spectra.spreadsheet import csv_line
from specvigil.spectra.units import signal_word

Found = Iterable[tuple[Path | None, Spectrum]]  # None: from a journal


def _array(values: Floats) -> bytes:
    """Write each number in the fewest digits that give it back, or null if it is not finite."""
    return orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)


def _time(spectrum: Spectrum) -> str | None:
    time = spectrum.time
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ") if time else None


def _name(file: Path | None) -> str | None:
    return os.fsencode(file).decode(errors="replace") if file else None


def json_lines(found: Found) -> Iterator[bytes]:
    """Write each spectrum as a line of JSON."""
    axis, x = None, b""
    for file, s in found:
        if s.x is not axis:
            axis, x = s.x, _array(s.x)
        record = {
            "file": _name(file), "id": s.id, "time": _time(s), "point": s.point, "unit": s.unit,
            "signal": s.signal, "percent": s.percent, "readings": dict(s.readings),
            "doubts": s.doubts,
            "x": orjson.Fragment(x), "y": orjson.Fragment(_array(s.y)),
        }  # fmt: skip
        yield orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)


def _named_cells(file: Path | None, s: Spectrum) -> dict[str, object]:
    cells: dict[str, object] = {"id": s.id or _name(file and Path(file.name))}
    if file and s.x.size:  # without channels, a `file` column would name files to read
        cells["file"] = _name(file)
    cells |= {name: value for name, value in (("time", _time(s)), ("point", s.point)) if value}
    if s.doubts:
        cells["doubts"] = "; ".join(s.doubts)
    if s.unit or s.signal:
        cells |= {"unit": s.unit, "signal": signal_word(s.signal, s.percent)}
    own = set(map(fold, s.readings))
    return {name: cell for name, cell in cells.items() if name not in own} | dict(s.readings)


def _line(cells: Iterable[object], numbers: bytes) -> bytes:
    return csv_line(cells) + (b"," + numbers if numbers else b"") + b"\r\n"


def csv_lines(found: Found) -> Iterator[bytes]:
    """Write a table for each run of spectra on one axis, with an empty line between tables."""
    runs = groupby(found, key=lambda pair: pair[1].x.tobytes())
    for number, (_, run) in enumerate(runs):
        spectra = [(_named_cells(file, spectrum), spectrum) for file, spectrum in run]
        names = list(dict.fromkeys(name for cells, _ in spectra for name in cells))
        channels = (_array(spectra[0][1].x)[1:-1] + b",").replace(b".0,", b",")[:-1]
        if number:
            yield b"\r\n"
        yield _line(names, channels)
        for cells, spectrum in spectra:
            numbers = _array(spectrum.y)[1:-1]
            if not np.isfinite(spectrum.y).all():
                numbers = numbers.replace(b"null", b"NaN")
            yield _line(map(cells.get, names), numbers)
