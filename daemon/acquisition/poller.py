"""Keeps one instrument open and polls it on a thread of its own, so that none stalls another."""

import copy
import dataclasses
import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import Any, Protocol, TypeVar

from specvigil.common.errors import InputError
from specvigil.daemon.acquisition.compute_lock import ComputeLock
from specvigil.daemon.acquisition.valves import Valves
from specvigil.daemon.host.backoff import Backoff
from specvigil.daemon.host.deadline import AbandonedError, Deadline
from specvigil.daemon.journal.format import pack_measurement
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.recorder import Recorder
from specvigil.daemon.records import describe_error, now
from specvigil.daemon.state import BOOKMARKS, Change, State
from specvigil.drivers.driver import Driver, InstrumentError, SampleError
from specvigil.spectra.spectrum import Spectrum

log = logging.getLogger(__name__)
T = TypeVar("T")
IDLE = 0.05  # seconds to wait when an instrument polled flat out has nothing new
YIELD = 0.003  # and when it outruns a server, whose backlog would in time overflow the journal
LONGEST_READING_WAIT = 60.0  # seconds, in case a file bears a time in the future
BATCH_SECONDS, MOST_IN_BATCH = 0.005, 32  # of spectra that are waiting, and are calculated together
COMPUTE_LOCK = ComputeLock()


class StepError(InputError):
    """A job cannot go on, although the instrument works."""


class Job(Protocol):
    """Something done with an instrument between two polls, or as a step of another job."""

    def run(self, poller: "Poller") -> object:
        """Do it, on the poller's thread, and say what came of it."""


class Routine(Protocol):
    """What a poller does when no job is waiting."""

    keeps_time: bool  # a poll should end before the next is due

    def begin(self, poller: "Poller", state: State) -> None:
        """End whatever an earlier run left unfinished."""

    def run(self, poller: "Poller") -> bool:
        """Poll once, and say whether there was anything to measure."""

    def end(self, poller: "Poller") -> None:
        """Leave things safe, as the instrument is being closed."""


class Poller:
    """Polls one instrument, runs its jobs, and reopens it after a failure."""

    def __init__(
        self,
        instrument: Instrument,
        recorder: Recorder,
        predecessor: "Poller | None",
        routine: Routine,
        delay: float = 0.0,
    ) -> None:
        """`delay` is the seconds from opening the instrument to its first poll."""
        self.instrument, self.recorder = instrument, recorder
        self.stopping, self.ended = threading.Event(), threading.Event()
        self.deadline = Deadline()
        self._predecessor = predecessor  # must let go of the instrument first
        self._routine = routine
        actuator, settings = instrument.loaded.actuator, instrument.loaded.settings
        follows_files = instrument.loaded.driver.type.drains
        self.valves = Valves(actuator) if actuator else None
        self._began_in_maintenance = False  # the poll or job in hand
        self._unusable = ""
        self._wake = threading.Event()
        self._jobs: queue.SimpleQueue[tuple[Job, Future[Any]]] = queue.SimpleQueue()
        self._backoff = Backoff(longest=5)
        self._scheduled = bool(settings.schedule) or (settings.on_demand and not follows_files)
        self._due = None if self._scheduled else time.perf_counter()  # of the next poll
        self._first_delay: float | None = delay  # None once the polls have their phase
        self._batch_size = 1

    @cached_property
    def driver(self) -> Driver[Any]:
        """The instrument's driver, which only this poller's thread may call."""
        choice = self.instrument.loaded.driver
        return choice.type(choice.settings, self._bookmarks)

    def stop(self) -> None:
        """End after the poll or job in hand."""
        self.stopping.set()
        self._wake.set()

    def poll_now(self) -> None:
        """Poll once, as a cron schedule asks."""
        if self._due is not None:
            self.instrument.missed_polls += 1
        self._due = time.perf_counter()
        self._wake.set()

    def submit(self, job: Job) -> Future[Any]:
        """Run a job before the next poll."""
        answer: Future[Any] = Future()
        self._jobs.put((job, answer))
        self._wake.set()
        if self.stopping.is_set():
            self._refuse_jobs(self.instrument.failure or "the instrument is being stopped")
        return answer

    def give_up_if_overdue(self) -> bool:
        """From another thread, leave behind a call that hangs. True once that has happened."""
        if self.deadline.abandon_if_overdue():
            self._fail("the driver hangs. Check the instrument and its cable")
            self.stop()
        return self.deadline.abandoned

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Call one of the driver's methods, within its deadline."""
        return self.deadline.call(self.driver.deadline, function, *arguments)

    def wait(self, seconds: float) -> None:
        """Pause within a job. It is given up if the instrument is stopped or maintenance begins."""
        until = time.monotonic() + seconds
        while not self.stopping.is_set():
            if self.instrument.sample.maintenance and not self._began_in_maintenance:
                raise StepError("maintenance has begun")
            if (left := until - time.monotonic()) <= 0:
                return
            self.stopping.wait(min(left, 2 * IDLE))
        raise StepError("the instrument is being stopped")

    def remember(self, change: Change) -> None:
        """Change the saved state, and return once that and all before it is journalled."""
        self.recorder.call(self.recorder.journal.remember, change).result()

    def set_alarm(self, name: str, message: str | None, point: str | None = None) -> None:
        """Raise or clear one of the instrument's built-in alarms."""
        alarms = self.recorder.alarms
        self.recorder.call(alarms.set_built_in, self.instrument.name, name, message, point)

    def release_valves(self) -> None:
        """From any thread, leave the valves at rest, even if a scan still hangs."""
        if self.valves:
            self.valves.release()

    def run(self) -> None:
        """Work until `stop`. This is the instrument's thread."""
        before, self._predecessor = self._predecessor, None
        while before and not (before.give_up_if_overdue() or before.ended.wait(0.1)):
            pass
        if before:
            before.release_valves()
        state = self.recorder.call(self.recorder.journal.state.copy).result()
        self.instrument.restore(state)
        saved = BOOKMARKS.entries(state, self.instrument.name)
        self._bookmarks = {key: value for (key,), value in saved.items()}
        self._routine.begin(self, state)
        while not self.stopping.is_set():
            self._session()
            self.stopping.wait(self._backoff.next())
        self._refuse_jobs("the instrument is being stopped")
        self.ended.set()

    def bookmark_changes(self, bookmarks: dict[str, str]) -> Change:
        """What to save for some of the driver's bookmarks. An empty one is forgotten."""
        changes: Change = {}
        for key, value in bookmarks.items():
            changes |= BOOKMARKS.change(self.instrument.name, key, to=value or None)
        return changes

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
            self._fail(f"the driver failed: {describe_error(error)}", error)
        finally:
            with suppress(Exception):
                self.call(self.driver.close)
            if not self.deadline.abandoned:
                self._routine.end(self)

    def _fail(self, message: str, bug: Exception | None = None) -> None:
        if message != self.instrument.failure:
            log.warning("%s: %s", self.instrument.name, message, exc_info=bug)
        self.instrument.failure = message
        self._refuse_jobs(message)

    def _refuse_jobs(self, reason: str) -> None:
        with suppress(queue.Empty):
            while True:
                self._jobs.get_nowait()[1].set_exception(InputError(reason))

    def _step(self) -> None:
        wait = None if self._due is None else self._due - time.perf_counter()
        self._began_in_maintenance = bool(self.instrument.sample.maintenance)
        if not self._jobs.empty():
            self._run_job(*self._jobs.get())
        elif wait is None or wait > 0:
            self._wake.wait(wait)
            self._wake.clear()
        elif self._first_delay is not None:  # opening took time, in which no poll was missed
            self._due, self._first_delay = time.perf_counter() + self._first_delay, None
        else:
            self._plan_next_poll(self._routine.run(self))

    def _run_job(self, job: Job, answer: Future[Any]) -> None:
        try:
            answer.set_result(job.run(self))
        except (InputError, SampleError) as error:
            answer.set_exception(InputError(str(error)))
        except Exception as error:
            answer.set_exception(InputError(f"the instrument failed: {error}"))
            raise
        self._skip_overdue_polls()  # they were displaced, and not missed

    def _plan_next_poll(self, got: bool) -> None:
        interval = self.instrument.loaded.settings.interval
        if self._scheduled or self._due is None:
            self._due = None
        elif not interval:
            self._due = time.perf_counter() + (0 if got else IDLE)
        else:
            self._due += interval
            missed = self._skip_overdue_polls()
            if self._routine.keeps_time and not self.driver.drains:
                self.instrument.missed_polls += missed

    def _skip_overdue_polls(self) -> int:
        """Skip and count the polls that are a whole interval late. The rest keep their phase."""
        interval = self.instrument.loaded.settings.interval
        if self._scheduled or self._due is None or not interval:
            return 0
        skipped = max(0, int((time.perf_counter() - self._due) // interval))
        self._due += skipped * interval
        return skipped

    def poll(self, replicates: int = 1) -> bool:
        """Scan once, or take all the files that are waiting. Say whether there was anything."""
        drains = self.driver.drains
        while True:
            try:
                got = self.scan(replicates, with_waiting=replicates == 1) is not None
            except SampleError:
                got = drains
            if not (got and drains) or self.stopping.is_set():
                return got

    def scan(
        self,
        replicates: int = 1,
        id: str | None = None,
        point: str | None = None,
        with_waiting: bool = False,
    ) -> Measurement | None:
        """Measure, and hand that to the recorder. `id` and `point` replace the driver's own.

        `with_waiting` also takes some spectra that would be taken next without a pause.
        """
        instrument, started = self.instrument, time.monotonic()
        timer = time.perf_counter()  # on Windows, the monotonic clock ticks every 16 ms
        scans = self._acquire(replicates)
        instrument.memory.pace.poll_seconds = time.perf_counter() - timer
        instrument.advice = self.call(self.driver.advice)
        if not scans:
            self._note_working()
            self._note_nothing_new()
            return None
        if id or point:
            scans = [dataclasses.replace(s, id=id or s.id, point=point or s.point) for s in scans]
        samples, settings = [scans], instrument.loaded.settings
        if settings.sampling.stream_number:
            self._await_stream_number(scans)
        elif with_waiting and (self.driver.drains or not (settings.interval or self._scheduled)):
            samples += self._acquire_waiting()
        with COMPUTE_LOCK.hold():
            timer = time.perf_counter()
            measurements = instrument.measure_all(samples, started)
            packed = list(map(pack_measurement, measurements))
            rate = len(samples) / max(time.perf_counter() - timer, 1e-6)
        self._batch_size = min(int(BATCH_SECONDS * rate), MOST_IN_BATCH)
        self._note_working()
        for measurement, spectrum in zip(measurements, packed, strict=True):
            measurement.named_by_hand = bool(point)
            self.recorder.record(measurement, spectrum)
        flat_out = self.driver.drains or not settings.interval
        if flat_out and self.recorder.station_monitor.outpaced:
            self.stopping.wait(YIELD * len(samples))
        return measurements[-1]

    def _await_stream_number(self, scans: list[Spectrum]) -> None:
        """Wait for a reading from after the scan, as no earlier one can show a switch during it."""
        ended = (scans[-1].time or now()).astimezone()
        scans[-1] = dataclasses.replace(scans[-1], time=ended)
        until = time.monotonic() + LONGEST_READING_WAIT
        while self.instrument.awaits_stream_number(ended) and time.monotonic() < until:
            if self.stopping.wait(IDLE / 5):
                return

    def _acquire(self, replicates: int) -> list[Spectrum]:
        scans: list[Spectrum] = []
        self.driver.in_run = self.instrument.in_run
        try:
            while len(scans) < replicates and (spectrum := self.call(self.driver.acquire)):
                # A driver may fill one buffer again and again.
                scans.append(copy.deepcopy(spectrum) if replicates > 1 else spectrum)
            if 0 < len(scans) < replicates:
                raise SampleError(f"only {len(scans)} of {replicates} replicates were measured")
        except SampleError as error:
            self._report_unusable(str(error))
            raise
        return scans

    def _acquire_waiting(self) -> Iterator[list[Spectrum]]:
        """As many more samples as can be calculated in a few milliseconds, at the last rate."""
        for _ in range(self._batch_size - 1):
            if not (self.call(self.driver.has_waiting) and (scans := self._acquire(1))):
                return
            yield scans

    def _note_working(self) -> None:
        if self.instrument.failure:
            log.info("%s: working again", self.instrument.name)
            self.instrument.failure = None
        self._backoff.reset()

    def _note_nothing_new(self) -> None:
        if not self.driver.drains:
            self.instrument.fall_silent()
        if changed := self.call(self.driver.changed_bookmarks):
            self.recorder.call(self.recorder.journal.remember, self.bookmark_changes(dict(changed)))

    def _report_unusable(self, message: str) -> None:
        name, recorder = self.instrument.name, self.recorder
        if message != self._unusable:
            log.warning("%s: %s", name, message)
        self._unusable = message

        def report() -> None:
            recorder.journal.count("unusable_samples")
            recorder.alarms.set_built_in(name, "sample", message)

        recorder.call(report)
