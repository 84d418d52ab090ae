"""One instrument while the daemon runs: its condition, and its pipeline."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from specvigil.daemon.journal.runs import Run
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.attached_readings import RecentReadings, find_reading
from specvigil.daemon.processing.carry_over import FlushCurves
from specvigil.daemon.processing.memory import InstrumentMemory
from specvigil.daemon.processing.pipeline import analysis, preparation, review, trial
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.processing.replicates import average, disagreement
from specvigil.daemon.processing.runs import assign_run
from specvigil.daemon.processing.sample_state import SampleState
from specvigil.daemon.processing.tidy import new_measurement
from specvigil.daemon.records import now
from specvigil.daemon.state import State
from specvigil.daemon.station import LoadedInstrument
from specvigil.spectra.spectrum import Spectrum


class Pipeline(NamedTuple):
    """An instrument's processors."""

    preparation: list[Processor]
    calculation: list[Processor]  # analysis, and then review
    # Not where a review can change what the next spectrum is of, or where a model with lags asks
    # for the instrument's pace as it was at each spectrum.
    takes_batches: bool


class Instrument:
    """What is known of an instrument. Its poller's thread writes, and other threads read."""

    def __init__(
        self, loaded: LoadedInstrument, readings: RecentReadings, sample: SampleState | None = None
    ) -> None:
        """`sample` is that of the instrument which this one replaces."""
        self.name, self.loaded = loaded.name, loaded
        self.failure: str | None = None
        self.sample = sample or SampleState()
        self.flush_curves = FlushCurves(self.sample)
        self.advice: str | None = None
        self.missed_polls = 0
        self.latest: dict[str | None, Measurement] = {}  # by measuring point
        self.last: Measurement | None = None  # whatever it was of
        self.runs: Sequence[Run] = ()  # oldest first; the recorder's thread replaces them
        self._readings = readings
        readings.expect(self.name, loaded.driver.readings)
        self.restore({})

    @property
    def function_check(self) -> str | None:
        """Why it gives no values just now."""
        return self.sample.function_check

    @property
    def in_run(self) -> bool:
        """Whether a specimen's run is open."""
        runs = self.runs
        return bool(runs) and not runs[-1].ended

    def restore(self, state: State) -> None:
        """Take up what earlier runs have saved."""
        self.memory = InstrumentMemory(self.loaded, state)
        self.follow(self.loaded)

    def follow(self, loaded: LoadedInstrument) -> None:
        """Take up new models or settings. The pipeline is replaced whole, between two spectra."""
        self.loaded, self.memory.pace.settings = loaded, loaded.settings
        self.memory.pace.flush_seconds = sum(map(loaded.settle_of, loaded.settings.stream))
        reviewers = review(loaded, self.memory, self.sample, self.flush_curves)
        has_lags = any(model.lags for model in (*loaded.models, *loaded.shadows))
        self._pipeline = Pipeline(
            preparation(loaded, self.memory, self._readings, self.sample),
            [*analysis(loaded, self.memory), *reviewers],
            takes_batches=not (reviewers or has_lags),
        )

    def patience(self, point: str | None = None) -> float:
        """Seconds of silence after which a point's latest value is stale."""
        return self.memory.pace.patience(point, failed=bool(self.failure))

    def measure(self, *scans: Spectrum, started: float | None = None) -> Measurement:
        """Pass what the driver gave through the pipeline: one scan, or the mean of replicates.

        `started` is when the first began, on the monotonic clock. A file goes by its own time.
        """
        return self.measure_all([scans], started)[0]

    def measure_all(
        self, samples: Sequence[Sequence[Spectrum]], started: float | None = None
    ) -> list[Measurement]:
        """Give what `measure` would for the scans of each of several samples, but faster."""
        pipeline, measurements = self._pipeline, list[Measurement]()
        for together in [samples] if pipeline.takes_batches else [[each] for each in samples]:
            batch = [self._prepare(scans, started, pipeline) for scans in together]
            for processor in pipeline.calculation:
                processor.process_all(batch)
            for measurement in batch:
                self._conclude(measurement)
            measurements += batch
        return measurements

    def _prepare(
        self, scans: Sequence[Spectrum], started: float | None, pipeline: Pipeline
    ) -> Measurement:
        measurement = self._average(scans) if len(scans) > 1 else new_measurement(self.name, *scans)
        measurement.started = started or time.monotonic()
        if self.loaded.driver.type.drains:
            measurement.started -= max(0.0, (now() - measurement.time).total_seconds())
        # This must be known before its readings are offered to other instruments.
        if (
            self.sample.purpose(measurement.started, self.loaded.driver.type.drains)
            == "maintenance"
        ):
            measurement.purpose = "maintenance"
        assign_run(measurement, self.runs)
        for processor in pipeline.preparation:
            processor.process(measurement)
        return measurement

    def _conclude(self, measurement: Measurement) -> None:
        if measurement.purpose:
            measurement.current_until, measurement.run = 0.0, None
        for result in measurement.results:
            result.purpose, result.run = measurement.purpose, measurement.run
        if not measurement.out_of_order:
            self.last = measurement
            if measurement.purpose in (None, "maintenance"):
                self.latest[measurement.spectrum.point] = measurement

    def _average(self, scans: Sequence[Spectrum]) -> Measurement:
        replicates = [new_measurement(self.name, scan) for scan in scans]
        measurement = new_measurement(self.name, average([each.spectrum for each in replicates]))
        if len(measurement.spectrum.y):
            for replicate in replicates:
                assign_run(replicate, self.runs)
            for processor in trial(self.loaded, self.memory, self._readings):
                for replicate in replicates:
                    processor.process(replicate)
            if doubt := disagreement(replicates):
                measurement.doubt(doubt)
        return measurement

    def awaits_stream_number(self, scanned: datetime) -> bool:
        """Whether the plant has yet to say which stream it had selected by the end of a scan."""
        settings = self.loaded.settings
        name = settings.sampling.stream_number
        return (
            name is not None
            and self.reading_now(name) is not None
            and self._readings.first_after(scanned, name, settings.readings) is None
        )

    def reading_now(self, name: str) -> float | str | None:
        """One of the readings that a spectrum would be given at this moment."""
        found = {r.name: r.value for r in self._readings.at(now(), self.loaded.settings.readings)}
        return found.get(find_reading(found, name) or "")

    def fall_silent(self) -> None:
        """Say that a poll found nothing, so that its earlier readings no longer stand."""
        self._readings.end(self.name, now())
