"""Picks the new spectra out of a file, and hands them out with the bookmarks that record them."""

from collections import deque
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from specvigil.drivers.file_settings import FileSettings
from specvigil.drivers.folders.axes import Axis
from specvigil.drivers.folders.exports import Export, Rest, is_da
from specvigil.drivers.folders.listing import Version, version_of
from specvigil.drivers.folders.taken import Fingerprints, Progress, TakenSpectra, storable
from specvigil.spectra.spectrum import Spectrum

SAVED_WITHIN = timedelta(minutes=15)  # of its scan, for a file's date to vouch for its time


@dataclass(frozen=True)
class FileRead:
    """One reading of a file: what it held, and the state that it was in."""

    file: Path
    name: str  # its path from the followed folder, as bookmarks have it
    version: Version
    rest: Rest
    export: Export


class _Queued(NamedTuple):
    spectrum: Spectrum
    name: str
    fingerprint: str
    progress: Progress  # of its file, once it has been taken


class Intake:
    """The new spectra of one file at a time, oldest first. Each counts as taken once handed out."""

    def __init__(self, settings: FileSettings, taken: TakenSpectra) -> None:
        self._settings, self._taken = settings, taken
        self._queue: deque[_Queued] = deque()

    def __bool__(self) -> bool:
        return bool(self._queue)

    def take_next(self) -> Spectrum:
        """Give the next new spectrum, with its bookmark."""
        spectrum, name, fingerprint, progress = self._queue.popleft()
        spectrum.bookmark = self._taken.take(name, fingerprint, progress)
        return spectrum

    def add(self, read: FileRead, axis: Axis | None) -> bool:
        """Queue a file's whole, new spectra. Say whether that is all, until the file changes."""
        export, name, rest = read.export, read.name, read.rest
        fingerprints, new = self._find_new(read)
        if version_of(read.file) != read.version:
            if not export.by_rows:
                return False
            rest = Rest.CHANGING
        whole = len(fingerprints)
        if is_da(read.file) and rest < Rest.LONG:
            whole = _whole_records(new, whole, rest)
        finished = rest > Rest.CHANGING and whole == len(fingerprints)
        fingerprints = fingerprints[:whole]

        during = replace(self._taken.progress(name), version="", axis=axis)
        after = during
        if fingerprints:
            after = replace(after, count=export.start + whole, last=fingerprints[-1])
        if finished and not export.cut:
            after = replace(after, version=str(read.version))

        queued = [
            _Queued(self._label(read, index, spectrum), name, fingerprints[index], during)
            for index, spectrum in new.items()
            if index < whole
        ]
        _resolve_repeated_hour([each.spectrum for each in queued], read.version)
        queued.sort(key=lambda each: each.spectrum.time or 0)
        known = [fingerprint for fingerprint in fingerprints if fingerprint in self._taken]
        self._taken.found_in(name, known, whole_file=not export.start)
        if queued:
            queued[-1] = queued[-1]._replace(progress=after)
            self._queue.extend(queued)
        else:
            self._taken.advance(name, after)
        return finished

    def _find_new(self, read: FileRead) -> tuple[list[str], dict[int, Spectrum]]:
        """Give the fingerprint of every spectrum that was read, and the new ones by their index."""
        maker = Fingerprints(read.name)
        fingerprints, new, seen = [], {}, set()
        for index, spectrum in enumerate(read.export.spectra):
            fingerprint = maker.next(spectrum)
            fingerprints.append(fingerprint)
            if fingerprint not in self._taken and fingerprint not in seen:
                seen.add(fingerprint)
                new[index] = spectrum
        return fingerprints, new

    def _label(self, read: FileRead, index: int, spectrum: Spectrum) -> Spectrum:
        spectrum = self._settings.label(spectrum, read.file)
        spectrum.id = spectrum.id or storable(read.file.stem)
        if not spectrum.time:  # a microsecond apart, or a time series would keep only one
            spectrum.time = datetime.fromtimestamp(read.version.modified_ns / 1e9, UTC)
            spectrum.time += timedelta(microseconds=read.export.start + index)
        return spectrum


def _resolve_repeated_hour(spectra: list[Spectrum], version: Version) -> None:
    """Move times to the second pass of the hour that comes twice, if the file's date shows that."""
    modified = datetime.fromtimestamp(version.modified_ns / 1e9, UTC)
    times = []
    for spectrum in spectra:
        time = spectrum.time and _second_time(spectrum.time)
        if not time or abs(modified - time) > SAVED_WITHIN:
            return
        times.append(time)
    for spectrum, time in zip(spectra, times, strict=True):
        spectrum.time = time


def _second_time(time: datetime) -> datetime:
    """The later moment at which a local clock shows this time, if it shows it twice."""
    if isinstance(time.tzinfo, ZoneInfo):
        offset = time.replace(fold=1).utcoffset() or timedelta()
        return time.replace(tzinfo=timezone(offset))
    is_local = time.tzname() == time.astimezone().tzname()
    return time.replace(tzinfo=None, fold=1).astimezone() if is_local else time


def _whole_records(new: dict[int, Spectrum], count: int, rest: Rest) -> int:
    """Count a .da file's whole records. A copy may set the size first, and fill the file later."""
    whole = count
    while whole - 1 in new and not np.isfinite(new[whole - 1].y).all():
        whole -= 1
    if (whole < count or rest == Rest.CHANGING) and whole - 1 in new:
        whole -= 1
    return whole
