"""Reads a file that may still be being written, and says how much of it is whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from enum import IntEnum
from functools import cached_property
from pathlib import Path

import numpy as np

from specvigil.common.errors import InputError
from specvigil.drivers.folders.endings import Ending, ending_of
from specvigil.spectra.formats.foss import da_ends_whole, read_da
from specvigil.spectra.formats.source import errors_named, read_bytes
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.read import holds_table, read_rows
from specvigil.spectra.spectrum import Spectrum

DA_PIECE = 500  # records that are read at once
FEW_CHANNELS = 100  # real axes that turn back, where detectors overlap, have more
CUT_LINE = "its last line stops in mid-row. If the file is whole, end it with a line break"
NO_SPECTRA = "it holds no whole spectrum. Export it again"


class Rest(IntEnum):
    """How long a file has stayed unchanged."""

    CHANGING = 0
    SETTLED = 1  # for `settle`
    LONG = 2  # for several times that, after which no more is expected


@dataclass
class Export:
    """The spectra in a file, and what may yet change about them."""

    spectra: Iterable[Spectrum]  # they can be gone through more than once
    start: int = 0  # how many at the beginning of the file were not read
    bad_rows: list[str] = field(default_factory=list)
    cut: str | None = None  # what is wrong with its end, if something was left out there
    unsure: bool = False  # it may be whole, but only a long wait can tell
    by_rows: bool = False  # each spectrum is whole, even while the file grows
    states_length: bool = True  # otherwise, only its axis shows whether it is whole

    @cached_property
    def first(self) -> Spectrum | None:
        """The first spectrum that was read."""
        return next(iter(self.spectra), None)


def is_da(file: Path) -> bool:
    """Whether this is one of Vision's files, which gain a record with each scan."""
    return file.suffix.lower() == ".da"


def grows(file: Path, options: ReadOptions) -> bool:
    """Whether whole spectra can be taken from a file while it is still being written."""
    return is_da(file) or (
        file.suffix.lower() not in (".xlsx", ".gz") and holds_table(file, options)
    )


def read_export(file: Path, options: ReadOptions, waited: bool) -> Export:
    """Read any format but .da. With `waited`, a last line with no line end may count as whole."""
    with errors_named(file):
        content = read_bytes(file)
    ending = ending_of(content)
    by_rows = ending != Ending.BINARY and holds_table(file, options)
    rows = read_rows(file, options, waited and ending != Ending.CUT, content)
    spectra = rows.spectra
    if spectra and not len(spectra[0].x) and not any(map(_has_a_reading, spectra)):
        raise InputError(
            f"{file}: it holds neither spectra nor readings. "
            "Head each channel's column with its number"
        )
    export = Export(spectra, bad_rows=list(rows.problems.values()), by_rows=by_rows)
    export.states_length = by_rows or ending in (Ending.BINARY, Ending.MARKER)
    open_ended = ending in (Ending.OPEN, Ending.CUT)
    ends_blank = bool(spectra) and bool(np.isnan(spectra[-1].y[-1:]).any())
    if spectra and ending != Ending.BINARY and _is_only_a_beginning(spectra):
        export.spectra, export.cut = [], NO_SPECTRA
    elif rows.unfinished:
        export.cut = CUT_LINE
    elif open_ended and (ending == Ending.CUT or ends_blank):
        export.spectra, export.cut = (spectra[:-1] if by_rows else []), CUT_LINE
    elif not spectra and not rows.problems:
        export.cut = None if by_rows else NO_SPECTRA
    elif not by_rows:
        export.unsure = open_ended or (ends_blank and ending == Ending.BINARY)
    return export


def _is_only_a_beginning(spectra: list[Spectrum]) -> bool:
    """Whether this is the first lines of an export, which can pass for a very small table."""
    x = spectra[0].x
    if len(spectra) == 1 and spectra[0].id is None and 0 < len(x) < FEW_CHANNELS:
        turns_back = len(set(np.sign(np.diff(x)))) > 1  # as a line of values does
        return len(x) <= 2 or turns_back
    return len(x) == 1


def _has_a_reading(spectrum: Spectrum) -> bool:
    return any(isinstance(value, float) for value in spectrum.readings.values())


@dataclass
class DaRecords:
    """The records of a .da file from `start` on, read in pieces, as one may hold months of them."""

    file: Path
    start: int
    zone: tzinfo | None

    def __iter__(self) -> Iterator[Spectrum]:
        start = self.start
        while piece := read_da(self.file, start, DA_PIECE):
            start += len(piece)
            for spectrum in piece:
                if self.zone and spectrum.time:
                    spectrum.time = spectrum.time.replace(tzinfo=self.zone)
                yield spectrum


def read_da_export(file: Path, start: int, zone: tzinfo | None) -> Export:
    """Read a .da file, from its record `start` on."""
    cut = None if da_ends_whole(file) else "its last spectrum is cut short. Export it again"
    return Export(DaRecords(file, start, zone), start, cut=cut, by_rows=True)
