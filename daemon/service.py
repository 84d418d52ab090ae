"""The daemon: starts the parts, supervises them, and stops them in order."""

import logging
import queue
import sqlite3
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from apscheduler.schedulers.background import BackgroundScheduler
from threadpoolctl import threadpool_limits

from specvigil.common.errors import InputError
from specvigil.config.edits import edits
from specvigil.config.station import DAEMON
from specvigil.daemon import commands
from specvigil.daemon.acquisition.pollers import Bench
from specvigil.daemon.archive import enter_into_service
from specvigil.daemon.host.lock import claim
from specvigil.daemon.host.mailbox import Mailbox
from specvigil.daemon.host.systemd import Watchdog, notify
from specvigil.daemon.host.threads import Crew, join
from specvigil.daemon.journal import format
from specvigil.daemon.journal.retention import Keeper
from specvigil.daemon.journal.salvage import mark_damaged
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.loading import Plan, load_plan
from specvigil.daemon.monitoring.station_monitor import Upkeep
from specvigil.daemon.outputs.delivery import Delivery
from specvigil.daemon.outputs.registry import sinks_of
from specvigil.daemon.present import Present
from specvigil.daemon.processing.pipeline import Instrument
from specvigil.daemon.publisher import Bulletin
from specvigil.daemon.recorder import Recorder, RecorderStoppedError
from specvigil.daemon.records import Body, described
from specvigil.daemon.status import status

log = logging.getLogger(__name__)
TICK = 0.1  # seconds between the main thread's rounds
CLOCK_STEP = 2.0  # seconds of disagreement between the two clocks that count as a step
LAST_DELIVERY = 5.0  # seconds given to the sinks when stopping; the journal keeps the rest
STALL = 120.0
FIXED = ("station", "journal", "mqtt", "influx", "web")  # tables that a reload cannot change


class DaemonError(Exception):
    """A thread died. The daemon has stopped, and should be started again."""


class Daemon:
    """`stop`, `reload`, `command` and `status` may be called from any thread."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.data_dir = plan.station.station.data_dir
        self.instruments: dict[str, Instrument] = {}
        self.page_url: str | None = None
        self._crew = Crew()
        # A plain flag and a SimpleQueue, as a signal handler may take no lock.
        self._stopping = False
        self._reloads: queue.SimpleQueue[tuple[str, bool, Future[str]]] = queue.SimpleQueue()
        self._lock = claim(self.data_dir)
        self._mailbox = Mailbox(self.data_dir, self.command)
        present = Present()
        sinks = sinks_of(plan.station, present)
        with self._noting_damage():
            journal = Journal(self.data_dir, [sink.name for sink in sinks])
            self.bulletin = Bulletin(plan.station.station.name, journal, present)
            self._deliveries = {sink.name: Delivery(sink, journal) for sink in sinks}
            keeper = Keeper(journal, plan.station.journal)
        self.upkeep = Upkeep(self.bulletin, keeper, self._deliveries, self.instruments)
        self.recorder = Recorder(self.bulletin, self.upkeep)
        self.bench = Bench(self.instruments, self.recorder, self._crew)
        self._scheduler = BackgroundScheduler(job_defaults={"misfire_grace_time": 30})

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if format.is_damage(error):
                mark_damaged(self.data_dir)
                raise DaemonError("the journal is damaged. The next start salvages it") from error
            raise DaemonError(f"cannot use the journal in {self.data_dir}: {error}") from error

    def stop(self) -> None:
        self._stopping = True

    def reload(self, who: str, models_only: bool = False) -> Future[str]:
        answer: Future[str] = Future()
        self._reloads.put((who, models_only, answer))
        return answer

    def command(self, name: str, who: str = "python", **arguments: Any) -> Future[Any]:
        """Carry out one of `commands.COMMANDS`. A refusal is an InputError in the future."""
        return commands.carry_out(self, name, who, arguments)

    def status(self) -> Body:
        return status(self)

    def run(self, duration: float | None = None) -> None:
        with ExitStack() as stack, self._noting_damage():
            stack.callback(self._lock.release)
            # One spectrum is too little to share out, and idle BLAS threads spin.
            stack.enter_context(threadpool_limits(1))
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(0.001)  # a result changes threads twice on its way out
            with suppress(RecorderStoppedError):  # the crew holds the cause
                self._start(stack)
                notify("READY=1")
                self._supervise(duration)
            notify("STOPPING=1")
            stack.close()
            if isinstance(error := self._crew.error, sqlite3.DatabaseError):
                raise error
            if error:
                raise DaemonError(f"stopped by an internal error: {described(error)}") from error

    def _start(self, stack: ExitStack) -> None:
        """Each part's ending goes on the stack, so that they end in the opposite order."""
        recorder = self._crew.start("recorder", self.recorder.run)
        stack.callback(join, [recorder], 30)
        stack.callback(self.recorder.finish)
        sinks = [self._crew.start(name, d.run) for name, d in self._deliveries.items()]
        stack.callback(join, sinks, LAST_DELIVERY)
        for delivery in self._deliveries.values():
            stack.callback(delivery.finish)
        stack.callback(self._last_words)
        if self.plan.station.web:
            from specvigil.daemon.web.server import serving  # slow to import

            self.page_url = stack.enter_context(serving(self, self.plan.station.web, self._crew))
        stack.callback(self.bench.stop)
        self._follow(self.plan, DAEMON)
        self._reload_refused(None)
        self._scheduler.start()
        stack.callback(self._scheduler.shutdown, wait=False)

    def _last_words(self) -> None:
        with suppress(RecorderStoppedError, TimeoutError):
            self.recorder.ask(self.recorder.sign_off).result(30)

    def _supervise(self, duration: float | None) -> None:
        watchdog = Watchdog()
        until = float("inf") if duration is None else time.monotonic() + duration
        offset, stalled, moved_at = time.time() - time.monotonic(), 0, 0.0
        while not (self._stopping or self._crew.error) and time.monotonic() < until:
            with suppress(queue.Empty):
                self._reload(*self._reloads.get(timeout=TICK))
            self._mailbox.serve()
            self.bench.replace_hung()
            watchdog.feed(self.recorder.moved_at)
            stalled = stalled + 1 if self.recorder.moved_at == moved_at else 0
            moved_at = self.recorder.moved_at
            if stalled * TICK > STALL:  # counted in rounds, as the whole process may be paused
                raise DaemonError(f"the journal's disk has not answered for {STALL:g} s")
            step = time.time() - time.monotonic() - offset
            offset += step
            if abs(step) > CLOCK_STEP:
                self._audit(DAEMON, "clock", f"the clock was stepped by {step:+.0f} s")
                self._schedule()

    def _audit(self, who: str, action: str, detail: str) -> None:
        self.recorder.ask(lambda: self.bulletin.audit(who, action, detail))

    def _reload(self, who: str, models_only: bool, answer: Future[str]) -> None:
        notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        path, before = self.plan.path, self.plan.text
        try:
            plan = load_plan(path, text=before) if models_only else load_plan(path, secrets=True)
            old, new = self.plan.station, plan.station
            if changed := [f"[{t}]" for t in FIXED if getattr(old, t) != getattr(new, t)]:
                raise InputError(f"a change to {', '.join(changed)} needs a restart")
        except Exception as error:  # whatever it is, the old plan still works
            refusal: str | None = f"the station runs on as it was, since {error}"
            answer.set_exception(InputError(refusal))
        else:
            refusal = None
            self._follow(plan, who)
            answer.set_result(f"reloaded {plan.path}")
        if not models_only:  # which logs its own change, and is undone if refused
            self._audit(
                who, "reload", refusal or "; ".join([str(path), *edits(before, self.plan.text)])
            )
            self._reload_refused(refusal)
        notify("READY=1")

    def _reload_refused(self, reason: str | None) -> None:
        alarms = self.bulletin.alarms
        self.recorder.ask(lambda: alarms.set((DAEMON, "reload", None), "medium", reason, True))

    def _follow(self, plan: Plan, who: str) -> None:
        self.plan = plan
        self.bench.follow(plan)
        self.recorder.ask(lambda: enter_into_service(plan, self.bulletin, who)).result()
        self._schedule()

    def _schedule(self) -> None:
        self._scheduler.remove_all_jobs()
        self.bench.schedule(self._scheduler, self.plan)
        expire = self.upkeep.keeper.expire
        self._scheduler.add_job(lambda: self.recorder.ask(expire), "interval", minutes=1)
