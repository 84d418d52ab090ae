"""The first look at what a driver gave: is it sound, which point is it of, and is it new?"""

import math
from collections.abc import Mapping
from fnmatch import fnmatchcase

import numpy as np

from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.records import now
from specvigil.daemon.state import BOOKMARKS
from specvigil.drivers.driver import InstrumentError
from specvigil.spectra.spectrum import Floats, Spectrum

FROZEN_AFTER = 3  # identical spectra in a row; two may be a file and its copy


def new_measurement(instrument: str, given: Spectrum) -> Measurement:
    """A measurement of a copy that the journal can hold, whatever a driver has put in it."""
    x, y = np.asarray(given.x, float), np.asarray(given.y, float)
    if x.ndim != 1 or x.shape != y.shape:
        raise InstrumentError(f"the driver gave {y.size} values for {x.size} channels")
    time, doubts = given.time or now(), tuple(dict.fromkeys(given.doubts))
    if not 1970 < time.year < 2200:
        doubts += (f"its own time, in the year {time.year}, is impossible",)
        time = now()
    if time.tzinfo is None:
        time = time.astimezone()
    readings = {
        name: value if isinstance(value, str) else float(value)
        for name, value in given.readings.items()
        if isinstance(value, str) or math.isfinite(value)
    }
    spectrum = Spectrum(
        x,
        y,
        given.unit,
        given.signal,
        given.percent,
        time,
        id=_printable(given.id),
        point=_printable(given.point),
        readings=readings,
        doubts=doubts,
        reading_doubts=dict(given.reading_doubts),
        exposure=given.exposure,
    )
    measurement = Measurement(instrument, time, spectrum)
    if given.bookmark:
        key, value = given.bookmark
        measurement.state_changes |= BOOKMARKS.change(instrument, key, to=value or None)
    return measurement


def _printable(text: str | None) -> str | None:
    """Escape any bytes that are not text, as a file's name may hold."""
    return str(text).encode(errors="backslashreplace").decode() if text else None


class AssignPoint(Processor):
    """Finds a sample's measuring point by its name."""

    def __init__(self, patterns: Mapping[str, str]) -> None:
        self._patterns = {point: pattern.casefold() for point, pattern in patterns.items()}

    def process(self, measurement: Measurement) -> None:
        spectrum = measurement.spectrum
        if spectrum.point in self._patterns or measurement.purpose:
            return
        sample = (spectrum.point or spectrum.id or "").strip().casefold()
        matches = [point for point, each in self._patterns.items() if fnmatchcase(sample, each)]
        if len(matches) == 1:
            spectrum.point = matches[0]
        else:
            spectrum.point = None
            doubt = f"the sample name {spectrum.id!r} fits {len(matches)} measuring points"
            spectrum.doubts += (doubt,)


class DoubtRepeats(Processor):
    """Doubts a spectrum that keeps coming back to the last digit, as noise never does."""

    def __init__(self) -> None:
        self._last: Floats | None = None
        self._count = 0

    def process(self, measurement: Measurement) -> None:
        spectrum = measurement.spectrum
        if not len(spectrum.y):
            return
        same = self._last is not None and np.array_equal(spectrum.y, self._last)
        self._count = self._count + 1 if same else 1
        self._last = spectrum.y.copy()  # a driver may fill one buffer again and again
        if self._count >= FROZEN_AFTER:
            spectrum.doubts += (
                "the spectrum is identical to those before it, noise and all: "
                "the detector or the export may be frozen",
            )
