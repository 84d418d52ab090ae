"""A session with a broker that only publishes, at QoS 1.

paho connects and logs in. The few packets after that are framed here, many in one system call,
because paho takes about as long to publish a result as a model takes to calculate it.
"""

import selectors
import socket
import ssl
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any, cast

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from specvigil.daemon.outputs.output import RUNNING, UnavailableError
from specvigil.drivers.broker import KEEPALIVE, TIMEOUT, Broker

PUBLISH, RETAIN, PING = 0x32, 0x01, b"\xc0\x00"
FIRST_FAILURE = 0x80  # reason codes from this one on say that something was refused
TOO_LARGE = 0x95
MOST_AWAITED = 20  # messages
LONGEST_TOPIC, LARGEST_PACKET = 65_535, 2**28
NOT_READY = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Session:
    """One connection. Its methods raise ConnectionError once the broker has hung up."""

    def __init__(self, broker: Broker, name: str, will: tuple[str, bytes]) -> None:
        """Connect, or raise an UnavailableError that says what to fix."""
        self.answers: list[tuple[int, int]] = []  # messages' numbers, with their reason codes
        self.dismissal: int | None = None  # the broker's reason code for hanging up
        self._client = broker.client(name)
        self._client.will_set(*will, qos=1, retain=True)
        limits = self._connect(broker)
        self.window: int = min(MOST_AWAITED, getattr(limits, "ReceiveMaximum", MOST_AWAITED))
        self._largest: int = getattr(limits, "MaximumPacketSize", LARGEST_PACKET)
        self._ping_after = (getattr(limits, "ServerKeepAlive", 0) or KEEPALIVE) / 2
        self._no_properties = b"\0" if broker.protocol == "5" else b""
        self._socket = cast(socket.socket, self._client.socket())
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._unsent, self._unread = bytearray(), b""
        self._number = 0
        self._heard_at = time.monotonic()
        self._pinged_at: float | None = None

    def _connect(self, broker: Broker) -> Properties | None:
        client, greetings = self._client, list[tuple[ReasonCode, Any]]()
        client.on_connect = lambda _, __, ___, reason, limits: greetings.append((reason, limits))
        try:
            client.connect(broker.host, broker.port, KEEPALIVE)
        except OSError as error:
            raise UnavailableError(f"cannot reach {broker.url}: {error}. {RUNNING}") from None
        until = time.monotonic() + TIMEOUT
        with suppress(ValueError, KeyError):  # paho, on an answer that is not MQTT
            while not (greetings or time.monotonic() > until or client.loop(0.1)):
                pass
        reason, limits = greetings[0] if greetings else (None, None)
        if reason is not None and not reason.is_failure:
            return limits
        if link := client.socket():
            link.close()
        if time.monotonic() > until:
            raise UnavailableError(f"{broker.url} does not answer. {RUNNING}")
        raise UnavailableError(broker.refusal(reason or "it hung up"))

    def publish(self, topic: str, payload: bytes, retain: bool) -> int | None:
        """Queue a message for the next `exchange`, and give its number. None if it is too large."""
        name = topic.encode()
        length = 4 + len(name) + len(self._no_properties) + len(payload)
        if len(name) > LONGEST_TOPIC or length + 5 > self._largest:
            return None
        self._number = number = self._number % 65_535 + 1
        head = _head(PUBLISH | RETAIN if retain else PUBLISH, length, name)
        self._unsent += b"".join((head, number.to_bytes(2), self._no_properties, payload))
        return number

    def exchange(self, patience: float = 0) -> None:
        """Send what is queued, and add what arrives within some seconds to `answers`."""
        self._keep_alive()
        try:
            if self._unsent:
                with suppress(*NOT_READY):
                    del self._unsent[: self._socket.send(self._unsent)]
        except OSError:
            self._unsent.clear()  # what the broker said before it hung up may still be read
        try:
            data = self._socket.recv(65_536) if self._selector.select(patience) else None
        except NOT_READY:
            return
        except OSError:
            raise ConnectionError from None
        if data == b"":
            raise ConnectionError
        if data:
            self._heard_at, self._pinged_at = time.monotonic(), None
            self._read(self._unread + data)

    def _keep_alive(self) -> None:
        moment = time.monotonic()
        if self._pinged_at is None and moment > self._heard_at + self._ping_after:
            self._pinged_at = moment
            self._unsent += PING

    @property
    def is_silent(self) -> bool:
        """Whether the broker has left a ping unanswered for too long."""
        return self._pinged_at is not None and time.monotonic() > self._pinged_at + TIMEOUT

    def _read(self, data: bytes) -> None:
        start = 0
        while packet := _packet_at(data, start):
            kind, body, start = packet
            if kind == PacketTypes.PUBACK:
                self.answers.append((int.from_bytes(body[:2]), body[2] if len(body) > 2 else 0))
            elif kind == PacketTypes.DISCONNECT:
                self.dismissal = body[0] if body else 0
                raise ConnectionError
        self._unread = data[start:]

    def close(self) -> None:
        """Hang up with no goodbye, so that the broker publishes the will."""
        self._selector.close()
        self._socket.close()


@lru_cache(maxsize=4096)
def _head(kind: int, length: int, topic: bytes) -> bytes:
    """A packet's first byte, its length at seven bits a byte, and its topic."""
    head = bytearray([kind])
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + len(topic).to_bytes(2) + topic


def _packet_at(data: bytes, start: int) -> tuple[int, bytes, int] | None:
    """A packet's type, body and end, or None if it has not all arrived."""
    length = 0
    for place, digit in enumerate(data[start + 1 : start + 5]):
        length |= (digit & 127) << 7 * place
        if digit < 128:
            end = start + place + 2 + length
            return (data[start] >> 4, data[end - length : end], end) if end <= len(data) else None
    return None


def describe(code: int) -> str:
    """The words for a broker's reason to refuse a message."""
    if code == TOO_LARGE:
        return "larger than the broker takes"
    try:
        return str(ReasonCode(PacketTypes.PUBACK, identifier=code))
    except (KeyError, ValueError):
        return f"reason code {code}"
