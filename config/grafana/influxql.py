"""Queries in which every name stays a name."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
SILENCE = "2m"  # four of the daemon's heartbeats


def uid(*parts: str) -> str:
    """Grafana allows 40 plain characters, which a name may not fit."""
    return "specvigil-" + hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def field(name: str) -> str:
    """Grafana reads `$` and `[[` as its own even within quotes, so a pattern spells those out."""
    if "$" in name or "[[" in name:
        return "/^" + re.sub(r"[^A-Za-z0-9]", lambda sign: rf"\x{{{ord(sign[0]):x}}}", name) + "$/"
    return _quoted(name, '"')


@dataclass(frozen=True)
class Records:
    """One measurement's rows that meet some conditions."""

    measurement: str
    conditions: tuple[str, ...] = ()

    def where(self, **equal: str) -> "Records":
        more = (field(key) + " = " + _quoted(value, "'") for key, value in equal.items())
        return Records(self.measurement, (*self.conditions, *more))

    def select(self, what: str, *by: str, when: str = "$timeFilter", step: str = "") -> str:
        groups = [f"time({step})"] * bool(step) + [field(tag) for tag in by]
        conditions = " AND ".join((*self.conditions, when))
        query = f"SELECT {what} FROM {field(self.measurement)} WHERE {conditions}"
        return f"{query} GROUP BY {', '.join(groups)}" if groups else query

    def over_time(self, what: str, *by: str) -> str:
        """Stretches without records are null, so that they can be drawn as gaps."""
        return self.select(what, *by, step="$__interval") + " fill(null)"

    def latest(self, what: str, *by: str, within: str = SILENCE) -> str:
        """Whatever the dashboard's range, so that an old row is never shown as the present."""
        return self.select(what, *by, when=f"time > now() - {within}")

    def listed(self, what: str) -> str:
        return self.select(what) + " ORDER BY time DESC LIMIT 200"


def target(query: str, alias: str = "", form: str = "time_series") -> Json:
    return {"rawQuery": True, "query": query, "resultFormat": form, "alias": alias}
