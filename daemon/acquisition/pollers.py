"""The station's instruments and their pollers, kept in step with its settings."""

import threading

from apscheduler.schedulers.background import BackgroundScheduler

from specvigil.daemon.acquisition.jobs import ScheduledReferenceJob, recover
from specvigil.daemon.acquisition.poller import Job, Poller
from specvigil.daemon.host.clock import cron_trigger
from specvigil.daemon.host.deadline import MOST_HUNG
from specvigil.daemon.host.threads import Threads, join
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.recorder import Recorder
from specvigil.daemon.station import LoadedInstrument, LoadedStation


def _acquisition(instrument: LoadedInstrument) -> object:
    """What cannot change without reopening the instrument."""
    settings = instrument.settings
    return instrument.driver, settings.interval, settings.schedule, settings.reference


class Pollers:
    """Starts, replaces and stops the pollers, on the main thread."""

    def __init__(self, station: LoadedStation, recorder: Recorder, threads: Threads) -> None:
        self.instruments: dict[str, Instrument] = {}
        self._station, self._recorder, self._threads = station, recorder, threads
        self._pollers: dict[str, Poller] = {}
        self._started: dict[Poller, threading.Thread] = {}
        self._readings = RecentReadings()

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
                self.instruments[name] = Instrument(wanted, self._readings)
                fresh.append(name)
        in_order = {name: self.instruments[name] for name in station.instruments}
        self._recorder.call(self._recorder.follow, in_order).result()
        for name in fresh:
            self._start(name)

    def _start(self, name: str) -> None:
        if before := self._pollers.get(name):
            before.stop()
        poller = Poller(self.instruments[name], self._recorder, before, recover)
        self._pollers[name] = poller
        self._started[poller] = self._threads.start(name, poller.run)

    def schedule(self, scheduler: BackgroundScheduler) -> None:
        """Add the polls and references that go by the time of day."""
        broker = self._station.settings.mqtt
        for name, instrument in self._station.instruments.items():
            settings = instrument.settings
            if settings.schedule:
                scheduler.add_job(self._poll_now, cron_trigger(settings.schedule), [name])
            if settings.reference and settings.reference.schedule and broker:
                trigger = cron_trigger(settings.reference.schedule)
                job = ScheduledReferenceJob(broker)
                scheduler.add_job(self._submit_unless_checking, trigger, [name, job])

    def _poll_now(self, name: str) -> None:
        self._pollers[name].poll_now()

    def _submit_unless_checking(self, name: str, job: Job) -> None:
        if not self.instruments[name].function_check:
            self._pollers[name].submit(job)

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
