"""MQTT topics. Each starts `specvigil/<station>/<instrument>/`."""

import re
from functools import lru_cache
from urllib.parse import quote

from specvigil.daemon.records import Record

# An event goes out twice: in order under `event/`, and retained as the present state.
STREAMS = {"result": "result", "shadow": "shadow", "reading": "reading"}
LATEST = {"result": "latest", "shadow": "latest-shadow", "reading": "latest-reading"}


@lru_cache(maxsize=4096)
def level(text: str) -> str:
    """A point named in a data file stays one topic level, whatever it holds."""
    return "/" + re.sub(r"[^\w .,:;=()-]", lambda odd: quote(odd[0], safe=""), text)


def prefix(station: str, instrument: str) -> str:
    return f"specvigil/{station}/{instrument}"


def topic(station: str, record: Record) -> str:
    if record.position:
        kind = STREAMS.get(record.kind) or f"event/{record.kind}"
    else:
        kind = LATEST.get(record.kind, record.kind)
    return f"{prefix(station, record.instrument)}/{kind}{record.subject}"
