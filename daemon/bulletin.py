"""Issues records: into the journal for delivery in order, and into the present."""

import logging
from dataclasses import asdict
from datetime import datetime

from specvigil.config.station import DAEMON
from specvigil.daemon import memory
from specvigil.daemon.alarms import Alarm, AlarmBook, Key
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.present import Present
from specvigil.daemon.records import Body, Record, now, stamp
from specvigil.daemon.sinks.topics import level

log = logging.getLogger(__name__)


def subject(*levels: str | None) -> str:
    return "".join([level(name) for name in levels if name])


class Bulletin:
    """Belongs to the recorder's thread."""

    def __init__(self, station: str, journal: Journal) -> None:
        self.station, self.journal = station, journal
        self.present = Present()
        self._unshown: list[Record] = []
        saved = [v for at, v in journal.state.items() if at.split("/")[2:3] == ["alarm"]]
        self.alarms = AlarmBook(saved, self._alarm_changed)
        if journal.damage:
            self.audit(DAEMON, "salvage", journal.damage)
            self.alarms.set((DAEMON, "journal-damaged", None), "high", journal.damage, latched=True)

    def issue(
        self,
        kind: str,
        instrument: str,
        levels: str,
        body: Body,
        time: datetime | None = None,
        spectrum: int | None = None,
    ) -> None:
        time = time or now()
        head: Body = {"seq": self.journal.sequence.next()} if kind == "result" else {}
        head |= {"time": stamp(time), "station": self.station, "instrument": instrument}
        record = self.journal.add(kind, instrument, levels, time, head | body, spectrum)
        if kind != "audit":
            self._unshown.append(record)

    def audit(self, who: str, action: str, detail: str, instrument: str = DAEMON) -> None:
        log.info("%s: %s: %s (%s)", instrument, action, detail, who)
        self.issue("audit", instrument, "", {"who": who, "action": action, "detail": detail})

    def note(self, who: str, action: str, detail: str, keep: Body) -> None:
        """Keep what a user has entered, and who entered it."""
        for key, value in keep.items():
            self.journal.remember(key, value)
        self.audit(who, action, detail)

    def release(self) -> None:
        """Nothing is shown before it is journalled, or a crash could take its number back."""
        self.journal.commit()
        for record in self._unshown:
            self.present.show(record)
        self._unshown.clear()

    def _alarm_changed(self, alarm: Alarm) -> None:
        if alarm.message:
            log.warning(
                "%s: alarm %s is %s: %s", alarm.instrument, alarm.name, alarm.state, alarm.message
            )
        at = memory.key(alarm.instrument, "alarm", alarm.name, alarm.point or "")
        self.journal.remember(at, asdict(alarm))
        self.issue_alarm(alarm)

    def issue_alarm(self, alarm: Alarm) -> None:
        self.issue("alarm", alarm.instrument, subject(alarm.name, alarm.point), alarm.body())

    def remove_alarm(self, key: Key) -> None:
        instrument, name, point = key
        self.alarms.remove(key)
        self.journal.remember(memory.key(instrument, "alarm", name, point or ""), None)
        self.release()
        self.present.withdraw("alarm", instrument, subject(name, point))
