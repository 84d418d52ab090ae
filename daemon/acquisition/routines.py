"""What a poll does: one scan, or a visit to the next of several streams."""

import time
from contextlib import suppress
from itertools import cycle

from specvigil.config.station import StreamSettings
from specvigil.daemon.acquisition.poller import Poller, StepError
from specvigil.daemon.acquisition.references import EndPurge
from specvigil.daemon.acquisition.sequences import Rest, ReturnToSample, next_scan, select
from specvigil.daemon.state import JOB_IN_HAND, PURGING, State
from specvigil.daemon.station import LoadedInstrument
from specvigil.drivers.driver import SampleError

RETRY = 1.0  # seconds after a valve has failed, so that a fast instrument does not hammer it


class Polling:
    """Scans whatever is in the beam."""

    keeps_time = True

    def begin(self, poller: Poller, state: State) -> None:
        """Take the last step of any sequence that a crash cut short, and put the valves at rest."""
        instrument = poller.instrument
        loaded, unfinished = instrument.loaded, JOB_IN_HAND.get(state, instrument.name)
        instrument.sample.stream = None
        instrument.sample.connected = not loaded.actuator
        if purging := PURGING.get(state, instrument.name):
            EndPurge().run(poller)
        if unfinished:
            message = f"the daemon or the driver stopped while {unfinished}. Do that again"
            poller.set_alarm("job-interrupted", message)
        if unfinished or purging or loaded.actuator:
            ReturnToSample(max(loaded.settle, loaded.settle_after_reference)).run(poller)

    def run(self, poller: Poller) -> bool:
        """Poll once, and say whether there was anything to measure."""
        self._rest(poller)
        return poller.poll(poller.instrument.loaded.settings.replicates)

    def end(self, poller: Poller) -> None:
        """Leave the valves at rest, as the instrument has failed or is being stopped."""
        Rest().run(poller)

    def _rest(self, poller: Poller) -> None:
        Rest().run(poller)
        if poller.valves and poller.valves.position is None:
            poller.stopping.wait(RETRY)


class StreamCycle(Polling):
    """Visits one stream at each poll, or all of them if the polls go by a schedule."""

    keeps_time = False

    def __init__(self, streams: list[StreamSettings]) -> None:
        self._streams, self._turns = streams, cycle(streams)

    def run(self, poller: Poller) -> bool:
        if poller.instrument.sample.maintenance:
            return super().run(poller)
        if poller.instrument.loaded.settings.schedule:
            for stream in self._streams:
                self._visit(poller, stream)
            Rest().run(poller)
        else:
            self._visit(poller, next(self._turns))
        return True

    def _visit(self, poller: Poller, stream: StreamSettings) -> None:
        instrument = poller.instrument
        settings = instrument.loaded.settings
        try:
            poller.wait(0)
            select(poller, stream)
            due = time.monotonic()
            for _ in range(stream.scans):
                poller.wait(due - time.monotonic())
                due = time.monotonic() + settings.interval
                with suppress(SampleError):  # the stream goes stale if that goes on
                    next_scan(poller, instrument.patience(stream.name), settings.replicates)
        except StepError:
            Rest().run(poller)
            poller.stopping.wait(RETRY)


def routine_for(instrument: LoadedInstrument) -> Polling:
    """What each of an instrument's polls does."""
    return StreamCycle(instrument.settings.stream) if instrument.cycles else Polling()
