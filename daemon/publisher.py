"""Issues records: into the journal for delivery in order, and into the present."""

import logging
from dataclasses import asdict
from datetime import datetime

from specvigil.config.station import DAEMON
from specvigil.daemon import memory
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.monitoring.alarms import Alarm, AlarmBook, Key
from specvigil.daemon.outputs.mqtt.topics import level
from specvigil.daemon.present import Present
from specvigil.daemon.records import Body, Record, now, stamp

log = logging.getLogger(__name__)
Topic = tuple[str, str, str]  # kind, instrument, subject


def subject(*levels: str | None) -> str:
    return "".join([level(name) for name in levels if name])


def _retained_key(topic: Topic) -> str:
    kind, instrument, levels = topic
    return memory.key(instrument, "retained", kind, levels)


class Bulletin:
    """Belongs to the recorder's thread."""

    def __init__(self, station: str, journal: Journal, present: Present | None = None) -> None:
        self.station, self.journal = station, journal
        self.present = present or Present()
        self._unshown: list[Record] = []
        self._retained: set[Topic] = set(map(tuple, memory.of_all(journal.state, "retained")))
        self._withdrawn: set[Topic] = set()
        self.alarms = AlarmBook(memory.of_all(journal.state, "alarm"), self._alarm_changed)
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
        late: bool = False,
    ) -> None:
        """A `late` record is delivered, but does not replace the present."""
        time = time or now()
        head: Body = {"seq": self.journal.sequence.next()} if kind == "result" else {}
        head |= {"time": stamp(time), "station": self.station, "instrument": instrument}
        record = self.journal.add(kind, instrument, levels, time, head | body, spectrum)
        if kind != "audit" and not late:
            self._unshown.append(record)
            if (topic := record[2:5]) not in self._retained:
                self._retained.add(topic)
                self.journal.remember(_retained_key(topic), topic)

    def retained(self) -> list[Topic]:
        """The topics that a broker may hold, from earlier runs too."""
        return list(self._retained)

    def withdraw(self, topic: Topic) -> None:
        self._retained.discard(topic)
        self._withdrawn.add(topic)
        self._unshown.append(Record(0, 0, *topic, b""))

    def forget_withdrawn(self) -> None:
        """Once the broker has had time to hear of them."""
        for topic in self._withdrawn - self._retained:
            self.journal.remember(_retained_key(topic), None)
        self._withdrawn.clear()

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
            place = " at ".join(filter(None, (alarm.instrument, alarm.point)))
            words = f"is {alarm.state}:" if alarm.active else "has cleared. It was:"
            log.warning("%s: alarm %s %s %s", place, alarm.name, words, alarm.message)
        at = memory.key(alarm.instrument, "alarm", alarm.name, alarm.point or "")
        self.journal.remember(at, asdict(alarm))
        self.issue_alarm(alarm)

    def issue_alarm(self, alarm: Alarm) -> None:
        self.issue("alarm", alarm.instrument, subject(alarm.name, alarm.point), alarm.body())

    def remove_alarm(self, key: Key) -> None:
        instrument, name, point = key
        self.alarms.remove(key)
        self.journal.remember(memory.key(instrument, "alarm", name, point or ""), None)
        self.withdraw(("alarm", instrument, subject(name, point)))
