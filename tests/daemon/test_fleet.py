from contextlib import ExitStack

from support.command import eventually
from support.station import Station


def test_ten_stations_share_a_broker_and_a_database(
    tmp_path, syrup, mosquitto, subscriber, influx, database
):
    servers = {"mqtt": {"url": mosquitto.url}, "influx": {"url": influx.url, "bucket": database}}
    names = [f"site{n}" for n in range(10)]
    with ExitStack() as running:
        for name in names:
            tables = {"station": {"name": name}, "instrument": [syrup.instrument(interval=0.02)]}
            running.enter_context(Station(tmp_path / name, **tables, **servers).launch())
        eventually(lambda: len(subscriber.on("specvigil/+/line/result/sugar")) >= 800, 120)
        states = [subscriber.on(f"specvigil/{name}/daemon/state") for name in names]
    assert {"state": "offline"} not in [state for each in states for state in each]
    for name in names:
        results = subscriber.on(f"specvigil/{name}/line/result/sugar")
        assert [result["seq"] for result in results] == list(range(1, 81))
    stored = influx.query("SELECT count(seq) FROM result GROUP BY station", database)
    assert {row["station"]: row["count"] for row in stored} == dict.fromkeys(names, 80)
