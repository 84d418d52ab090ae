"""A gas library that reads its cell's conditions from a station's sensors."""

import pytest

from specvigil.analysis.training import train
from specvigil.simulators.training import write_table
from specvigil.spectra.table import read_table
from support.command import eventually
from support.station import Station

STATED = {"unit": "1/cm", "signal": "absorbance"}


def test_a_sensor_in_another_unit_is_used_and_is_missed(tmp_path, mosquitto, subscriber):
    write_table(tmp_path / "single.csv", "single-gases", 40)
    write_table(tmp_path / "mixed.csv", "gas", 2)
    single, mixed = read_table(tmp_path / "single.csv"), read_table(tmp_path / "mixed.csv")
    single.columns["pressure (kPa)"] = ["100"] * len(single)
    train(single, "methane", "gas-library", **STATED).save(tmp_path / "gas.model")
    plant = {"name": "plant", "driver": "sensors", "sensors": {"pressure_bar": {"topic": "bar"}}}
    cell = {"name": "cell", "driver": "replay", "path": "mixed.csv", "loop": True, **STATED}
    instruments = [plant, cell | {"models": ["gas.model"], "interval": 0.2}]
    with Station(tmp_path, instrument=instruments, mqtt={"url": mosquitto.url}) as station:
        eventually(lambda: station.alarm("sensor-silent", active=True))
        silent = station.latest("cell")
        assert silent["status"] == "uncertain"
        assert "gives no reading" in silent["reasons"][0]

        def corrected():
            subscriber.client.publish("bar", "1.08")
            return (latest := station.latest("cell"))["status"] == "good" and latest

        result = eventually(corrected)
    true = mixed.numbers("methane")[mixed.ids.index(result["id"])]
    assert result["values"]["methane"] == pytest.approx(true / 1.08, rel=0.02)
