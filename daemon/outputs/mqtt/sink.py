"""Publishes records at QoS 1, with the present state on retained topics ahead of any backlog."""

import time
from collections.abc import Sequence
from itertools import takewhile

from specvigil.config.station import Mqtt
from specvigil.daemon.outputs.mqtt import topics
from specvigil.daemon.outputs.mqtt.delivered import Delivered
from specvigil.daemon.outputs.mqtt.link import Link
from specvigil.daemon.outputs.mqtt.watch import OFFLINE, ONLINE, Watch
from specvigil.daemon.outputs.output import RefusedError, Sink, UnavailableError
from specvigil.daemon.present import Present
from specvigil.daemon.records import Record
from specvigil.drivers.registry import find_driver

REFRESH = 0.2  # seconds between updates of the retained topics
ANNOUNCE = 30.0  # seconds between repeats of `online`, in case a dead session's will came late
CLAIM_AGAIN = 15.0  # seconds between a second daemon's attempts to have the name


class MqttSink(Sink[Mqtt]):
    """Publishes to one broker, and makes the station's retained topics match the present."""

    schema = Mqtt
    deadline = 900.0  # it times each answer of the broker itself

    @classmethod
    def check_secrets(cls, settings: Mqtt) -> None:
        settings.client()

    def __init__(self, settings: Mqtt, present: Present) -> None:
        super().__init__(settings, present)
        self.backlog_rate = settings.backlog_rate
        self._station = present.station
        self._state_topic = topics.state_topic(present.station)
        self._link = Link(settings, will=(self._state_topic, OFFLINE))
        self._watch = Watch(settings, present.station)
        self._shown: dict[str, bytes] = {}  # the retained messages that the broker has taken
        self._shown_on = 0  # which of the link's connections
        self._refresh_at = self._announce_at = 0.0
        self._delivered: dict[str, Delivered] = {}  # by instrument, for those that follow files
        self._drivers: dict[str, str] = {}

    def open(self) -> None:
        self._watch.open()
        self._check_name()
        try:
            self._link.open()
        except UnavailableError:
            if not self._watch.close():
                raise
            self._link.open()  # the broker may allow this login only one connection
        self._watch.claim.has_published = True
        self._refresh_at = 0.0

    def _check_name(self) -> None:
        """Report a second daemon of this name. The later of the two holds its records back."""
        watch, self.warning = self._watch, None
        if watch.rival and time.monotonic() < watch.rival_heard_at + 3 * CLAIM_AGAIN:
            clash = (
                f"another daemon, on {watch.rival.computer[:100]}, uses the station name "
                f"{self._station!r} at {self.settings.url}. Stop it, or give each its own name"
            )
            if watch.rival.precedes(watch.claim):
                raise UnavailableError(
                    f"{clash}. Until then this one keeps its records", CLAIM_AGAIN
                )
            self.warning = clash

    def write(self, records: Sequence[Record]) -> dict[int, str]:
        self._check()
        of_files = [
            r for r in records if r.instrument in self._delivered and r.kind in topics.LATEST
        ]
        waiting = {r.position: (topics.stream_topic(self._station, r), r.json) for r in records}
        for record in of_files:
            if self._delivered[record.instrument].was_sent_before(record):
                del waiting[record.position]
        refused: dict[int, str] = {}
        try:
            while waiting:
                if time.monotonic() >= self._refresh_at:
                    self._show_present()
                self._link.publish(waiting, refused, pause_at=self._refresh_at)
        except UnavailableError as error:
            unsafe = waiting.keys() | refused.keys()
            error.written = len(list(takewhile(lambda r: r.position not in unsafe, records)))
            raise
        for record in of_files:
            if record.position not in refused:
                self._delivered[record.instrument].add(record)
        return refused

    def idle(self) -> None:
        self._check()
        self._show_present()

    def _check(self) -> None:
        self._link.check()
        self._check_name()
        if self._drivers is not self.present.drivers:
            self._drivers = self.present.drivers
            following = (name for name, kind in self._drivers.items() if find_driver(kind).drains)
            self._delivered = {name: self._delivered_by(name) for name in following}

    def _delivered_by(self, instrument: str) -> Delivered:
        note = self._watch.retained.get(topics.delivered_topic(self._station, instrument), b"")
        return self._delivered.get(instrument) or Delivered(note, self.after_restore)

    def _wanted(self) -> dict[str, bytes]:
        """What each retained topic should hold, where an empty payload removes it."""
        station = self._station
        wanted = {self._state_topic: ONLINE}
        held = (topic for topic in self._watch.retained.copy() if topics.is_retained(topic))
        withdrawn = (topics.retained_topic(station, s) for s in self.present.withdrawn.copy())
        wanted |= {topic: b"" for topic in (*held, *withdrawn, *self._shown) if topic not in wanted}
        for record in self.present.records():
            wanted[topics.retained_topic(station, record.series)] = record.json
        for instrument, delivered in self._delivered.items():
            if note := delivered.payload():
                wanted[topics.delivered_topic(station, instrument)] = note
        return wanted

    def _show_present(self) -> None:
        wanted = self._wanted()
        if self._shown_on != self._link.connections:  # a restarted broker may have lost them
            self._shown, self._shown_on = {}, self._link.connections
        if self._watch.called_offline or time.monotonic() >= self._announce_at:
            self._shown.pop(self._state_topic, None)
            self._watch.called_offline, self._announce_at = False, time.monotonic() + ANNOUNCE
        changed = [
            message for message in wanted.items() if self._shown.get(message[0]) != message[1]
        ]
        began = time.monotonic()
        try:
            self._retain(changed)
        except RefusedError:  # one that the broker cannot bear must not hide the others
            for message in changed:
                try:
                    self._retain([message])
                except RefusedError as error:
                    self._link.deny(message[0], str(error))
        # On a slow link, the stream gets at least half of the time.
        self._refresh_at = time.monotonic() + max(REFRESH, time.monotonic() - began)

    def _retain(self, messages: list[tuple[str, bytes]]) -> None:
        refused: dict[int, str] = {}
        self._link.publish(dict(enumerate(messages)), refused, retain=True)
        self._shown.update(message for key, message in enumerate(messages) if key not in refused)

    def close(self) -> None:
        self._link.close()
        self._watch.close()
