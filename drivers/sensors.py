"""Named readings that other equipment publishes over MQTT."""

import math
import re
import time
from typing import Annotated, NamedTuple

import orjson
from paho.mqtt.client import MQTTMessage
from pydantic import Field

from specvigil.common.settings import Settings
from specvigil.drivers.broker import Broker, Subscription
from specvigil.drivers.driver import Driver
from specvigil.spectra.jumps import StepFilter
from specvigil.spectra.spectrum import Spectrum

MAX_MESSAGE = 65_536  # bytes


class Sensor(Settings):
    topic: Annotated[str, Field(pattern=r"^[^+#\x00-\x1f]+$", max_length=1000)]
    key: str | None = None  # within a JSON object
    unit: Annotated[str, Field(min_length=1)] | None = None
    max_age: Annotated[float, Field(gt=0)] = 60
    max_step: Annotated[float, Field(gt=0)] | None = None
    words: bool = False  # a qualitative factor, for a model to code


class SensorsSettings(Settings):
    mqtt: Broker  # the station's, unless given
    sensors: Annotated[dict[str, Sensor], Field(min_length=1)]


class _Received(NamedTuple):
    value: float | str
    doubt: str | None
    expires: float  # on the monotonic clock


class Sensors(Driver[SensorsSettings]):
    schema = SensorsSettings
    _subscription: Subscription | None = None

    @classmethod
    def readings(cls, settings: SensorsSettings) -> list[str]:
        return list(settings.sensors)

    @classmethod
    def units(cls, settings: SensorsSettings) -> dict[str, str]:
        return {name: sensor.unit for name, sensor in settings.sensors.items() if sensor.unit}

    @classmethod
    def names_samples(cls, settings: SensorsSettings) -> bool:
        return False

    def open(self) -> str:
        sensors = self.settings.sensors
        self._latest: dict[str, _Received] = {}
        self._problems: dict[str, str] = {}
        self._filters = {name: StepFilter(s.max_step) for name, s in sensors.items() if s.max_step}
        topics = {sensor.topic for sensor in sensors.values()}
        self._subscription = Subscription(self.settings.mqtt, topics, self._receive)
        return f"listening to {len(topics)} topics on {self.settings.mqtt.url}"

    def _receive(self, message: MQTTMessage) -> None:
        if message.retain:  # of unknown age: its sensor may have died long ago
            return
        for name, sensor in self.settings.sensors.items():
            if sensor.topic != message.topic:
                continue
            try:
                value = _reading(sensor, bytes(message.payload))
            except (ValueError, KeyError, TypeError):
                self._latest.pop(name, None)
                self._problems[name] = f"{name}: no reading in {message.payload[:40]!r}"
                continue
            doubt = None
            if name in self._filters and isinstance(value, float):
                value = self._filters[name](value)
                doubt = self._filters[name].doubt(name)
            self._problems.pop(name, None)
            self._latest[name] = _Received(value, doubt, time.monotonic() + sensor.max_age)

    def _fresh(self) -> dict[str, _Received]:
        latest = self._latest.copy()
        return {name: last for name, last in latest.items() if time.monotonic() <= last.expires}

    def acquire(self) -> Spectrum | None:
        assert self._subscription
        self._subscription.check()
        fresh = self._fresh()
        if not fresh:
            return None
        return Spectrum(
            readings={name: last.value for name, last in fresh.items()},
            reading_doubts={name: last.doubt for name, last in fresh.items() if last.doubt},
        )

    def advice(self) -> str | None:
        silent = sorted(self.settings.sensors.keys() - self._fresh().keys())
        return "; ".join(self._problems.get(name, f"{name} is silent") for name in silent) or None

    def close(self) -> None:
        if self._subscription:
            self._subscription.close()
            self._subscription = None


def _reading(sensor: Sensor, payload: bytes) -> float | str:
    if len(payload) > MAX_MESSAGE:
        raise ValueError("too long")
    value = orjson.loads(payload)[sensor.key] if sensor.key else payload.decode("utf-8-sig")
    if isinstance(value, str):
        value = value.strip().strip('"')
        if sensor.words and 0 < len(value) <= 100:
            return str(value)
        if not re.fullmatch(r"[-+]?[0-9.]+([eE][-+]?[0-9]+)?", value):
            raise ValueError("not a number")
    if not math.isfinite(number := float(value)):
        raise ValueError("not finite")
    return number
