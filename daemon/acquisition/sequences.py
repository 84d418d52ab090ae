"""Sequences of jobs, and the steps that they share: moving valves, flushing and scanning."""

import time
from contextlib import suppress
from dataclasses import dataclass

from specvigil.config.station import StreamSettings
from specvigil.daemon.acquisition.poller import IDLE, Job, Poller, StepError
from specvigil.daemon.events import Purpose
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.state import AWAITING_SAMPLE, JOB_IN_HAND
from specvigil.drivers.driver import InstrumentError, SampleError

FLUSH_SCANS = 8  # at least, where the instrument is quick enough, to show how the cell fills
LONGEST_FLUSH = 3  # times the stated one, as each return of the flow starts it again


@dataclass(frozen=True)
class Sequence:
    """Jobs in order, and a `last` that runs however they end. Its outcome is the final step's."""

    steps: tuple[Job, ...]
    last: Job

    def run(self, poller: Poller) -> object:
        try:
            outcomes = [step.run(poller) for step in self.steps]
        finally:
            if not poller.deadline.abandoned:  # or its successor has taken over
                self.last.run(poller)
        return outcomes[-1]


@dataclass(frozen=True)
class Move:
    """Puts the valves in a position, after which the cell needs `settle` seconds to flush."""

    position: str
    settle: float
    stream: str | None = None  # that the position selects

    def run(self, poller: Poller) -> None:
        valves, instrument = poller.valves, poller.instrument
        sample = instrument.sample
        assert valves
        if valves.position != self.position:
            sample.connected = False
            try:
                valves.move(self.position)
            except InstrumentError as error:
                message = f"{valves.name} did not reach {self.position}: {error}"
                poller.set_alarm("actuator-failed", message, self.position)
                raise StepError(message) from None
            poller.set_alarm("actuator-failed", None, self.position)
            sample.flush(self.settle)
        sample.connected = True
        if instrument.loaded.cycles:
            sample.stream = self.stream


class Rest:
    """Returns any valves to their resting position. If they fail, no scan is of the process."""

    def run(self, poller: Poller) -> None:
        if poller.valves:
            loaded, rest = poller.instrument.loaded, poller.valves.rest
            streams = (each for each in loaded.settings.stream if each.valve_position == rest)
            with suppress(StepError):
                Move(rest, loaded.settle_of(next(streams, None))).run(poller)


@dataclass(frozen=True)
class Refill:
    """Says that a person has connected another gas, which needs `settle` seconds to arrive."""

    settle: float

    def run(self, poller: Poller) -> None:
        poller.instrument.sample.flush(self.settle)


class Flush:
    """Waits until the cell has been flushed. Its scans show how it fills, and are not results."""

    def run(self, poller: Poller) -> None:
        sample = poller.instrument.sample
        gap = min(poller.instrument.loaded.settings.interval, sample.flush_left / FLUSH_SCANS)
        give_up_at = time.monotonic() + LONGEST_FLUSH * sample.flush_left
        while sample.flush_left and time.monotonic() < give_up_at:
            started = time.monotonic()
            poller.poll()
            poller.wait(min(max(gap, IDLE) - (time.monotonic() - started), sample.flush_left))


def select(poller: Poller, stream: StreamSettings) -> None:
    """Fill the cell with one of the streams."""
    settle = poller.instrument.loaded.settle_of(stream)
    Move(stream.valve_position, settle, stream.name).run(poller)
    Flush().run(poller)


def next_scan(
    poller: Poller,
    seconds: float,
    replicates: int = 1,
    id: str | None = None,
    point: str | None = None,
) -> Measurement:
    """Scan now or, where the instrument's own software scans, wait some seconds for its file."""
    until = time.monotonic() + seconds
    while True:
        measurement = poller.scan(replicates, id, point)
        if not poller.driver.drains:
            if measurement is None:
                raise SampleError(f"{poller.instrument.name} gave no measurement")
            return measurement
        if measurement and measurement.purpose != "purge":  # which was scanned before it arrived
            return measurement
        if time.monotonic() > until:
            raise SampleError(f"no new spectrum arrived within {seconds:.0f} s")
        poller.wait(0 if measurement else 2 * IDLE)


@dataclass(frozen=True)
class LeaveSample:
    """Begins a function check, and journals it first, so that a crash cannot hide it."""

    reason: str
    purpose: Purpose

    def run(self, poller: Poller) -> None:
        name = poller.instrument.name
        poller.instrument.sample.begin_job(self.reason, self.purpose)
        poller.remember(
            JOB_IN_HAND.change(name, to=self.reason) | AWAITING_SAMPLE.change(name, to=True)
        )


@dataclass(frozen=True)
class ReturnToSample:
    """Ends a function check, once the valves are at rest and `settle` seconds have passed."""

    settle: float

    def run(self, poller: Poller) -> None:
        Rest().run(poller)
        poller.instrument.sample.end_job(self.settle)
        poller.remember(JOB_IN_HAND.change(poller.instrument.name, to=None))
