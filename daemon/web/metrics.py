"""The station in Prometheus's text format."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from specvigil.daemon.records import Body

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
STATUSES = ("good", "uncertain", "bad")
HELP = {
    "moving": "1 while the pipeline moves",
    "health": "NAMUR NE 107: 0 normal, 1 failure, 2 function check, 3 out of specification, "
    "4 maintenance required",
    "value": "The latest value. Absent when it is bad or no longer current",
    "class": "1 for the latest class. Absent when it is bad or no longer current",
    "result_status": "Of the latest result: 0 good, 1 uncertain, 2 bad",
    "result_timestamp_seconds": "When the latest result was measured",
    "diagnostic": "A diagnostic over its limit, so that 1 is the limit",
    "alarm": "1 while an alarm is active and not shelved",
    "journal_bytes": "The size of the journal",
    "sink_connected": "1 while the server takes records",
    "sink_backlog": "Records that wait for the server",
    "sink_rejected": "Records that the server refuses, which are kept",
}
Sample = tuple[str, Body, float]


def _samples(status: Body) -> Iterator[Sample]:
    yield "moving", {}, status["moving"]
    for name, instrument in status["instruments"].items():
        if health := instrument["health"]:
            yield "health", {"instrument": name}, health["code"]
        for latest in (*instrument["results"], *instrument["readings"]):
            yield from _latest(latest)
    for alarm in status["alarms"]:
        labels = {key: alarm[key] for key in ("instrument", "name", "point", "priority")}
        yield "alarm", labels, alarm["alarming"]
    for name, count in status["counts"].items():
        sink, _, measure = name.partition("_")
        if f"sink_{measure}" in HELP:
            yield f"sink_{measure}", {"sink": sink}, count
        else:
            yield name if name in HELP else f"{name}_total", {}, count


def _latest(latest: Body) -> Iterator[Sample]:
    source = {key: latest.get(key) for key in ("instrument", "model", "point")}
    yield "result_status", source, STATUSES.index(latest["status"])
    yield "result_timestamp_seconds", source, datetime.fromisoformat(latest["time"]).timestamp()
    if not latest["current"]:
        return
    for name, value in latest["values"].items():
        labels = source | {"name": name, "status": latest["status"]}
        if isinstance(value, str):
            yield "class", labels | {"class": value}, 1
        else:
            yield "value", labels, value
    for name, share in latest.get("diagnostics", {}).items():
        yield "diagnostic", source | {"name": name}, share


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'


def exposition(status: Body) -> str:
    families = defaultdict(list)
    for name, labels, value in _samples(status):
        labels = {"station": status["station"]} | labels
        pairs = ",".join(f"{key}={_quoted(text)}" for key, text in labels.items() if text)
        if value is not None:
            families[name].append(f"specvigil_{name}{{{pairs}}} {float(value)!r}\n")
    return "".join(
        f"# HELP specvigil_{name} {HELP.get(name, name.replace('_', ' ').capitalize())}\n"
        f"# TYPE specvigil_{name} {'gauge' if name in HELP else 'counter'}\n{''.join(lines)}"
        for name, lines in families.items()
    )
