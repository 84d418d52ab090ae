"""One connection to a broker, which publishes at QoS 1 and hears the answer to each message."""

import math
import secrets
import selectors
import ssl
import time
from collections import deque
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from specvigil.daemon.outputs.output import RUNNING, RefusedError, UnavailableError
from specvigil.drivers.broker import KEEPALIVE, TIMEOUT, Broker

WINDOW = 20  # messages awaiting their acknowledgement
MAX_TOPIC = 65_535
# Seconds for which a denied topic is not tried again: Mosquitto 2.0.11 hangs up after each denial.
DENIED_FOR = 10.0
TOO_FAST = (0x96, 0x97)  # "Message rate too high" and "Quota exceeded"
Messages = dict[int, tuple[str, bytes]]  # topics and payloads, under keys of the caller's


class Throttle:
    """Spaces messages out for a broker that limits their rate. It eases off by itself."""

    SHORTEST, LONGEST = 0.012, 1.0  # seconds between messages; cloud brokers allow 100 a second
    HALF_LIFE = 300.0  # seconds
    SETTLE = 1.0  # seconds within which further complaints are about the same excess

    def __init__(self) -> None:
        self._gap, self._slowed_at, self._next_at = 0.0, -math.inf, 0.0

    @property
    def is_on(self) -> bool:
        """Whether it still holds messages to under 1000 a second."""
        return self._eased(time.monotonic()) > 0.001

    def slow_down(self) -> None:
        """Halve the rate."""
        moment = time.monotonic()
        if moment > self._slowed_at + self.SETTLE:
            self._gap = min(max(self.SHORTEST, 2 * self._eased(moment)), self.LONGEST)
            self._slowed_at = self._next_at = moment

    def allows(self) -> bool:
        """Whether a message may go now. If so, it is counted as gone."""
        if not self._gap:
            return True
        moment = time.monotonic()
        if moment < self._next_at:
            return False
        self._next_at = max(self._next_at, moment - 0.05) + self._eased(moment)
        return True

    def _eased(self, moment: float) -> float:
        return self._gap * math.pow(0.5, (moment - self._slowed_at) / self.HALF_LIFE)


class Link:
    """Turns paho's loop itself, so that there is no second queue."""

    def __init__(self, broker: Broker, will: tuple[str, bytes]) -> None:
        self.connections = 0  # made so far; the broker published the will at the end of each
        self._broker, self._will = broker, will
        self._name = f"specvigil{secrets.token_hex(7)}"  # its own, and kept over reconnections
        self._client: Client | None = None
        self._denied: dict[str, tuple[float, str]] = {}
        self._throttle = Throttle()
        self._silent_at = -math.inf  # when the broker last left a message unanswered

    def open(self) -> None:
        """Connect, or raise an UnavailableError that says what to fix."""
        self._explained = False  # whether the broker has given a reason to hang up
        self._answers: dict[int, ReasonCode] = {}
        self._greeting: tuple[ReasonCode, Properties] | None = None
        # A new client each time: an old one would resend whatever made the broker hang up.
        self._client = client = self._broker.client(self._name)
        self._selector = selectors.DefaultSelector()
        client.will_set(*self._will, qos=1, retain=True)
        client.on_connect, client.on_disconnect = self._greeted, self._dismissed
        client.on_publish = lambda _, __, mid, reason, ___: self._answers.update({mid: reason})
        try:
            client.connect(self._broker.host, self._broker.port, KEEPALIVE)
        except OSError as error:
            raise UnavailableError(f"cannot reach {self._broker.url}: {error}. {RUNNING}") from None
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
        self.connections += 1

    def _greeted(self, _: Any, __: Any, ___: Any, reason: ReasonCode, limits: Any) -> None:
        self._greeting = (reason, limits)

    def _dismissed(self, _: Any, __: Any, ___: Any, reason: ReasonCode, ____: Any) -> None:
        if reason.value in TOO_FAST:
            self._throttle.slow_down()
            self._explained = True

    def check(self) -> None:
        """Keep the connection alive, and raise UnavailableError if it has been lost."""
        assert self._client
        try:
            self._turn(self._client)
        except ConnectionError:
            if not self._explained:
                raise UnavailableError(f"lost the connection to {self._broker.url}") from None
            self._reconnect()

    def publish(
        self,
        waiting: Messages,
        refused: dict[int, str],
        retain: bool = False,
        pause_at: float = math.inf,
    ) -> None:
        """Publish in order. After `pause_at`, no more messages are begun.

        Each leaves `waiting` when it has its answer, and any refusal's reason goes in `refused`.
        """
        while True:
            try:
                self._publish(waiting, refused, retain, pause_at)
                return
            except ConnectionError:
                explained = self._explained
                self._reconnect()
                if not explained:  # it took a new connection at once, so it objects to a message
                    raise RefusedError("the broker hangs up on it; check its size limit") from None

    def deny(self, topic: str, reason: str) -> None:
        """Refuse a topic for a while, without asking the broker."""
        self._denied[topic] = (time.monotonic() + DENIED_FOR, reason)

    def _reconnect(self) -> None:
        self.close()
        self.open()

    def _publish(
        self, waiting: Messages, refused: dict[int, str], retain: bool, pause_at: float
    ) -> None:
        client, unsent, awaited = self._client, deque(waiting), dict[int, int]()
        assert client
        until, count = time.monotonic() + TIMEOUT, len(waiting)
        while unsent or awaited:
            while unsent and len(awaited) < self._window and self._throttle.allows():
                key = unsent.popleft()
                if objection := self._foreseen_objection(*waiting[key]):
                    refused[key] = f"{waiting.pop(key)[0][:200]}: {objection}"
                else:
                    awaited[client.publish(*waiting[key], 1, retain).mid] = key
            if not (unsent or awaited):
                return
            try:
                self._turn(client, until)
            except UnavailableError:
                self._note_silence()
                raise
            finally:
                for mid in self._answers.keys() & awaited.keys():
                    if self._settle(awaited.pop(mid), self._answers.pop(mid), waiting, refused):
                        until = time.monotonic() + TIMEOUT
                    else:
                        unsent.clear()  # nothing more may overtake it
            if len(waiting) < count and time.monotonic() > pause_at:
                unsent.clear()
            elif not (unsent or awaited):
                unsent.extend(waiting)

    def _note_silence(self) -> None:
        """Some brokers drop what comes too fast. One silence alone may be any outage."""
        if time.monotonic() < self._silent_at + 2.5 * TIMEOUT or self._throttle.is_on:
            self._throttle.slow_down()
        self._silent_at = time.monotonic()

    def _settle(
        self, key: int, answer: ReasonCode, waiting: Messages, refused: dict[int, str]
    ) -> bool:
        """Take the broker's answer to a message. False if the message must be sent again."""
        if answer.value in TOO_FAST:
            self._throttle.slow_down()
            return False
        topic, _ = waiting.pop(key)
        if answer.is_failure:
            refused[key] = f"{topic}: {answer}"
            self.deny(topic, str(answer))
            self._explained = True
        return True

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
            raise UnavailableError(f"{self._broker.url} does not answer. {RUNNING}")
        unread = isinstance(link, ssl.SSLSocket) and link.pending()
        readable = link and (unread or self._selector.select(0.02 if until else 0))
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
        """Hang up with no goodbye, so that the broker publishes the will."""
        if self._client:
            self._selector.close()
            if link := self._client.socket():
                link.close()
            self._client = None
