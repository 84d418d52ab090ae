"""Grafana's kinds of panel, and their places on a dashboard."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from string import ascii_uppercase

from specvigil.config.grafana.influxql import Json, target

WIDTH = 24
OPEN_ROWS = 4  # later rows start folded, so that a large station asks only for what is looked at
WORDS = {  # colours, wherever these stand in a table
    "good": "green",
    "uncertain": "orange",
    "bad": "red",
    "normal": "green",
    "failure": "red",
    "function_check": "orange",
    "out_of_specification": "yellow",
    "maintenance_required": "blue",
    "unacknowledged": "red",
    "acknowledged": "orange",
    "returned": "blue",
    "shelved": "purple",
    "passed": "green",
    "failed": "red",
    "incomplete": "orange",
}


def colour(name: str) -> Json:
    """One fixed colour."""
    return {"mode": "fixed", "fixedColor": name}


def mapping(colours: Mapping[str, str], texts: Mapping[str, str] | None = None) -> Json:
    """A colour, and optionally other words, for each of some values."""
    options = {
        value: {"color": shade, "text": (texts or {}).get(value, value)}
        for value, shade in colours.items()
    }
    return {"type": "value", "options": options}


def override(matcher: str, name: str, properties: Json) -> Json:
    """Settings for those of a panel's fields that a matcher picks."""
    return {
        "matcher": {"id": matcher, "options": name},
        "properties": [{"id": key, "value": value} for key, value in properties.items()],
    }


def panel(
    kind: str,
    title: str,
    targets: Sequence[Json],
    defaults: Json,
    options: Json,
    overrides: Sequence[Json] = (),
    size: tuple[int, int] = (12, 8),
) -> Json:
    """A panel of any kind, which is yet to be placed."""
    return {
        "type": kind,
        "title": title,
        "targets": [each | {"refId": ascii_uppercase[n]} for n, each in enumerate(targets)],
        "fieldConfig": {"defaults": defaults, "overrides": list(overrides)},
        "options": options,
        "gridPos": {"w": size[0], "h": size[1]},
    }


def chart(
    title: str,
    targets: Sequence[Json],
    gap: float,
    limits: Iterable[float] = (),
    overrides: Sequence[Json] = (),
    unit: str = "none",
) -> Json:
    """A panel of lines over time, which break where there is nothing for `gap` seconds."""
    steps = [{"color": "red", "value": limit} for limit in sorted(limits)]
    custom = {
        "lineWidth": 2,
        "showPoints": "always",
        "pointSize": 3,
        "spanNulls": round(gap * 1000),
        "thresholdsStyle": {"mode": "dashed" if steps else "off"},
    }
    defaults = {
        "unit": unit,
        "color": {"mode": "palette-classic"},
        "thresholds": {"mode": "absolute", "steps": [{"color": "text", "value": None}, *steps]},
        "custom": custom,
    }
    options = {"legend": {"showLegend": True, "displayMode": "list", "placement": "bottom"}}
    return panel("timeseries", title, targets, defaults, options, overrides)


def timeline(
    title: str,
    targets: Sequence[Json],
    gap: float,
    states: Json,
    overrides: Sequence[Json] = (),
    size: tuple[int, int] = (12, 8),
) -> Json:
    """A panel of states over time."""
    defaults = {
        "color": colour("text"),
        "mappings": [states],
        "custom": {"fillOpacity": 80, "spanNulls": round(gap * 1000)},
    }
    options = {"mergeValues": True, "showValue": "auto", "legend": {"showLegend": False}}
    return panel("state-timeline", title, targets, defaults, options, overrides, size)


def table(title: str, query: str, empty: str, size: tuple[int, int] = (12, 8)) -> Json:
    """A panel of rows. It shows the text `empty` if there are none."""
    coloured = {"mappings": [mapping(WORDS)], "custom.cellOptions": {"type": "color-background"}}
    overrides = [
        override("byRegexp", "/^(status|state|outcome)$/", coloured),
        override("byRegexp", "/.*/", {"noValue": "–"}),
    ]
    targets = [target(query, form="table")]
    return panel("table", title, targets, {"noValue": empty}, {"showHeader": True}, overrides, size)


def dashboard(uid: str, title: str, source: Json, rows: Mapping[str, Sequence[Json]]) -> Json:
    """Lay out rows of panels as a dashboard."""
    placed: list[Json] = []
    numbers, y = count(1), 0
    for index, (heading, panels) in enumerate(rows.items()):
        row: Json = {"type": "row", "id": next(numbers), "title": heading, "panels": []}
        row |= {"collapsed": index >= OPEN_ROWS, "gridPos": {"x": 0, "y": y, "w": WIDTH, "h": 1}}
        placed.append(row)
        x, y, height = 0, y + 1, 0
        for each in panels:
            size = each["gridPos"]
            if x + size["w"] > WIDTH:
                x, y, height = 0, y + height, 0
            place = {"id": next(numbers), "datasource": source, "gridPos": size | {"x": x, "y": y}}
            (row["panels"] if row["collapsed"] else placed).append(each | place)
            x, height = x + size["w"], max(height, size["h"])
        y += height
    return {
        "uid": uid,
        "title": title,
        "tags": ["specvigil"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "30s",
        "time": {"from": "now-1h", "to": "now"},
        "panels": placed,
    }
