"""How an event is written down: as a record of the journal, with its time and its JSON."""

import json
import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote

import orjson

Body = dict[str, Any]
Series = tuple[str, str, str]  # a kind, an instrument and a subject: each has one present value
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Record(NamedTuple):
    """An event as the journal keeps it, and as a sink receives it."""

    position: int  # in the journal; 0 for a record of the present
    time: int  # nanoseconds since 1970
    kind: str  # the first part of an event's series, such as "result" or "alarm"
    instrument: str
    subject: str  # such as the model and the point, each after a slash: "/gas/inlet"
    json: bytes

    @property
    def body(self) -> Body:
        """The JSON, parsed."""
        body: Body = orjson.loads(self.json)
        return body

    @property
    def series(self) -> Series:
        """What the record is the next one of."""
        return self.kind, self.instrument, self.subject


@lru_cache(maxsize=4096)
def subject(*names: str | None) -> str:
    """Join names into a record's subject. Each stays one level, whatever characters it holds."""
    return "".join(
        "/" + re.sub(r"[^\w .,:;=()-]", lambda odd: quote(odd[0], safe=""), name)
        for name in names
        if name
    )


def now() -> datetime:
    """The time of day, in UTC."""
    return datetime.now(UTC)


def stamp(time: datetime) -> str:
    """A time as records state it: in UTC, to the microsecond."""
    return time.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def local_time(time: datetime) -> str:
    """A time for people, in this computer's zone."""
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def nanoseconds(time: datetime) -> int:
    """A time as nanoseconds since 1970."""
    return (time - EPOCH) // timedelta(microseconds=1) * 1000


def from_nanoseconds(time: int) -> datetime:
    """The time that lies some nanoseconds after 1970."""
    return EPOCH + timedelta(microseconds=time // 1000)


def describe_error(error: BaseException) -> str:
    """An error's type and message. Its repr can quote a whole request, with its secrets."""
    return f"{type(error).__name__}: {error}"


def to_json(body: object) -> bytes:
    """Encode as JSON, even if a message quotes a file name that is not valid text."""
    try:
        return orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:
        text = json.dumps(body, ensure_ascii=False, default=str).encode(errors="replace")
        return orjson.dumps(json.loads(text))
