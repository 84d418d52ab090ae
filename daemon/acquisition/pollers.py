"""The station's instruments and their pollers, kept in step with the plan."""

import threading
from functools import partial

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger

from specvigil.config.station import DAEMON
from specvigil.daemon.acquisition.jobs import take_scheduled_reference
from specvigil.daemon.acquisition.poller import Poller, Task
from specvigil.daemon.host.threads import Crew, join
from specvigil.daemon.loading import InstrumentPlan, Plan
from specvigil.daemon.monitoring.instrument_monitor import Watch
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.pipeline import Instrument
from specvigil.daemon.publisher import subject
from specvigil.daemon.recorder import Recorder

MAX_HUNG = 3  # threads left behind for one instrument, before it waits for one to return


def _acquisition(plan: InstrumentPlan) -> object:
    """What cannot change without reopening the instrument."""
    settings = plan.settings
    return plan.wiring, settings.interval, settings.schedule, settings.reference


def _gives(plan: InstrumentPlan, kind: str, levels: str) -> bool:
    """Whether an instrument still has the model and point of a retained topic."""
    if kind not in ("result", "shadow", "stage"):
        return True
    _, model, *rest = levels.split("/")
    point, points = rest[kind == "stage" :], plan.settings.points
    names = [each.name for each in (plan.shadows if kind == "shadow" else plan.models)]
    return model in names and (not points or set(point) <= points.keys())


class Bench:
    """Belongs to the main thread."""

    def __init__(self, instruments: dict[str, Instrument], recorder: Recorder, crew: Crew) -> None:
        self.instruments = instruments
        self.pollers: dict[str, Poller] = {}
        self._recorder, self._crew = recorder, crew
        self._threads: dict[Poller, threading.Thread] = {}
        self._readings = RecentReadings()

    def follow(self, plan: Plan) -> None:
        """Instruments whose models or alarms alone have changed do not miss a poll."""
        for name in self.instruments.keys() - plan.instruments.keys():
            self.pollers.pop(name).stop()
            del self.instruments[name]
            self._readings.forget(name)
        fresh = []
        for name, wanted in plan.instruments.items():
            old = self.instruments.get(name)
            if old and _acquisition(old.plan) == _acquisition(wanted):
                old.plan = wanted
            else:
                self.instruments[name] = Instrument(wanted, self._readings)
                fresh.append(name)
        self._recorder.ask(partial(self._follow_in_recorder, self.instruments.copy())).result()
        for name in fresh:
            self._start(name)

    def _follow_in_recorder(self, instruments: dict[str, Instrument]) -> None:
        bulletin, watches = self._recorder.bulletin, self._recorder.watches
        for name in watches.keys() - instruments.keys():
            del watches[name]
        for name, instrument in instruments.items():
            if name in watches and watches[name].instrument is instrument:
                watches[name].follow_plan()
            else:
                watches[name] = Watch(instrument, bulletin)
        for key in list(bulletin.alarms.alarms):
            if key[0] not in (DAEMON, *instruments):
                bulletin.remove_alarm(key)
        alarms = {(name, subject(*levels)) for name, *levels in bulletin.alarms.alarms}
        for kind, name, levels in bulletin.retained():
            if kind == "alarm":
                gone = (name, levels) not in alarms
            else:
                gone = name != DAEMON and not (
                    name in instruments and _gives(instruments[name].plan, kind, levels)
                )
            if gone:
                bulletin.withdraw((kind, name, levels))

    def _start(self, name: str) -> None:
        if before := self.pollers.get(name):
            before.stop()
        self.pollers[name] = poller = Poller(self.instruments[name], self._recorder, before)
        self._threads[poller] = self._crew.start(name, poller.run)

    def schedule(self, scheduler: BackgroundScheduler, plan: Plan) -> None:
        for name, instrument in self.instruments.items():
            if instrument.trigger:
                scheduler.add_job(lambda n=name: self.pollers[n].poll_now(), instrument.trigger)
            if instrument.plan.wiring.driver.drains:
                tidy = partial(self._unless_checking, name, Poller.forget_bookmarks)
                scheduler.add_job(tidy, "interval", minutes=10)
            reference, broker = instrument.plan.settings.reference, plan.station.mqtt
            if reference and reference.schedule and broker:
                task = partial(take_scheduled_reference, broker=broker)
                scheduler.add_job(
                    partial(self._unless_checking, name, task),
                    CronTrigger.from_crontab(reference.schedule),
                )

    def _unless_checking(self, name: str, task: Task) -> None:
        if not self.instruments[name].function_check:
            self.pollers[name].between_polls(task)

    def replace_hung(self) -> None:
        self._threads = {p: thread for p, thread in self._threads.items() if thread.is_alive()}
        for name, poller in list(self.pollers.items()):
            if poller.give_up_if_overdue():
                hung = sum(p.instrument.name == name for p in self._threads)
                if hung < MAX_HUNG:
                    self._start(name)

    def stop(self) -> None:
        for poller in self.pollers.values():
            poller.stop()
        join((thread for p, thread in self._threads.items() if not p.abandoned), 3)
