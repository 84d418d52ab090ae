"""Keeps one instrument open and polls it on a thread of its own, so that none stalls another."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, TypeVar

from specvigil.common.errors import InputError
from specvigil.config.station import Referencing
from specvigil.daemon import memory
from specvigil.daemon.acquisition.compute_lock import Turns
from specvigil.daemon.host.backoff import Backoff
from specvigil.daemon.journal.format import pack_spectrum
from specvigil.daemon.processing.pipeline import Instrument
from specvigil.daemon.recorder import Recorder
from specvigil.daemon.records import described
from specvigil.drivers.driver import Driver, InstrumentError, SampleError

log = logging.getLogger(__name__)
T = TypeVar("T")
Task = Callable[["Poller"], str]
IDLE = 0.05  # seconds to wait when an instrument polled flat out has nothing new
YIELD = 0.003  # and when it outruns a server, whose backlog would in time overflow the journal
TURNS = Turns()


class AbandonedError(Exception):
    """A driver call came back after its deadline. Its answer must not be used."""


class Poller:
    def __init__(self, instrument: Instrument, recorder: Recorder, after: "Poller | None") -> None:
        self.instrument, self.recorder = instrument, recorder
        self.stopping, self.ended = threading.Event(), threading.Event()
        self.abandoned = False
        self._after = after  # must let go of the instrument first
        self._deadline: float | None = None
        self._unusable = ""
        self._wake = threading.Event()
        self._tasks: queue.SimpleQueue[tuple[Task, Future[str]]] = queue.SimpleQueue()
        self._backoff = Backoff(longest=5)
        self._due: float | None = None if instrument.trigger else 0.0

    @cached_property
    def driver(self) -> Driver[Any]:
        wiring = self.instrument.plan.wiring
        return wiring.driver(wiring.settings, self._bookmarks)

    def stop(self) -> None:
        self.stopping.set()
        self._wake.set()

    def poll_now(self) -> None:
        """For a cron schedule."""
        self.instrument.missed_polls += self._due is not None
        self._due = 0.0
        self._wake.set()

    def between_polls(self, task: Task) -> Future[str]:
        answer: Future[str] = Future()
        self._tasks.put((task, answer))
        self._wake.set()
        if self.stopping.is_set():
            self._refuse_tasks(self.instrument.failure or "the instrument is being stopped")
        return answer

    def give_up_if_overdue(self) -> bool:
        """No thread can be killed, so a hung one is left behind and its answer thrown away."""
        deadline = self._deadline
        if deadline and time.monotonic() > deadline and not self.abandoned:
            self.abandoned = True
            self._fail("the driver hangs. Check the instrument and its cable")
            self.stop()
        return self.abandoned

    def call(self, action: Callable[..., T], *arguments: object) -> T:
        self._deadline = time.monotonic() + self.driver.deadline + 1
        try:
            return action(*arguments)
        finally:
            self._deadline = None
            if self.abandoned:
                raise AbandonedError

    def run(self) -> None:
        while self._after and not (self._after.abandoned or self._after.ended.wait(0.1)):
            self._after.give_up_if_overdue()
        self._after = None
        state = self.recorder.ask(self.recorder.bulletin.journal.state.copy).result()
        self.instrument.restore(state)
        bookmarks = memory.recall(state, self.instrument.name, "bookmark")
        self._bookmarks = {name: value for (name,), value in bookmarks.items()}
        if state.get(memory.key(self.instrument.name, "purge")):
            self.end_purge()
        while not self.stopping.is_set():
            self._session()
            self.stopping.wait(self._backoff.next())
        self._refuse_tasks("the instrument is being stopped")
        self.ended.set()

    def request_purge(self, wanted: bool) -> None:
        name, bulletin = self.instrument.name, self.recorder.bulletin

        def request() -> None:
            bulletin.journal.remember(memory.key(name, "purge"), True)
            bulletin.issue("purge", name, "", {"wanted": wanted})

        self.recorder.ask(request)

    def end_purge(self) -> None:
        """Purge gas would read as a true zero, so the wait is made in full, even after a crash."""
        instrument, journal = self.instrument, self.recorder.bulletin.journal
        instrument.function_check = "waiting for the sample to displace the purge gas"
        self.request_purge(False)
        if not self.stopping.wait((instrument.plan.settings.reference or Referencing()).settle):
            self.recorder.ask(lambda: journal.remember(memory.key(instrument.name, "purge"), None))
            instrument.function_check = None

    def forget_bookmarks(self) -> str:
        """Those that the driver has emptied, such as of files long gone."""
        name, journal = self.instrument.name, self.recorder.bulletin.journal
        gone = [key for key, value in self.driver.bookmarks.items() if not value]
        for key in gone:
            del self.driver.bookmarks[key]
            self.recorder.ask(partial(journal.remember, memory.key(name, "bookmark", key), None))
        return f"forgot {len(gone)}"

    def _session(self) -> None:
        try:
            found = self.call(self.driver.open)
            if not self.instrument.failure:
                log.info("%s: %s", self.instrument.name, found)
            if self._due is None:  # no poll is owed that would show it working
                self.instrument.failure = None
            while not self.stopping.is_set():
                self._step()
        except AbandonedError:
            pass
        except (InstrumentError, SampleError, InputError, OSError) as error:
            self._fail(str(error) or repr(error))
        except Exception as error:  # a driver's own bug, which reopening may cure
            self._fail(f"the driver failed: {described(error)}", error)
        finally:
            with suppress(Exception):
                self.call(self.driver.close)

    def _fail(self, message: str, bug: Exception | None = None) -> None:
        if message != self.instrument.failure:
            log.warning("%s: %s", self.instrument.name, message, exc_info=bug)
        self.instrument.failure = message
        self._refuse_tasks(message)

    def _refuse_tasks(self, reason: str) -> None:
        with suppress(queue.Empty):
            while True:
                self._tasks.get_nowait()[1].set_exception(InputError(reason))

    def _step(self) -> None:
        wait = None if self._due is None else self._due - time.monotonic()
        if not self._tasks.empty():
            self._run_task(*self._tasks.get())
        elif wait is None or wait > 0:
            self._wake.wait(wait)
            self._wake.clear()
        else:
            got = self._acquire()
            while got and self.driver.drains and not self.stopping.is_set():
                got = self._acquire()
            self._keep_pace(got)

    def _run_task(self, task: Task, answer: Future[str]) -> None:
        try:
            answer.set_result(task(self))
        except (InputError, SampleError) as error:
            answer.set_exception(InputError(str(error)))
        except Exception as error:
            answer.set_exception(InputError(f"the instrument failed: {error}"))
            raise
        self._due = self._due and 0.0  # the polls that it displaced were not missed

    def _keep_pace(self, got: bool) -> None:
        """Polls keep their phase. One that is a whole interval late is skipped, not made up."""
        instrument, moment = self.instrument, time.monotonic()
        interval = instrument.plan.settings.interval
        if instrument.trigger:
            self._due = None
        elif not interval:
            self._due = 0.0 if got else moment + IDLE
        else:
            due = (self._due or moment - (instrument.poll_seconds or 0)) + interval
            missed = max(0, int((moment - due) // interval))
            instrument.missed_polls += 0 if self.driver.drains else missed
            self._due = due + missed * interval

    def _acquire(self) -> bool:
        instrument, started = self.instrument, time.monotonic()
        try:
            spectrum = self.call(self.driver.acquire)
        except SampleError as error:
            self._report_unusable(str(error))
            return self.driver.drains
        instrument.poll_seconds = time.monotonic() - started
        instrument.advice = self.driver.advice()
        if spectrum is not None:
            with TURNS.take():
                measurement = instrument.measure(spectrum)
                packed = pack_spectrum(measurement.spectrum)
            self.recorder.record(measurement, packed)
            flat_out = self.driver.drains or not instrument.plan.settings.interval
            if flat_out and self.recorder.outpaced:
                self.stopping.wait(YIELD)
        elif not self.driver.drains:
            instrument.fall_silent()
        if instrument.failure:
            log.info("%s: working again", instrument.name)
        instrument.failure = None
        self._backoff.reset()
        return spectrum is not None

    def _report_unusable(self, message: str) -> None:
        name, bulletin = self.instrument.name, self.recorder.bulletin
        if message != self._unusable:
            log.warning("%s: %s", name, message)
        self._unusable = message

        def report() -> None:
            bulletin.journal.count("unusable_samples")
            bulletin.alarms.set((name, "sample", None), "low", message)

        self.recorder.ask(report)
