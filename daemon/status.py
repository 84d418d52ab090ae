"""The station at a glance: as JSON, as text, and as a list of its faults."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime

from specvigil.analysis.prediction import Prediction
from specvigil.common.quantities import format_value
from specvigil.config.station import DAEMON
from specvigil.daemon.events import AlarmChange, CheckResult, Health, Result
from specvigil.daemon.present import Present
from specvigil.daemon.records import Body, now, stamp

LISTS = {"result": "results", "shadow": "shadows", "reading": "readings"}  # by kind of record
SENSOR_SILENT = "sensor-silent"  # the alarm for a reading that results depend on


def status_json(present: Present) -> Body:
    """Each instrument's health and latest results, the alarms and the counts."""
    station = present.station
    instruments: dict[str, Body] = defaultdict(lambda: {plural: [] for plural in LISTS.values()})
    for result in present.events(Result):
        shown = result.body(station) | {"current": present.is_current(result)}
        instruments[result.instrument][LISTS[result.kind]].append(shown)
    health = {event.instrument: event.body(station) for event in present.events(Health)}
    return {
        "station": station,
        "time": stamp(now()),
        "moving": present.moving,
        "instruments": {
            name: {
                "driver": driver,
                "health": health.get(name),
                "stages": [asdict(stage) for stage in present.stages.get(name, ())],
                "run": present.open_run(name),
                "maintenance": present.in_maintenance(name),
                "checks": [check.body(station) for check in present.events(CheckResult, name)],
                "nonprocess": [result.body(station) for result in present.nonprocess(name)],
                **instruments[name],
            }
            for name, driver in present.drivers.items()
        },
        "alarms": [alarm.body(station) for alarm in present.events(AlarmChange)],
        "counts": present.counts().details(),
    }


def status_text(present: Present) -> str:
    """Describe the station for a terminal, with the same content as `status_json`."""
    lines = [line for name in present.drivers for line in _instrument_lines(present, name)]
    alarms = [alarm for alarm in present.events(AlarmChange) if alarm.state != "normal"]
    lines += ["alarms:" if alarms else "alarms: none", *map(_alarm_line, alarms)]
    lines.append(", ".join(f"{name} {n:,}" for name, n in present.counts().details().items()))
    return "\n".join(lines)


def _instrument_lines(present: Present, name: str) -> Iterator[str]:
    health = present.events(Health, name)
    words = [health[0].state.replace("_", " "), *health[0].reasons] if health else ["starting"]
    yield f"{name}: {'; '.join(words)}"
    if run := present.open_run(name):
        yield f"  run: {run}"
    for stage in present.stages.get(name, ()):
        place = f" at {stage.point}" if stage.point else ""
        pending = f", with a change to {stage.pending} pending" if stage.pending else ""
        yield f"  {stage.target}{place} has settled on {stage.stage}{pending}"
    for result in present.events(Result, name):
        if result.shadow:
            continue
        source = f"{result.model} {result.model_version}" if result.model else "reading"
        if result.point:
            source += f" at {result.point}"
        status: str = result.prediction.status
        if not present.is_current(result):
            status += ", not current"
        yield f"  {stamp(result.time)[:19]}Z {source} [{status}] {list_values(result.prediction)}"


def _alarm_line(alarm: AlarmChange) -> str:
    place = f"{alarm.instrument} at {alarm.point}" if alarm.point else alarm.instrument
    message = alarm.message if alarm.active else f"cleared, after {alarm.message}"
    state: str = alarm.state
    if alarm.shelved_until:
        state += f" until {datetime.fromtimestamp(alarm.shelved_until, UTC):%H:%MZ}"
    return f"  {alarm.name} ({place}) {alarm.priority}, {state}: {message}"


def list_values(prediction: Prediction) -> str:
    """The values for people, with their units. If their statuses differ, each says its own."""
    mixed = len(set(prediction.statuses.values())) > 1
    words = []
    for name, value in prediction.values.items():
        text = format_value(value, prediction.units.get(name), prediction.intervals.get(name))
        status = f" ({prediction.statuses[name]})" if mixed else ""
        words.append(f"{name} {text}{status}")
    return ", ".join(words)


def faults(present: Present) -> list[str]:
    """List whatever keeps values from being measured, kept or delivered."""
    found = [] if present.moving else ["the daemon is stuck"]
    for health in present.events(Health):
        if health.state == "failure":
            found.append(f"{health.instrument}: {'; '.join(health.reasons)}")
    for alarm in present.events(AlarmChange):
        own = alarm.instrument == DAEMON and alarm.priority == "high"
        if alarm.active and (own or alarm.name == SENSOR_SILENT):
            found.append(f"{alarm.name}: {alarm.message}")
    return found
