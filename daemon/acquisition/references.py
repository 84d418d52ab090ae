"""Jobs that take dark, reference and dry spectra, with the purge that a reference needs."""

import dataclasses
import threading
import time
from contextlib import closing
from dataclasses import dataclass

from paho.mqtt.client import MQTTMessage

from specvigil.common.errors import InputError
from specvigil.config.station import ReferenceSettings
from specvigil.daemon.acquisition.poller import IDLE, Job, Poller, StepError
from specvigil.daemon.acquisition.sequences import (
    Flush,
    LeaveSample,
    Move,
    ReturnToSample,
    Sequence,
)
from specvigil.daemon.events import Purge
from specvigil.daemon.outputs.mqtt import topics
from specvigil.daemon.processing.empty_cell import gas_shown
from specvigil.daemon.records import local_time, now
from specvigil.daemon.state import AWAITING_SAMPLE, PURGING, REFERENCES
from specvigil.drivers.broker import Broker, Subscription
from specvigil.drivers.driver import InstrumentError, ReferenceKind, SampleError

SCHEDULE = "schedule"  # stands in the audit log where a person would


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
    """Has the cell purged, takes a dark or reference spectrum, and waits for the sample.

    The station's own valve purges, if it has one. Otherwise the plant is asked through `broker`,
    or else the person who asks has done it.
    """

    kind: ReferenceKind
    force: bool
    who: str
    broker: Broker | None = None

    def run(self, poller: Poller) -> object:
        loaded = poller.instrument.loaded
        if self.kind not in poller.driver.takes:
            raise InputError(f"{loaded.name} cannot take a {self.kind} spectrum")
        position = _settings(poller).position if self.kind == "reference" else None
        take = _TakeReference(self)
        reason = "purging for a reference"
        if position:
            purge = (Move(position, loaded.settle), Flush(), _RequireFlow())
            step: Job = _AlarmOnFailure((*purge, take), self.who)
        elif self.broker:
            asked = _AlarmOnFailure((_AwaitPurge(self.broker), take), self.who)
            step = Sequence((asked,), last=EndPurge())
        else:
            # If the sample is plainly still there, there is no need to wait for it afterwards.
            take.refuse(poller, take.sample_in_first(poller))
            step, reason = take, f"taking a {self.kind} spectrum"
        back = ReturnToSample(loaded.settle_after_reference)
        return Sequence((LeaveSample(reason, "purge"), step), last=back).run(poller)


@dataclass(frozen=True)
class _AlarmOnFailure:
    """Runs some steps, and raises an alarm if they fail, as nobody may be watching."""

    steps: tuple[Job, ...]
    who: str

    def run(self, poller: Poller) -> object:
        try:
            outcomes = [step.run(poller) for step in self.steps]
        except (StepError, SampleError, InstrumentError) as error:
            which = "scheduled " if self.who == SCHEDULE else ""
            poller.set_alarm("reference", f"the {which}reference was not taken: {error}")
            raise
        return outcomes[-1]


@dataclass(frozen=True)
class _TakeReference:
    """Takes the spectrum, unless it seems to have a sample in its beam."""

    job: ReferenceJob

    def _gas(self, poller: Poller) -> str | None:
        """The gas in the last scan. Where the plant purges, that scan was before the purge."""
        by_plant = self.job.broker and not _settings(poller).position
        if self.job.kind == "dark" or by_plant:
            return None
        return gas_shown(poller.instrument.loaded, poller.instrument.last)

    def sample_in_first(self, poller: Poller) -> str | None:
        """Object to a first reference if a model sees gas. There is no other to compare it with."""
        first = "reference" not in poller.instrument.memory.references.kept
        gas = self._gas(poller)
        return f"the last result still shows {gas}" if first and gas else None

    def refuse(self, poller: Poller, objection: str | None) -> None:
        """Raise the alarm and an InputError, if there is an objection and no order to force it."""
        if objection and not self.job.force:
            message = f"a new {self.job.kind} spectrum was refused, since {objection}"
            poller.set_alarm("reference", message)
            raise InputError(f"{message}. Clear the beam and try again, or force it")

    def run(self, poller: Poller) -> str:
        instrument, driver, kind = poller.instrument, poller.driver, self.job.kind
        references = instrument.memory.references
        if kind == "reference":
            instrument.sample.purged_at = time.monotonic()
        candidate = dataclasses.replace(poller.call(driver.measure_reference, kind), time=now())
        objection = self.sample_in_first(poller) or references.objection(kind, candidate)
        self.refuse(poller, objection)
        poller.call(driver.adopt_reference, kind)
        references.kept[kind] = candidate
        saved = REFERENCES.change(instrument.name, kind, to=candidate)
        saved |= poller.bookmark_changes(driver.bookmarks)  # such as its integration time
        outcome = f"took a {kind} spectrum"
        if objection:
            outcome += f", forced although {objection}"
            if self._gas(poller):  # the sample itself now reads as zero
                saved |= instrument.memory.empty_cell.expect(False)
        poller.set_alarm("reference", None)
        audit, who = poller.recorder.publisher.audit, self.job.who
        poller.recorder.call(audit, who, "reference", outcome, instrument.name, saved).result()
        if settle := instrument.loaded.settle_after_reference:
            outcome += f". Values resume {settle:g} s after the sample is back"
        return f"{instrument.name} {outcome}"


class _RequireFlow:
    """Fails if no purge gas has flowed."""

    def run(self, poller: Poller) -> None:
        last = poller.instrument.last
        if poller.instrument.sample.stopped and last:
            raise StepError(f"{last.refusal}. Is the purge gas's bottle empty?")


@dataclass(frozen=True)
class _AwaitPurge:
    """Asks the plant to purge, and waits until it says that it has."""

    broker: Broker

    def run(self, poller: Poller) -> None:
        name, recorder = poller.instrument.name, poller.recorder
        topic = f"{topics.prefix(recorder.present.station, name)}/purged"
        purged = threading.Event()

        def receive(message: MQTTMessage) -> None:
            # A retained confirmation is about some earlier purge.
            if not message.retain and message.payload.strip().lower() in (b"true", b"1"):
                purged.set()

        with closing(Subscription(self.broker, [topic], receive)):
            poller.remember(PURGING.change(name, to=True))
            recorder.call(recorder.publisher.publish, Purge(name, True))
            until = time.monotonic() + _settings(poller).purge_timeout
            while not purged.is_set():
                if time.monotonic() > until:
                    raise StepError(f"no purge was confirmed on {topic}")
                poller.wait(IDLE)


class EndPurge:
    """Tells the plant that it may let the sample back."""

    def run(self, poller: Poller) -> None:
        name, recorder = poller.instrument.name, poller.recorder
        recorder.call(recorder.publisher.publish, Purge(name, False))
        poller.remember(PURGING.change(name, to=None) | AWAITING_SAMPLE.change(name, to=True))


def _settings(poller: Poller) -> ReferenceSettings:
    return poller.instrument.loaded.settings.reference or ReferenceSettings()
