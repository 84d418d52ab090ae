"""Gas libraries and imported models in a running station."""

import pytest
from skl2onnx import to_onnx
from sklearn.linear_model import Ridge

from specvigil.analysis.importing import import_model
from specvigil.analysis.model import load_model
from specvigil.analysis.training import train
from specvigil.simulators.training import write_table
from specvigil.spectra.table import read_table
from support.command import eventually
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
