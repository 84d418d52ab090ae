"""The one thread that writes the journal. Other threads hand it measurements and calls."""

import queue
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, ParamSpec, TypeVar

from specvigil.common.errors import InputError
from specvigil.config.station import DAEMON
from specvigil.daemon.events import Event, Result
from specvigil.daemon.host.inbox import Inbox
from specvigil.daemon.journal.format import PackedSpectrum
from specvigil.daemon.journal.runs import runs_of
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.monitoring.alarms import AlarmBook
from specvigil.daemon.monitoring.instrument_monitor import InstrumentMonitor
from specvigil.daemon.monitoring.station_monitor import StationMonitor
from specvigil.daemon.processing.derived import is_outdated
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.records import describe_error

T = TypeVar("T")
P = ParamSpec("P")
BATCH = 256  # measurements a transaction
BATCH_BYTES = 5_000_000  # of spectra a transaction, as SQLite's log must keep within its room
FEW = 64  # measurements, below which a commit costs more than its rows
GATHER = 0.01  # seconds to let them gather when they come thick and fast, as each commit costs
REVIEW = 0.25  # seconds between looks at silence, health and shelves
HEARTBEAT = 30.0  # seconds between records that say nothing has changed


class _Measured(NamedTuple):
    measurement: Measurement
    packed: PackedSpectrum


class _Call(NamedTuple):
    function: Callable[[], Any]
    answer: Future[Any]


class RecorderStoppedError(Exception):
    """Nothing more can be journalled."""


class Recorder:
    """Journals measurements, and has the monitors look at each and at the passing of time."""

    def __init__(self, publisher: Publisher, alarms: AlarmBook, monitor: StationMonitor) -> None:
        self.publisher, self.alarms, self.station_monitor = publisher, alarms, monitor
        self.journal, self.present = publisher.journal, publisher.present
        self.monitors: dict[str, InstrumentMonitor] = {}
        self._waiting: Inbox[_Measured | _Call] = Inbox()
        self._room = threading.Semaphore(2 * BATCH)  # a slow disk holds the pollers back
        self._accepting = threading.Lock()
        self._finished = False
        self.present.counts = lambda: monitor.counts(self._missed_polls())

    def record(self, measurement: Measurement, packed: PackedSpectrum) -> None:
        """Queue a measurement. The caller packs it, as all instruments wait for this thread."""
        self._room.acquire()
        self._waiting.put(_Measured(measurement, packed))

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Run a function on the recorder's thread, after all that is waiting.

        What it changed has been journalled by the time of the answer.
        """
        answer: Future[T] = Future()
        with self._accepting:
            if self._finished:
                answer.set_exception(RecorderStoppedError("the daemon is stopping"))
            else:
                self._waiting.put(_Call(partial(function, *args, **kwargs), answer))
        return answer

    def follow(self, instruments: Mapping[str, Instrument]) -> None:
        """Make the monitors, the alarms and the present match the instruments as they now are."""
        self.publisher.release()
        for result in self.present.events(Result):  # before any changed alarm rule is applied to it
            if result.instrument in instruments and is_outdated(
                result, instruments[result.instrument].loaded
            ):
                self.publisher.withdraw(result.series)
        monitors = {}
        for name, instrument in instruments.items():
            instrument.runs = runs_of(self.journal.state, name)
            monitors[name] = self.monitors.get(name) or InstrumentMonitor(
                instrument, self.publisher, self.alarms
            )
            monitors[name].follow(instrument)
        self.monitors = monitors
        self.alarms.keep_only(lambda alarm: alarm.instrument in (DAEMON, *instruments))
        self.publisher.keep_only(self._belongs)
        loaded = [instrument.loaded for instrument in instruments.values()]
        self.present.drivers = {each.name: each.settings.driver for each in loaded}
        self.present.catalogue = [entry for each in loaded for entry in each.catalogue]
        self.present.measuring &= instruments.keys()

    def _belongs(self, event: Event) -> bool:
        monitor = self.monitors.get(event.instrument)
        return monitor.gives(event) if monitor else event.instrument == DAEMON

    def sign_off(self) -> None:
        """Report every instrument as failed, as "normal" must not stand once nothing watches."""
        for monitor in self.monitors.values():
            monitor.instrument.failure = "the daemon has stopped"
        self._review(heartbeat=True)
        self.monitors = {}

    def finish(self) -> None:
        """End the thread, once it has dealt with all that is waiting."""
        self.call(setattr, self, "_finished", True)

    def run(self) -> None:
        """Work until `finish`. This is the recorder's thread."""
        try:
            self._work()
        finally:
            with self._accepting:
                self._finished = True
            while not self._waiting.empty():
                if isinstance(item := self._waiting.get(), _Call):
                    item.answer.set_exception(RecorderStoppedError("the daemon is stopping"))

    def _work(self) -> None:
        review_at = heartbeat_at = time.monotonic() + REVIEW  # once the instruments are known
        while not self._finished:
            before = self.journal.spectrum
            self._take_batch(max(0.0, review_at - time.monotonic()))
            busy = 1 < self.journal.spectrum - before < FEW
            self.present.moved_at = moment = time.monotonic()
            if moment >= review_at:
                self._review(heartbeat=moment >= heartbeat_at)
                review_at = moment + REVIEW
                if moment >= heartbeat_at:
                    heartbeat_at = moment + HEARTBEAT
            self.publisher.release()
            self.station_monitor.retention.make_room()
            if busy:
                time.sleep(GATHER)
        self.journal.close()

    def _review(self, heartbeat: bool) -> None:
        self.alarms.end_shelving()
        for monitor in self.monitors.values():
            monitor.review(heartbeat)
        self.station_monitor.review(heartbeat)

    def _missed_polls(self) -> int:
        return sum(monitor.instrument.missed_polls for monitor in self.monitors.values())

    def _take_batch(self, patience: float) -> None:
        size = 0
        for count in range(BATCH):
            try:
                item = self._waiting.get(timeout=0 if count else patience)
            except queue.Empty:
                return
            if isinstance(item, _Measured):
                self._room.release()
                self._journal(*item)
                size += len(item.packed[-1])
            else:
                self._run(*item)
            if size >= BATCH_BYTES:
                return

    def _run(self, function: Callable[[], Any], answer: Future[Any]) -> None:
        try:
            result = function()
            self.publisher.release()
        except InputError as error:
            answer.set_exception(error)
        except BaseException as error:
            answer.set_exception(RecorderStoppedError(describe_error(error)))
            raise
        else:
            answer.set_result(result)

    def _journal(self, measurement: Measurement, packed: PackedSpectrum) -> None:
        number = self.journal.add_spectrum(measurement.instrument, measurement.time, packed)
        monitor = self.monitors.get(measurement.instrument)
        shown = monitor and monitor.is_shown(measurement)
        for result in measurement.results:
            self.publisher.publish_result(
                result, number, measurement.current_until if shown else None
            )
        self.journal.remember(measurement.state_changes)
        if monitor:
            monitor.observe(measurement)
