"""Finds an output by its kind in the station file."""

from importlib.util import find_spec
from typing import Any

from specvigil.common.errors import InputError
from specvigil.common.plugins import find_plugin
from specvigil.daemon.outputs.output import LiveOutput, Output, Sink

GROUP = "specvigil.outputs"
BUILT_IN = {
    "influx": "specvigil.daemon.outputs.influx.sink:InfluxSink",
    "modbus": "specvigil.daemon.outputs.modbus.server:ModbusOutput",
    "mqtt": "specvigil.daemon.outputs.mqtt.sink:MqttSink",
    "notify": "specvigil.daemon.outputs.notify.sink:NotifySink",
    "opcua": "specvigil.daemon.outputs.opcua.server:OpcUaOutput",
}
OPTIONAL_LIBRARIES = {"notify": "apprise", "opcua": "asyncua"}


def find_output(kind: str) -> type[Output[Any]]:
    """A built-in output, or one that another package offers in the entry-point group."""
    if kind in OPTIONAL_LIBRARIES and not find_spec(OPTIONAL_LIBRARIES[kind]):
        raise InputError(f"the output {kind!r} needs an extra: pip install 'specvigil[plant]'")
    output = find_plugin("output", kind, BUILT_IN, GROUP, Output)  # type: ignore[type-abstract]
    if not issubclass(output, Sink | LiveOutput):
        raise InputError(f"the output {kind!r} must be a subclass of Sink or LiveOutput")
    return output
