"""The process dies, is doubled, or loses a thread."""

import os
import random
import socket
import time
from datetime import datetime

import pytest

from specvigil.daemon.records import nanoseconds
from support.command import eventually
from support.patched import PATCHED, steer
from support.scans import following
from support.sizes import size
from support.station import Station
from support.syrup import write_table


def delivered(station):
    counts = station.counts()
    return not any(count for name, count in counts.items() if name.endswith("_backlog"))


def test_kill_at_random_moments_loses_and_repeats_nothing(
    tmp_path, syrup, mosquitto, subscriber, influx, database
):
    busy = [syrup.instrument(name=name, loop=True, interval=0.002) for name in ("a", "b")]
    servers = {"mqtt": {"url": mosquitto.url}, "influx": {"url": influx.url, "bucket": database}}
    station, moments, kills = (
        Station(tmp_path, instrument=busy, **servers),
        random.Random(0),
        size(4, 100),
    )
    for kill in range(kills):
        seen = len(subscriber.messages)
        station.launch()
        if kill % 5 != 3:  # the others fall during start-up
            eventually(lambda seen=seen: len(subscriber.messages) > seen + 20)
        time.sleep(moments.uniform(0, 0.8))
        station.kill()
    station.write(instrument=[syrup.instrument(name=name) for name in ("a", "b")])
    with station:
        eventually(lambda: station.latest("a").get("id") == station.latest("b").get("id") == "s79")
        eventually(lambda: delivered(station))

    journalled = station.export()
    assert [result["seq"] for result in journalled] == list(range(1, len(journalled) + 1))
    eventually(lambda: journalled[-1] in subscriber.on("specvigil/lab/+/result/#"))
    published = subscriber.on("specvigil/lab/+/result/#")
    assert list({result["seq"]: result for result in published}.values()) == journalled
    assert all(result == journalled[result["seq"] - 1] for result in published)
    stored = influx.query("SELECT seq FROM result", database)
    assert sorted((row["seq"], row["time"]) for row in stored) == [
        (result["seq"], nanoseconds(datetime.fromisoformat(result["time"])))
        for result in journalled
    ]
    print(
        f"\n{kills} kills: {len(journalled):,} results, {len(published) - len(journalled):,} resent"
    )


def test_a_kill_in_a_folders_backlog_leaves_each_row_once_and_in_order(tmp_path, syrup):
    instrument = following(tmp_path / "in", [syrup.model], driver="folder")
    sugar = [row % 50 + 5 for row in range(1500)]
    write_table(tmp_path / "in" / "backlog.csv", sugar)
    station = Station(tmp_path, instrument=[instrument])
    with station:
        eventually(lambda: station.counts()["results"])
        station.kill()
        station.start()
        eventually(lambda: station.counts()["results"] >= len(sugar))
    results = station.export()
    assert [result["id"] for result in results] == [f"s{row}" for row in range(len(sugar))]
    assert [result["values"]["sugar"] for result in results] == pytest.approx(sugar, abs=2)


def test_a_second_daemon_refuses_to_start(tmp_path, syrup):
    with Station(tmp_path, instrument=[syrup.instrument()]) as station:
        assert "another daemon" in station.command("run", "--duration", 1, status=2).stderr
        assert station.status()["moving"]


@pytest.mark.parametrize(
    "victim",
    [
        "specvigil.daemon.monitoring.instrument_monitor:InstrumentMonitor.observe",
        "specvigil.daemon.journal.writer:Journal.commit",
        "specvigil.daemon.acquisition.pollers:Pollers.replace_hung",
    ],
)
def test_an_error_in_a_thread_ends_the_process(tmp_path, syrup, mosquitto, subscriber, victim):
    instrument = syrup.instrument(loop=True, interval=0.01)
    station = Station(tmp_path, instrument=[instrument], mqtt={"url": mosquitto.url})
    station.start(command=PATCHED, cwd=tmp_path, env=os.environ | {"BREAK": victim})
    try:
        eventually(lambda: subscriber.on("specvigil/lab/daemon/state"))
        steer(tmp_path / "break", "")
        assert station.process.wait(60) == 1
    finally:
        station.kill()
    assert "planted" in station.log()
    eventually(lambda: subscriber.on("specvigil/lab/daemon/state")[-1] == {"state": "offline"})


def test_systemd_hears_of_start_life_reload_and_stop(tmp_path, syrup):
    name = f"specvigil-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(60)

        def hear(word):
            while not (message := manager.recv(100).decode()).startswith(word):
                pass
            return message

        environment = os.environ | {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "2000000"}
        with Station(tmp_path, instrument=[syrup.instrument()]).start(env=environment) as station:
            assert manager.recv(100) == b"READY=1"
            hear("WATCHDOG=1")
            station.ask("reload")
            assert "MONOTONIC_USEC=" in hear("RELOADING=1")
            hear("READY=1")
        hear("STOPPING=1")
