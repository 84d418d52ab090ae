"""Records as InfluxDB lines."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote

from specvigil.daemon.outputs.fields import TAGS, fields_of, value_fields
from specvigil.daemon.records import Body, Record

NOT_FIELDS = frozenset((*TAGS, "time"))
MAX_TEXT = 10_000  # characters; a string field stops at 64 KB


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """Escape a tag or a field's name. No escape of a backslash or line end suits all versions."""
    text = re.sub(r"[\\\x00-\x1f\x7f]", lambda odd: quote(odd[0]), text)
    return re.sub(r"[,= ]", r"\\\g<0>", text)


def _text(value: object) -> str | None:
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else None
    if isinstance(value, str):
        text = value[:MAX_TEXT].replace("\\", "\\\\").replace('"', '\\"')
        return '"' + text.replace("\n", " ").replace("\r", " ") + '"'
    if isinstance(value, bool):
        return "true" if value else "false"
    return f"{value}i" if isinstance(value, int) else None


def _reading_fields(body: Body) -> Body:
    """A field keeps its first type, and a sensor may send `ERR` in the place of a number.

    So a reading's own field takes only numbers, and its text goes to one that ends in `_text`.
    """
    fields, names = fields_of(body), value_fields(body.get("statuses") or body["values"])
    for name, value in body["values"].items():
        field = names[name].value
        if isinstance(value, str):
            del fields[field]
            field += "_text"
            while field in fields or field in names:
                field += "_"
        fields[field] = value if isinstance(value, str | None) else float(value)
    return fields


def lines_of(records: Iterable[Record]) -> bytes:
    """Records as the body of a write."""
    return "\n".join(map(line, records)).encode()


def line(record: Record) -> str:
    """A record as one point, in the measurement that its kind names."""
    body = record.body
    tags = "".join(f",{tag}={key(body[tag])}" for tag in TAGS if body.get(tag))
    flat = _reading_fields(body) if record.kind == "reading" else fields_of(body)
    fields = ",".join(
        [
            f"{key(name)}={text}"
            for name, value in flat.items()
            if name not in NOT_FIELDS and (text := _text(value))
        ]
    )
    return f"{record.kind}{tags} {fields} {record.time}"
