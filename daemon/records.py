"""What the daemon has to say: results, readings, events and its own state."""

import json
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from specvigil.common.errors import InputError
from specvigil.spectra.samples import iso_time

Body = dict[str, Any]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
RESERVED = frozenset(
    [
        "station",
        "instrument",
        "model",
        "point",
        "name",
        "target",
        "time",
        "seq",
        "status",
        "reasons",
        "id",
        "model_version",
        "shadow",
        "simulated",
    ]
)
ENDINGS = {"values": "", "probabilities": "_probability", "live": "_live"}
NESTED = frozenset([*ENDINGS, "intervals", "diagnostics", "reasons"])


class Record(NamedTuple):
    position: int  # in the journal; 0 for a retained message, which is not journalled
    time: int  # nanoseconds since 1970
    kind: str  # result, shadow, reading, stage, alarm, health, purge, counts or audit
    instrument: str
    subject: str  # the topic levels after the kind, each with its slash: "/gas/inlet"
    json: bytes

    @property
    def body(self) -> Body:
        body: Body = orjson.loads(self.json)
        return body


def now() -> datetime:
    return datetime.now(UTC)


def stamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def nanoseconds(time: datetime) -> int:
    return (time - EPOCH) // timedelta(microseconds=1) * 1000


def from_nanoseconds(time: int) -> datetime:
    return EPOCH + timedelta(microseconds=time // 1000)


def printable(text: str | None) -> str | None:
    """A file's name can hold bytes that are not text."""
    return str(text).encode(errors="backslashreplace").decode() if text else None


def described(error: BaseException) -> str:
    """Not its repr, which can quote a whole request, with its secrets."""
    return f"{type(error).__name__}: {error}"


def to_json(body: object) -> bytes:
    try:
        return orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:  # a message that quotes such a name
        text = json.dumps(body, ensure_ascii=False, default=str).encode(errors="replace")
        return orjson.dumps(json.loads(text))


@lru_cache(maxsize=4096)
def value_field(name: str, ending: str = "") -> str:
    """The field that holds a model's or a sensor's value, kept clear of InfluxDB's and our own."""
    taken = name in RESERVED or name.startswith("_") or not name
    return f"value_{name}{ending}" if taken else name + ending


def flattened(body: Body) -> Body:
    """A record as InfluxDB's fields, or as a table's columns."""
    fields = {}
    for name, value in body.items():
        if name not in NESTED:
            fields[name] = value
        elif name in ENDINGS:
            for target, each in value.items():
                fields[value_field(target, ENDINGS[name])] = each
        elif name == "intervals":
            for target, ends in value.items():
                fields[value_field(target, "_low")], fields[value_field(target, "_high")] = ends
        elif name == "diagnostics":
            for statistic, each in value.items():
                fields[f"diagnostic_{statistic}"] = each
        else:
            fields[name] = "; ".join(value)
    return fields


def parse_time(text: str, place: str) -> datetime:
    time = iso_time(text.strip())
    if time is None:
        raise InputError(f"{place}: {text!r} is not a clear time. Write it as 2027-03-01T14:30")
    return time


def listed(values: Body) -> str:
    return ", ".join(f"{n} {v if isinstance(v, str) else f'{v:.6g}'}" for n, v in values.items())
