"""The dashboards of what a station measures: water absorption, gas analysis and the rest."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

from specvigil.common.quantities import STATUSES, Quantity, conversion_factor
from specvigil.config.grafana import panels
from specvigil.config.grafana.influxql import Json, Records, field, is_plain, target
from specvigil.config.station import InstrumentSettings, StationSettings

TITLES = {"water": "water absorption", "gas": "gas analysis", "results": "results"}
GASES = r"(?:meth|eth|prop|but|pent)ane|^(?:ch4|co2?|n2o|no2?|so2|nh3|h2s)(?:_|$)"
SHADES = ("blue", "green", "purple", "light-blue", "dark-green", "super-light-purple")


@dataclass(frozen=True)
class ValueOutline:
    """One value, its alarms' limits, and the InfluxDB fields that hold it."""

    quantity: Quantity
    limits: Sequence[float]
    field: str
    low: str
    high: str
    status: str


@dataclass(frozen=True)
class ModelOutline:
    """What a dashboard needs to know of a model."""

    name: str
    values: Sequence[ValueOutline]
    computed: bool = False  # derived values or averages, which go beside the first model
    period: float = 0  # of averages, in seconds


@dataclass(frozen=True)
class InstrumentOutline:
    """What a dashboard needs to know of an instrument."""

    settings: InstrumentSettings
    models: Sequence[ModelOutline]
    patience: float  # seconds of silence after which a value is stale
    gives_readings: bool


def _subject(instrument: InstrumentOutline, model: ModelOutline) -> str:
    """Which dashboard a model's values belong on, by what they are."""
    quantities = [value.quantity for value in model.values]
    if instrument.settings.cell or any(re.search(GASES, q.name.lower()) for q in quantities):
        return "gas"
    if any("saturated" in q.classes or "water" in q.name.lower() for q in quantities):
        return "water"
    by_volume = (
        q.unit and conversion_factor(q.unit, "ppmv") and not conversion_factor(q.unit, "mg/kg")
        for q in quantities
    )
    return "gas" if any(by_volume) else "results"


def rows_by_subject(
    station: StationSettings, instruments: Sequence[InstrumentOutline]
) -> dict[str, dict[str, list[Json]]]:
    """The panels of each dashboard, by the headings of their rows."""
    found: dict[str, dict[str, list[Json]]] = {}
    for instrument in instruments:
        for model in instrument.models:
            source = instrument.models[0] if model.computed else model
            rows = found.setdefault(_subject(instrument, source), {})
            heading = f"{instrument.settings.name}: {model.name}"
            rows[heading] = list(_model_panels(station, instrument, model))
    for instrument in instruments:
        if instrument.gives_readings:
            weighs = instrument.settings.driver == "balance" and "water" in found
            rows = found.setdefault("water" if weighs else "results", {})
            rows[instrument.settings.name] = _reading_panels(station, instrument)
    return found


def _records(kind: str, station: StationSettings, instrument: InstrumentOutline) -> Records:
    return Records(kind).where(station=station.station.name, instrument=instrument.settings.name)


def _now(records: Records, instrument: InstrumentOutline, columns: str, period: float = 0) -> Json:
    """The table of the latest result. All columns are of one row, so a bad one shows no value."""
    what = f'last("status") AS "status", {columns}'
    query = records.latest(what, "point", within=f"{math.ceil(instrument.patience + period)}s")
    height = 3 + max(1, len(instrument.settings.points))
    return panels.table("Now", query, "NO CURRENT RESULT", (panels.WIDTH, height))


def _model_panels(
    station: StationSettings, instrument: InstrumentOutline, model: ModelOutline
) -> Iterator[Json]:
    results = _records("result", station, instrument).where(model=model.name)
    gap = instrument.patience + model.period
    columns = [value.field for value in model.values]
    now = _now(results, instrument, ", ".join(map(field, (*columns, "reasons"))), model.period)
    now["fieldConfig"]["overrides"] += [
        panels.override("byName", value.field, {"unit": _unit(value)})
        for value in model.values
        if value.quantity.unit
    ]
    if not model.computed:  # maintenance or a check shows at once, and a value only as it ages
        state = _records("health", station, instrument).latest(
            'last("state") AS "state", "reasons"'
        )
        yield panels.table("Instrument", state, "NO DATA", (panels.WIDTH, 4))
    yield now
    for value in model.values:
        if value.quantity.classes:
            yield _class_trend(value, results, gap)
        else:
            yield _trend(value, results, gap)
    if not model.computed and (instrument.settings.stream or instrument.settings.check):
        yield from _other_gases(station, instrument, model)
    if any(value.quantity.classes for value in model.values):
        stages = _records("stage", station, instrument).where(model=model.name)
        query = stages.listed('"run", "point", "target", "from", "to", "certain"')
        yield panels.table("Stage changes", query, "None in this range")
    if model.computed:
        return
    drift = target(results.over_time("mean(/^diagnostic_/)"), "$col")
    title = "Drift: diagnostics as a share of their limits"
    chart = panels.chart(title, [drift], gap, limits=[1], unit="percentunit")
    yield chart | _renamed("diagnostic_")


def _other_gases(
    station: StationSettings, instrument: InstrumentOutline, model: ModelOutline
) -> Iterator[Json]:
    """The scans between the results, which show whether a flush is long enough."""
    scans = _records("nonprocess", station, instrument).where(model=model.name)
    for value in model.values:
        if not value.quantity.classes:
            query = target(
                scans.over_time(f"mean({field(value.field)})", "purpose"), "$tag_purpose"
            )
            title = f"{value.quantity.name} in flushes, checks and maintenance"
            yield panels.chart(title, [query], 0, unit=_unit(value))


def _renamed(prefix: str) -> Json:
    """Take away the `mean_` that InfluxDB puts before each field that a pattern has matched."""
    options = {"regex": f"mean_{prefix}(.*)", "renamePattern": "$1"}
    return {"transformations": [{"id": "renameByRegex", "options": options}]}


def _dots(query: str, shade: str) -> Json:
    style = {"color": panels.colour(shade), "custom.drawStyle": "points", "custom.pointSize": 7}
    return panels.override("byFrameRefID", query, style)


def _unit(value: ValueOutline) -> str:
    """A value's unit as a suffix, which Grafana shows as it is and never rescales."""
    return f"suffix: {value.quantity.unit}" if value.quantity.unit else "none"


def _with_status(results: Records, value: ValueOutline, status: str) -> Records:
    """The rows in which a value has a status. Old rows have only their result's status."""
    if not is_plain(value.status):
        return results.where(status=status)
    own = f"{field(value.status)} = '{status}'"
    return results.meeting(f"({own} OR \"status\" = 'good')" if status == "good" else own)


def _trend(value: ValueOutline, results: Records, gap: float) -> Json:
    good, doubted, refused = (_with_status(results, value, status) for status in STATUSES)
    mean = f"mean({field(value.field)})"
    ends = f"min({field(value.low)}), max({field(value.high)})"
    targets = [
        target(good.over_time(mean, "point"), "$tag_point good"),
        target(doubted.over_time(mean, "point"), "$tag_point uncertain"),
        target(good.over_time(ends, "point"), "$tag_point 95 % interval"),
        target(refused.over_time('count("seq")'), "bad: no value"),
    ]
    interval = {
        "color": panels.colour("#8e8e8e"),
        "custom.lineWidth": 1,
        "custom.lineStyle": {"fill": "dash", "dash": [4, 4]},
        "custom.showPoints": "never",
        "custom.hideFrom": {"legend": True, "tooltip": False, "viz": False},
    }
    bad = {  # on a hidden scale of its own, where any count fills the height
        "color": panels.colour("red"),
        "unit": "short",
        "min": 0,
        "max": 1,
        "custom.drawStyle": "bars",
        "custom.fillOpacity": 30,
        "custom.lineWidth": 0,
        "custom.showPoints": "never",
        "custom.axisPlacement": "hidden",
        "custom.thresholdsStyle": {"mode": "off"},
    }
    overrides = [
        # The usual palette goes on to yellow and orange, which would look doubtful.
        panels.override("byFrameRefID", "A", {"color": {"mode": "shades", "fixedColor": "blue"}}),
        _dots("B", "orange"),
        panels.override("byFrameRefID", "C", interval),
        panels.override("byFrameRefID", "D", bad),
    ]
    return panels.chart(value.quantity.name, targets, gap, value.limits, overrides, _unit(value))


def _class_trend(value: ValueOutline, results: Records, gap: float) -> Json:
    name, classes = value.quantity.name, value.quantity.classes
    last = f"last({field(value.field)})"
    targets = [
        target(
            _with_status(results, value, status).over_time(last, "point"), f"$tag_point {status}"
        )
        for status in ("good", "uncertain")
    ]
    doubted = {"mappings": [panels.mapping(dict.fromkeys(classes, "orange"))]}
    states = panels.mapping(dict(zip(classes, cycle(SHADES))))
    return panels.timeline(
        name, targets, gap, states, [panels.override("byFrameRefID", "B", doubted)]
    )


def _reading_panels(station: StationSettings, instrument: InstrumentOutline) -> list[Json]:
    """The panels of an instrument's readings, whose names are not known beforehand."""
    readings = _records("reading", station, instrument)
    targets = [
        target(readings.where(status=status).over_time("mean(*)"), f"$col {status}")
        for status in ("good", "uncertain")
    ]
    trend = panels.chart("Readings", targets, instrument.patience, overrides=[_dots("B", "orange")])
    found = [_now(readings, instrument, "*::field"), trend | _renamed("")]
    if instrument.settings.driver == "balance":
        runs = _records("run", station, instrument).listed('"run", "specimen", "open", "notes"')
        found.append(panels.table("Runs", runs, "None in this range"))
    return found
