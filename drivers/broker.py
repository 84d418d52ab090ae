"""Connections to an MQTT broker, shared by sensors, actuators and the daemon."""

import math
import socket
import ssl
import threading
from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar, Literal

import orjson
import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import Field

from specvigil.common.server import Server
from specvigil.drivers.driver import InstrumentError

TIMEOUT = 10.0  # seconds for the broker to answer
KEEPALIVE = 15
MAX_MESSAGE = 65_536  # bytes in a reading or a confirmation
CURES = {
    "bad user name or password": "Check the user name and password",
    "not authorized": "Check the user name and password",
    "retain not supported": "The station needs retained messages. Turn them on in the broker",
    "qos not supported": "The station needs QoS 1. Allow it in the broker",
    "unsupported protocol version": 'A broker without MQTT 5 needs protocol = "3.1.1"',
    "server unavailable": "Check the broker's log",
    "server busy": "Check the broker's load",
    "quota exceeded": "Raise the broker's limit on connections",
}

Topic = Annotated[str, Field(pattern=r"^[^+#\x00-\x1f]+$", max_length=1000)]


class Broker(Server):
    """An MQTT broker's address and login."""

    ports: ClassVar = {"mqtt": 1883, "mqtts": 8883}

    # Only MQTT 5 says when it refuses a message, so the older protocol is never a fallback.
    protocol: Literal["5", "3.1.1"] = "5"

    def client(self, name: str = "") -> mqtt.Client:
        """Make an unconnected client. The broker ends any earlier session of the same name."""
        client = mqtt.Client(
            CallbackAPIVersion.VERSION2,
            name,
            protocol=mqtt.MQTTv5 if self.protocol == "5" else mqtt.MQTTv311,
            reconnect_on_failure=False,
        )
        client.connect_timeout = TIMEOUT
        client.on_socket_open = _send_at_once
        if self.username:
            client.username_pw_set(self.username, self.password())
        if self.tls:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file)
            client.tls_set_context(context)
        return client

    def refusal(self, reason: object) -> str:
        """Explain why the broker refused a connection, and what to do about it."""
        cure = CURES.get(str(reason).lower())
        if cure is None:
            cure = "Check the broker's log, and the user name and password"
            if self.protocol == "5":
                cure += '; a broker without MQTT 5 needs protocol = "3.1.1"'
        return f"{self.url} refused the connection ({reason}). {cure}."


def _send_at_once(_client: mqtt.Client, _data: object, link: Any) -> None:
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def payload_of(message: mqtt.MQTTMessage, key: str | None) -> Any:
    """Read a message's text, or the value under `key` in its JSON, or raise ValueError."""
    if len(message.payload) > MAX_MESSAGE:
        raise ValueError("too long")
    try:
        payload = bytes(message.payload)
        value = orjson.loads(payload)[key] if key else payload.decode("utf-8-sig")
    except (KeyError, TypeError) as error:
        raise ValueError(f"no key {key!r}") from error
    return value.strip().strip('"') if isinstance(value, str) else value


class Subscription:
    """Hands each message on some topics to `receive`, on a thread of its own, until closed."""

    def __init__(
        self, broker: Broker, topics: Iterable[str], receive: Callable[[mqtt.MQTTMessage], None]
    ) -> None:
        self._broker = broker
        self._topics = [(topic, 1) for topic in topics]
        self._answered = threading.Event()
        self._problem = f"{broker.url} did not answer. Check that it is an MQTT broker."
        self._client = broker.client()
        self._client.on_connect = self._connected
        self._client.on_disconnect = lambda *_: self._answered.set()
        self._client.on_subscribe = self._subscribed
        self._client.on_message = lambda _client, _data, message: receive(message)
        self._client.suppress_exceptions = True  # or one odd message ends the thread unnoticed
        try:
            self._client.connect(broker.host, broker.port, KEEPALIVE)
        except OSError as error:
            raise InstrumentError(f"cannot reach {broker.url}: {error}") from None
        self._client.loop_start()
        self._answered.wait(TIMEOUT)
        if self._problem:
            self.close()
            raise InstrumentError(self._problem)

    def _connected(
        self, client: mqtt.Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        if reason.is_failure:
            self._problem = self._broker.refusal(reason)
            self._answered.set()
        else:
            client.subscribe(self._topics)

    def _subscribed(
        self, _client: Any, _data: Any, _id: int, reasons: list[ReasonCode], _properties: Any
    ) -> None:
        refused = [t for (t, _), why in zip(self._topics, reasons, strict=True) if why.is_failure]
        self._problem = f"{self._broker.url} does not permit reading {refused}" if refused else ""
        self._answered.set()

    def publish(self, topic: str, text: str, lifetime: float) -> None:
        """Send a command. It is not retained, and under MQTT 5 not delivered after `lifetime`."""
        self.check()
        properties = None
        if self._broker.protocol == "5":
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.MessageExpiryInterval = math.ceil(lifetime)
        self._client.publish(topic, text, qos=1, properties=properties)

    def unsubscribe(self, topics: Iterable[str]) -> None:
        """Stop receiving some of the topics."""
        self._client.unsubscribe(list(topics))

    def check(self) -> None:
        """Raise InstrumentError if the connection has been lost."""
        if not self._client.is_connected():
            raise InstrumentError(f"lost the connection to {self._broker.url}")

    def close(self) -> None:
        """Disconnect, and end the thread."""
        self._client.disconnect()
        self._client.loop_stop()
