"""Listens to a station's own topics: for what the broker retains, and for a second daemon."""

import secrets
import socket
import threading
import time
from contextlib import suppress

from paho.mqtt.client import MQTTMessage
from pydantic import BaseModel, ValidationError

from specvigil.config.station import DAEMON
from specvigil.daemon.outputs.mqtt import topics
from specvigil.drivers.broker import Broker, Subscription
from specvigil.drivers.driver import InstrumentError

ANSWER = 0.5  # seconds to wait for the retained messages, and again for another daemon's claim
ONLINE, OFFLINE = b'{"state":"online"}', b'{"state":"offline"}'


class Claim(BaseModel):
    """What a daemon says of itself when it connects, or when another of its name does."""

    process: str
    computer: str
    started: float  # seconds since 1970
    has_published: bool = False
    is_answer: bool = False

    def precedes(self, other: "Claim") -> bool:
        """Whether this daemon has the better right to the name: it was there first."""
        ranks = [(not each.has_published, each.started, each.process) for each in (self, other)]
        return ranks[0] < ranks[1]


THIS_PROCESS = Claim(
    process=secrets.token_hex(8), computer=socket.gethostname(), started=time.time()
)


class Watch:
    """Listens on a connection of its own, so that a login which may only publish still works."""

    def __init__(self, broker: Broker, station: str) -> None:
        self.claim = THIS_PROCESS.model_copy()
        self.retained: dict[str, bytes] = {}  # what the broker held when the watch was opened
        self.rival: Claim | None = None  # another daemon of this name
        self.rival_heard_at = 0.0
        self.called_offline = False  # by the will of some other connection
        self._broker, self._everything = broker, f"{topics.prefix(station, '+')}/#"
        self._claim_topic = f"{topics.prefix(station, DAEMON)}/claim"
        self._state_topic = topics.state_topic(station)
        self._subscription: Subscription | None = None
        self._echoed, self._answered = threading.Event(), threading.Event()

    def open(self) -> None:
        """Collect the retained messages and claim the name, as far as the broker allows."""
        self.retained, self.rival = {}, None
        self._echoed.clear()
        self._answered.clear()
        with suppress(InstrumentError):
            filters = [self._everything, self._claim_topic, self._state_topic]
            self._subscription = Subscription(self._broker, filters, self._receive)
            self._send(self.claim)
            self._echoed.wait(ANSWER)  # it queues behind the retained messages
            if self.retained.get(self._state_topic) == ONLINE:
                self._answered.wait(ANSWER)
            self._subscription.unsubscribe([self._everything])

    def _send(self, claim: Claim) -> None:
        if subscription := self._subscription:
            subscription.publish(self._claim_topic, claim.model_dump_json(), lifetime=10)

    def _receive(self, message: MQTTMessage) -> None:
        if message.retain:
            self.retained[message.topic] = bytes(message.payload)
        elif message.topic == self._state_topic:
            self.called_offline = message.payload == OFFLINE
        elif message.topic == self._claim_topic:
            with suppress(ValidationError):
                self._hear(Claim.model_validate_json(message.payload))

    def _hear(self, claim: Claim) -> None:
        if claim.process == self.claim.process:
            self._echoed.set()
            return
        self.rival, self.rival_heard_at = claim, time.monotonic()
        self._answered.set()
        if not claim.is_answer:
            self._send(self.claim.model_copy(update={"is_answer": True}))

    def close(self) -> bool:
        """Stop listening. False if it was not."""
        subscription, self._subscription = self._subscription, None
        if subscription:
            subscription.close()
        return subscription is not None
