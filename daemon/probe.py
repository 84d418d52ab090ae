"""Opens each instrument and server once, to say what is there or what to fix."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing

from specvigil.config.station_file import Wiring
from specvigil.daemon.lock import is_running
from specvigil.daemon.plan import Plan
from specvigil.daemon.present import Present
from specvigil.daemon.sinks.choice import sinks_of
from specvigil.daemon.sinks.sink import UnavailableError
from specvigil.spectra.errors import InputError


def probe_all(plan: Plan, say: Callable[[str], None]) -> None:
    if is_running(plan.station.station.data_dir):
        # A second speaker on a serial line would garble the daemon's measurements.
        raise InputError("the station is running. Use `specvigil status`, or stop it to probe")
    problems = []
    for name, instrument in plan.instruments.items():
        try:
            say(f"{name}: found {_probe(instrument.wiring)}")
        except Exception as error:  # another package's driver can raise anything
            problems.append(
                f"\n  {name}: {str(error) or 'no answer. Check the instrument and cable'}"
            )
    for sink in sinks_of(plan.station, Present()):
        try:
            with closing(sink):
                sink.connect()
            say(f"{sink.name}: answers")
        except UnavailableError as error:
            problems.append(f"\n  {sink.name}: {error}")
    if problems:
        raise InputError(f"{plan.path}: not everything answers:{''.join(problems)}")


def _probe(wiring: Wiring) -> str:
    driver = wiring.driver(wiring.settings)
    found: Future[str] = Future()

    def attempt() -> None:
        try:
            with closing(driver):
                description = driver.open()
            found.set_result(description)
        except Exception as error:
            found.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return found.result(2 * driver.deadline)
