"""One instrument while the daemon runs: its condition, and its pipeline."""

from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.memory import InstrumentMemory
from specvigil.daemon.processing.pipeline import analysis, preparation
from specvigil.daemon.processing.tidy import new_measurement
from specvigil.daemon.records import now
from specvigil.daemon.state import State
from specvigil.daemon.station import LoadedInstrument
from specvigil.spectra.spectrum import Spectrum


class Instrument:
    """What is known of an instrument. Its poller's thread writes, and other threads read."""

    def __init__(self, loaded: LoadedInstrument, readings: RecentReadings) -> None:
        self.name, self.loaded = loaded.name, loaded
        self.failure: str | None = None
        self.function_check: str | None = None  # why it gives no values just now
        self.advice: str | None = None
        self.missed_polls = 0
        self.latest: dict[str | None, Measurement] = {}  # by measuring point
        self._readings = readings
        readings.expect(self.name, loaded.driver.readings)
        self.restore({})

    def restore(self, state: State) -> None:
        """Take up what earlier runs have saved."""
        self.memory = InstrumentMemory(self.loaded, state)
        self.follow(self.loaded)

    def follow(self, loaded: LoadedInstrument) -> None:
        """Take up new models or settings. The pipeline is replaced whole, between two spectra."""
        self.loaded, self.memory.pace.settings = loaded, loaded.settings
        prepare = preparation(loaded, self.memory, self._readings)
        self._pipeline = [*prepare, *analysis(loaded, self.memory)]

    def patience(self, point: str | None = None) -> float:
        """Seconds of silence after which a point's latest value is stale."""
        return self.memory.pace.patience(point, failed=bool(self.failure))

    def measure(self, spectrum: Spectrum) -> Measurement:
        """Pass what the driver gave through the pipeline."""
        measurement = new_measurement(self.name, spectrum)
        for processor in self._pipeline:
            processor.process(measurement)
        if not measurement.out_of_order:
            self.latest[measurement.spectrum.point] = measurement
        return measurement

    def fall_silent(self) -> None:
        """Say that a poll found nothing, so that its earlier readings no longer stand."""
        self._readings.end(self.name, now())
