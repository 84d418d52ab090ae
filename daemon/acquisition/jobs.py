"""Jobs between polls: taking dark, reference and dry spectra, and purging for a reference."""

import dataclasses
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from paho.mqtt.client import MQTTMessage

from specvigil.common.errors import InputError
from specvigil.common.quantities import format_value
from specvigil.config.station import ReferenceSettings
from specvigil.daemon.acquisition.poller import Poller
from specvigil.daemon.events import Purge, Result
from specvigil.daemon.outputs.mqtt import topics
from specvigil.daemon.records import local_time, now
from specvigil.daemon.state import PURGING, REFERENCES, State
from specvigil.drivers.broker import Broker, Subscription
from specvigil.drivers.driver import InstrumentError, ReferenceKind, SampleError


@dataclass(frozen=True)
class DryJob:
    """Makes a point's latest spectrum its dry one."""

    point: str | None
    who: str

    def run(self, poller: Poller) -> str:
        instrument, recorder = poller.instrument, poller.recorder
        place = f" at {self.point}" if self.point else ""
        latest = instrument.latest.get(self.point)
        if latest is None or not len(latest.spectrum.y):
            seen = ", ".join(filter(None, instrument.latest))
            cure = f"Name a point of: {seen}" if seen else "Wait for one"
            raise InputError(f"{instrument.name} has no spectrum yet{place}. {cure}")
        saved = instrument.memory.dry.adopt(latest)
        outcome = f"the spectrum of {local_time(latest.time)} is the dry one{place}"
        audit = recorder.publisher.audit
        recorder.call(audit, self.who, "dry", outcome, instrument.name, saved).result()
        return outcome


@dataclass(frozen=True)
class ReferenceJob:
    """Takes a dark or reference spectrum, unless it seems to have a sample in its beam."""

    kind: ReferenceKind
    force: bool
    who: str
    purged: bool = False  # the plant has confirmed that the cell is clean

    def run(self, poller: Poller) -> str:
        instrument, driver, kind = poller.instrument, poller.driver, self.kind
        references = instrument.memory.references
        if kind not in driver.takes:
            raise InputError(f"{instrument.name} cannot take a {kind} spectrum")
        first = kind == "reference" and kind not in references.kept
        sample = _sample_in_cell(poller) if first and not self.purged else None
        with _function_check(poller, f"taking a {kind} spectrum"):
            candidate = dataclasses.replace(poller.call(driver.measure_reference, kind), time=now())
            objection = sample or references.objection(kind, candidate)
            if objection and not self.force:
                message = f"a new {kind} spectrum was refused, since {objection}"
                _set_alarm(poller, message)
                raise InputError(f"{message}. Clear the beam and try again, or force it")
            poller.call(driver.adopt_reference, kind)
        references.kept[kind] = candidate
        outcome = f"took a {kind} spectrum"
        if objection:
            outcome += f", forced although {objection}"
        saved = REFERENCES.change(instrument.name, kind, to=candidate)
        saved |= poller.bookmark_changes(driver.bookmarks)  # such as its integration time
        _set_alarm(poller, None)
        audit = poller.recorder.publisher.audit
        poller.recorder.call(audit, self.who, "reference", outcome, instrument.name, saved).result()
        return f"{instrument.name} {outcome}"


@dataclass(frozen=True)
class ScheduledReferenceJob:
    """Asks the plant to purge, and takes a reference only once it says that it has."""

    broker: Broker

    def run(self, poller: Poller) -> str:
        station = poller.recorder.present.station
        topic = f"{topics.prefix(station, poller.instrument.name)}/purged"
        purged = threading.Event()

        def receive(message: MQTTMessage) -> None:
            # A retained confirmation is about some earlier purge.
            if not message.retain and message.payload.strip().lower() in (b"true", b"1"):
                purged.set()

        with _function_check(poller, "purging for a reference"):
            try:
                with closing(Subscription(self.broker, [topic], receive)):
                    _request_purge(poller, True)
                    until = time.monotonic() + _settings(poller).purge_timeout
                    while not purged.is_set():
                        if poller.stopping.wait(0.05) or time.monotonic() > until:
                            raise SampleError(f"no purge was confirmed on {topic}")
                return ReferenceJob("reference", False, "schedule", purged=True).run(poller)
            except (SampleError, InstrumentError) as error:
                _set_alarm(poller, f"the scheduled reference was not taken: {error}")
                raise
            finally:
                _end_purge(poller)


def recover(poller: Poller, state: State) -> None:
    """End a purge that a crash or a stop cut short."""
    if PURGING.get(state, poller.instrument.name):
        _end_purge(poller)


def _settings(poller: Poller) -> ReferenceSettings:
    return poller.instrument.loaded.settings.reference or ReferenceSettings()


def _request_purge(poller: Poller, wanted: bool) -> None:
    name, recorder = poller.instrument.name, poller.recorder
    recorder.call(recorder.journal.remember, PURGING.change(name, to=True))
    recorder.call(recorder.publisher.publish, Purge(name, wanted))


def _end_purge(poller: Poller) -> None:
    """Purge gas would read as a true zero, so the wait is made in full, even after a crash."""
    instrument, recorder = poller.instrument, poller.recorder
    instrument.function_check = "waiting for the sample to displace the purge gas"
    _request_purge(poller, False)
    if not poller.stopping.wait(_settings(poller).settle):
        recorder.call(recorder.journal.remember, PURGING.change(instrument.name, to=None))
        instrument.function_check = None


@contextmanager
def _function_check(poller: Poller, reason: str) -> Iterator[None]:
    before, poller.instrument.function_check = poller.instrument.function_check, reason
    try:
        yield
    finally:
        poller.instrument.function_check = before


def _set_alarm(poller: Poller, message: str | None) -> None:
    recorder = poller.recorder
    recorder.call(recorder.alarms.set_built_in, poller.instrument.name, "reference", message)


def _sample_in_cell(poller: Poller) -> str | None:
    """A first reference has no other to be compared with, but a model may see the gas."""
    instrument = poller.instrument
    in_cell = {model.name for model in instrument.loaded.models if model.reads_blanks}
    for result in poller.recorder.present.events(Result, instrument.name):
        prediction = result.prediction
        if result.model not in in_cell:
            continue
        for name, (low, high) in prediction.intervals.items():
            if low > high - low:
                amount = format_value(prediction.values[name], prediction.units.get(name))
                return f"the last result still shows {amount} of {name}"
    return None
