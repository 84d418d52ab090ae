"""Records as InfluxDB lines."""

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


@lru_cache(maxsize=4096)
def _tags(*values: str | None) -> str:
    return "".join(f",{tag}={key(value)}" for tag, value in zip(TAGS, values, strict=True) if value)


@lru_cache(maxsize=1024)  # most text is as it was in the last record
def _text_field(name: str, value: str) -> str:
    text = value[:MAX_TEXT].replace("\\", "\\\\").replace('"', '\\"')
    return f'{key(name)}="' + text.replace("\n", " ").replace("\r", " ") + '"'


def _reading_fields(body: Body) -> Body:
    """Give a reading's fields, with any text in a field of its own that ends in `_text`.

    A field keeps its first type, and a sensor may send `ERR` in the place of a number.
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
    fields = []
    flat = _reading_fields(body) if record.kind == "reading" else fields_of(body)
    for name, value in flat.items():
        if type(value) is float:  # which is finite, as it has come from JSON
            fields.append(f"{key(name)}={value!r}")
        elif name in NOT_FIELDS:
            continue
        elif isinstance(value, str):
            fields.append(_text_field(name, value))
        elif isinstance(value, bool):
            fields.append(f"{key(name)}={'true' if value else 'false'}")
        elif isinstance(value, int):
            fields.append(f"{key(name)}={value}i")
    return f"{record.kind}{_tags(*map(body.get, TAGS))} {','.join(fields)} {record.time}"
