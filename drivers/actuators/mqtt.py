"""A valve or positioner that takes commands, and confirms them, over MQTT."""

import threading
from typing import Self

from paho.mqtt.client import MQTTMessage
from pydantic import Field, field_validator, model_validator

from specvigil.drivers.actuators.actuator import Actuator, InstrumentError, Settings
from specvigil.drivers.broker import TIMEOUT, Broker, Subscription, Topic, payload_of


class MqttSettings(Settings):
    """The two topics, and the text that stands for each position on both."""

    mqtt: Broker  # the station's, unless given
    command_topic: Topic
    confirmation_topic: Topic
    positions: dict[str, str] = Field(min_length=1)
    key: str | None = None  # where a confirmation is a JSON object
    move_timeout: float = Field(30, gt=0)

    @field_validator("positions", mode="before")
    @classmethod
    def _names_as_their_own_text(cls, positions: object) -> object:
        if isinstance(positions, list) and all(isinstance(name, str) for name in positions):
            return {name: name for name in positions}
        return positions

    @model_validator(mode="after")
    def _two_topics(self) -> Self:
        if self.command_topic == self.confirmation_topic:
            raise ValueError("a command would confirm itself. Give confirmation_topic its own name")
        return self


class MqttActuator(Actuator[MqttSettings]):
    """Publishes a position, and waits until the device publishes the same one."""

    schema = MqttSettings
    _subscription: Subscription | None = None

    @classmethod
    def positions(cls, settings: MqttSettings) -> list[str]:
        return list(settings.positions)

    @property
    def deadline(self) -> float:
        return self.settings.move_timeout + 3 * TIMEOUT

    def open(self) -> str:
        settings = self.settings
        self.close()
        self._changed = threading.Condition()
        self._reported: str | None = None
        topics = [settings.confirmation_topic]
        self._subscription = Subscription(settings.mqtt, topics, self._receive)
        return f"listening to {settings.confirmation_topic} on {settings.mqtt.url}"

    def move(self, position: str) -> None:
        self.check_position(position)
        assert self._subscription
        settings = self.settings
        text = settings.positions[position]
        with self._changed:
            self._reported = None
        self._subscription.publish(settings.command_topic, text, settings.move_timeout)
        with self._changed:
            if self._changed.wait_for(lambda: self._reported == text, settings.move_timeout):
                return
            heard = "nothing" if self._reported is None else repr(self._reported[:40])
        self._subscription.check()
        raise InstrumentError(
            f"{position!r} was not confirmed in {settings.move_timeout:g} s: {heard} came on "
            f"{settings.confirmation_topic}. Check the device, and that the broker permits "
            f"writing to {settings.command_topic}"
        )

    def close(self) -> None:
        if self._subscription:
            self._subscription.close()
            self._subscription = None

    def _receive(self, message: MQTTMessage) -> None:
        if message.retain:  # the broker's memory of an earlier move, not the device's word
            return
        try:
            reported = str(payload_of(message, self.settings.key))
        except ValueError:
            reported = message.payload[:40].decode(errors="replace")
        with self._changed:
            self._reported = reported
            self._changed.notify_all()
