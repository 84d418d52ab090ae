"""The one thread that writes the journal. Others hand it measurements and errands."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from specvigil.common.errors import InputError
from specvigil.daemon.journal.format import Packed
from specvigil.daemon.monitoring.instrument_monitor import Watch
from specvigil.daemon.monitoring.station_monitor import Upkeep
from specvigil.daemon.processing.pipeline import Measurement
from specvigil.daemon.publisher import Bulletin, subject
from specvigil.daemon.records import Body, described

T = TypeVar("T")
Errand = tuple[Callable[[], Any], Future[Any]]
BATCH = 128  # measurements a transaction
GATHER = 0.01  # seconds to let them gather when they come thick and fast, as each commit costs
REVIEW = 0.25  # seconds between looks at silence, health and shelves
HEARTBEAT = 30.0  # seconds between records that say nothing has changed


class Entry(NamedTuple):
    measurement: Measurement
    packed: Packed


class RecorderStoppedError(Exception):
    """Nothing more can be journalled."""


class Recorder:
    def __init__(self, bulletin: Bulletin, upkeep: Upkeep) -> None:
        self.bulletin = bulletin
        self.watches: dict[str, Watch] = {}
        self.moved_at = time.monotonic()
        self.outpaced = False
        self._upkeep = upkeep
        self._waiting: queue.SimpleQueue[Entry | Errand] = queue.SimpleQueue()
        self._room = threading.Semaphore(2 * BATCH)  # a slow disk holds the pollers back
        self._accepting = threading.Lock()
        self._finished = False

    def record(self, measurement: Measurement, packed: Packed) -> None:
        """The caller packs its spectrum, as all instruments wait for this thread."""
        self._room.acquire()
        self._waiting.put(Entry(measurement, packed))

    def ask(self, errand: Callable[[], T]) -> Future[T]:
        """Run an errand after all that is waiting. It has been journalled when the answer comes."""
        answer: Future[T] = Future()
        with self._accepting:
            if self._finished:
                answer.set_exception(RecorderStoppedError("the daemon is stopping"))
            else:
                self._waiting.put((errand, answer))
        return answer

    def sign_off(self) -> None:
        """Retained health must not go on saying "normal" once nothing is watching."""
        for watch in self.watches.values():
            watch.instrument.failure = "the daemon has stopped"
            watch.review(heartbeat=True)
        self.watches.clear()
        self._upkeep.review(heartbeat=True)

    def finish(self) -> None:
        self.ask(lambda: setattr(self, "_finished", True))

    def run(self) -> None:
        try:
            self._work()
        finally:
            with self._accepting:
                self._finished = True
            while not self._waiting.empty():
                if not isinstance(item := self._waiting.get(), Entry):
                    item[1].set_exception(RecorderStoppedError("the daemon is stopping"))

    def _work(self) -> None:
        review_at = heartbeat_at = time.monotonic() + REVIEW  # once the instruments are known
        while not self._finished:
            before = self.bulletin.journal.spectrum
            self._take(max(0.0, review_at - time.monotonic()))
            busy = 1 < self.bulletin.journal.spectrum - before < BATCH // 2
            self.moved_at = time.monotonic()
            if self.moved_at >= review_at:
                heartbeat = self.moved_at >= heartbeat_at
                review_at = self.moved_at + REVIEW
                heartbeat_at = self.moved_at + HEARTBEAT if heartbeat else heartbeat_at
                self.bulletin.alarms.end_shelving()
                for watch in self.watches.values():
                    watch.review(heartbeat)
                self._upkeep.review(heartbeat)
                self.outpaced = self._upkeep.outpaced()
            self.bulletin.release()
            self._upkeep.keeper.make_room()
            if busy:
                time.sleep(GATHER)
        self.bulletin.journal.close()

    def _take(self, patience: float) -> None:
        for count in range(BATCH):
            try:
                item = self._waiting.get(block=not count, timeout=patience)
            except queue.Empty:
                return
            if isinstance(item, Entry):
                self._room.release()
                self._journal(*item)
            else:
                self._run(*item)

    def _run(self, errand: Callable[[], Any], answer: Future[Any]) -> None:
        try:
            result = errand()
            self.bulletin.release()
        except InputError as error:
            answer.set_exception(error)
        except BaseException as error:
            answer.set_exception(RecorderStoppedError(described(error)))
            raise
        else:
            answer.set_result(result)

    def _journal(self, measurement: Measurement, packed: Packed) -> None:
        name, time, spectrum = measurement.instrument, measurement.time, measurement.spectrum
        journal, issue, point = self.bulletin.journal, self.bulletin.issue, spectrum.point
        stored = journal.add_spectrum(name, time, packed)
        about: Body = {"id": spectrum.id, "point": point} if point else {"id": spectrum.id}
        if not len(spectrum.y):
            read = measurement.readings()
            reading = {"status": read.status, "reasons": read.reasons, "values": read.values}
            issue("reading", name, subject(point), about | reading, time, stored, measurement.late)
        for model, shadow, prediction in measurement.outcomes:
            body = about | {"model": model.name, "model_version": model.version}
            body |= prediction.fields()
            if shadow:
                body["shadow"] = True
            if model.simulated:
                body["simulated"] = True
            kind = "shadow" if shadow else "result"
            issue(kind, name, subject(model.name, point), body, time, stored, measurement.late)
        for key, value in measurement.remember.items():
            journal.remember(key, value)
        if watch := self.watches.get(name):
            watch.observe(measurement)
