"""The sinks that a station asks for."""

from specvigil.config.station import Station
from specvigil.daemon.outputs.mqtt.sink import MqttSink
from specvigil.daemon.outputs.output import Sink
from specvigil.daemon.present import Present


def sinks_of(station: Station, present: Present) -> list[Sink]:
    sinks: list[Sink] = []
    if station.mqtt:
        sinks.append(MqttSink(station.mqtt, station.station.name, present))
    if station.influx:
        from specvigil.daemon.outputs.influx.sink import InfluxSink  # slow to import

        sinks.append(InfluxSink(station.influx))
    return sinks
