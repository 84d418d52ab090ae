"""Everything that `specvigil grafana` writes, by its path in the output folder."""

import json
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from specvigil.common.server import Server
from specvigil.config.grafana.alerts import FOLDER, alert_rules
from specvigil.config.grafana.health import fleet_rows, station_rows
from specvigil.config.grafana.influxql import Json, uid
from specvigil.config.grafana.panels import dashboard
from specvigil.config.grafana.results import TITLES, InstrumentOutline, rows_by_subject
from specvigil.config.station import Influx, StationSettings

HERE = Path(__file__).parent
DASHBOARDS = "provisioning/dashboards/specvigil"
ORG = "specvigil"  # for the Compose file's InfluxDB, where the station names none


def _text(content: Json) -> str:
    """Write JSON. It serves as YAML too, and leaves no doubt where a name ends."""
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def _literal(text: object) -> str:
    """Escape `$`, since Grafana and Compose both take `$NAME` from the environment."""
    return str(text).replace("$", "$$")


def _data_source(influx: Influx, source: Json, url: str, login: Json) -> str:
    settings = {"dbName": _literal(influx.bucket), "httpMode": "POST", "timeInterval": "1s"}
    entry = source | {"name": _literal(f"specvigil {influx.bucket}"), "access": "proxy"}
    entry |= {"url": _literal(url)} | login | {"jsonData": settings | login["jsonData"]}
    return _text({"apiVersion": 1, "datasources": [entry]})


def _token_login() -> Json:
    return {
        "jsonData": {"httpHeaderName1": "Authorization"},
        "secureJsonData": {"httpHeaderValue1": "Token $INFLUX_TOKEN"},
    }


def _login(influx: Influx) -> Json:
    """The settings with which Grafana logs in as the station does. They only name secrets."""
    login: Json = {"jsonData": {}, "secureJsonData": {}}
    if influx.token_env or influx.token_file:
        login = _token_login()
    elif influx.username:
        login |= {"basicAuth": True, "basicAuthUser": _literal(influx.username)}
        login["secureJsonData"]["basicAuthPassword"] = "$INFLUX_PASSWORD"
    files = {"tlsCACert": influx.ca_file, "tlsClientCert": influx.cert_file}
    files["tlsClientKey"] = influx.key_file or influx.cert_file
    login["secureJsonData"] |= {key: f"$__file{{{path}}}" for key, path in files.items() if path}
    login["jsonData"] |= {
        "tlsAuthWithCACert": bool(influx.ca_file),
        "tlsAuth": bool(influx.cert_file),
    }
    return login


def _local_port(server: Server | None, usual: int) -> int:
    if server and server.host in ("127.0.0.1", "localhost"):
        return urlsplit(server.url).port or usual
    return usual


def _compose(station: StationSettings, influx: Influx) -> str:
    templates = Environment(
        loader=FileSystemLoader(HERE), undefined=StrictUndefined, keep_trailing_newline=True
    )
    templates.filters["text"] = lambda text: json.dumps(_literal(text), ensure_ascii=False)
    return templates.get_template("compose.yaml.jinja").render(
        bucket=influx.bucket,
        org=influx.org or ORG,
        influx_port=_local_port(influx, 8086),
        mqtt_port=_local_port(station.mqtt, 1883),
        mqtt_user=(station.mqtt and station.mqtt.username) or "specvigil",
    )


def grafana_files(
    station: StationSettings, influx: Influx, instruments: Sequence[InstrumentOutline], conf: str
) -> dict[str, str | None]:
    """The files by name, for a Grafana whose folder `provisioning` is in `conf`.

    None stands for a dashboard that this station does not have, or no longer has.
    """
    name, database = station.station.name, uid(influx.bucket)
    source = {"type": "influxdb", "uid": database}
    subjects = rows_by_subject(station, instruments) | {"health": station_rows(station)}
    files: dict[str, str | None] = {}
    for subject, title in (TITLES | {"health": "station health"}).items():
        path = f"{DASHBOARDS}/{name}-{subject}.json"
        files[path] = None
        if rows := subjects.get(subject):
            board = dashboard(uid(database, name, subject), f"{name}: {title}", source, rows)
            files[path] = _text(board)
    fleet = dashboard(uid(database, "fleet"), f"Fleet: {influx.bucket}", source, fleet_rows())
    provider = {"name": "specvigil", "folder": FOLDER, "type": "file"}
    providers = [provider | {"options": {"path": f"{conf}/{DASHBOARDS}"}}]
    return files | {
        f"{DASHBOARDS}/fleet-{database[-8:]}.json": _text(fleet),
        f"{DASHBOARDS}.yaml": _text({"apiVersion": 1, "providers": providers}),
        f"provisioning/alerting/specvigil-{name}.yaml": _text(alert_rules(name, source)),
        f"provisioning/datasources/{database}.yaml": _data_source(
            influx, source, influx.url, _login(influx)
        ),
        f"compose/datasources/{database}.yaml": _data_source(
            influx, source, "http://influxdb:8086", _token_login()
        ),
        "compose/mosquitto.conf": (HERE / "mosquitto.conf").read_text("utf-8"),
        "compose.yaml": _compose(station, influx),
    }
