"""The generated files: their form, and their queries on an InfluxDB that the daemon filled."""

import json
import re
import subprocess
import time
import urllib.request
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.training import train
from specvigil.cli.generated import write_generated
from specvigil.common.errors import InputError
from specvigil.config.grafana.influxql import Records, field
from specvigil.daemon.outputs.influx.line_protocol import key
from specvigil.drivers.broker import Broker, Subscription
from specvigil.drivers.driver import InstrumentError
from specvigil.simulators.laboratory import Laboratory
from specvigil.spectra.table import read_table
from support.command import eventually
from support.plant import SPAN, STREAMS, Plant
from support.servers import Mosquitto, Subscriber
from support.station import Station
from support.syrup import replay, write_table

AWKWARD = 'Brix "a\\b", it\'s = $timeFilter [[x]]; --/水'
BUCKET = "plant"


def expanded(query):
    """As Grafana would send it, for the last ten minutes."""
    now = round(time.time() * 1000)
    query = query.replace("$timeFilter", f"time >= {now - 600_000}ms and time <= {now}ms")
    return query.replace("$__interval", "1s")


def boards(folder):
    paths = (folder / "provisioning/dashboards/specvigil").iterdir()
    return {path.stem: json.loads(path.read_bytes()) for path in paths}


def panels(board):
    return [each for panel in board["panels"] for each in (panel, *panel.get("panels", []))]


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return yaml.safe_load(path.read_bytes())


def rules(folder):
    (group,) = only(folder, "provisioning/alerting/*")["groups"]
    return {rule["title"]: rule for rule in group["rules"]}


@pytest.fixture(scope="module")
def plant(tmp_path_factory, syrup, influx):
    """A running station of every subject, whose models give good, uncertain and bad results."""
    folder = tmp_path_factory.mktemp("plant")
    influx.query(f"CREATE DATABASE {BUCKET}")
    table = read_table(syrup.table).describe("nm", "absorbance")
    table.columns["stage"] = [
        "saturated" if g == "thick" else "dry" for g in table.columns["grade"]
    ]
    for name in ("water", "methane", AWKWARD, "time"):
        table.columns[name] = table.columns["sugar"]
    models = {"rock": ["stage", "water"], "gas": ["methane"], "syrup": [AWKWARD, "time"]}
    sugar = [10.0] * 4 + [50.0] * 4 + [300.0, float("nan")]
    run = write_table(folder / "run.csv", sugar * 2, point=["low"] * 10 + ["high"] * 10)
    instruments = []
    for name, targets in models.items():
        train(table, targets, "pls").save(folder / f"{name}.model")
        pace = {"loop": True, "interval": 0.1, "stale_after": 200}
        instruments.append(replay(run, name=name, models=[f"{name}.model"], **pace))
    once = write_table(folder / "once.csv", sugar)  # ends on a bad result
    instruments.append(replay(once, name="dead", models=["gas.model"], stale_after=200))
    alarm = {"name": "rich", "instrument": "dead", "value": "methane", "kind": "high", "limit": 40}
    with Laboratory(folder).build("balance") as balance, Mosquitto(folder / "broker") as broker:
        instruments.append({"name": "scales", "stale_after": 200, **balance.settings()})
        balance.stable = False
        servers = {"influx": {"url": influx.url, "bucket": BUCKET}, "mqtt": {"url": broker.url}}
        with Station(folder, instrument=instruments, alarm=[alarm], **servers) as station:
            station.ask("begin", specimen=AWKWARD, notes="dried overnight")
            station.command("grafana", "--output", folder / "out")
            eventually(lambda: station.health("scales") == "out_of_specification")
            balance.stable = True
            station.output = folder / "out"
            yield station


def test_every_query_returns_values_from_what_the_daemon_wrote(plant, influx):
    found = boards(plant.output)
    assert {"lab-water", "lab-gas", "lab-results", "lab-health"} < set(found)
    assert len(found) == 5
    targets = [t for board in found.values() for p in panels(board) for t in p.get("targets", [])]
    targets += [rule["data"][0]["model"] for rule in rules(plant.output).values()]
    assert all(target["rawQuery"] for target in targets)

    def answered(query):
        """Each column holds a value somewhere: a misspelt field would give only nulls."""
        rows = influx.query(expanded(query), BUCKET)
        if 'FROM "result"' in query and "now()" in query and "'dead'" in query:
            return [(row["status"], row["methane"]) for row in rows] == [("bad", None)]
        return rows and all(any(row[name] is not None for row in rows) for name in rows[0])

    waiting, deadline = {target["query"] for target in targets}, time.monotonic() + 90
    assert len(waiting) > 50
    while waiting := {query for query in waiting if not answered(query)}:
        assert time.monotonic() < deadline, "\n".join(waiting)
        time.sleep(0.5)


def test_streams_and_checks_have_panels_that_return_values(tmp_path, influx, database):
    with Plant(tmp_path) as analyser:
        station = analyser.set_up(stream=[{"name": name} for name in STREAMS], check=[SPAN])
        station.write(influx={"url": influx.url, "bucket": database})
        with station:
            station.command("grafana", "--output", tmp_path / "out")
            found = {p["title"]: p for b in boards(tmp_path / "out").values() for p in panels(b)}

            def rows(title):
                return influx.query(expanded(found[title]["targets"][0]["query"]), database)

            station.ask("validate")
            eventually(lambda: [row["outcome"] for row in rows("Checks")] == ["passed"])
            shares = [row["mean_mean"] for row in rows("Error as a share of the tolerance")]
            assert [abs(share) < 1 for share in shares if share is not None] == [True]
            aside = rows("methane in flushes, checks and maintenance")
            assert {row["purpose"] for row in aside} == {"purge", "span"}
            eventually(lambda: {row["point"] for row in rows("methane")} == set(STREAMS))
            station.ask("maintenance", on=True)
            eventually(lambda: rows("Instrument")[0]["state"] == "function_check")


def firing(rule, influx, database=BUCKET):
    """The labels of the series for which the rule's threshold holds, or None for no data."""
    asked, _, threshold = (item["model"] for item in rule["data"])
    rows = influx.query(asked["query"], database)
    match threshold["conditions"][0]["evaluator"]:
        case {"type": "lt", "params": [high]}:
            low = float("-inf")
        case {"type": "within_range", "params": [low, high]}:
            pass
    met = [row for row in rows if low < row.get("last", row.get("count")) < high]
    return {(row.get("instrument"), row.get("name")) for row in met} if rows else None


def test_alerts_follow_the_daemon_and_fire_on_no_data(plant, influx, database):
    rule = rules(plant.output)
    eventually(lambda: firing(rule["lab: high-priority alarm"], influx) == {("dead", "rich")})
    eventually(lambda: ("dead", None) in firing(rule["lab: instrument failure"], influx))
    assert firing(rule["lab: medium-priority alarm"], influx) == set()
    assert firing(rule["lab: silent"], influx) == set()
    plant.ask("shelve", alarm="rich", minutes=5)
    eventually(lambda: firing(rule["lab: high-priority alarm"], influx) == set())
    for each in rule.values():
        assert firing(each, influx, database) is None
        assert each["noDataState"] == each["execErrState"] == "Alerting"


def write(influx, database, lines):
    urllib.request.urlopen(f"{influx.url}/write?db={database}", lines.encode()).close()


def test_the_fleet_shows_a_station_that_has_fallen_silent(plant, influx, database):
    (fleet,) = (board for name, board in boards(plant.output).items() if "fleet" in name)
    (heartbeat,) = (panel for panel in panels(fleet) if panel["type"] == "stat")
    ages = {"alive": 29, "gone": 130, "long-gone": 40 * 3600}
    lines = (
        f"counts,station={s} results=1i {time.time_ns() - age * 10**9}" for s, age in ages.items()
    )
    write(influx, database, "\n".join(lines))
    rows = influx.query(heartbeat["targets"][0]["query"], database)
    assert {row["station"]: row["count"] for row in rows} == {"alive": 1, "gone": 0, "long-gone": 0}


def test_any_name_stays_a_name_in_a_query(influx, database):
    numbers = iter(range(1, 10_000))
    signs = st.sampled_from([*"\"'\\/ ;,=.*(水a", "$interval", "${x}", "[[", "--"])

    @given(st.lists(signs, min_size=1, max_size=5).map("".join))
    def found(name):
        number, stored = next(numbers), key(name).replace("\\", "")
        write(influx, database, f"m,t={key(name)} {key(name)}={number},other=0 {number}")
        query = Records("m").select(f"last({field(stored)})", when=f"time = {number}")
        assert not re.search(r"\$[\w{]|\[\[", query)
        (row,) = influx.query(query, database)
        assert list(row.values()) == [number, number]
        tagged = Records("m").where(t=stored).select("other", when=f"time = {number}")
        assert len(influx.query(tagged, database)) == 1

    found()


def test_the_files_fit_together_as_provisioning_requires(plant):
    alerting = only(plant.output, "provisioning/alerting/*")
    (group,) = alerting["groups"]
    (source,) = only(plant.output, "provisioning/datasources/*")["datasources"]
    assert (alerting["apiVersion"], source["jsonData"]["dbName"]) == (1, BUCKET)
    assert group["name"] and group["folder"] and int(group["interval"].removesuffix("s")) % 10 == 0
    for rule in group["rules"]:
        asked, reduced, judged = rule["data"]
        assert re.fullmatch(r"\d+[sm]", rule["for"])
        assert asked["datasourceUid"] == source["uid"] and asked["relativeTimeRange"]["from"] > 0
        assert reduced["datasourceUid"] == judged["datasourceUid"] == "__expr__"
        assert reduced["model"]["expression"] == asked["refId"]
        assert judged["model"]["expression"] == reduced["refId"]
        assert rule["condition"] == judged["refId"]
        assert "$" not in json.dumps(rule)
    uids = [each["uid"] for each in (*group["rules"], *boards(plant.output).values(), source)]
    assert len(set(uids)) == len(uids)
    assert all(re.fullmatch(r"[\w-]{1,40}", uid) for uid in uids)
    for board in boards(plant.output).values():
        found = panels(board)
        assert len({panel["id"] for panel in found}) == len(found)
        cells = [
            (place["x"] + x, place["y"] + y)
            for place in (panel["gridPos"] for panel in found)
            for x in range(place["w"])
            for y in range(place["h"])
        ]
        assert len(set(cells)) == len(cells) and max(cells)[0] < 24
        for panel in (panel for panel in found if panel["type"] != "row"):
            assert panel["datasource"]["uid"] == source["uid"]


def test_no_query_mixes_doubtful_values_with_good_ones(plant):
    (trend,) = (p for p in panels(boards(plant.output)["lab-water"]) if p["title"] == "water")
    styles = {o["matcher"]["options"]: o["properties"] for o in trend["fieldConfig"]["overrides"]}
    statuses = {
        t["refId"]: re.search(r"\"water_status\" = '(\w+)'", t["query"])[1]
        for t in trend["targets"]
    }
    colours = {(statuses[ref], style[0]["value"]["fixedColor"]) for ref, style in styles.items()}
    assert {("good", "blue"), ("uncertain", "orange"), ("bad", "red")} < colours


@pytest.fixture
def secretive(tmp_path, syrup):
    (tmp_path / "token").write_text("a-made-up-secret")
    influx = {"url": "http://127.0.0.1:8186", "bucket": "a$b: #c", "token_file": "token"}
    station = Station(tmp_path, instrument=[syrup.instrument()], influx=influx)
    station.command("grafana", "--output", tmp_path / "out")
    return tmp_path / "out"


def test_compose_is_closed_and_holds_no_secret(secretive):
    assert not [p for p in secretive.rglob("*") if p.is_file() and b"made-up" in p.read_bytes()]
    services = only(secretive, "compose.yaml")["services"]
    ports = [port for service in services.values() for port in service["ports"]]
    assert ports == ["127.0.0.1:1883:1883", "127.0.0.1:8186:8086", "127.0.0.1:3000:3000"]
    assert services["influxdb"]["environment"]["DOCKER_INFLUXDB_INIT_BUCKET"] == "a$$b: #c"
    for service in services.values():
        secrets = [v for k, v in service["environment"].items() if re.search("PASSWORD|TOKEN", k)]
        assert secrets and all(re.fullmatch(r"\$\{\w+:\?.*\}", secret) for secret in secrets)
        mounts = [volume.split(":")[0] for volume in service["volumes"] if volume.startswith(".")]
        assert all((secretive / mount).exists() for mount in mounts)
    for folder in ("provisioning", "compose"):
        (source,) = only(secretive, f"{folder}/datasources/*")["datasources"]
        assert source["secureJsonData"] == {"httpHeaderValue1": "Token $INFLUX_TOKEN"}


def test_the_composed_broker_admits_only_its_user(secretive, tmp_path):
    """Its start-up script and settings, outside a container and on loopback."""
    *shell, script = only(secretive, "compose.yaml")["services"]["mosquitto"]["command"]
    settings = (secretive / "compose/mosquitto.conf").read_text().replace("listener 1883", "")
    broker = Mosquitto(
        tmp_path / "data", settings.replace("/mosquitto/data", str(tmp_path / "data"))
    )
    steps = [line for line in script.splitlines() if not line.startswith(("chown", "exec"))]
    script = "\n".join(steps).replace("$$", "$").replace("/mosquitto/data", str(broker.folder))
    login = {"MQTT_USER": "specvigil", "MQTT_PASSWORD": "a $b%s"}
    subprocess.run([*shell, script], env=login | {"PATH": "/usr/bin:/bin"}, check=True)
    with broker:
        with Subscriber(
            broker.port, prepare=lambda client: client.username_pw_set(*login.values())
        ):
            pass
        with pytest.raises(InstrumentError, match="Not authorized"):
            Subscription(Broker(url=broker.url), ["#"], print)


def test_a_station_without_influxdb_is_told_so(tmp_path, syrup):
    station = Station(tmp_path, instrument=[syrup.instrument()])
    assert "Add an [influx]" in station.command("grafana", "--output", tmp_path, status=2).stderr


def test_edits_are_never_lost_unasked(tmp_path):
    write_generated(tmp_path, {"a/edited": "1", "plain": "1", "gone": "1"}, False)
    (tmp_path / "a/edited").write_text("mine")

    def contents():
        return [(tmp_path / name).read_text() for name in ("a/edited", "plain")]

    write_generated(tmp_path, {"a/edited": "1", "plain": "2", "gone": None}, False)
    assert contents() == ["mine", "2"]
    assert not (tmp_path / "gone").exists()
    for change in ("2", None):
        with pytest.raises(InputError, match=r"a/edited.*--force"):
            write_generated(tmp_path, {"plain": "3", "a/edited": change}, False)
    assert contents() == ["mine", "2"]
    write_generated(tmp_path, {"a/edited": "2", "plain": "3"}, True)
    assert contents() == ["2", "3"]


@pytest.mark.parametrize("content", ["ours", None])
def test_a_file_that_was_never_ours_is_left_alone(tmp_path, content):
    (tmp_path / "compose.yaml").write_text("mine")
    with suppress(InputError):
        write_generated(tmp_path, {"compose.yaml": content}, False)
    assert (tmp_path / "compose.yaml").read_text() == "mine"
