"""Says what each measurement is of, from the valves, the jobs and the plant's contacts."""

from collections.abc import Iterator

from specvigil.config.station import SamplingSettings
from specvigil.daemon.events import Purpose
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.attached_readings import (
    RecentReadings,
    find_reading,
    reading_doubt,
)
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.processing.sample_state import SampleState
from specvigil.daemon.station import LoadedInstrument
from specvigil.spectra.spectrum import Spectrum

NO_FLOW, SAMPLE_FAULT = "no-flow", "sample-fault"  # the alarms


def number_read(spectrum: Spectrum, name: str | None) -> float | None:
    """One of a spectrum's readings, or None unless it is there and is a number."""
    key = find_reading(spectrum.readings, name) if name else None
    value = spectrum.readings[key] if key else None
    return value if isinstance(value, float) else None


def sample_faults(settings: SamplingSettings, spectrum: Spectrum) -> dict[str, str | None]:
    """By alarm, what each contact says is wrong, or None. A silent contact is left out."""
    found: dict[str, str | None] = {}
    if (flow := number_read(spectrum, settings.flow)) is not None:
        message = f"nothing flows through the cell ({settings.flow} reads {flow:g})"
        found[NO_FLOW] = message if flow < settings.least_flow else None
    if (fault := number_read(spectrum, settings.fault)) is not None:
        message = f"the sampling system has a fault ({settings.fault} reads {fault:g})"
        found[SAMPLE_FAULT] = message if fault else None
    return found


class AssignPurpose(Processor):
    """Gives a measurement its purpose or its stream, and voids it if no sound sample arrives."""

    def __init__(
        self, instrument: LoadedInstrument, sample: SampleState, readings: RecentReadings
    ) -> None:
        self._instrument, self._sample, self._readings = instrument, sample, readings
        self._settings = instrument.settings.sampling
        self._streams = instrument.settings.stream
        self._may_be_old = instrument.driver.type.drains and not instrument.settings.stream

    def process(self, measurement: Measurement) -> None:
        sample, spectrum = self._sample, measurement.spectrum
        if self._settings.stream_number:
            self._follow_plant(measurement, self._settings.stream_number)
        if self._settings.readings or sample.stopped:
            self._void_without_sample(measurement)
        measurement.purpose = self._purpose(measurement)
        if self._streams:
            spectrum.point = None if measurement.purpose else sample.stream
        if not measurement.purpose:
            spectrum.doubts += (*sample.doubts, *self._contact_doubts(spectrum))

    def _purpose(self, measurement: Measurement) -> Purpose | None:
        if purpose := self._sample.purpose(measurement.started, self._may_be_old):
            return purpose
        if number_read(measurement.spectrum, self._settings.maintenance):
            return "maintenance"  # the monitor has yet to see the contact
        return "purge" if self._streams and not self._sample.stream else None

    def _follow_plant(self, measurement: Measurement, reading: str) -> None:
        number = number_read(measurement.spectrum, reading)
        sources = self._instrument.settings.readings
        if self._readings.first_after(measurement.time, reading, sources) != number:
            number = None  # the plant may have switched during the scan
        stream = next((each for each in self._streams if each.number == number), None)
        if stream and stream.name != self._sample.stream:
            self._sample.flush(self._instrument.settle_of(stream), measurement.started)
        self._sample.stream = stream.name if stream else None

    def _void_without_sample(self, measurement: Measurement) -> None:
        sample, known = self._sample, sample_faults(self._settings, measurement.spectrum)
        contacts = sum(map(bool, (self._settings.flow, self._settings.fault)))
        if faults := [message for message in known.values() if message]:
            measurement.refusal, sample.stopped = "; ".join(faults), True
        elif sample.stopped and len(known) == contacts:
            # The cell still holds the gas that stood in it.
            sample.stopped = False
            stream = next((each for each in self._streams if each.name == sample.stream), None)
            sample.flush(self._instrument.settle_of(stream), measurement.started)

    def _contact_doubts(self, spectrum: Spectrum) -> Iterator[str]:
        for name in self._settings.readings:
            if number_read(spectrum, name) is None:
                yield f"there is no reading of {name}, so the sample is in doubt"
            elif doubt := reading_doubt(spectrum, name):
                yield doubt
