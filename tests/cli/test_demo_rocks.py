"""The demo's rock is a series of runs."""

import threading
from types import SimpleNamespace

from specvigil.cli.demonstration.rocks import wet_rocks
from specvigil.simulators.laboratory import Laboratory
from support.command import eventually, json_lines
from support.station import Station


def test_one_rock_follows_another(tmp_path):
    laboratory, ended = Laboratory(tmp_path, speed=2000), threading.Event()
    with laboratory.build("balance") as balance:
        instrument = {"name": "rock", **balance.settings(), "interval": 0.05}
        with Station(tmp_path, instrument=[instrument]) as station:
            water = []

            def command(request, who):
                water.append(laboratory.rock.water_pct(0.8))
                request.send(station.data_dir)

            daemon = SimpleNamespace(station=station, command=command)
            researcher = threading.Thread(
                target=wet_rocks, args=(daemon, laboratory.rock, 2000, ended)
            )
            researcher.start()
            try:
                eventually(lambda: station.status()["instruments"]["rock"]["run"] == "rock-2")
            finally:
                ended.set()
                researcher.join()
    first, second, *_ = json_lines("runs", station.path)
    assert (first["name"], second["name"]) == ("rock-1", "rock-2") and first["ended"]
    assert water[2] < water[1]  # the second rock at its start, and the first at its end
