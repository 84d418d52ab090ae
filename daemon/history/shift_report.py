"""A shift's summary as one HTML file, and as one table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import get_args

from specvigil.analysis.report.page import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Chart,
    Grid,
    Section,
    Trace,
    axes,
    line,
    plain,
    render_page,
)
from specvigil.common.quantities import STATUSES, format_value
from specvigil.daemon.events import HealthState
from specvigil.daemon.history.export import as_table
from specvigil.daemon.history.shift import (
    NOT_RUNNING,
    TREND_STEPS,
    Extreme,
    Shift,
    Source,
    ValueSummary,
)
from specvigil.daemon.records import Body, local_time, stamp

MOST_ROWS = 500  # of a list on the page
COLOURS = (BLUE, ORANGE, GREEN, RED, GREY)
STATES = (*get_args(HealthState), NOT_RUNNING)


def shift_table(shift: Shift) -> Iterator[Iterable[object]]:
    """A header and rows, for CSV. The column `section` says what each row is about."""
    span = {"since": shift.since, "until": shift.until}
    records = [
        {key: stamp(cell) if isinstance(cell, datetime) else cell for key, cell in record.items()}
        for record in ({"section": section} | span | each for section, each in _records(shift))
    ]
    return as_table(records)


def _records(shift: Shift) -> Iterator[tuple[str, Body]]:
    for value in shift.values:
        record = value.source._asdict() | {"mean": value.mean}
        for name, extreme in (("lowest", value.lowest), ("highest", value.highest)):
            record[name], record[f"{name}_time"] = extreme or (None, None)
        yield "value", record | {"availability_pct": round(value.availability, 2)} | value.counts
        for name, count in value.classes.items():
            yield "class", value.source._asdict() | {"class": name, "good": count}
    for result in shift.averages:
        prediction = result.prediction
        for name, status in prediction.statuses.items():
            place = {"instrument": result.instrument, "model": result.model, "point": result.point}
            what = {"name": name, "unit": prediction.units.get(name), "status": status}
            yield (
                "average",
                place | what | {"time": result.time, "mean": prediction.values.get(name)},
            )
    for instrument, shares in shift.health.items():
        for state, share in shares.items():
            yield "health", {"instrument": instrument, "name": state, "time_pct": round(share, 2)}
    yield from (("alarm", asdict(spell)) for spell in shift.alarms)
    yield from (("check", asdict(check)) for check in shift.checks)
    yield from (("action", asdict(action)) for action in shift.actions)


def shift_page(shift: Shift, station: str) -> bytes:
    """An HTML file that opens offline."""
    sections = [_values(shift), _health(shift), _alarms(shift), _checks(shift), _actions(shift)]
    sections += [_trends(shift), *([_averages(shift)] if shift.averages else [])]
    span = f"From {local_time(shift.since)} to {local_time(shift.until)}"
    return render_page(f"Shift report: {station}", span, sections)


def _label(*names: str | None) -> str:
    return ", ".join(filter(None, names))


def _time(time: datetime | None, otherwise: str | None = None) -> str | None:
    return local_time(time) if time else otherwise


def _number(value: float | str | None, unit: str | None) -> str | None:
    return None if value is None else format_value(value, unit)


def _list(
    title: str, header: Sequence[str], found: Sequence[Sequence[object]], note: str = ""
) -> Section:
    if not found:
        return Section(title, lead="There were none.")
    if len(found) > MOST_ROWS:
        note += f" These are the last {MOST_ROWS} of {len(found):,}. The CSV has them all."
    return Section(title, grids=[Grid("", [header, *found[-MOST_ROWS:]], note)])


def _values(shift: Shift) -> Section:
    if not shift.values:
        return Section("Values", notes=["Nothing of the process was measured in this span."])
    table: list[Sequence[object]] = [
        ["Value", "Mean", "Lowest", "Highest", "Available", *map(str.title, STATUSES)]
    ]
    for value in shift.values:
        source = value.source
        label = _label(source.instrument, source.point, _name(source, shift))
        extremes = (_extreme(each, source.unit) for each in (value.lowest, value.highest))
        counts = (f"{count:,}" for count in value.counts.values())
        table.append([label, _mean(value), *extremes, f"{value.availability:.1f} %", *counts])
    note = (
        "Means and extremes are of good results of the process. A value is available while it is "
        "good and current. The last three columns count results."
    )
    return Section("Values", grids=[Grid("", table, note)])


def _name(source: Source, shift: Shift) -> str:
    """A value's name, with its model's if another of the instrument's values has the name too."""
    alike = (v.source for v in shift.values if v.source.instrument == source.instrument)
    models = {other.model for other in alike if other.name == source.name}
    return _label(source.model if len(models) > 1 else None, source.name)


def _trends(shift: Shift) -> Section:
    step = (shift.until - shift.since) / TREND_STEPS
    middles = (shift.since + (index + 0.5) * step for index in range(TREND_STEPS))
    times = [f"{time.astimezone():%Y-%m-%d %H:%M:%S.%f}" for time in middles]
    traces: dict[tuple[str, str], list[Trace]] = defaultdict(list)
    for value in shift.values:
        if value.trend is not None:
            source = value.source
            chart = traces[_label(source.instrument, _name(source, shift)), source.unit or ""]
            colour = COLOURS[len(chart) % len(COLOURS)]
            dots = {"mode": "lines+markers", "marker": {"size": 4}}
            chart.append(line(times, value.trend, plain(source.point or ""), colour) | dots)
    charts = [Chart(title, "", each, axes("", unit)) for (title, unit), each in traces.items()]
    lead = "Each point is the mean of the good results around it." if charts else "There are none."
    return Section("Trends", lead=lead, charts=charts)


def _mean(value: ValueSummary) -> str | None:
    shares = (f"{name} {n / value.classes.total():.0%}" for name, n in value.classes.most_common())
    return ", ".join(shares) or _number(value.mean, value.source.unit)


def _extreme(extreme: Extreme | None, unit: str | None) -> str | None:
    if extreme is None:
        return None
    return f"{format_value(extreme.value, unit)} at {extreme.time.astimezone():%d %b %H:%M}"


def _averages(shift: Shift) -> Section:
    found = []
    for result in shift.averages:
        prediction, names = result.prediction, list(result.prediction.statuses)
        for name, coverage in zip(names[::2], names[1::2], strict=False):  # they come in pairs
            mean = _number(prediction.values.get(name), prediction.units.get(name))
            covered = _number(prediction.values.get(coverage), "%")
            label = _label(result.instrument, result.point, name)
            found.append([_time(result.time), label, mean, covered, prediction.statuses[name]])
    return _list("Averages", ["End of the period", "Value", "Average", "Coverage", "Status"], found)


def _health(shift: Shift) -> Section:
    found = [
        [name, *(f"{shares.get(state, 0):.1f} %" for state in STATES)]
        for name, shares in shift.health.items()
    ]
    header = ["Instrument", *(state.replace("_", " ").capitalize() for state in STATES)]
    return _list("Health", header, found, "The share of the span in each state.")


def _alarms(shift: Shift) -> Section:
    found = [
        [
            _label(spell.instrument, spell.point, spell.name),
            spell.priority,
            _time(spell.rose, "earlier"),
            _time(spell.acknowledged),
            _time(spell.cleared, "still standing"),
            spell.message,
        ]
        for spell in shift.alarms
    ]
    return _list(
        "Alarms", ["Alarm", "Priority", "Rose", "Acknowledged", "Cleared", "Message"], found
    )


def _checks(shift: Shift) -> Section:
    found = [
        [
            _time(check.time),
            _label(check.instrument, check.name, check.target),
            check.outcome,
            *(_number(n, check.unit) for n in (check.measured, check.expected, check.tolerance)),
            check.message,
        ]
        for check in shift.checks
    ]
    header = ["Time", "Check", "Outcome", "Measured", "Expected", "Tolerance", "Message"]
    return _list("Checks", header, found)


def _actions(shift: Shift) -> Section:
    found = [[_time(a.time), a.instrument, a.who, a.action, a.detail] for a in shift.actions]
    return _list("Actions", ["Time", "Instrument", "Who", "Action", "Detail"], found)
