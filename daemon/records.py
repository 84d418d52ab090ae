"""What the daemon has to say: results, readings, events and its own state."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import orjson

Body = dict[str, Any]
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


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


def to_json(body: object) -> bytes:
    try:
        return orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:  # a message that quotes such a name
        text = json.dumps(body, ensure_ascii=False, default=str).encode(errors="replace")
        return orjson.dumps(json.loads(text))
