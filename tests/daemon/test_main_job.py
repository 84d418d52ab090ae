"""Real spectra, through the daemon as a process, to a real broker and a real database."""

from datetime import datetime

import pytest

from specvigil.daemon.records import nanoseconds
from support.command import eventually, json_lines, specvigil
from support.station import Station

GASES = ["methane", "ethane", "propane", "co2"]
JOBS = [
    ("water_stage", "peak-tree", ["stage"], "nm", "reflectance", 208),
    ("gas_mixtures", "rsbgwo", GASES, "1/cm", "absorbance", 200),
]


@pytest.mark.parametrize(("data", "recipe", "targets", "unit", "signal", "count"), JOBS)
def test_both_servers_get_what_predict_gives(
    shared,
    tmp_path,
    mosquitto,
    subscriber,
    influx,
    database,
    data,
    recipe,
    targets,
    unit,
    signal,
    count,
):
    model, table = tmp_path / "job.model", shared / "data" / data / "test.csv.gz"
    options = [word for target in targets for word in ("--target", target)]
    options += ["--recipe", recipe, "--unit", unit, "--signal", signal, "--output", model]
    specvigil("train", table.with_name("train.csv.gz"), *options)
    expected = json_lines("predict", model, table)
    instrument = {"name": "cell1", "driver": "replay", "path": table, "interval": 0}
    instrument |= {"unit": unit, "signal": signal, "models": ["job.model"]}
    servers = {"mqtt": {"url": mosquitto.url}, "influx": {"url": influx.url, "bucket": database}}

    with Station(tmp_path, instrument=[instrument], **servers) as station:
        eventually(lambda: station.counts()["results"] == count)

    topic = "specvigil/lab/cell1/result/job"
    eventually(lambda: len(subscriber.on(topic)) >= count)
    published, stored = subscriber.on(topic), influx.query("SELECT * FROM result", database)
    assert len(expected) == count
    assert published == station.export()
    for seq, (want, got, row) in enumerate(zip(expected, published, stored, strict=True), 1):
        # `predict` works in batches, whose sums may round differently in the last digits.
        for key in ("values", "intervals", "probabilities"):
            numbers = {name: each for name, each in want[key].items() if not isinstance(each, str)}
            want[key] |= {name: pytest.approx(each, rel=1e-9) for name, each in numbers.items()}
        assert got == want | {
            "seq": seq,
            "time": got["time"],
            "station": "lab",
            "instrument": "cell1",
        }
        assert row["time"] == nanoseconds(datetime.fromisoformat(got["time"]))
        assert {target: row[target] for target in targets} == want["values"]
        assert (row["seq"], row["status"], row["model"]) == (seq, want["status"], "job")
    eventually(lambda: subscriber.on("specvigil/lab/daemon/state")[-1] == {"state": "offline"})
    assert subscriber.on("specvigil/lab/daemon/state")[0] == {"state": "online"}
