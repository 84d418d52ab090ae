"""The recipes' targets on the reference data. Two folds leave the final models as they are."""

import numpy as np
import pytest

from specvigil.analysis.recipe import load_recipe
from specvigil.analysis.training.cross_validation import calibrate
from specvigil.analysis.training.plan import plan
from specvigil.analysis.training.request import Request
from specvigil.spectra.table import read_table


def metrics(name, table, test, *request, **options):
    recipe = load_recipe(name).model_copy(update={"folds": 2})
    return calibrate([plan(table, recipe, Request(request, **options), *filter(None, [test]))])[
        0
    ].metrics


def both(folder, *description):
    return [read_table(folder / f"{n}.csv.gz").describe(*description) for n in ("train", "test")]


def test_gas_beats_pls_on_all_clear_channels(shared):
    baselines = {"methane": 949, "ethane": 683, "propane": 915, "co2": 559}
    found = metrics("gas", *both(shared / "data/gas_mixtures", "1/cm", "absorbance"), *baselines)
    for name, baseline in baselines.items():
        assert found[name]["variables"] <= 31
        assert found[name]["rmsep"] < baseline


def test_water_stage_on_unseen_soils(shared):
    tables = both(shared / "data/water_stage", "nm", "reflectance")
    found = metrics("water-stage", *tables, "stage", "water_pct", group="specimen")
    assert found["stage"]["balanced_accuracy"] >= 0.88
    assert found["water_pct"]["rmsep"] <= 6.3


@pytest.mark.parametrize(("target", "tuned_pls"), [("oil", 0.0148), ("starch", 0.121)])
def test_auto_beats_tuned_pls(shared, target, tuned_pls):
    corn = read_table(shared / "data/corn/corn_m5.csv").describe("nm", "absorbance")
    held = np.arange(80) % 4 == 3
    found = metrics("auto", corn.take(~held), corn.take(held), target)
    assert found[target]["rmsep"] < 0.85 * tuned_pls
