"""A session with a broker that only publishes, at QoS 1.

It turns paho's loop itself, so that there is no second queue and no further thread.
"""

import selectors
import socket
import ssl
import sys
import time
from contextlib import suppress
from typing import Any, cast

from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from specvigil.daemon.outputs.output import RUNNING, UnavailableError
from specvigil.drivers.broker import KEEPALIVE, TIMEOUT, Broker

FIRST_FAILURE = 0x80  # reason codes from this one on say that something was refused
TOO_LARGE = 0x95
MOST_AWAITED = 20  # messages
LONGEST_TOPIC, LARGEST_PACKET = 65_535, 2**28
FRAMING = 10  # the most bytes that a packet adds to its topic and payload


class Session:
    """One connection. Its methods raise ConnectionError once it has ended."""

    def __init__(self, broker: Broker, name: str, will: tuple[str, bytes]) -> None:
        """Connect, or raise an UnavailableError that says what to fix."""
        self.answers: list[tuple[int, int]] = []  # messages' numbers, with their reason codes
        self.dismissal: int | None = None  # the reason code for hanging up
        self._unanswered: list[int] = []  # messages' numbers, oldest first
        self._unsent = 0  # messages
        self._greeting: tuple[ReasonCode, Any] | None = None
        # A new client each time: an old one would resend whatever made the broker hang up.
        self._client = client = broker.client(name)
        client.will_set(*will, qos=1, retain=True)
        client.max_inflight_messages = 0  # the caller keeps to `window`
        client.on_connect, client.on_publish = self._greeted, self._answered
        client.on_disconnect = self._dismissed
        limits = self._connect(broker)
        client.on_socket_register_write = lambda *_: None  # with this, `publish` only queues
        self.window: int = min(MOST_AWAITED, getattr(limits, "ReceiveMaximum", MOST_AWAITED))
        self._largest: int = getattr(limits, "MaximumPacketSize", LARGEST_PACKET)

    def _connect(self, broker: Broker) -> Any:
        try:
            self._client.connect(broker.host, broker.port, KEEPALIVE)
        except OSError as error:
            raise UnavailableError(f"cannot reach {broker.url}: {error}. {RUNNING}") from None
        self._socket = cast(socket.socket | None, self._client.socket())
        self._selector = selectors.DefaultSelector()
        until = time.monotonic() + TIMEOUT
        if self._socket:
            self._selector.register(self._socket, selectors.EVENT_READ)
        with suppress(ConnectionError):
            while not self._greeting and time.monotonic() < until:
                self.exchange(0.1)
        reason, limits = self._greeting or (None, None)
        if reason is not None and not reason.is_failure:
            return limits
        self.close()
        if time.monotonic() >= until:
            raise UnavailableError(f"{broker.url} does not answer. {RUNNING}")
        raise UnavailableError(broker.refusal(reason or "it hung up"))

    def _greeted(self, _: Any, __: Any, ___: Any, reason: ReasonCode, limits: Any) -> None:
        self._greeting = (reason, limits)

    def _answered(self, _: Any, __: Any, number: int, reason: ReasonCode, ___: Any) -> None:
        self._unanswered.remove(number)
        self.answers.append((number, reason.value))

    def _dismissed(self, _: Any, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        self.dismissal = reason.value

    def publish(self, topic: str, payload: bytes, retain: bool) -> int | None:
        """Queue a message for the next `exchange`, and give its number. None if it is too large."""
        length = len(topic.encode())
        if length > LONGEST_TOPIC or length + len(payload) + FRAMING > self._largest:
            return None
        number = self._client.publish(topic, payload, 1, retain).mid
        self._unanswered.append(number)
        self._unsent += 1
        return number

    def exchange(self, patience: float = 0) -> None:
        """Send what is queued, and add what arrives within some seconds to `answers`."""
        client = self._client
        if client.socket() is None or (client.want_write() and self._write()):
            raise ConnectionError
        decrypted = isinstance(self._socket, ssl.SSLSocket) and self._socket.pending()
        if ((decrypted or self._selector.select(patience)) and self._read()) or client.loop_misc():
            raise ConnectionError

    def _write(self) -> MQTTErrorCode:
        several, self._unsent = self._unsent > 1, 0
        if not several:
            return self._client.loop_write()
        self._hold_back(True)
        failure = self._client.loop_write()
        if not failure:
            self._hold_back(False)
        return failure

    def _hold_back(self, held: bool) -> None:
        """Have the system gather messages into fewer packets, as paho writes each by itself."""
        if sys.platform == "linux" and self._socket:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, held)

    def _read(self) -> MQTTErrorCode:
        try:
            failure = self._client.loop_read()
        except (ValueError, KeyError):  # as paho 2.1 says it
            failure = MQTTErrorCode.MQTT_ERR_PROTOCOL
        if failure == MQTTErrorCode.MQTT_ERR_PROTOCOL and self._unanswered:
            # Mosquitto answers "too large" with a code that the standard does not allow there, so
            # paho cannot read it. Answers come in the order of their messages.
            self.answers.append((self._unanswered.pop(0), TOO_LARGE))
        return failure

    def close(self) -> None:
        """Hang up with no goodbye, so that the broker publishes the will."""
        self._selector.close()
        if self._socket:
            self._socket.close()


def describe(code: int) -> str:
    """The words for a broker's reason to refuse a message."""
    if code == TOO_LARGE:
        return "larger than the broker takes"
    return str(ReasonCode(PacketTypes.PUBACK, identifier=code))
