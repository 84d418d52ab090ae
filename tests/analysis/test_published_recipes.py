"""The recipes of the five studies, trained as a user trains them."""

import numpy as np
import pytest

from specvigil.analysis.model import load_model
from specvigil.analysis.recipe import load_recipe
from specvigil.analysis.training import train
from specvigil.spectra.table import read_table
from support.command import eventually, json_lines
from support.station import Station

GASES = ["methane", "ethane", "propane", "co2"]


def trained(table, targets, recipe, folder, **options):
    """Through the model file. Two folds save time, and change only the estimate of the error."""
    method = load_recipe(recipe).model_copy(update={"folds": 2})
    train(table, targets, method, **options).save(folder / "trained.model")
    return load_model(folder / "trained.model")


def predicted(model, table, target):
    return np.array([model.predict(spectrum).values[target] for spectrum in table.spectra()])


def both(folder, unit, signal):
    return [read_table(folder / f"{n}.csv.gz").describe(unit, signal) for n in ("train", "test")]


def every_fourth(table):
    held = np.arange(len(table)) % 4 == 3
    return table.take(~held), table.take(held)


def test_peak_tree_tells_the_stage_of_unseen_soils(shared, tmp_path):
    table, test = both(shared / "data/water_stage", "nm", "reflectance")
    stages = predicted(trained(table, ["stage"], "peak-tree", tmp_path), test, "stage")
    truth = np.array(test.labels("stage"))
    assert np.mean([np.mean(stages[truth == stage] == stage) for stage in set(truth)]) >= 0.82


def test_rsbgwo_measures_four_gases_from_a_few_channels(shared, tmp_path):
    table, test = both(shared / "data/gas_mixtures", "1/cm", "absorbance")
    model = trained(table, GASES, "rsbgwo", tmp_path)
    for gas in GASES:
        assert model.about["metrics"][gas]["variables"] <= 31
        assert np.sqrt(np.mean((predicted(model, test, gas) - test.numbers(gas)) ** 2)) <= 2500


def test_ga_svm_grades_seeds_from_ten_wavelengths(shared, tmp_path):
    seeds = read_table(shared / "data/seed_quality_nir/seed_quality.csv")
    table, test = every_fourth(seeds.describe("nm", "absorbance"))
    model = trained(table, ["label"], "ga-svm", tmp_path)
    assert model.about["metrics"]["label"]["variables"] == 10
    # One seed's luck varies by a few rows; the benchmark holds the median of five to 0.957.
    assert np.mean(predicted(model, test, "label") == test.labels("label")) >= 0.9


def test_fuzzy_svr_is_level_with_tuned_pls_on_grapes(shared, tmp_path):
    grapes = read_table(shared / "data/grape_sugar/grape_sugar.csv")
    table, test = every_fourth(grapes.describe("nm", "reflectance"))
    sugar = predicted(trained(table, ["sugar_g_l"], "fuzzy-svr", tmp_path), test, "sugar_g_l")
    assert np.sqrt(np.mean((sugar - test.numbers("sugar_g_l")) ** 2)) <= 22.9


def test_mrmr_mlp_finds_a_delayed_cause(tmp_path):
    random = np.random.default_rng(0)
    rain, slope, noise = random.random((3, 300))
    creep = np.roll(rain, 1) + slope + random.normal(0, 0.02, 300)
    path = tmp_path / "hill.csv"
    columns = np.column_stack([rain, slope, noise, creep])
    np.savetxt(path, columns, delimiter=",", header="rain,slope,noise,creep", comments="")
    inputs = ["rain", "slope", "noise", "creep"]
    model = trained(read_table(path), ["creep"], "mrmr-mlp", tmp_path, inputs=inputs)
    metrics = model.about["metrics"]["creep"]
    assert set(metrics["selected"]) == {"rain[-1]", "slope"}
    assert metrics["rmsep"] < 0.2 * min(metrics["test"]["naive"].values())


def test_mrmr_mlp_runs_live_on_a_landslides_readings(shared, tmp_path):
    path, target = shared / "data/landslide/lamosano.csv", "displacement_increment"
    model = trained(read_table(path), [target], "mrmr-mlp", tmp_path, inputs=["rain", target])
    assert set(model.about["metrics"][target]["test"]["naive"]) == {"last_value", "mean"}

    sensors = {"name": "hill", "driver": "replay", "path": path, "interval": 0}
    with Station(tmp_path, instrument=[sensors | {"models": ["trained.model"]}]) as station:
        eventually(lambda: station.counts()["results"] == 161)
    first, *rest = live = station.export()
    assert first["status"] == "bad"  # it has no earlier reading
    assert all(target in result["values"] for result in rest)
    offline = json_lines("predict", tmp_path / "trained.model", path)
    for one_by_one, in_a_batch in zip(live, offline, strict=True):  # they add in another order
        assert one_by_one["values"] == pytest.approx(in_a_batch["values"], rel=1e-12)
