"""What every sink must do, shown for MQTT, InfluxDB and an output from another package."""

import json
import shutil
from contextlib import ExitStack

import pytest

from support.command import eventually
from support.patched import steer
from support.plugin import install_documented_output
from support.servers import InfluxDB, Mosquitto, Subscriber
from support.station import Station


class Broker:
    def __init__(self, folder, stack):
        self.server = stack.enter_context(Mosquitto(folder))
        self.subscriber = stack.enter_context(Subscriber(self.server.port))
        self.settings = {"kind": "mqtt", "url": self.server.url}

    def received(self):
        return [
            (r["seq"], r["values"]["sugar"]) for r in self.subscriber.on("specvigil/+/+/result/#")
        ]

    def out_of_reach(self):
        return self.settings | {"url": "mqtt://127.0.0.1:1"}


class Database:
    def __init__(self, folder, stack):
        self.server = stack.enter_context(InfluxDB(folder))
        self.server.query("CREATE DATABASE lab")
        self.settings = {"kind": "influx", "url": self.server.url, "bucket": "lab"}

    def received(self):
        return [(r["seq"], r["sugar"]) for r in self.server.query("SELECT * FROM result", "lab")]

    def out_of_reach(self):
        return self.settings | {"url": "http://127.0.0.1:1"}


class File:
    def __init__(self, folder, stack):
        folder.mkdir()
        self.path = folder / "results.jsonl"
        self.path.touch()
        self.settings = {"kind": "lines", "path": self.path}

    def received(self):
        results = map(json.loads, self.path.read_text().split("\n")[:-1])
        return [(result["seq"], result["values"]["sugar"]) for result in results]

    def out_of_reach(self):
        return self.settings | {"path": self.path.parent / "missing" / "results.jsonl"}


@pytest.fixture(params=[Broker, Database, File])
def far_end(request, tmp_path):
    with ExitStack() as stack:
        yield request.param(tmp_path / "far-end", stack)


@pytest.fixture
def environment(tmp_path):
    return install_documented_output(tmp_path / "site")


def journalled(station):
    return [(result["seq"], result["values"]["sugar"]) for result in station.export()]


def test_a_sink_alarms_while_out_of_reach_and_then_gets_everything_in_order(
    tmp_path, syrup, far_end, environment
):
    name = {"name": "historian"}
    station = Station(
        tmp_path, instrument=[syrup.instrument()], output=[far_end.out_of_reach() | name]
    )
    assert (
        "historian: cannot" in station.command("check", "--probe", status=2, env=environment).stderr
    )
    with station.start(env=environment):
        eventually(lambda: station.alarm("historian", active=True))
        eventually(lambda: station.counts()["results"] == 80)
        counts = station.counts()
        assert (counts["historian_connected"], counts["historian_backlog"] >= 80) == (0, True)

        station.kill()
        station.write(output=[far_end.settings | name])
        assert "historian: answers" in station.command("check", "--probe", env=environment).stdout
        station.start(env=environment)
        eventually(lambda: station.counts()["results"] == 160)
        eventually(lambda: station.alarm("historian", active=False))
        eventually(lambda: not station.counts()["historian_backlog"])
    eventually(lambda: len(far_end.received()) >= 160)
    assert far_end.received() == journalled(station)


def test_a_sink_reports_unknown_keys(tmp_path, syrup, far_end, environment):
    output = far_end.settings | {"colour": "red"}
    station = Station(tmp_path, instrument=[syrup.instrument()], output=[output])
    assert "colour: unknown setting" in station.command("check", status=2, env=environment).stderr


def test_an_output_that_hangs_or_raises_gets_its_alarm_and_stops_nothing_else(
    tmp_path, syrup, environment
):
    sound, moody = File(tmp_path / "sound", None), File(tmp_path / "moody", None)
    outputs = [sound.settings, moody.settings | {"kind": "moody"}]
    instrument = syrup.instrument(loop=True, interval=0.02)
    mood = moody.path.with_suffix(".mood")
    with Station(tmp_path, instrument=[instrument], output=outputs).start(
        env=environment
    ) as station:
        for fault, words in (("hang", "has not answered"), ("raise", "KeyError: 'planted'")):
            steer(mood, fault)
            assert words in eventually(lambda: station.alarm("moody", active=True))["message"]
            count = len(sound.received())
            eventually(lambda count=count: len(sound.received()) > count + 5)
            assert station.health("line") != "failure"
            assert not station.alarm("lines")
            mood.unlink()
            eventually(lambda: station.alarm("moody", active=False))
    assert list(dict.fromkeys(moody.received())) == sound.received() == journalled(station)


def test_a_removed_output_leaves_no_alarm(tmp_path, syrup, environment):
    gone = File(tmp_path / "gone", None)
    shutil.rmtree(gone.path.parent)
    station = Station(tmp_path, instrument=[syrup.instrument()], output=[gone.settings])
    with station.start(env=environment):
        eventually(lambda: station.alarm("lines", active=True))
    station.write(output=[])
    with station:
        assert not station.alarm("lines")
