"""Records as InfluxDB lines."""

import math
import re
from functools import lru_cache
from urllib.parse import quote

from specvigil.daemon.outputs.fields import TAGS, fields_of
from specvigil.daemon.records import Record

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


def line(record: Record) -> str:
    """A record as one point, in the measurement that its kind names."""
    body = record.body
    tags = "".join(f",{tag}={key(body[tag])}" for tag in TAGS if body.get(tag))
    fields = ",".join(
        [
            f"{key(name)}={text}"
            for name, value in fields_of(body).items()
            if name not in NOT_FIELDS and (text := _text(value))
        ]
    )
    return f"{record.kind}{tags} {fields} {record.time}"
