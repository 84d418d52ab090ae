"""Every value has its unit and its own status, and no change of model can change the unit."""

import csv
import io
import shutil

import numpy as np
import pytest

from specvigil.analysis.model import load_model
from specvigil.analysis.training import train
from specvigil.common.errors import InputError
from specvigil.daemon.loading import load_station
from support.command import eventually
from support.station import Station
from support.syrup import replay, write_table
from support.web import WebStation

HIGH = {"name": "high", "instrument": "line", "value": "amount", "kind": "high"}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """One calibration, with its references in ppm and in %, each stating its unit and not."""
    folder, sugar = tmp_path_factory.mktemp("units"), np.random.default_rng(1).uniform(0, 60, 60)
    for unit, factor in (("ppm", 1e4), ("%", 1)):
        table = write_table(folder / "t.csv", sugar.tolist(), amount=(factor * sugar).tolist())
        for name, units in ((unit, {"amount": unit}), (f"bare-{unit}", {})):
            options = {"unit": "nm", "signal": "absorbance", "target_units": units}
            train(table, "amount", "pls", **options).save(folder / name)
    return folder


def line(tmp_path, model, sugar=(50, 50.5, 49.5), **settings):
    shutil.copy(model, tmp_path / "gas.model")
    table = write_table(tmp_path / "run.csv", list(sugar))
    return replay(table, models=["gas.model"], loop=True, interval=0.05) | settings


def test_the_unit_shows_wherever_the_value_does(tmp_path, models, influx, database):
    tables = {"alarm": [HIGH | {"limit": 40, "unit": "%"}]}
    tables["influx"] = {"url": influx.url, "bucket": database}
    with WebStation(tmp_path, instrument=[line(tmp_path, models / "ppm")], **tables) as station:
        alarm = eventually(lambda: station.alarm("high", active=True))
        assert " ppm at " in alarm["message"]
        assert alarm["message"].endswith("above 400,000 ppm")
        result = station.latest("line")
        assert (result["units"], result["statuses"]) == ({"amount": "ppm"}, {"amount": "good"})
        assert "00 ppm\n" in station.command("status").stdout
        assert 'name="amount",status="good",unit="ppm"}' in station.request("/metrics").text
    point = influx.query("SELECT * FROM result LIMIT 1", database)[0]
    row = next(csv.DictReader(io.StringIO(station.command("export").stdout)))
    for fields in (point, row):
        assert (fields["amount_unit"], fields["amount_status"]) == ("ppm", "good")
    assert "amount in ppm" in station.command("check").stdout
    station.command("grafana", "--output", tmp_path / "grafana")
    assert any("suffix: ppm" in file.read_text() for file in tmp_path.glob("grafana/**/*.json"))


@pytest.mark.parametrize(
    ("model", "settings", "rule", "mistake"),
    [
        ("bare-ppm", {}, {"unit": "%"}, "has no unit"),
        ("ppm", {}, {"unit": "kPa"}, "cannot be converted to ppm"),
        ("ppm", {"value_units": {"amount": "%"}}, {}, "gas gives amount in ppm, not %"),
        ("ppm", {"value_units": {"amonut": "ppm"}}, {}, "nothing gives 'amonut'"),
    ],
)
def test_units_that_do_not_fit_are_mistakes(tmp_path, models, model, settings, rule, mistake):
    instrument = line(tmp_path, models / model, **settings)
    station = Station(tmp_path, instrument=[instrument], alarm=[HIGH | {"limit": 40} | rule])
    with pytest.raises(InputError, match=mistake):
        load_station(station.path)


def test_the_station_file_gives_a_unit_to_a_model_that_has_none(tmp_path, models):
    instrument = line(tmp_path, models / "bare-ppm", value_units={"amount": "ppm"})
    with Station(tmp_path, instrument=[instrument]) as station:
        assert eventually(lambda: station.latest("line"))["units"] == {"amount": "ppm"}
        assert "not ppm" in station.command("swap", "gas", models / "%", status=2).stderr


def test_swap_and_reload_refuse_another_unit_and_a_restart_raises_an_alarm(tmp_path, models):
    rule = HIGH | {"limit": 400_000}
    with Station(tmp_path, instrument=[line(tmp_path, models / "ppm")], alarm=[rule]) as station:
        eventually(lambda: station.alarm("high", active=True))
        refusal = station.command("swap", "gas", models / "%", "--force", status=2).stderr
        assert "gives amount in ppm, and the new model in %" in refusal
        assert load_model(tmp_path / "gas.model").units == {"amount": "ppm"}
        shutil.copy(models / "%", tmp_path / "gas.model")
        assert "the new model in %" in station.command("reload", "--force", status=2).stderr
        assert station.alarm("high")["active"]
    with station:
        alarm = eventually(lambda: station.alarm("unit-changed", active=True))
        assert alarm["message"].startswith("amount is now in %, and was in ppm")


@pytest.mark.parametrize("sugar", [(50, 50.5, 49.5), (0, 0, 0)])
def test_without_units_a_gross_difference_is_refused_unless_forced(tmp_path, models, sugar):
    other = models / "bare-%"
    with Station(tmp_path, instrument=[line(tmp_path, models / "bare-ppm", sugar)]) as station:
        before = eventually(lambda: station.latest("line"))["model_version"]
        assert "another unit" in station.command("swap", "gas", other, status=2).stderr
        shutil.copy(other, tmp_path / "gas.model")
        assert "another unit" in station.command("reload", status=2).stderr
        assert station.latest("line")["model_version"] == before
        station.command("reload", "--force")
        eventually(lambda: station.latest("line")["model_version"] == load_model(other).version)
        station.command("rollback", "gas")
        station.command("swap", "gas", models / "ppm")  # it states the unit that was meant


def test_one_value_out_of_range_neither_doubts_another_nor_holds_its_alarm(tmp_path):
    random = np.random.default_rng(2)
    sugar = random.uniform(0, 60, 80)
    table = write_table(tmp_path / "t.csv", sugar.tolist(), amount=sugar.tolist())
    model = train(table, ["sugar", "amount"], "pls", unit="nm", signal="absorbance")
    model.save(tmp_path / "two.model")
    # The cell's reading is missing, which doubts only the value that it would correct.
    cell = {"pressure": "kpa", "calibration_kpa": 100, "values": ["sugar"]}
    instrument = replay(
        write_table(tmp_path / "run.csv", [50, 20]), models=["two.model"], cell=cell
    )
    rules = [HIGH | {"limit": 40}, HIGH | {"name": "sweet", "value": "sugar", "limit": 40}]
    with Station(tmp_path, instrument=[instrument], alarm=rules) as station:
        eventually(lambda: station.latest("line").get("id") == "s1")
        result = station.latest("line")
        assert result["statuses"] == {"sugar": "uncertain", "amount": "good"}
        assert result["status"] == "uncertain"
        assert (station.alarm("high")["state"], station.alarm("sweet")["active"]) == (
            "returned",
            True,
        )
