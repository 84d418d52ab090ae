"""The dashboards of what a station measures: water absorption, gas analysis and the rest."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from specvigil.config.grafana import panels
from specvigil.config.grafana.influxql import Json, Records, field, target
from specvigil.config.station import InstrumentSettings, Station

TITLES = {"water": "water absorption", "gas": "gas analysis", "results": "results"}
GASES = r"(?:meth|eth|prop|but|pent)ane|^(?:ch4|co2?|n2o|no2?|so2|nh3|h2s)(?:_|$)"
SHADES = ("blue", "green", "purple", "light-blue", "dark-green", "super-light-purple")


@dataclass(frozen=True)
class ModelOutline:
    """What a dashboard needs to know of a model."""

    name: str
    recipe: str
    fields: Mapping[str, str]  # the InfluxDB field of each target
    classes: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class InstrumentOutline:
    settings: InstrumentSettings
    models: Sequence[ModelOutline]
    patience: float  # seconds of silence after which a value is stale
    gives_readings: bool


def _subject(instrument: InstrumentOutline, model: ModelOutline) -> str:
    """A model does not say what it is for, so its recipe and its targets' names must tell."""
    targets = [name.lower() for name in model.fields]
    if instrument.settings.cell or model.recipe in ("gas", "rsbgwo"):
        return "gas"
    if any(re.search(GASES, name) for name in targets):
        return "gas"
    wets = any("saturated" in classes for classes in model.classes.values())
    if wets or model.recipe in ("water-stage", "peak-tree") or any("water" in t for t in targets):
        return "water"
    return "results"


def rows_by_subject(
    station: Station, instruments: Sequence[InstrumentOutline]
) -> dict[str, dict[str, list[Json]]]:
    found: dict[str, dict[str, list[Json]]] = {}
    for instrument in instruments:
        for model in instrument.models:
            rows = found.setdefault(_subject(instrument, model), {})
            heading = f"{instrument.settings.name}: {model.name}"
            rows[heading] = list(_model_panels(station, instrument, model))
    for instrument in instruments:
        if instrument.gives_readings:
            weighs = instrument.settings.driver == "balance" and "water" in found
            rows = found.setdefault("water" if weighs else "results", {})
            rows[instrument.settings.name] = _reading_panels(station, instrument)
    return found


def _records(kind: str, station: Station, instrument: InstrumentOutline) -> Records:
    return Records(kind).where(station=station.station.name, instrument=instrument.settings.name)


def _now(records: Records, instrument: InstrumentOutline, columns: str) -> Json:
    """The other columns come from the row that `last` picks, so a bad result shows no value."""
    what = f'last("status") AS "status", {columns}'
    query = records.latest(what, "point", within=f"{math.ceil(instrument.patience)}s")
    height = 3 + max(1, len(instrument.settings.points))
    return panels.table("Now", query, "NO CURRENT RESULT", (panels.WIDTH, height))


def _model_panels(
    station: Station, instrument: InstrumentOutline, model: ModelOutline
) -> Iterator[Json]:
    results, gap = (
        _records("result", station, instrument).where(model=model.name),
        instrument.patience,
    )
    yield _now(results, instrument, ", ".join(map(field, (*model.fields.values(), "reasons"))))
    for name, stored in model.fields.items():
        if name in model.classes:
            yield _class_trend(name, stored, model.classes[name], results, gap)
            continue
        limits = [
            rule.limit
            for rule in station.alarm
            if (rule.instrument, rule.value) == (instrument.settings.name, name)
            and rule.model in (None, model.name)
            and rule.kind in ("high", "low")
            and rule.limit is not None
        ]
        yield _trend(name, stored, results, gap, limits)
    if model.classes:
        stages = _records("stage", station, instrument).where(model=model.name)
        query = stages.listed('"point", "target", "from", "to", "certain"')
        yield panels.table("Stage changes", query, "None in this range")
    drift = target(results.over_time("mean(/^diagnostic_/)"), "$col")
    title = "Drift: diagnostics as a share of their limits"
    yield panels.chart(title, [drift], gap, limits=[1], unit="percentunit") | _renamed(
        "diagnostic_"
    )


def _renamed(prefix: str) -> Json:
    """InfluxDB puts the function's name before each field that a pattern has matched."""
    options = {"regex": f"mean_{prefix}(.*)", "renamePattern": "$1"}
    return {"transformations": [{"id": "renameByRegex", "options": options}]}


def _dots(query: str, shade: str) -> Json:
    style = {"color": panels.colour(shade), "custom.drawStyle": "points", "custom.pointSize": 7}
    return panels.override("byFrameRefID", query, style)


def _trend(name: str, stored: str, results: Records, gap: float, limits: list[float]) -> Json:
    good, mean = results.where(status="good"), f"mean({field(stored)})"
    ends = f"min({field(stored + '_low')}), max({field(stored + '_high')})"
    targets = [
        target(good.over_time(mean, "point"), "$tag_point good"),
        target(results.where(status="uncertain").over_time(mean, "point"), "$tag_point uncertain"),
        target(good.over_time(ends, "point"), "$tag_point 95 % interval"),
        target(results.where(status="bad").over_time('count("seq")'), "bad: no value"),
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
    return panels.chart(name, targets, gap, limits, overrides)


def _class_trend(
    name: str, stored: str, classes: Sequence[str], results: Records, gap: float
) -> Json:
    last = f"last({field(stored)})"
    targets = [
        target(results.where(status=status).over_time(last, "point"), f"$tag_point {status}")
        for status in ("good", "uncertain")
    ]
    doubted = {"mappings": [panels.mapping(dict.fromkeys(classes, "orange"))]}
    states = panels.mapping(dict(zip(classes, cycle(SHADES))))
    return panels.timeline(
        name, targets, gap, states, [panels.override("byFrameRefID", "B", doubted)]
    )


def _reading_panels(station: Station, instrument: InstrumentOutline) -> list[Json]:
    """Their names are known only once the instrument gives them."""
    readings = _records("reading", station, instrument)
    targets = [
        target(readings.where(status=status).over_time("mean(*)"), f"$col {status}")
        for status in ("good", "uncertain")
    ]
    trend = panels.chart("Readings", targets, instrument.patience, overrides=[_dots("B", "orange")])
    return [_now(readings, instrument, "*::field"), trend | _renamed("")]
