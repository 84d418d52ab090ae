"""Notices that a reading is missing which a model could do without, but this station should have.

A gas library assumes its own pressure and temperature for a sample that states none. That is right
for a station with no such sensor, and wrong for one whose sensor has fallen silent.
"""

from zlib import crc32

from specvigil.analysis.gas_library.conditions import reading_for
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.state import READING_SOURCES
from specvigil.daemon.station import LoadedInstrument

SILENT = "its sensor gives no reading, so the value is not corrected for it"


class DoubtSilentReadings(Processor):
    """Doubts a missing reading if a driver declares it, or if its source has ever given it."""

    def __init__(
        self, instrument: LoadedInstrument, sources: dict[str, str], recent: RecentReadings
    ) -> None:
        """`sources` says what gave each reading before. It is saved, to outlast a restart."""
        models = (*instrument.models, *instrument.shadows)
        self._names = list(dict.fromkeys(name for m in models for name in m.optional_inputs))
        self._declared = instrument.driver.readings
        self._from, self._sources, self._recent = instrument.settings.readings, sources, recent
        # Another folder or port is another source, which need not have the same readings.
        self._own = f"driver {crc32(repr(instrument.driver.settings).encode()):08x}"

    def process(self, measurement: Measurement) -> None:
        spectrum = measurement.spectrum
        if not len(spectrum.y):
            return
        offered = self._recent.offered(self._from)
        # A source that lists its readings has given one up, if it no longer lists it.
        unlisted = [self._own, *(s for s in offered if not self._recent.declared.get(s))]
        for name in self._names:
            giving = [s for s, names in offered.items() if reading_for(name, names)]
            before = self._sources.get(name)
            if reading_for(name, spectrum.readings):
                if before != (source := giving[0] if giving else self._own):
                    self._sources[name] = source
                    saved = READING_SOURCES.change(measurement.instrument, name, to=source)
                    measurement.state_changes |= saved
            elif giving or reading_for(name, self._declared) or before in unlisted:
                spectrum.reading_doubts = {**spectrum.reading_doubts, name: SILENT}
