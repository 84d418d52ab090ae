"""Alert rules. The daemon judges limits, delays and shelving, and Grafana passes its word on."""

from specvigil.config.grafana.health import ALARM_MEMORY, STATES
from specvigil.config.grafana.influxql import Json, Records, target, uid

FOLDER = "specvigil"
PRIORITIES = ("low", "medium", "high")  # an alarm's `level`, from 1


def _equal(value: int) -> Json:
    return {"type": "within_range", "params": [value - 0.5, value + 0.5]}


def alert_rules(station: str, source: Json) -> Json:
    """A station's alert rules, as Grafana's provisioning reads them."""

    def rule(title: str, query: str, test: Json, priority: str, summary: str, wait: str) -> Json:
        expressions: dict[str, Json] = {
            "B": {"type": "reduce", "reducer": "last", "expression": "A"},
            "C": {"type": "threshold", "expression": "B", "conditions": [{"evaluator": test}]},
        }
        asked = {
            "refId": "A",
            "datasourceUid": source["uid"],
            "relativeTimeRange": {"from": 120, "to": 0},
            "model": target(query) | {"refId": "A"},
        }
        worked_out = [
            {"refId": ref, "datasourceUid": "__expr__", "model": model | {"refId": ref}}
            for ref, model in expressions.items()
        ]
        return {
            "uid": uid(source["uid"], station, title),
            "title": f"{station}: {title}",
            "condition": "C",
            "data": [asked, *worked_out],
            "for": wait,
            "noDataState": "Alerting",
            "execErrState": "Alerting",
            "labels": {"station": station, "priority": priority},
            "annotations": {"summary": summary},
        }

    counts, health, alarms = (
        Records(kind).where(station=station) for kind in ("counts", "health", "alarm")
    )
    codes = health.latest('last("code")', "instrument")
    levels = alarms.latest('last("level")', "instrument", "name", "point", within=ALARM_MEMORY)
    place = "{{ with .Labels.instrument }}{{ . }}{{ else }}No data: an instrument{{ end }}"
    alarm = (
        "{{ with .Labels.name }}Alarm {{ . }}{{ else }}No data on alarms{{ end }}"
        "{{ with .Labels.instrument }} of {{ . }}{{ end }}"
        "{{ with .Labels.point }} at {{ . }}{{ end }}"
    )
    rules = [
        rule(
            "silent",
            counts.latest('count("results")'),
            {"type": "lt", "params": [1]},
            "high",
            "Nothing has arrived for two minutes. Check the daemon and its link to InfluxDB",
            "0s",
        ),
        rule(
            "instrument failure",
            codes,
            _equal(STATES.index("failure")),
            "high",
            f"{place} gives no valid values",
            "1m",
        ),
        rule(
            "uncertain results",
            codes,
            _equal(STATES.index("out_of_specification")),
            "medium",
            f"{place} has given no good result for five minutes",
            "5m",
        ),
        *(
            rule(f"{priority}-priority alarm", levels, _equal(level), priority, alarm, "0s")
            for level, priority in enumerate(PRIORITIES, 1)
        ),
    ]
    group = {"orgId": 1, "name": station, "folder": FOLDER, "interval": "10s", "rules": rules}
    return {"apiVersion": 1, "groups": [group]}
