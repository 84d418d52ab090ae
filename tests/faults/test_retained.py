"""The broker's retained topics match the station, after any outage, restore or second daemon."""

import re
import shutil
import time

import pytest

from specvigil.daemon.events import Event
from specvigil.daemon.outputs.mqtt import topics
from specvigil.daemon.outputs.mqtt.delivered import REMEMBERED
from support.command import eventually
from support.scans import following, write_scan
from support.servers import Mosquitto, Subscriber, retained
from support.station import Station

RESULTS = "specvigil/lab/+/result/#"


def persistent(folder):
    return Mosquitto(
        folder, f"allow_anonymous true\npersistence true\npersistence_location {folder}/"
    )


def latest(broker):
    return {t: body["id"] for t, body in retained(broker.port).items() if "/latest/" in t}


def restore(station, backup):
    shutil.rmtree(station.data_dir)
    shutil.copytree(backup, station.data_dir)


def test_every_kind_of_present_topic_is_known_as_the_daemons_own():
    class Blank:
        def __getattr__(self, _):
            return "x"

    kinds = {kind.series.fget(Blank())[0] for kind in Event.__subclasses__()} - {"audit"}
    assert len(kinds) > 8
    for kind in kinds:
        assert topics.is_retained(topics.retained_topic("lab", (kind, "nir", ""))), kind


def test_a_stage_that_changed_in_an_outage_is_shown_after_a_restart(tmp_path, syrup):
    def feed(sugar):
        for _ in range(5):
            count = len(list(scans.iterdir()))
            write_scan(scans / f"s{count}.txt", sugar, count)
            eventually(lambda count=count: station.counts()["results"] > count)

    def shown():
        return retained(broker.port).get("nir/stage/grade/grade", {}).get("to")

    with persistent(tmp_path / "broker") as broker:
        instrument = following(scans := tmp_path / "in", [syrup.grader])
        with Station(tmp_path, instrument=[instrument], mqtt={"url": broker.url}) as station:
            feed(10)
            feed(50)
            eventually(lambda: shown() == "thick")
            broker.stop()
            feed(10)
        broker.start()
        with station:
            eventually(lambda: shown() == "thin")


def test_a_change_of_points_leaves_no_old_value(tmp_path, syrup, mosquitto):
    plain = following(scans := tmp_path / "in", [syrup.model])
    steps = [({}, "nir/latest/sugar"), ({"points": {"low": "low*"}}, "nir/latest/sugar/low")]
    with Station(tmp_path, instrument=[plain], mqtt={"url": mosquitto.url}) as station:
        for n, (settings, topic) in enumerate([*steps, steps[0]]):
            station.write(instrument=[plain | settings])
            station.ask("reload")
            write_scan(scans / f"low{n}.txt", 20, n)
            eventually(lambda wanted={topic: f"low{n}"}: latest(mosquitto) == wanted)


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_restore_removes_what_its_journal_never_knew(
    tmp_path, syrup, mosquitto, subscriber, protocol
):
    instrument = following(scans := tmp_path / "in", [syrup.model])
    settings = {"url": mosquitto.url, "protocol": protocol}
    is_forgotten = re.compile("line/|nir/alarm/(sample|stale/top)").match
    foreign = ["lab/nir/purged", "lab/plc/valve", "lab2/nir/alarm/sample"]
    for topic in foreign:
        subscriber.client.publish(f"specvigil/{topic}", "true", qos=1, retain=True)
    with Station(tmp_path, instrument=[instrument], mqtt=settings) as station:
        station.command("backup", tmp_path / "copy")
        station.write(instrument=[instrument | {"points": {"top": "top*"}}, syrup.instrument()])
        station.ask("reload")
        write_scan(scans / "stray.txt", 20, 0)
        eventually(lambda: {"nir/alarm/sample", "line/health"} <= retained(mosquitto.port).keys())
    (scans / "stray.txt").unlink()
    station.write(instrument=[instrument])
    restore(station, tmp_path / "copy")
    with station:
        eventually(lambda: not any(map(is_forgotten, retained(mosquitto.port))))
        eventually(lambda: {"nir/health", "nir/purged", "plc/valve"} <= {*retained(mosquitto.port)})
    with Subscriber(mosquitto.port, "specvigil/lab2/#") as other:
        eventually(lambda: other.retained)
    (audit,) = [a for a in station.export("--kind", "audit") if a["action"] == "restore"]
    assert "the backup of 20" in audit["detail"]


def test_a_restore_sends_no_file_again_and_misses_none(tmp_path, syrup, mosquitto, subscriber):
    instrument, count = following(scans := tmp_path / "in", [syrup.model]), REMEMBERED + 10

    def sent():
        return [result["id"] for result in subscriber.on(RESULTS)]

    with Station(tmp_path, instrument=[instrument], mqtt={"url": mosquitto.url}) as station:
        station.command("backup", tmp_path / "copy")
        for n in range(count - 1):
            write_scan(scans / f"s{n}.txt", 20, n, time.time() - 1000 + n)
        eventually(lambda: len(sent()) == count - 1)
    with station:
        write_scan(scans / "last.txt", 20, count)
        eventually(lambda: "last" in sent())
    write_scan(scans / "late.txt", 20, 100, time.time() - 1000 + count - 5.5)
    write_scan(scans / "meanwhile.txt", 20, 101)
    restore(station, tmp_path / "copy")
    with station:
        eventually(lambda: "meanwhile" in sent())
        write_scan(scans / "ancient.txt", 20, 102, time.time() - 5000)
        eventually(lambda: "ancient" in sent())
    names = sorted(path.stem for path in scans.iterdir())
    assert sorted(sent()) == names
    assert sorted(result["id"] for result in station.export()) == names


def test_a_login_that_may_only_publish(tmp_path, syrup):
    (rules := tmp_path / "acl").write_text("topic readwrite #\nuser station\ntopic write #\n")
    with Mosquitto(tmp_path / "broker", f"allow_anonymous true\nacl_file {rules}") as broker:
        settings = {"url": broker.url, "username": "station"}
        with Station(tmp_path, instrument=[syrup.instrument(name="old")], mqtt=settings) as station:
            eventually(lambda: latest(broker) == {"old/latest/sugar": "s79"})
        station.write(instrument=[syrup.instrument()])
        with station:
            eventually(lambda: latest(broker) == {"line/latest/sugar": "s79"})
            assert not station.alarm("mqtt")


def test_a_second_daemon_of_one_name_keeps_out_and_both_say_so(
    tmp_path, syrup, mosquitto, subscriber
):
    first, second = (
        Station(
            tmp_path / name,
            instrument=[syrup.instrument(name=name, loop=True, interval=0.1)],
            mqtt={"url": mosquitto.url},
        )
        for name in ("first", "second")
    )
    with first:
        eventually(lambda: latest(mosquitto))
        with second:
            assert "another daemon" in eventually(lambda: second.alarm("mqtt"))["message"]
            assert "another daemon" in eventually(lambda: first.alarm("mqtt-warning"))["message"]
            assert second.counts()["mqtt_backlog"] > 0
        assert list(latest(mosquitto)) == ["first/latest/sugar"]
        assert {"state": "offline"} not in subscriber.on("specvigil/lab/daemon/state")
    assert not [topic for topic, _ in subscriber.messages if "/second/" in topic]
