"""Taking dark and reference spectra, between polls. The instrument gives no values meanwhile."""

import dataclasses
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from paho.mqtt.client import MQTTMessage

from specvigil.common.errors import InputError
from specvigil.daemon import memory
from specvigil.daemon.acquisition.poller import Poller
from specvigil.daemon.outputs.mqtt import topics
from specvigil.daemon.records import now
from specvigil.drivers.broker import Broker, Subscription
from specvigil.drivers.driver import InstrumentError, ReferenceKind, SampleError


@contextmanager
def _function_check(poller: Poller, reason: str) -> Iterator[None]:
    before, poller.instrument.function_check = poller.instrument.function_check, reason
    try:
        yield
    finally:
        poller.instrument.function_check = before


def _alarm(poller: Poller, message: str | None) -> None:
    key, alarms = (poller.instrument.name, "reference", None), poller.recorder.bulletin.alarms
    poller.recorder.ask(lambda: alarms.set(key, "medium", message, latched=True))


def _sample_in_cell(poller: Poller) -> str | None:
    """A first reference has no other to be compared with, but a model may see the gas."""
    instrument = poller.instrument
    checks = {model.name: model.verdict.spectrum for model in instrument.plan.models}
    for record in poller.recorder.bulletin.present.records():
        if (record.kind, record.instrument) == ("result", instrument.name) and record.json:
            result = record.body
            if (check := checks.get(result["model"])) and check.space.blank is not None:
                for name, (low, high) in result["intervals"].items():
                    if low > high - low:
                        return f"the last result still shows {result['values'][name]:.6g} of {name}"
    return None


def take_reference(
    poller: Poller, kind: ReferenceKind, force: bool, who: str, purged: bool = False
) -> str:
    instrument, driver, bulletin = poller.instrument, poller.driver, poller.recorder.bulletin
    if kind not in driver.takes:
        raise InputError(f"{instrument.name} cannot take a {kind} spectrum")
    first = kind == "reference" and kind not in instrument.references.kept
    sample = _sample_in_cell(poller) if first and not purged else None
    with _function_check(poller, f"taking a {kind} spectrum"):
        candidate = dataclasses.replace(poller.call(driver.measure_reference, kind), time=now())
        objection = sample or instrument.references.objection(kind, candidate)
        if objection and not force:
            message = f"a new {kind} spectrum was refused, since {objection}"
            _alarm(poller, message)
            raise InputError(f"{message}. Clear the beam and try again, or use --force")
        poller.call(driver.adopt_reference, kind)
    instrument.references.kept[kind] = candidate
    outcome = f"took a {kind} spectrum" + (f", forced although {objection}" if objection else "")
    bookmarks = driver.bookmarks.copy()  # such as an integration time set for this reference

    def keep() -> None:
        at = memory.key(instrument.name, "reference", kind)
        bulletin.journal.remember(at, memory.spectrum_to_json(candidate))
        for name, value in bookmarks.items():
            bulletin.journal.remember(memory.key(instrument.name, "bookmark", name), value or None)
        bulletin.audit(who, "reference", outcome, instrument.name)

    _alarm(poller, None)
    poller.recorder.ask(keep).result()
    return f"{instrument.name} {outcome}"


def take_scheduled_reference(poller: Poller, broker: Broker) -> str:
    """Ask the plant to purge, and measure only once it says that it has."""
    instrument, bulletin = poller.instrument, poller.recorder.bulletin
    settings = instrument.plan.settings.reference
    assert settings
    topic = f"{topics.prefix(bulletin.station, instrument.name)}/purged"
    purged = threading.Event()

    def receive(message: MQTTMessage) -> None:
        # A retained confirmation is about some earlier purge.
        if not message.retain and message.payload.strip().lower() in (b"true", b"1"):
            purged.set()

    with _function_check(poller, "purging for a reference"):
        try:
            with closing(Subscription(broker, [topic], receive)):
                poller.request_purge(True)
                until = time.monotonic() + settings.purge_timeout
                while not purged.is_set():
                    if poller.stopping.wait(0.05) or time.monotonic() > until:
                        raise SampleError(f"no purge was confirmed on {topic}")
            return take_reference(poller, "reference", force=False, who="schedule", purged=True)
        except (SampleError, InstrumentError) as error:
            _alarm(poller, f"the scheduled reference was not taken: {error}")
            raise
        finally:
            poller.end_purge()
