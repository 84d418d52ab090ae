"""The station's instruments and their pollers, kept in step with its settings."""

import threading
from collections import defaultdict
from concurrent.futures import Future
from typing import Any

from apscheduler.schedulers.background import BackgroundScheduler

from specvigil.daemon.acquisition.checks import CheckJob
from specvigil.daemon.acquisition.poller import Job, Poller
from specvigil.daemon.acquisition.references import SCHEDULE, ReferenceJob
from specvigil.daemon.acquisition.routines import routine_for
from specvigil.daemon.host.clock import cron_trigger
from specvigil.daemon.host.deadline import MOST_HUNG
from specvigil.daemon.host.threads import Threads, join
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.recorder import Recorder
from specvigil.daemon.station import LoadedInstrument, LoadedStation

# Many instruments begin a few at a time. All at once, they would queue at every poll, and would
# miss polls while the outputs connect.
TOGETHER, STAGGER = 10, 0.11  # instruments, and seconds


def _acquisition(instrument: LoadedInstrument) -> object:
    """What cannot change without reopening the instrument."""
    settings = instrument.settings
    pace = settings.interval, settings.schedule, settings.on_demand
    streams = settings.stream, settings.sampling.stream_number
    return instrument.driver, instrument.actuator, pace, streams, settings.reference


class Pollers:
    """Starts, replaces and stops the pollers, on the main thread."""

    def __init__(self, station: LoadedStation, recorder: Recorder, threads: Threads) -> None:
        self.instruments: dict[str, Instrument] = {}
        self._station, self._recorder, self._threads = station, recorder, threads
        self._pollers: dict[str, Poller] = {}
        self._started: dict[Poller, threading.Thread] = {}
        self._readings = RecentReadings()
        self._scheduled: dict[tuple[str, str], Future[Any]] = {}  # each scheduled job's last run

    def of(self, instrument: str | None) -> Poller:
        """An instrument's poller. The name may be left out if only one measures spectra."""
        return self._pollers[self._station.instrument(instrument).name]

    def follow(self, station: LoadedStation) -> None:
        """Take up a station. An instrument whose models or alarms alone changed misses no poll."""
        self._station = station
        for name in self.instruments.keys() - station.instruments.keys():
            self._pollers.pop(name).stop()
            del self.instruments[name]
            self._readings.forget(name)
        fresh = []
        for name, wanted in station.instruments.items():
            old = self.instruments.get(name)
            if old and _acquisition(old.loaded) == _acquisition(wanted):
                old.follow(wanted)
            else:
                self.instruments[name] = Instrument(
                    wanted, self._readings, old.sample if old else None
                )
                fresh.append(name)
        in_order = {name: self.instruments[name] for name in station.instruments}
        self._recorder.call(self._recorder.follow, in_order).result()
        # Sensors first, so that the first spectra get their readings.
        fresh.sort(key=lambda name: not station.instruments[name].driver.readings)
        for place, name in enumerate(fresh):
            self._start(name, delay=STAGGER * (place // TOGETHER))

    def _start(self, name: str, delay: float = 0.0) -> None:
        if before := self._pollers.get(name):
            before.stop()
        instrument = self.instruments[name]
        poller = Poller(instrument, self._recorder, before, routine_for(instrument.loaded), delay)
        self._pollers[name] = poller
        self._started[poller] = self._threads.start(name, poller.run)

    def schedule(self, scheduler: BackgroundScheduler) -> None:
        """Add the polls, references and checks that go by the time of day."""
        broker = self._station.settings.mqtt
        for name, instrument in self._station.instruments.items():
            settings = instrument.settings
            if settings.schedule:
                scheduler.add_job(self._poll_now, cron_trigger(settings.schedule), [name])
            # Jobs that are due together run in this order: the reference first, then the checks.
            jobs: dict[str, list[tuple[str, Job]]] = defaultdict(list)
            if settings.reference and settings.reference.schedule:
                job = ReferenceJob("reference", False, SCHEDULE, broker)
                jobs[settings.reference.schedule].append(("reference", job))
            for check in settings.check:
                if check.schedule:
                    jobs[check.schedule].append(
                        (f"check {check.name}", CheckJob(check.name, SCHEDULE))
                    )
            for line, due in jobs.items():
                scheduler.add_job(self._submit_scheduled, cron_trigger(line), [name, due])

    def _poll_now(self, name: str) -> None:
        self._pollers[name].poll_now()

    def _submit_scheduled(self, name: str, jobs: list[tuple[str, Job]]) -> None:
        instrument = self.instruments[name]
        for label, job in jobs:
            last = self._scheduled.get((name, label))
            running = "the last one has not ended" if last and not last.done() else None
            if cause := instrument.sample.maintenance or instrument.failure or running:
                detail = f"the scheduled {label} was left out: {cause}"
                self._recorder.call(self._recorder.publisher.audit, SCHEDULE, "skip", detail, name)
            else:
                self._scheduled[name, label] = self._pollers[name].submit(job)

    def replace_hung(self) -> None:
        """Start afresh each poller whose driver has overrun its deadline."""
        self._started = {p: thread for p, thread in self._started.items() if thread.is_alive()}
        for name, poller in list(self._pollers.items()):
            hung = poller.give_up_if_overdue()
            if hung and sum(p.instrument.name == name for p in self._started) < MOST_HUNG:
                self._start(name)

    def stop(self) -> None:
        """Stop them all, and wait a little for those that do not hang."""
        for poller in self._pollers.values():
            poller.stop()
        join((thread for p, thread in self._started.items() if not p.deadline.abandoned), 3)
        for poller in self._pollers.values():
            poller.release_valves()
