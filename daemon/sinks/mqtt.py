"""Publishes records at QoS 1, with the present state on retained topics ahead of any backlog."""

import selectors
import ssl
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from specvigil.config.station import DAEMON
from specvigil.daemon.present import Present
from specvigil.daemon.records import Record
from specvigil.daemon.sinks import topics
from specvigil.daemon.sinks.sink import RefusedError, UnavailableError
from specvigil.drivers.broker import KEEPALIVE, TIMEOUT, Broker

WINDOW = 20  # messages awaiting their acknowledgement
REFRESH = 0.2  # seconds between updates of the retained topics
MAX_TOPIC = 65_535


class MqttSink:
    """Turns paho's loop on the delivery's own thread, so there is no lock and no second queue."""

    name = "mqtt"
    batch = 500
    linger = 0.0

    def __init__(self, broker: Broker, station: str, present: Present) -> None:
        self._broker, self._station, self._present = broker, station, present
        self._state_topic = f"{topics.prefix(station, DAEMON)}/state"
        self._client: Client | None = None
        self._shown: Mapping[str, Record | None] = {}

    def connect(self) -> None:
        """A new client each time: an old one would resend whatever made the broker hang up."""
        self._shown = dict.fromkeys(self._shown)  # a restarted broker may have lost them
        self._refresh_at = 0.0
        self._answers: dict[int, ReasonCode] = {}
        self._greeting: tuple[ReasonCode, Properties] | None = None
        self._client = client = self._broker.client()
        self._selector = selectors.DefaultSelector()
        client.will_set(self._state_topic, b'{"state":"offline"}', qos=1, retain=True)
        client.on_connect = self._greeted
        client.on_publish = lambda _, __, mid, reason, ___: self._answers.update({mid: reason})
        url = self._broker.url
        try:
            client.connect(self._broker.host, self._broker.port, KEEPALIVE)
        except OSError as error:
            raise UnavailableError(f"cannot reach {url}: {error}") from None
        try:
            self._selector.register(client.socket(), selectors.EVENT_READ)  # type: ignore[arg-type]
            until = time.monotonic() + TIMEOUT
            while self._greeting is None:
                self._turn(client, until)
        except ConnectionError:
            pass
        reason, limits = self._greeting or (None, None)
        if reason is None or reason.is_failure:
            raise UnavailableError(self._broker.refusal(reason or "it hung up"))
        self._window: int = min(WINDOW, getattr(limits, "ReceiveMaximum", WINDOW))
        self._largest: int = getattr(limits, "MaximumPacketSize", 2**28)
        self._publish(client, [(self._state_topic, b'{"state":"online"}')], retain=True)

    def _greeted(self, _: Any, __: Any, ___: Any, reason: ReasonCode, limits: Any) -> None:
        self._greeting = (reason, limits)

    def write(self, records: Sequence[Record]) -> dict[int, str]:
        assert self._client
        try:
            self._turn(self._client)
        except ConnectionError:
            raise UnavailableError(f"lost the connection to {self._broker.url}") from None
        if not records or time.monotonic() >= self._refresh_at:
            self._show_present()
        messages = [(topics.topic(self._station, record), record.json) for record in records]
        return {records[index].position: why for index, why in self._offer(messages).items()}

    def _show_present(self) -> None:
        present = {topics.topic(self._station, r): r for r in self._present.records()}
        changed = [(at, r.json) for at, r in present.items() if self._shown.get(at) is not r]
        changed += [(at, b"") for at in self._shown.keys() - present.keys()]
        try:
            self._offer(changed, retain=True)
        except RefusedError:
            for message in changed:  # one that the broker cannot bear must not hide the others
                with suppress(RefusedError):
                    self._offer([message], retain=True)
        self._shown = present
        self._refresh_at = time.monotonic() + REFRESH

    def _offer(self, messages: list[tuple[str, bytes]], retain: bool = False) -> dict[int, str]:
        assert self._client
        try:
            return self._publish(self._client, messages, retain)
        except ConnectionError:
            # A broker that hangs up, yet takes a new connection at once, objects to a message.
            self.close()
            self.connect()
            raise RefusedError(
                "the broker hangs up on this message; check its size limit"
            ) from None

    def _publish(
        self, client: Client, messages: list[tuple[str, bytes]], retain: bool
    ) -> dict[int, str]:
        refused: dict[int, str] = {}
        awaited: dict[int, int] = {}
        sent = 0
        until = time.monotonic() + TIMEOUT
        while sent < len(messages) or awaited:
            while sent < len(messages) and len(awaited) < self._window:
                topic, payload = messages[sent]
                length = len(topic.encode())
                if length > MAX_TOPIC or length + len(payload) + 10 > self._largest:
                    refused[sent] = f"{topic[:200]}: larger than the broker takes"
                else:
                    awaited[client.publish(topic, payload, 1, retain).mid] = sent
                sent += 1
            if awaited:
                self._turn(client, until)
            while self._answers:
                mid, reason = self._answers.popitem()
                index = awaited.pop(mid, None)
                until = time.monotonic() + TIMEOUT
                if index is not None and reason.is_failure:
                    refused[index] = f"{messages[index][0]}: {reason}"
        return refused

    def _turn(self, client: Client, until: float | None = None) -> None:
        """Send and receive once, waiting a little if an answer is due by `until`."""
        link = client.socket()
        if until and time.monotonic() > until:
            raise UnavailableError(f"{self._broker.url} does not answer")
        unread = isinstance(link, ssl.SSLSocket) and link.pending()
        readable = link and (unread or self._selector.select(0.05 if until else 0))
        if (
            link is None
            or (readable and client.loop_read())
            or (client.want_write() and client.loop_write())
            or client.loop_misc()
        ):
            raise ConnectionError

    def close(self) -> None:
        """With no goodbye, so that the broker publishes the will however the daemon ends."""
        if self._client:
            self._selector.close()
            if link := self._client.socket():
                link.close()
            self._client = None
