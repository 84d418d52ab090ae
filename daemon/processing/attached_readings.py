"""Balance and sensor readings, kept for attaching to the spectra taken at the same time."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.pace import Pace
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.processing.runs import MASS, UPTAKE, WATER
from specvigil.daemon.station import LoadedInstrument
from specvigil.spectra.spectrum import Spectrum

KEPT = 3600  # readings a source: an export can reach its folder long after the scan
OF_SPECIMEN = (MASS, UPTAKE, WATER)  # the nearest of these may be of the specimen before


class Reading(NamedTuple):
    """One reading, under the name by which a spectrum knows it."""

    name: str
    value: float | str
    unit: str | None
    doubt: str
    run: str | None


class _Entry(NamedTuple):
    lasts: float  # seconds either side of its time, for which it stands
    measurement: Measurement


class RecentReadings:
    """The last readings of all of a station's balances and sensors."""

    def __init__(self) -> None:
        self._sources: dict[str, deque[_Entry]] = {}
        self._names: dict[str, frozenset[str]] = {}  # all that each source may give
        self.declared: dict[str, frozenset[str]] = {}  # those that its driver names beforehand

    def expect(self, source: str, names: Iterable[str]) -> None:
        """Say which readings a source has, before it has given any."""
        self._names[source] = self.declared[source] = frozenset(names)

    def forget(self, source: str) -> None:
        """Drop a source that the station no longer has."""
        self._sources.pop(source, None)
        self._names.pop(source, None)

    def add(self, measurement: Measurement, lasts: float) -> None:
        """Keep a source's readings, which stand for `lasts` seconds."""
        source, names = measurement.instrument, measurement.spectrum.readings
        self._names[source] = self._names.get(source, frozenset()).union(names)
        self._sources.setdefault(source, deque(maxlen=KEPT)).append(_Entry(lasts, measurement))

    def end(self, source: str, time: datetime) -> None:
        """Say that a poll found nothing, so that the source's earlier readings no longer stand."""
        if (entries := self._sources.get(source)) and entries[-1].measurement.spectrum.readings:
            self.add(Measurement(source, time, Spectrum()), 0)

    def offered(self, sources: list[str] | None) -> dict[str, frozenset[str]]:
        """The names that each of some sources, or of all, is known to give."""
        return {s: n for s, n in self._names.copy().items() if sources is None or s in sources}

    def at(self, time: datetime, sources: list[str] | None) -> Iterator[Reading]:
        """The readings nearest to a time. A name in two sources becomes `source.name`."""
        if not self._sources:
            return
        offered = self.offered(sources)
        # Counted over silent sources too, so that one never stands in for another.
        counts = Counter(name for names in offered.values() for name in names)
        for source in offered:
            if measurement := self._nearest(source, time):
                spectrum = measurement.spectrum
                for name, value in spectrum.readings.items():
                    own = spectrum.reading_doubts.get(name)
                    away = measurement.purpose and f"{source} is in maintenance"
                    doubts = filter(None, (*spectrum.doubts, own, away))
                    yield Reading(
                        name if counts[name] <= 1 else f"{source}.{name}",
                        value,
                        measurement.reading_units.get(name),
                        "; ".join(doubts),
                        measurement.run,
                    )

    def first_after(self, time: datetime, name: str, sources: list[str] | None) -> object:
        """The first value of a reading that was taken after a time, or None if there is none."""
        found = None
        for source, entries in self._sources.copy().items():
            if sources is not None and source not in sources:
                continue
            for _, measurement in reversed(entries.copy()):
                if measurement.time <= time:
                    break
                readings = measurement.spectrum.readings
                if key := find_reading(readings, name.removeprefix(f"{source}.")):
                    found = readings[key]
        return found

    def _nearest(self, source: str, time: datetime) -> Measurement | None:
        entries = self._sources.get(source)
        if not entries:
            return None

        def distance(entry: _Entry) -> float:
            return abs((entry.measurement.time - time).total_seconds())

        best = entries[-1]
        if best.measurement.time > time:
            best = min(entries.copy(), key=distance)
        return best.measurement if distance(best) <= best.lasts else None


class AttachReadings(Processor):
    """Gives a spectrum the other instruments' readings, or offers them this one's."""

    def __init__(self, instrument: LoadedInstrument, pace: Pace, recent: RecentReadings) -> None:
        self._sources, self._units = instrument.settings.readings, instrument.reading_units
        self._pace, self._recent = pace, recent

    def process(self, measurement: Measurement) -> None:
        spectrum = measurement.spectrum
        if self._units:
            measurement.reading_units |= {
                name: self._units[name] for name in spectrum.readings if name in self._units
            }
        if not len(spectrum.y):
            lasts = 1.5 * self._pace.period(measurement.time) + 2
            self._recent.add(replace(measurement, results=[], state_changes={}), lasts)
            return
        for name, value, unit, doubt, run in self._recent.at(measurement.time, self._sources):
            if name in spectrum.readings or (run != measurement.run and name.endswith(OF_SPECIMEN)):
                continue
            spectrum.readings = {**spectrum.readings, name: value}
            if unit:
                measurement.reading_units[name] = unit
            if doubt:
                spectrum.reading_doubts = {**spectrum.reading_doubts, name: doubt}


def find_reading(readings: Mapping[str, object], name: str) -> str | None:
    """The key under which a reading is held. Case does not matter, as in a model's inputs."""
    if name in readings:
        return name
    return next((key for key in readings if key.casefold() == name.casefold()), None)


def reading_doubt(spectrum: Spectrum, name: str) -> str | None:
    """Any doubt about one of a spectrum's readings, in words that name the reading."""
    key = find_reading(spectrum.readings, name) or find_reading(spectrum.reading_doubts, name)
    doubt = spectrum.reading_doubts.get(key) if key else None
    return f"{name}: {doubt}" if doubt else None
