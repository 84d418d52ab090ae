"""The station in Prometheus's text format."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from specvigil.common.quantities import STATUSES
from specvigil.daemon.events import AlarmChange, Health, Result
from specvigil.daemon.present import Present

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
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
Sample = tuple[str, Mapping[str, str | None], float]


def _samples(present: Present) -> Iterator[Sample]:
    yield "moving", {}, present.moving
    for health in present.events(Health):
        yield "health", {"instrument": health.instrument}, health.code
    for result in present.events(Result):
        if not result.shadow:
            yield from _of_result(result, present.is_current(result))
    for alarm in present.events(AlarmChange):
        place = {"instrument": alarm.instrument, "name": alarm.name, "point": alarm.point}
        yield "alarm", place | {"priority": alarm.priority}, alarm.alarming
    counts = present.counts()
    for name, count in counts.totals.items():
        yield name if name in HELP else f"{name}_total", {}, count
    for name, sink in counts.sinks.items():
        yield "sink_connected", {"sink": name}, sink.connected
        yield "sink_backlog", {"sink": name}, sink.backlog
        yield "sink_rejected", {"sink": name}, sink.rejected


def _of_result(result: Result, current: bool) -> Iterator[Sample]:
    prediction = result.prediction
    source = {"instrument": result.instrument, "model": result.model, "point": result.point}
    yield "result_status", source, STATUSES.index(prediction.status)
    yield "result_timestamp_seconds", source, result.time.timestamp()
    if not current:
        return
    for name, value in prediction.values.items():
        labels = source | {"name": name, "status": prediction.statuses[name]}
        if isinstance(value, str):
            yield "class", labels | {"class": value}, 1
        else:
            yield "value", labels | {"unit": prediction.units.get(name)}, value
    for name, share in prediction.diagnostics.items():
        yield "diagnostic", source | {"name": name}, share


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'


def exposition(present: Present) -> str:
    """The body of /metrics."""
    families = defaultdict(list)
    for name, labels, value in _samples(present):
        labels = {"station": present.station, **labels}
        pairs = ",".join(f"{key}={_quoted(text)}" for key, text in labels.items() if text)
        families[name].append(f"specvigil_{name}{{{pairs}}} {float(value)!r}\n")
    return "".join(
        f"# HELP specvigil_{name} {HELP.get(name, name.replace('_', ' ').capitalize())}\n"
        f"# TYPE specvigil_{name} {'gauge' if name in HELP else 'counter'}\n{''.join(lines)}"
        for name, lines in families.items()
    )
