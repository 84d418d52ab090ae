"""The product on Windows Python, against servers that run on this computer."""

import json
import re
import shutil

import pytest

from support.command import eventually
from support.needs import ROOT
from support.sizes import size
from support.station import Station
from support.syrup import write_table
from support.wine import Wine

RUN = ("-m", "specvigil.cli", "run", "station.toml")
pytestmark = pytest.mark.xdist_group("wine")


@pytest.fixture(scope="module")
def wine():
    wine = Wine()
    yield wine
    wine.close()


@pytest.fixture
def station(tmp_path, syrup):
    shutil.copy(syrup.model, tmp_path)
    (tmp_path / "in").mkdir()
    instrument = {"name": "line", "driver": "folder", "path": "in", "settle": 0.1, "interval": 0.1}
    instrument |= {"unit": "nm", "signal": "absorbance", "models": ["sugar.model"]}
    return Station(tmp_path, instrument=[instrument])


def scan(station, number):
    file = write_table(station.path.with_name(f"{number}.csv"), [10 + number], seed=number)
    file.rename(file.parent / "in" / file.name)


def log_of(station):
    log = station.data_dir / "specvigil.log"
    return log.read_text(encoding="utf-8") if log.exists() else ""


def test_the_demo_runs(wine):
    printed = wine.specvigil("demo", "--duration", 12)
    for line in (
        "rock low +good",
        "balance +good",
        r"gas +good +methane [\d,]+ ppm",
        "fruit +good",
    ):
        assert re.search(line, printed), printed


def test_a_folder_reaches_both_servers_and_a_kill_loses_nothing(
    wine, station, mosquitto, subscriber, influx, database
):
    folder = station.path.parent
    station.write(mqtt={"url": mosquitto.url}, influx={"url": influx.url, "bucket": database})

    def published():
        return {r["seq"]: r["values"]["sugar"] for r in subscriber.on("specvigil/+/+/result/#")}

    for numbers in (range(1, 11), range(11, 21)):
        daemon = wine.start(*RUN, folder=folder)
        for number in numbers:
            scan(station, number)
        eventually(lambda numbers=numbers: len(published()) >= numbers[2], 120)
        daemon.kill()
        daemon.wait()
    scan(station, 21)
    daemon = wine.start(*RUN, folder=folder)
    eventually(lambda: len(published()) == 21, 120)
    assert "stopped" in wine.specvigil("stop", "station.toml", folder=folder)
    assert daemon.finish() == 0, daemon.printed

    exported = wine.specvigil("export", "station.toml", "--format", "json", folder=folder)
    journalled = {r["seq"]: r["values"]["sugar"] for r in map(json.loads, exported.splitlines())}
    stored = {row["seq"]: row["sugar"] for row in influx.query("SELECT * FROM result", database)}
    assert published() == stored == journalled
    assert sorted(map(round, journalled.values())) == list(range(11, 32))
    assert "asked to stop" in log_of(station)
    wine.specvigil("backup", "station.toml", "copy #1", folder=folder)
    assert (folder / "copy #1" / "journal.db").exists()


def test_ctrl_break_stops_it_in_order(wine, station, mosquitto, subscriber):
    station.write(mqtt={"url": mosquitto.url})
    press = (
        "import signal, sys, threading; from specvigil.cli.main import main\n"
        "def press(): sys.stdin.readline(); signal.raise_signal(signal.SIGBREAK)\n"
        "threading.Timer(5, press).start(); main()"
    )
    daemon = wine.start("-c", press, "run", "station.toml", folder=station.path.parent)
    eventually(lambda: subscriber.on("specvigil/lab/line/health"), 120)
    daemon.stdin.write(b"\n")
    daemon.stdin.flush()
    assert daemon.finish() == 0, daemon.printed
    eventually(lambda: "has stopped" in str(subscriber.on("specvigil/lab/line/health")[-1]))


def test_the_service_starts_restarts_a_failed_daemon_and_is_removed(
    wine, station, mosquitto, subscriber
):
    folder = station.path.parent
    station.write(mqtt={"url": mosquitto.url})
    command = ("service", "install", "station.toml")
    assert "Installed and started specvigil-lab" in wine.specvigil(*command, folder=folder)
    try:
        scan(station, 1)
        eventually(lambda: subscriber.on("specvigil/lab/line/result/#"), 120)
        shutil.rmtree(station.data_dir / "commands")
        (station.data_dir / "commands").write_text("")  # no daemon can start on this
        process = re.search(r"started as process (\d+)", log_of(station))[1]
        wine.run("-c", f"import os; os.kill({process}, 9)")
        eventually(lambda: log_of(station).count("is started again") >= 2, 120)
        (station.data_dir / "commands").unlink()
        scan(station, 2)
        eventually(lambda: len(subscriber.on("specvigil/lab/line/result/#")) >= 2, 120)
    finally:
        wine.specvigil("service", "remove", "station.toml", folder=folder)
    assert "asked to stop" in log_of(station)
    refusal = wine.specvigil("service", "remove", "station.toml", folder=folder, status=2)
    assert "Check the station's name" in refusal


def test_a_file_that_a_reader_has_open_is_replaced_once_it_lets_go(wine, tmp_path):
    script = (
        "import threading; from pathlib import Path\n"
        "from specvigil.common.files import write_whole\n"
        "path = Path('file'); path.write_text('old'); reader = path.open()\n"
        "threading.Timer(0.5, reader.close).start(); write_whole(path, b'new')"
    )
    wine.run("-c", script, folder=tmp_path)
    assert (tmp_path / "file").read_text() == "new"


def test_the_tests_that_need_no_server_pass_there(wine):
    quick = ["tests/common", "tests/analysis/test_model_format.py"]
    long = [
        *quick,
        "tests/spectra",
        "tests/analysis/test_model.py",
        "tests/drivers/test_folders.py",
    ]
    process = wine.start(
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-k",
        "not onnx",
        *size(quick, long),
        folder=ROOT,
    )
    assert process.finish(size(200, 3000)) == 0, process.printed
