"""Opens each instrument and server once, to say what is there or what to fix."""

import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing

from specvigil.common.errors import InputError
from specvigil.config.station_file import Wiring
from specvigil.daemon.host.lock import is_running
from specvigil.daemon.loading import InstrumentPlan, Plan
from specvigil.daemon.outputs.output import UnavailableError
from specvigil.daemon.outputs.registry import sinks_of
from specvigil.daemon.present import Present
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.pipeline import Instrument
from specvigil.daemon.records import described, listed
from specvigil.drivers.driver import InstrumentError, SampleError
from specvigil.spectra.spectrum import Spectrum


def probe_all(plan: Plan, say: Callable[[str], None]) -> None:
    if is_running(plan.station.station.data_dir):
        # A second speaker on a serial line would garble the daemon's measurements.
        raise InputError("the station is running. Use `specvigil status`, or stop it to probe")
    problems = []
    for name, instrument in plan.instruments.items():
        try:
            found, spectrum = _probe(instrument.wiring)
            say(f"{name}: found {found}")
            for verdict in _verdicts(instrument, spectrum) if spectrum else ():
                say(f"  {verdict}")
        except (InstrumentError, SampleError, InputError, OSError) as error:
            problems.append(
                f"\n  {name}: {str(error) or 'no answer. Check the instrument and cable'}"
            )
        except Exception as error:  # a driver's own bug
            at = traceback.extract_tb(error.__traceback__)[-1]
            problems.append(f"\n  {name}: {described(error)} ({at.filename}, line {at.lineno})")
    for sink in sinks_of(plan.station, Present()):
        try:
            with closing(sink):
                sink.connect()
            say(f"{sink.name}: answers")
        except UnavailableError as error:
            problems.append(f"\n  {sink.name}: {error}")
    if problems:
        raise InputError(f"{plan.path}: not everything works:{''.join(problems)}")


def _probe(wiring: Wiring) -> tuple[str, Spectrum | None]:
    driver = wiring.driver(wiring.settings)
    found: Future[tuple[str, Spectrum | None]] = Future()

    def attempt() -> None:
        try:
            with closing(driver):
                answer = driver.open(), None if driver.drains else driver.acquire()
            found.set_result(answer)
        except Exception as error:
            found.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return found.result(3 * driver.deadline)


def _verdicts(plan: InstrumentPlan, spectrum: Spectrum) -> Iterator[str]:
    """A `bad` result is a mistake, unless it may only lack what a running daemon would have."""
    for model, _, prediction in Instrument(plan, RecentReadings()).measure(spectrum).outcomes:
        said = [f"{model.name} is {prediction.status}", listed(prediction.values)]
        verdict = "; ".join(filter(None, [*said, *prediction.reasons]))
        lacking = plan.settings.reference or model.needs_dry or model.inputs
        if prediction.status == "bad" and not lacking:
            raise InputError(verdict)
        yield verdict
