"""Publishes records at QoS 1, with the present state on retained topics ahead of any backlog."""

import secrets
import selectors
import ssl
import time
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from specvigil.config.station import DAEMON
from specvigil.daemon.outputs.mqtt import topics
from specvigil.daemon.outputs.output import RUNNING, RefusedError, Sink, UnavailableError
from specvigil.daemon.present import Present
from specvigil.daemon.records import Record
from specvigil.drivers.broker import KEEPALIVE, TIMEOUT, Broker

WINDOW = 20  # messages awaiting their acknowledgement
REFRESH = 0.2  # seconds between updates of the retained topics
ANNOUNCE = 30.0
MAX_TOPIC = 65_535
# Seconds for which a denied topic is not tried again: Mosquitto 2.0.11 hangs up after each denial.
DENIED_FOR = 10.0
Messages = dict[int, tuple[str, bytes]]


class MqttSink(Sink[Broker]):
    """Publishes to one broker. It turns paho's loop itself, so there is no second queue."""

    schema = Broker
    deadline = 300.0  # it times each answer of the broker itself

    @classmethod
    def check_secrets(cls, settings: Broker) -> None:
        settings.client()

    def __init__(self, settings: Broker, present: Present) -> None:
        super().__init__(settings, present)
        self._station = present.station
        self._state_topic = f"{topics.prefix(present.station, DAEMON)}/state"
        self._client: Client | None = None
        self._name = f"specvigil{secrets.token_hex(7)}"  # its own, and kept over reconnections
        self._denied: dict[str, tuple[float, str]] = {}

    def open(self) -> None:
        # A new client each time: an old one would resend whatever made the broker hang up.
        self._shown: dict[str, bytes] = {}  # a restarted broker may have lost them
        self._refresh_at = self._announce_at = 0.0
        self._just_denied = False
        self._answers: dict[int, ReasonCode] = {}
        self._greeting: tuple[ReasonCode, Properties] | None = None
        self._client = client = self.settings.client(self._name)
        self._selector = selectors.DefaultSelector()
        client.will_set(self._state_topic, b'{"state":"offline"}', qos=1, retain=True)
        client.on_connect = self._greeted
        client.on_publish = lambda _, __, mid, reason, ___: self._answers.update({mid: reason})
        url = self.settings.url
        try:
            client.connect(self.settings.host, self.settings.port, KEEPALIVE)
        except OSError as error:
            raise UnavailableError(f"cannot reach {url}: {error}. {RUNNING}") from None
        try:
            self._selector.register(client.socket(), selectors.EVENT_READ)  # type: ignore[arg-type]
            until = time.monotonic() + TIMEOUT
            while self._greeting is None:
                self._turn(client, until)
        except ConnectionError:
            pass
        reason, limits = self._greeting or (None, None)
        if reason is None or reason.is_failure:
            raise UnavailableError(self.settings.refusal(reason or "it hung up"))
        self._window: int = min(WINDOW, getattr(limits, "ReceiveMaximum", WINDOW))
        self._largest: int = getattr(limits, "MaximumPacketSize", 2**28)

    def _greeted(self, _: Any, __: Any, ___: Any, reason: ReasonCode, limits: Any) -> None:
        self._greeting = (reason, limits)

    def write(self, records: Sequence[Record]) -> dict[int, str]:
        self._check_link()
        if time.monotonic() >= self._refresh_at:
            self._show_present()
        topic = partial(topics.stream_topic, self._station)
        return self._offer({record.position: (topic(record), record.json) for record in records})

    def idle(self) -> None:
        self._check_link()
        self._show_present()

    def _check_link(self) -> None:
        assert self._client
        try:
            self._turn(self._client)
        except ConnectionError:
            if not self._just_denied:
                raise UnavailableError(f"lost the connection to {self.settings.url}") from None
            self._reconnect()

    def _show_present(self) -> None:
        if time.monotonic() >= self._announce_at:  # in case the will of a dead session came late
            self._shown.pop(self._state_topic, None)
            self._announce_at = time.monotonic() + ANNOUNCE
        present = {self._state_topic: b'{"state":"online"}'}
        topic = partial(topics.retained_topic, self._station)
        present |= {topic(series): b"" for series in self.present.withdrawn.copy()}
        present |= {topic(record.series): record.json for record in self.present.records()}
        changed = dict(enumerate(m for m in present.items() if self._shown.get(m[0]) != m[1]))
        try:
            refused = self._offer(changed, retain=True)
        except RefusedError:  # one that the broker cannot bear must not hide the others
            refused = {}
            for key, message in changed.items():
                try:
                    refused |= self._offer({key: message}, retain=True)
                except RefusedError as error:
                    self._denied[message[0]] = (time.monotonic() + DENIED_FOR, str(error))
        self._shown.update(message for key, message in changed.items() if key not in refused)
        self._refresh_at = time.monotonic() + REFRESH

    def _offer(self, messages: Messages, retain: bool = False) -> dict[int, str]:
        waiting, refused = dict(messages), dict[int, str]()
        while waiting:
            try:
                self._publish(waiting, refused, retain)
            except ConnectionError:
                explained = self._just_denied
                self._reconnect()
                if not explained:  # it took a new connection at once, so it objects to a message
                    raise RefusedError("the broker hangs up on it; check its size limit") from None
        return refused

    def _reconnect(self) -> None:
        self.close()
        self.open()

    def _publish(self, waiting: Messages, refused: dict[int, str], retain: bool) -> None:
        """Each message leaves `waiting` when it has its answer."""
        client, unsent, awaited = self._client, deque(waiting), dict[int, int]()
        assert client
        until = time.monotonic() + TIMEOUT
        while waiting:
            while unsent and len(awaited) < self._window:
                key = unsent.popleft()
                if objection := self._foreseen_objection(*waiting[key]):
                    refused[key] = f"{waiting.pop(key)[0][:200]}: {objection}"
                else:
                    awaited[client.publish(*waiting[key], 1, retain).mid] = key
            try:
                if awaited:
                    self._turn(client, until)
            finally:
                while self._answers:
                    mid, reason = self._answers.popitem()
                    until = time.monotonic() + TIMEOUT
                    if mid in awaited:
                        topic, _ = waiting.pop(key := awaited.pop(mid))
                        if reason.is_failure:
                            refused[key] = f"{topic}: {reason}"
                            self._denied[topic] = (time.monotonic() + DENIED_FOR, str(reason))
                            self._just_denied = True

    def _foreseen_objection(self, topic: str, payload: bytes) -> str | None:
        length = len(topic.encode())
        if length > MAX_TOPIC or length + len(payload) + 10 > self._largest:
            return "larger than the broker takes"
        until, reason = self._denied.get(topic, (0, ""))
        return reason if until and time.monotonic() < until else None

    def _turn(self, client: Client, until: float | None = None) -> None:
        """Send and receive once, waiting a little if an answer is due by `until`."""
        link = client.socket()
        if until and time.monotonic() > until:
            raise UnavailableError(f"{self.settings.url} does not answer. {RUNNING}")
        unread = isinstance(link, ssl.SSLSocket) and link.pending()
        readable = link and (unread or self._selector.select(0.05 if until else 0))
        try:
            if (
                link is None
                or (readable and client.loop_read())
                or (client.want_write() and client.loop_write())
                or client.loop_misc()
            ):
                raise ConnectionError
        except (ValueError, KeyError):  # paho 2.1 on a reason it does not expect, like "too large"
            raise ConnectionError from None

    def close(self) -> None:
        # With no goodbye, so that the broker publishes the will however the daemon ends.
        if self._client:
            self._selector.close()
            if link := self._client.socket():
                link.close()
            self._client = None
