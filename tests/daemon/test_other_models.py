"""Gas libraries and imported models in a running station."""

import pytest
from paho.mqtt import publish
from skl2onnx import to_onnx
from sklearn.linear_model import Ridge

from specvigil.analysis.importing import import_model
from specvigil.analysis.model import load_model
from specvigil.analysis.training import train
from specvigil.simulators.training import write_table
from specvigil.spectra.table import read_table
from support.command import eventually, json_lines
from support.station import Station

STATED = {"unit": "1/cm", "signal": "absorbance"}
CELL = {"name": "cell", "driver": "replay", "path": "../mixed.csv", "loop": True, **STATED}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    write_table(folder / "single.csv", "single-gases", 40)
    write_table(folder / "mixed.csv", "gas", 40)
    single, mixed = read_table(folder / "single.csv"), read_table(folder / "mixed.csv")
    single.columns["pressure"] = ["100"] * len(single)
    train(single, "methane", "gas-library", **STATED).save(folder / "gas.model")

    # In the first overtones the absorbance is nearly linear.
    clear = mixed.x > 5500
    line = Ridge(1e-6).fit(single.y * clear, single.numbers("methane"))
    (folder / "line.onnx").write_bytes(to_onnx(line, single.y).SerializeToString())
    import_model(folder / "line.onnx", mixed, "methane", **STATED).save(folder / "line.model")
    return folder


def test_an_imported_model_shadows_a_library_and_then_replaces_it(folder):
    (folder / "live.model").write_bytes((folder / "gas.model").read_bytes())
    models = {"models": ["../live.model"], "shadow_models": ["../line.model"], "interval": 0.2}
    versions = [load_model(folder / name).version for name in ("gas.model", "line.model")]
    with Station(folder / "swap", instrument=[CELL | models]) as station:
        eventually(lambda: len(station.export()) >= 5)
        station.command("swap", "live", folder / "line.model")
        eventually(lambda: station.export()[-1]["model_version"] == versions[1])
    mixed = read_table(folder / "mixed.csv")
    true = dict(zip(mixed.ids, mixed.numbers("methane"), strict=True))
    fitted = [each for each in station.export() if each["model_version"] == versions[0]]
    assert len(fitted) >= 5
    for result in fitted:
        assert result["status"] == "good"
        assert result["values"]["methane"] == pytest.approx(true[result["id"]], rel=0.02, abs=50)


def test_a_reading_is_not_corrected_for_twice(folder):
    cell = {"pressure": "Pressure", "calibration_kpa": 100}
    instrument = CELL | {"models": ["../gas.model"], "cell": cell}
    refused = Station(folder / "twice", instrument=[instrument]).command("check", status=2)
    assert "already corrects for the reading 'pressure'" in refused.stderr


def test_a_library_doubts_a_reading_that_its_files_have_stopped_giving(folder):
    header, *rows = (folder / "mixed.csv").read_text().splitlines()
    exports = folder / "silent.csv"

    def write(*pressures):
        lines = (f"{kpa},{row}" for kpa, row in zip(pressures, rows, strict=False))
        exports.write_text("\n".join([f"Pressure,{header}", *lines]))

    instrument = CELL | {
        "path": exports,
        "models": ["../gas.model"],
        "loop": False,
        "interval": 0.1,
    }
    station = Station(folder / "silent", instrument=[instrument])
    write("", 100, "")
    with station:
        eventually(lambda: station.alarm("sensor-silent").get("active"))
    write("", 101)
    with station:  # which remembers that it had the reading
        eventually(lambda: len(station.export()) == 5)
        eventually(lambda: not station.alarm("sensor-silent")["active"])
    statuses = ["good", "good", "uncertain", "uncertain", "good"]
    assert [each["status"] for each in station.export()] == statuses
    assert "pressure: its sensor gives no reading" in station.export()[2]["reasons"][0]
    again = json_lines("replay", station.path, folder / "gas.model")
    assert [each["status"] for each in again] == statuses


def test_a_library_doubts_a_sensor_that_has_never_answered(folder, mosquitto):
    sensor = {"name": "gauge", "driver": "sensors", "interval": 0.1}
    sensor["sensors"] = {"pressure": {"topic": "kpa", "max_age": 1}}
    instruments = [CELL | {"models": ["../gas.model"], "interval": 0.2}, sensor]
    mqtt = {"url": f"mqtt://127.0.0.1:{mosquitto.port}"}

    def send():
        publish.single("kpa", "100", port=mosquitto.port, hostname="127.0.0.1")
        return station.latest("cell")["status"] == "good"

    with Station(folder / "gauge", instrument=instruments, mqtt=mqtt) as station:
        eventually(lambda: station.alarm("sensor-silent", instrument="cell").get("active"))
        assert {each["status"] for each in station.export()} == {"uncertain"}
        eventually(send)
        eventually(lambda: station.latest("cell")["status"] == "uncertain")
