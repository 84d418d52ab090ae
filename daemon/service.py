"""The daemon: starts the parts, supervises them, and stops them in order."""

import gc
import logging
import os
import queue
import sqlite3
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from threadpoolctl import threadpool_limits

from specvigil.common.errors import InputError
from specvigil.common.system import ask_for_fine_timers
from specvigil.config.edits import list_edits
from specvigil.config.station import DAEMON, Web
from specvigil.daemon import commands
from specvigil.daemon.acquisition.pollers import Pollers
from specvigil.daemon.history.laboratory.worker import LaboratoryWorker
from specvigil.daemon.history.model_trial import check_replacement
from specvigil.daemon.host.clock import ClockSteps, new_scheduler
from specvigil.daemon.host.inbox import Inbox
from specvigil.daemon.host.lock import claim
from specvigil.daemon.host.mailbox import Mailbox
from specvigil.daemon.host.systemd import Watchdog, notify
from specvigil.daemon.host.threads import Threads, join
from specvigil.daemon.journal import format
from specvigil.daemon.journal.retention import Retention
from specvigil.daemon.journal.salvage import mark_damaged
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.loading import load_station
from specvigil.daemon.model_archive import enter_into_service
from specvigil.daemon.monitoring.alarms import AlarmBook
from specvigil.daemon.monitoring.station_monitor import StationMonitor
from specvigil.daemon.operations import carry_out
from specvigil.daemon.outputs.running import RunningOutputs
from specvigil.daemon.present import Present
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.recorder import Recorder, RecorderStoppedError
from specvigil.daemon.records import describe_error
from specvigil.daemon.station import LoadedStation
from specvigil.daemon.status import status_json, status_text

log = logging.getLogger(__name__)
TICK = 0.1  # seconds between the main thread's rounds
STALL = 120.0  # seconds without a round of the recorder, after which the daemon ends
EXPECT_MODELS = 30.0  # seconds within which `swap` replaces a file that it has announced
FIXED = ("station", "journal", "mqtt", "influx", "web", "output")  # a reload cannot change these


class DaemonError(Exception):
    """A thread died. The daemon has stopped, and should be started again."""


class Daemon:
    """Runs one station. `stop` and `command` may be called from any thread, or by a signal."""

    def __init__(self, station: LoadedStation) -> None:
        self.station = station
        self.present = Present(station.name)
        self._threads = Threads()
        # A plain flag and an Inbox, as a signal handler may take no lock.
        self._stopping = False
        self._requests: Inbox[tuple[commands.Command, str, Future[Any]]] = Inbox()
        self._expected: tuple[object, str, float] | None = None  # model files, who, until when
        self._held = ExitStack()  # what is let go of when the daemon has stopped
        self._held.callback(claim(station.data_dir).release)
        self._mailbox = Mailbox(station.data_dir, self._receive)
        with self._noting_damage():
            journal = Journal(station.data_dir)
            publisher = Publisher(journal, self.present)
            publisher.restore_present()
            self._outputs = RunningOutputs(journal, self.present, self.command, self._threads)
            for output in station.outputs:
                self._outputs.add(output.name, output.type, output.settings)
            if web := station.settings.web:
                self._add_page(web)
            self._retention = Retention(journal, station.settings.journal)
        alarms = AlarmBook(publisher)
        monitor = StationMonitor(publisher, alarms, self._retention, self._outputs)
        self._recorder = Recorder(publisher, alarms, monitor)
        self._pollers = Pollers(station, self._recorder, self._threads)
        self._laboratory = LaboratoryWorker(self._recorder)
        self._scheduler = new_scheduler()

    def _add_page(self, web: Web) -> None:
        from specvigil.daemon.web.server import LivePage, prepare_page  # slow to import
        from specvigil.daemon.web.views import PageSource

        station = self.station
        source = PageSource(station.path, station.data_dir, lambda: self._pollers.instruments)
        settings = prepare_page(web, source)
        self._held.enter_context(settings.listener)
        self._outputs.add("live-page", LivePage, settings)

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        data_dir = self.station.data_dir
        try:
            yield
        except sqlite3.DatabaseError as error:
            if format.is_damage(error):
                mark_damaged(data_dir)
                raise DaemonError("the journal is damaged. The next start salvages it") from error
            raise DaemonError(f"cannot use the journal in {data_dir}: {error}") from error

    def stop(self) -> None:
        """Make `run` end in order."""
        self._stopping = True

    def command(self, command: commands.Command, who: str) -> Future[Any]:
        """Have the main thread carry out a command. A refusal is an InputError in the future."""
        answer: Future[Any] = Future()
        self._requests.put((command, who, answer))
        return answer

    def _receive(self, name: object, who: str, arguments: object) -> Future[Any]:
        return self.command(commands.parse_command(name, arguments), who)

    def run(self, duration: float | None = None) -> None:
        """Run on this thread until `stop`, or for some seconds."""
        with ExitStack() as stack, self._noting_damage():
            stack.push(self._held)
            # One spectrum is too little to share out, and idle BLAS threads spin.
            stack.enter_context(threadpool_limits(1))
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(0.001)  # a result changes threads twice on its way out
            ask_for_fine_timers()
            gc.freeze()  # or each full collection walks all that was imported, and polls wait
            stack.callback(gc.unfreeze)
            with suppress(RecorderStoppedError):  # its thread has left the cause
                log.info("%s: started as process %d", self.station.name, os.getpid())
                self._start(stack)
                notify("READY=1")
                self._supervise(duration)
            notify("STOPPING=1")
            stack.close()
            if isinstance(error := self._threads.error, sqlite3.DatabaseError):
                raise error
            if error:
                cause = describe_error(error)
                raise DaemonError(f"stopped by an internal error: {cause}") from error

    def _start(self, stack: ExitStack) -> None:
        """Each part's ending goes on the stack, so that they end in the opposite order."""
        recorder = self._threads.start("recorder", self._recorder.run)
        stack.callback(join, [recorder], 30)
        stack.callback(self._recorder.finish)
        stack.callback(self._outputs.stop)
        stack.callback(self._sign_off)
        stack.callback(self._pollers.stop)
        stack.callback(self._laboratory.stop)
        self._follow(self.station, DAEMON)
        self._report_reload(None)
        self._outputs.start()  # once the present matches the station
        self._scheduler.start()
        stack.callback(self._scheduler.shutdown, wait=False)

    def _sign_off(self) -> None:
        with suppress(RecorderStoppedError, TimeoutError):
            self._recorder.call(self._recorder.sign_off).result(30)

    def _supervise(self, duration: float | None) -> None:
        watchdog, clock = Watchdog(), ClockSteps()
        until = float("inf") if duration is None else time.monotonic() + duration
        moved_at, stalled_rounds = 0.0, 0  # in rounds, as the whole process may be paused
        while not (self._stopping or self._threads.error) and time.monotonic() < until:
            self._mailbox.serve()
            self._answer_for(TICK)
            self._take_up_expected_models()
            self._pollers.replace_hung()
            self._outputs.replace_hung()
            watchdog.feed(self.present.moved_at)
            stalled_rounds = stalled_rounds + 1 if self.present.moved_at == moved_at else 0
            moved_at = self.present.moved_at
            if stalled_rounds * TICK > STALL:
                raise DaemonError(f"the journal's disk has not answered for {STALL:g} s")
            if step := clock.step():
                self._audit(DAEMON, "clock", f"the clock was stepped by {step:+.0f} s")
                self._schedule()

    def _answer_for(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        with suppress(queue.Empty):
            while (left := until - time.monotonic()) > 0:
                self._answer(*self._requests.get(timeout=left))

    def _answer(self, command: commands.Command, who: str, answer: Future[Any]) -> None:
        try:
            match command:
                case commands.ShowStatus():
                    describe = status_text if command.format == "text" else status_json
                    answer.set_result(describe(self.present))
                case commands.ShowSettings():
                    answer.set_result(self.station.text)
                case commands.Stop():
                    self._audit(who, "stop", "the daemon was asked to stop")
                    self.stop()
                    answer.set_result(None)
                case commands.Reload():
                    answer.set_result(self._reload(who, command.force))
                case commands.ExpectModels():
                    self._expected = (self._model_files(), who, time.monotonic() + EXPECT_MODELS)
                    answer.set_result(None)
                case commands.ReloadModels():
                    self._reload_models(who)
                    answer.set_result(None)
                case _:
                    self._hand_on(command, who).add_done_callback(lambda d: _pass_on(d, answer))
        except InputError as error:
            answer.set_exception(error)

    def _hand_on(self, command: commands.Command, who: str) -> Future[Any]:
        match command:
            case commands.EnterLaboratoryValues():
                return self._laboratory.enter(self.station, command, who)
            case commands.ReviewLaboratory():
                return self._laboratory.review(self.station)
        return carry_out(command, who, self._recorder, self._pollers)

    def _audit(self, who: str, action: str, detail: str) -> None:
        self._recorder.call(self._recorder.publisher.audit, who, action, detail)

    def _reload(self, who: str, force: bool) -> str:
        notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        old = self.station
        try:
            new = load_station(old.path, secrets=True)
            changed = [t for t in FIXED if getattr(old.settings, t) != getattr(new.settings, t)]
            if changed:
                raise InputError(f"a change to [{'], ['.join(changed)}] needs a restart")
            check_replacement(old, new, force)
        except Exception as error:  # whatever it is, the old station still works
            refusal = f"the station runs on as it was, since {error}"
            self._audit(who, "reload", refusal)
            self._report_reload(refusal)
            raise InputError(refusal) from None
        else:
            self._follow(new, who)
            self._audit(who, "reload", "; ".join([str(new.path), *list_edits(old.text, new.text)]))
            self._report_reload(None)
            return f"reloaded {new.path}"
        finally:
            notify("READY=1")

    def _report_reload(self, refusal: str | None) -> None:
        self._recorder.call(self._recorder.alarms.set_built_in, DAEMON, "reload", refusal)

    def _reload_models(self, who: str) -> None:
        self._expected = None
        try:
            new = load_station(self.station.path, text=self.station.text)
            check_replacement(self.station, new, force=True)
        except Exception as error:  # whatever it is, the old models still work
            raise InputError(f"the station runs on as it was, since {error}") from None
        self._follow(new, who)

    def _model_files(self) -> object:
        paths = self.station.settings.model_files()
        return [(path.stat().st_ino, path.stat().st_mtime_ns) for path in paths if path.exists()]

    def _take_up_expected_models(self) -> None:
        if self._expected is None:
            return
        before, who, until = self._expected
        if time.monotonic() > until:
            self._expected = None
        elif self._model_files() != before:
            with suppress(InputError):  # `swap` hears of it, and puts the old file back
                self._reload_models(who)

    def _follow(self, station: LoadedStation, who: str) -> None:
        self.station = station
        self._pollers.follow(station)
        self._recorder.call(enter_into_service, station, self._recorder.publisher, who).result()
        self._laboratory.review(station)
        self._schedule()

    def _schedule(self) -> None:
        self._scheduler.remove_all_jobs()
        self._pollers.schedule(self._scheduler)
        self._scheduler.add_job(
            self._recorder.call, "interval", [self._retention.expire], minutes=1
        )


def _pass_on(done: Future[Any], answer: Future[Any]) -> None:
    if error := done.exception():
        answer.set_exception(error)
    else:
        answer.set_result(done.result())
