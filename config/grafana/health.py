"""The dashboards of how one station is doing, and a whole fleet."""

from specvigil.config.grafana import panels
from specvigil.config.grafana.influxql import SILENCE, Json, Records, target
from specvigil.config.station import StationSettings

GAP = 90  # seconds: three heartbeats
SILENT = "NO DATA: the daemon or its link is down"
# NAMUR NE 107, in the order of the daemon's codes.
STATES = ("normal", "failure", "function_check", "out_of_specification", "maintenance_required")
LOSSES = ("missed_polls", "unusable_samples", "dropped_undelivered", "damaged_records")
CHECK_MEMORY = "30d"  # a check may run once a night, so the dashboard's own range is too short
ALARM_MEMORY = "24h"  # even a normal alarm is written every hour


def _reporting(counts: Records) -> Json:
    """The panel that says whether each station has reported in the last two minutes."""
    when, step = "time > now() - 48h AND time < now()", f"{SILENCE}, now()"
    query = counts.select('count("results")', "station", when=when, step=step) + " fill(0)"
    heard = {"from": 1, "to": None, "result": {"text": "reporting", "color": "green"}}
    defaults = {
        "noValue": "SILENT",
        "color": panels.colour("red"),
        "mappings": [
            panels.mapping({"0": "red"}, {"0": "SILENT"}),
            {"type": "range", "options": heard},
        ],
    }
    options = {
        "reduceOptions": {"calcs": ["last"]},
        "colorMode": "background",
        "graphMode": "none",
        "textMode": "value_and_name",
    }
    targets = [target(query, "$tag_station")]
    return panels.panel("stat", "Heartbeat", targets, defaults, options, size=(panels.WIDTH, 4))


def _present(scope: dict[str, str], *by: str) -> list[Json]:
    health, alarms = (Records(kind).where(**scope) for kind in ("health", "alarm"))
    states = health.latest('last("state") AS "state", "reasons"', *by)
    columns = 'last("state") AS "state", "level", "priority", "message"'
    alarm_table = panels.table(
        "Alarms, as last reported",
        alarms.latest(columns, *by, "name", "point", within=ALARM_MEMORY),
        SILENT,
    )
    alarm_table["options"]["sortBy"] = [{"displayName": "level", "desc": True}]
    codes = panels.mapping(
        {str(code): panels.WORDS[state] for code, state in enumerate(STATES)},
        {str(code): state.replace("_", " ") for code, state in enumerate(STATES)},
    )
    history = target(health.over_time('last("code")', *by), " ".join(f"$tag_{tag}" for tag in by))
    return [
        _reporting(Records("counts").where(**scope)),
        panels.table("Instruments now", states, SILENT),
        alarm_table,
        panels.timeline("Health (NAMUR NE 107)", [history], GAP, codes, size=(panels.WIDTH, 8)),
    ]


def _counts(title: str, counts: Records, names: list[str], alias: str, unit: str = "none") -> Json:
    what = ", ".join(f'max("{name}") AS "{name}"' for name in names)
    return panels.chart(title, [target(counts.over_time(what, "station"), alias)], GAP, unit=unit)


def _doubts(results: Records, by: str) -> Json:
    targets = [
        target(results.where(status=status).over_time('count("seq")', by), f"$tag_{by} {status}")
        for status in ("uncertain", "bad")
    ]
    shades = [
        panels.override("byFrameRefID", query, {"color": {"mode": "shades", "fixedColor": shade}})
        for query, shade in (("A", "orange"), ("B", "red"))
    ]
    return panels.chart("Uncertain and bad results", targets, GAP, overrides=shades)


def _checks(station: str, instrument: str) -> list[Json]:
    """A control chart on which 100 % is each value's tolerance, and the list of outcomes."""
    checks = Records("check").where(station=station, instrument=instrument)
    errors = checks.over_time('mean("error") / mean("tolerance")', "name", "target")
    dots = panels.override(
        "byFrameRefID", "A", {"custom.drawStyle": "points", "custom.pointSize": 7}
    )
    chart = panels.chart(
        "Error as a share of the tolerance",
        [target(errors, "$tag_name $tag_target")],
        GAP,
        limits=[-1, 1],
        overrides=[dots],
        unit="percentunit",
    )
    listed = checks.listed('"name", "target", "outcome", "message"')
    table = panels.table("Checks", listed, "None in this range")
    return [each | {"timeFrom": CHECK_MEMORY} for each in (chart, table)]


def station_rows(station: StationSettings) -> dict[str, list[Json]]:
    """The panels of one station's health, by the headings of their rows."""
    name = station.station.name
    counts, results, audit = (Records(k).where(station=name) for k in ("counts", "result", "audit"))
    sinks = ["influx", "mqtt"] if station.mqtt else ["influx"]
    waiting = [f"{sink}_{what}" for sink in sinks for what in ("backlog", "rejected")]
    changes = audit.listed('"instrument", "action", "detail", "who"')
    return {
        "Now": _present({"station": name}, "instrument"),
        **{
            f"{each.name}: zero and span checks": _checks(name, each.name)
            for each in station.instrument
            if each.check
        },
        "The daemon": [
            _doubts(results, "instrument"),
            _counts("Records waiting and refused", counts, waiting, "$col"),
            _counts(
                "Missed and lost, in all",
                counts,
                [*LOSSES, "dropped_spectra", "dropped_records"],
                "$col",
            ),
            _counts("Journal", counts, ["journal_bytes"], "size", "decbytes"),
            panels.table("Audit log", changes, "Nothing in this range", (panels.WIDTH, 8)),
        ],
    }


def fleet_rows() -> dict[str, list[Json]]:
    """The panels that show every station in a database."""
    counts = Records("counts")
    return {
        "Now": _present({}, "station", "instrument"),
        "The daemons": [
            _doubts(Records("result"), "station"),
            _counts("Records waiting for InfluxDB", counts, ["influx_backlog"], "$tag_station"),
            _counts("Missed and lost, in all", counts, list(LOSSES), "$tag_station $col"),
            _counts("Journals", counts, ["journal_bytes"], "$tag_station", "decbytes"),
        ],
    }
