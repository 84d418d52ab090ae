"""Finds an actuator by its name in the station file."""

from typing import Any

from specvigil.common.plugins import find_plugin
from specvigil.drivers.actuators.actuator import Actuator

GROUP = "specvigil.actuators"

BUILT_IN = {
    "modbus": "specvigil.drivers.actuators.modbus:ModbusCoils",
    "mqtt": "specvigil.drivers.actuators.mqtt:MqttActuator",
}


def find_actuator(name: str) -> type[Actuator[Any]]:
    """Import a built-in actuator, or one that another package offers in the entry-point group."""
    return find_plugin("actuator", name, BUILT_IN, GROUP, Actuator)  # type: ignore[type-abstract]
