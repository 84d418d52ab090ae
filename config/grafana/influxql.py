"""Builds InfluxQL queries, with every name quoted."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
SILENCE = "2m"  # four of the daemon's heartbeats


def uid(*parts: str) -> str:
    """Make an identifier from names, within the 40 plain characters that Grafana allows."""
    return "specvigil-" + hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def is_plain(name: str) -> bool:
    """Whether a name can stand in quotes. Grafana reads `$` and `[[` as its own even there."""
    return "$" not in name and "[[" not in name


def field(name: str) -> str:
    """A field's name in a query: in quotes, or else as a pattern that spells it out."""
    if not is_plain(name):
        return "/^" + re.sub(r"[^A-Za-z0-9]", lambda sign: rf"\x{{{ord(sign[0]):x}}}", name) + "$/"
    return _quoted(name, '"')


@dataclass(frozen=True)
class Records:
    """One measurement's rows that meet some conditions."""

    measurement: str
    conditions: tuple[str, ...] = ()

    def where(self, **equal: str) -> "Records":
        """Those rows whose tags or fields have these values."""
        return self.meeting(*(field(k) + " = " + _quoted(v, "'") for k, v in equal.items()))

    def meeting(self, *conditions: str) -> "Records":
        """Those rows that meet some more conditions."""
        return Records(self.measurement, (*self.conditions, *conditions))

    def select(self, what: str, *by: str, when: str = "$timeFilter", step: str = "") -> str:
        """Make a query, grouped by the tags in `by` and by any time `step`."""
        groups = [field(tag) for tag in by]
        if step:
            groups.insert(0, f"time({step})")
        conditions = " AND ".join((*self.conditions, when))
        query = f"SELECT {what} FROM {field(self.measurement)} WHERE {conditions}"
        return f"{query} GROUP BY {', '.join(groups)}" if groups else query

    def over_time(self, what: str, *by: str) -> str:
        """Make a query for a chart. Stretches without records are null, and are drawn as gaps."""
        return self.select(what, *by, step="$__interval") + " fill(null)"

    def latest(self, what: str, *by: str, within: str = SILENCE) -> str:
        """Make a query of recent rows alone, so that an old row is never shown as the present."""
        return self.select(what, *by, when=f"time > now() - {within}")

    def listed(self, what: str) -> str:
        """Make a query of the newest rows in the dashboard's range."""
        return self.select(what) + " ORDER BY time DESC LIMIT 200"


def target(query: str, alias: str = "", form: str = "time_series") -> Json:
    """A query as a panel holds it."""
    return {"rawQuery": True, "query": query, "resultFormat": form, "alias": alias}
