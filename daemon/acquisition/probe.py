"""Opens each instrument and output once, to say what is there or what to fix."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import closing

from specvigil.common.errors import InputError
from specvigil.config.station_file import ActuatorChoice
from specvigil.daemon.host.deadline import in_background
from specvigil.daemon.host.lock import is_running
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.outputs.output import UnavailableError
from specvigil.daemon.present import Present
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.processing.sampling import number_read
from specvigil.daemon.records import describe_error, now
from specvigil.daemon.station import LoadedInstrument, LoadedOutput, LoadedStation
from specvigil.daemon.status import list_values
from specvigil.drivers.driver import InstrumentError, SampleError
from specvigil.spectra.spectrum import Spectrum


def probe_all(station: LoadedStation, say: Callable[[str], None]) -> None:
    """Say what each part answers, and raise one InputError that lists those that fail."""
    if is_running(station.data_dir):
        # A second speaker on a serial line would garble the daemon's measurements.
        raise InputError("the station is running. Use `specvigil status`, or stop it to probe")
    readings = RecentReadings()
    # Sensors first, so that a spectrum gets their readings.
    instruments = sorted(station.instruments.values(), key=lambda each: not each.driver.readings)
    probes = [(each.name, _probe_instrument(each, readings)) for each in instruments]
    actuators = (each.actuator for each in instruments if each.actuator)
    probes += [(each.name, _probe_actuator(each)) for each in actuators]
    probes += [(output.name, _probe_output(output, station)) for output in station.outputs]
    problems = []
    for name, lines in probes:
        try:
            for line in lines:
                say(line)
        except (InstrumentError, SampleError, UnavailableError, InputError, OSError) as error:
            problems.append(f"{name}: {str(error) or 'no answer. Check it, and its cable'}")
        except Exception as error:  # a plug-in's own bug
            at = traceback.extract_tb(error.__traceback__)[-1]
            problems.append(f"{name}: {describe_error(error)} ({at.filename}, line {at.lineno})")
    if problems:
        raise InputError("\n  ".join([f"{station.path}: not everything works:", *problems]))


def _probe_instrument(instrument: LoadedInstrument, readings: RecentReadings) -> Iterator[str]:
    driver = instrument.driver.type(instrument.driver.settings)

    def measure() -> tuple[str, Spectrum | None]:
        with closing(driver):
            return driver.open(), None if driver.drains else driver.acquire()

    asked = now()
    found, spectrum = in_background(measure).result(3 * driver.deadline)
    yield f"{instrument.name}: found {found}"
    if spectrum:
        spectrum.time = asked  # near the sensors' polls, however long the scan took
        measurement = Instrument(instrument, readings).measure(spectrum)
        if instrument.settings.sampling.readings:
            yield from _contacts(instrument, measurement.spectrum)
        yield from _verdicts(instrument, measurement)


def _contacts(instrument: LoadedInstrument, spectrum: Spectrum) -> Iterator[str]:
    settings = instrument.settings
    read = {name: number_read(spectrum, name) for name in settings.sampling.readings}
    yield "  contacts: " + ", ".join(
        f"{name} {'has no reading' if value is None else f'reads {value:g}'}"
        for name, value in read.items()
    )


def _verdicts(instrument: LoadedInstrument, measurement: Measurement) -> Iterator[str]:
    """Describe each result. A `bad` one is an error, unless a running daemon might cure it."""
    models = {model.name: model for model in (*instrument.models, *instrument.shadows)}
    for result in measurement.results:
        prediction, model = result.prediction, models.get(result.model or "")
        words = [f"{result.model or 'reading'} is {prediction.status}", list_values(prediction)]
        verdict = "; ".join(filter(None, [*words, *prediction.reasons]))
        lacking = not model or instrument.settings.reference or model.needs_dry or model.inputs
        if prediction.status == "bad" and not lacking:
            raise InputError(verdict)
        yield f"  {verdict}"


def _probe_actuator(choice: ActuatorChoice) -> Iterator[str]:
    """Open an actuator without moving it, as a probe must not disturb the plant."""
    actuator = choice.type(choice.settings)

    def open_and_close() -> str:
        with closing(actuator):
            return actuator.open()

    yield f"{choice.name}: found {in_background(open_and_close).result(2 * actuator.deadline)}"
    yield f"  positions: {', '.join(choice.positions)}; it rests at {choice.rest}"


def _probe_output(loaded: LoadedOutput, station: LoadedStation) -> Iterator[str]:
    present = Present(station.name)
    present.catalogue = station.catalogue
    output = loaded.type(loaded.settings, present)
    yield f"{loaded.name}: {in_background(output.probe).result(2 * output.deadline)}"
