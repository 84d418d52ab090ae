"""MQTT topics. Each starts `specvigil/<station>/<instrument>/`."""

from specvigil.config.station import DAEMON
from specvigil.daemon.records import Record, Series

# Each record goes out twice: in order in a stream, and retained as the present.
# These kinds have topics of their own. The others' streams are under `event/`.
LATEST = {
    "result": "latest",
    "shadow": "latest-shadow",
    "reading": "latest-reading",
    "nonprocess": "latest-nonprocess",
}
# The levels after the instrument under which the daemon retains messages, and nobody else should.
RETAINED = {
    *LATEST.values(), "stage", "alarm", "health", "purge", "maintenance", "check", "run",
    "counts", "delivered",
}  # fmt: skip


def prefix(station: str, instrument: str) -> str:
    """The start of all of an instrument's topics."""
    return f"specvigil/{station}/{instrument}"


def stream_topic(station: str, record: Record) -> str:
    """The topic on which a record is published in its turn."""
    kind = record.kind if record.kind in LATEST else f"event/{record.kind}"
    return f"{prefix(station, record.instrument)}/{kind}{record.subject}"


def retained_topic(station: str, series: Series) -> str:
    """The topic that holds the present of a series."""
    kind, instrument, subject = series
    return f"{prefix(station, instrument)}/{LATEST.get(kind, kind)}{subject}"


def state_topic(station: str) -> str:
    """The topic that says whether the daemon is online."""
    return f"{prefix(station, DAEMON)}/state"


def delivered_topic(station: str, instrument: str) -> str:
    """The topic of the note of which of an instrument's files the broker has had results of."""
    return f"{prefix(station, DAEMON)}/delivered/{instrument}"


def is_retained(topic: str) -> bool:
    """Whether one of a station's topics is of a kind that its daemon retains."""
    return not RETAINED.isdisjoint(topic.split("/")[3:4])
