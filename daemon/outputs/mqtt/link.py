"""Publishes messages in order until each has its answer, whatever limits the broker sets."""

import math
import secrets
import time
from collections import deque

from specvigil.daemon.outputs.mqtt.session import FIRST_FAILURE, TOO_LARGE, Session, describe
from specvigil.daemon.outputs.output import RUNNING, RefusedError, UnavailableError
from specvigil.drivers.broker import TIMEOUT, Broker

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
    """The way to one broker, over one session after another. It keeps no queue of its own."""

    def __init__(self, broker: Broker, will: tuple[str, bytes]) -> None:
        self.connections = 0  # made so far; the broker published the will at the end of each
        self._broker, self._will = broker, will
        self._name = f"specvigil{secrets.token_hex(7)}"  # its own, and kept over reconnections
        self._session: Session | None = None
        self._denied: dict[str, tuple[float, str]] = {}
        self._too_large = (0.0, 0)  # until when a payload of this size is not tried again
        self._throttle = Throttle()
        self._silent_at = -math.inf  # when the broker last left a message unanswered

    def open(self) -> None:
        """Connect, or raise an UnavailableError that says what to fix."""
        self._explained = False  # whether the broker has given a reason to hang up
        self._session = Session(self._broker, self._name, self._will)
        self.connections += 1

    def check(self) -> None:
        """Keep the connection alive, and raise UnavailableError if it has been lost."""
        assert self._session
        try:
            self._session.exchange()
        except ConnectionError:
            if not self._is_explained():
                raise UnavailableError(f"lost the connection to {self._broker.url}") from None
            self._reconnect()

    def _is_explained(self) -> bool:
        """Whether the broker has said why it hung up."""
        if self._session and self._session.dismissal in TOO_FAST:
            self._throttle.slow_down()
            return True
        return self._explained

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
                explained = self._is_explained()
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
        session, unsent, awaited = self._session, deque(waiting), dict[int, int]()
        assert session
        until, count = time.monotonic() + TIMEOUT, len(waiting)
        while unsent or awaited:
            while unsent and len(awaited) < session.window and self._throttle.allows():
                key = unsent.popleft()
                topic, payload = waiting[key]
                denial = self._denial(topic, payload)
                if not denial and (number := session.publish(topic, payload, retain)):
                    awaited[number] = key
                else:
                    refused[key] = f"{topic[:200]}: {denial or describe(TOO_LARGE)}"
                    del waiting[key]
            try:
                session.exchange(0.02 if unsent or awaited else 0)
            finally:
                answers, session.answers = session.answers, []
                for number, code in answers:
                    if code in TOO_FAST:
                        self._throttle.slow_down()
                        awaited.pop(number, None)
                        unsent.clear()  # it goes again, and nothing more may overtake it
                    elif number in awaited:
                        message = waiting.pop(key := awaited.pop(number))
                        if code >= FIRST_FAILURE:
                            refused[key] = self._note_refusal(*message, code)
            moment = time.monotonic()
            if answers:
                until = moment + TIMEOUT
            elif moment > until:
                raise self._silence()
            if len(waiting) < count and moment > pause_at:
                unsent.clear()
            elif not (unsent or awaited):
                unsent.extend(waiting)

    def _note_refusal(self, topic: str, payload: bytes, code: int) -> str:
        """Remember a refusal, so as not to provoke it again at once, and put it in words."""
        self._explained = True
        if code == TOO_LARGE:
            self._too_large = (time.monotonic() + DENIED_FOR, len(payload))
        else:
            self.deny(topic, describe(code))
        return f"{topic}: {describe(code)}"

    def _denial(self, topic: str, payload: bytes) -> str | None:
        moment, (until, size) = time.monotonic(), self._too_large
        if moment < until and len(payload) >= size:
            return describe(TOO_LARGE)
        until, reason = self._denied.get(topic, (0, ""))
        return reason if moment < until else None

    def _silence(self) -> UnavailableError:
        """Make the error for no answer. If it recurs, slow down: some brokers drop what is fast."""
        if time.monotonic() < self._silent_at + 2.5 * TIMEOUT or self._throttle.is_on:
            self._throttle.slow_down()
        self._silent_at = time.monotonic()
        return UnavailableError(f"{self._broker.url} does not answer. {RUNNING}")

    def close(self) -> None:
        """End the session, if there is one."""
        if self._session:
            self._session.close()
            self._session = None
