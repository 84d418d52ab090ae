"""Opens each instrument and output once, to say what is there or what to fix."""

import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing
from typing import TypeVar

from specvigil.common.errors import InputError
from specvigil.daemon.host.lock import is_running
from specvigil.daemon.outputs.output import UnavailableError
from specvigil.daemon.present import Present
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.records import describe_error
from specvigil.daemon.station import LoadedInstrument, LoadedOutput, LoadedStation
from specvigil.daemon.status import list_values
from specvigil.drivers.driver import InstrumentError, SampleError
from specvigil.spectra.spectrum import Spectrum

T = TypeVar("T")


def probe_all(station: LoadedStation, say: Callable[[str], None]) -> None:
    """Say what each part answers, and raise one InputError that lists those that fail."""
    if is_running(station.data_dir):
        # A second speaker on a serial line would garble the daemon's measurements.
        raise InputError("the station is running. Use `specvigil status`, or stop it to probe")
    probes = [(name, _probe_instrument(each)) for name, each in station.instruments.items()]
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


def _within(seconds: float, function: Callable[[], T]) -> T:
    answer: Future[T] = Future()

    def attempt() -> None:
        try:
            answer.set_result(function())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return answer.result(seconds)


def _probe_instrument(instrument: LoadedInstrument) -> Iterator[str]:
    driver = instrument.driver.type(instrument.driver.settings)

    def measure() -> tuple[str, Spectrum | None]:
        with closing(driver):
            return driver.open(), None if driver.drains else driver.acquire()

    found, spectrum = _within(3 * driver.deadline, measure)
    yield f"{instrument.name}: found {found}"
    if spectrum:
        yield from _verdicts(instrument, spectrum)


def _verdicts(instrument: LoadedInstrument, spectrum: Spectrum) -> Iterator[str]:
    """A `bad` result is a mistake, unless it may only lack what a running daemon would have."""
    models = {model.name: model for model in (*instrument.models, *instrument.shadows)}
    for result in Instrument(instrument, RecentReadings()).measure(spectrum).results:
        prediction, model = result.prediction, models.get(result.model or "")
        words = [f"{result.model or 'reading'} is {prediction.status}", list_values(prediction)]
        verdict = "; ".join(filter(None, [*words, *prediction.reasons]))
        lacking = not model or instrument.settings.reference or model.needs_dry or model.inputs
        if prediction.status == "bad" and not lacking:
            raise InputError(verdict)
        yield f"  {verdict}"


def _probe_output(loaded: LoadedOutput, station: LoadedStation) -> Iterator[str]:
    present = Present(station.name)
    present.catalogue = station.catalogue
    output = loaded.type(loaded.settings, present)
    yield f"{loaded.name}: {_within(2 * output.deadline, output.probe)}"
