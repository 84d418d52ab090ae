"""The sinks that a station asks for."""

from specvigil.config.station import Station
from specvigil.daemon.present import Present
from specvigil.daemon.sinks.mqtt import MqttSink
from specvigil.daemon.sinks.sink import Sink


def sinks_of(station: Station, present: Present) -> list[Sink]:
    sinks: list[Sink] = []
    if station.mqtt:
        sinks.append(MqttSink(station.mqtt, station.station.name, present))
    if station.influx:
        from specvigil.daemon.sinks.influx import InfluxSink  # slow to import

        sinks.append(InfluxSink(station.influx))
    return sinks
