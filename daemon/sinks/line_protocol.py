"""Records as InfluxDB lines."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import quote

from specvigil.daemon.records import Body, Record

TAGS = ("station", "instrument", "model", "point", "name", "target")
RESERVED = (*TAGS[:4], "time", "seq", "status", "reasons", "id", "model_version")
MAX_TEXT = 10_000  # characters; a string field stops at 64 KB


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """A tag or a field's name. No escape of a backslash or line end suits all versions."""
    text = re.sub(r"[\\\x00-\x1f\x7f]", lambda odd: quote(odd[0]), text)
    return re.sub(r"[,= ]", r"\\\g<0>", text)


def value_field(name: str) -> str:
    """The field that holds a model's or a sensor's value, kept clear of InfluxDB's and our own."""
    return f"value_{name}" if name in RESERVED or name.startswith("_") or not name else name


def _fields(body: Body) -> Iterator[tuple[str, object]]:
    for name, value in body.items():
        match name:
            case "values":
                yield from ((value_field(target), v) for target, v in value.items())
            case "intervals":
                for target, (low, high) in value.items():
                    yield f"{value_field(target)}_low", low
                    yield f"{value_field(target)}_high", high
            case "probabilities":
                yield from ((f"{value_field(t)}_probability", p) for t, p in value.items())
            case "diagnostics":
                yield from ((f"diagnostic_{statistic}", v) for statistic, v in value.items())
            case "reasons":
                yield name, "; ".join(value)
            case _ if name not in TAGS and name != "time":
                yield name, value


def _text(value: object) -> str | None:
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else None
    if isinstance(value, str):
        text = value[:MAX_TEXT].replace("\\", "\\\\").replace('"', '\\"')
        return '"' + text.replace("\n", " ").replace("\r", " ") + '"'
    if isinstance(value, bool):
        return "true" if value else "false"
    return f"{value}i" if isinstance(value, int) else None


def line(record: Record) -> str:
    body = record.body
    tags = "".join(f",{tag}={key(body[tag])}" for tag in TAGS if body.get(tag))
    fields = ",".join(f"{key(n)}={text}" for n, value in _fields(body) if (text := _text(value)))
    return f"{record.kind}{tags} {fields} {record.time}"
