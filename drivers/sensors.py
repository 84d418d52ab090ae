"""Named readings that other equipment publishes over MQTT."""

import math
import re
import time
from typing import Annotated, Any, NamedTuple

from paho.mqtt.client import MQTTMessage
from pydantic import Field

from specvigil.common.settings import Settings
from specvigil.drivers.broker import Broker, Subscription, Topic, payload_of
from specvigil.drivers.driver import Driver
from specvigil.spectra.jumps import StepFilter
from specvigil.spectra.spectrum import Spectrum

GAPS_KEPT = 10  # between a sensor's messages; the longest of them is its pace
OVERDUE_GAPS, OVERDUE_SECONDS = 3, 5.0  # a silence longer than both is doubted


class Sensor(Settings):
    """One reading's topic, and the checks on its values."""

    topic: Topic
    key: str | None = None  # within a JSON object
    unit: Annotated[str, Field(min_length=1)] | None = None
    max_age: Annotated[float, Field(gt=0)] = 60
    max_step: Annotated[float, Field(gt=0)] | None = None
    words: bool = False  # a qualitative factor, for a model to code


class SensorsSettings(Settings):
    """The broker, and the sensors by the names of their readings."""

    mqtt: Broker  # the station's, unless given
    sensors: Annotated[dict[str, Sensor], Field(min_length=1)]


class _Received(NamedTuple):
    value: float | str
    doubt: str | None
    moment: float  # on the monotonic clock
    gaps: tuple[float, ...]  # seconds between the latest messages


class Sensors(Driver[SensorsSettings]):
    """Listens to the sensors' topics, and gives the latest of each reading at each poll."""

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
                value = _reading(sensor, payload_of(message, sensor.key))
            except (ValueError, TypeError):
                self._latest.pop(name, None)
                self._problems[name] = f"{name}: no reading in {message.payload[:40]!r}"
                continue
            doubt = None
            if name in self._filters and isinstance(value, float):
                value = self._filters[name](value)
                doubt = self._filters[name].doubt()
            self._problems.pop(name, None)
            now, last = time.monotonic(), self._latest.get(name)
            gaps = (*last.gaps, now - last.moment)[-GAPS_KEPT:] if last else ()
            self._latest[name] = _Received(value, doubt, now, gaps)

    def _fresh(self) -> dict[str, _Received]:
        return {
            name: last
            for name, last in self._latest.copy().items()
            if time.monotonic() - last.moment <= self.settings.sensors[name].max_age
        }

    def _doubt(self, name: str, last: _Received) -> str | None:
        if last.gaps and "max_age" not in self.settings.sensors[name].model_fields_set:
            allowed = max(OVERDUE_GAPS * max(last.gaps), OVERDUE_SECONDS)
            if time.monotonic() - last.moment > allowed:
                return f"it has been silent for over {allowed:.0f} s"
        return last.doubt

    def acquire(self) -> Spectrum | None:
        assert self._subscription
        self._subscription.check()
        fresh = self._fresh()
        if not fresh:
            return None
        doubts = {name: self._doubt(name, last) for name, last in fresh.items()}
        return Spectrum(
            readings={name: last.value for name, last in fresh.items()},
            reading_doubts={name: doubt for name, doubt in doubts.items() if doubt},
        )

    def advice(self) -> str | None:
        silent = sorted(self.settings.sensors.keys() - self._fresh().keys())
        return "; ".join(self._problems.get(name, f"{name} is silent") for name in silent) or None

    def close(self) -> None:
        if self._subscription:
            self._subscription.close()
            self._subscription = None


def _reading(sensor: Sensor, value: Any) -> float | str:
    if isinstance(value, str):
        if sensor.words and 0 < len(value) <= 100:
            return str(value)
        if not re.fullmatch(r"[-+]?[0-9.]+([eE][-+]?[0-9]+)?", value):
            raise ValueError("not a number")
    if not math.isfinite(number := float(value)):
        raise ValueError("not finite")
    return number
