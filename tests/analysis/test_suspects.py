"""Wrong references and bad spectra are named, each with its own cause."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training.cross_validation import calibrate
from specvigil.analysis.training.oddness import oddness
from specvigil.analysis.training.plan import plan
from specvigil.analysis.training.request import Request
from support.mixtures import column, metrics, mixtures
from support.planted import SETS, planted, real_set

QUICK = Recipe(
    folds=5,
    steps=[{"step": "bands", "most": 150}],
    regression=[{"step": "pls"}],
    classification=[{"step": "pls-lda-svm", "components": 8}],
)
FAULTS = ["noise", "spike", "band", "saturated", "shift", "scale"]


def named(table, target, group=None, recipe=QUICK):
    [calibration] = calibrate([plan(table, recipe, Request([target], group=group))])
    found = calibration.metrics[target]
    causes = {each["id"]: each["cause"] for each in found.get("suspects", ())}
    return causes | dict.fromkeys(found.get("odd_spectra", ()), "spectrum"), found


@pytest.mark.parametrize("name", SETS)
def test_faults_planted_in_real_sets_are_named_with_their_causes(shared, name):
    table, target, group = real_set(shared, *SETS[name])
    for seed, fault in enumerate(FAULTS, 100):
        spoilt, wrong, bad = planted(table, target, fault, seed)
        causes, found = named(spoilt, target, group)
        assert causes.pop(table.ids[wrong], None) == "reference", fault
        assert causes.pop(table.ids[bad], None) == "spectrum", fault
        assert len(causes) < 0.02 * (len(table) - 2), (fault, causes)
        for each in found["suspects"]:
            assert abs(each["predicted"] - each["reference"]) > each["half_width"]


def test_the_error_without_the_suspects_is_that_of_the_sound_table(shared):
    table, target, _ = real_set(shared, *SETS["corn"])
    causes, sound = named(table, target)
    _, found = named(planted(table, target, "band", 0)[0], target)
    assert not causes
    assert found["rmsecv"] == found["with_suspects"]["rmse"] > 1.5 * sound["rmsecv"]
    assert found["without_suspects"]["rmse"] == pytest.approx(sound["rmsecv"], rel=0.2)


@pytest.mark.parametrize(("share", "causes"), [(0.0005, []), (0.01, ["reference"])])
def test_an_error_too_small_for_any_laboratory_is_not_blamed_on_the_reference(share, causes):
    random, table = np.random.default_rng(0), mixtures()
    amounts = random.uniform(0, 100, len(table))
    band = np.exp(-(np.linspace(-3, 3, len(table.x)) ** 2))
    spectra = np.outer(amounts / 100, band) + random.normal(0, 1e-5, table.y.shape)
    amounts[3] += 100 * share
    table = replace(table, y=spectra, columns={"sugar": list(map(str, amounts))})
    assert list(named(table, "sugar")[0].values()) == causes


def test_a_fault_in_a_test_row_is_named_and_a_biased_test_is_not():
    test = mixtures(20, 1)
    sugar, sound = test.numbers("sugar"), metrics(mixtures(), "sugar", QUICK, test=test)["test"]
    biased = metrics(mixtures(), "sugar", QUICK, test=column(test, sugar=sugar + 2))["test"]
    assert "suspects" not in sound | biased
    sugar[2] += 30
    test.y[5, 40:60] += 0.3
    found = metrics(mixtures(), "sugar", QUICK, test=column(test, sugar=sugar))["test"]
    causes = {each["id"]: each["cause"] for each in found["suspects"]}
    assert causes == {"s2": "reference", "s5": "spectrum"}
    assert found["without_suspects"]["rmse"] == pytest.approx(sound["rmse"], rel=0.2)


def test_a_wrong_class_is_named():
    table = mixtures()
    row = int(table.numbers("sugar").argmax())
    table.columns["grade"][row] = "plain"
    recipe = Recipe(folds=5, classification=[{"step": "pls-lda-svm", "components": 2}])
    assert named(table, "grade", recipe=recipe)[0] == {table.ids[row]: "reference"}


def test_a_gross_error_hides_no_smaller_one_and_two_rows_of_one_id_stay_two():
    table = mixtures()
    sugar, ids = table.numbers("sugar"), list(table.ids)
    sugar[[7, 30]] += 300, 1.5
    ids[7] = ids[30] = "twin"
    table = replace(column(table, sugar=sugar), ids=ids)
    both = {"twin (row 8)": "reference", "twin (row 31)": "reference"}
    assert named(table, "sugar")[0] == both
    repaired = metrics(table, "sugar", QUICK.model_copy(update={"outliers": True}))
    assert repaired["outliers"].keys() == both.keys()
    assert repaired["rmsecv"] < 0.08


def test_outliers_leaves_out_no_gas_sample_that_lies_inside_its_interval(shared):
    table, target, _ = real_set(
        shared, "gas_mixtures/train.csv.gz", "methane", "1/cm", "absorbance", None
    )
    steps = [{"step": "drop-opaque"}, *QUICK.steps]
    recipe = Recipe(folds=3, outliers=True, steps=steps, regression=QUICK.regression)
    found = named(table, target, recipe=recipe)[1]
    assert len(found["outliers"]) < 0.02 * len(table)
    for each in found.get("suspects", ()):
        assert abs(each["predicted"] - each["reference"]) > each["half_width"]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 39), st.floats(1e-3, 1e4), st.integers(0, 99))
def test_a_spike_is_the_oddest_spectrum_in_any_row_and_at_any_scale(row, scale, seed):
    spectra = mixtures(40, seed).y
    spectra[row, 77] += 0.2
    assert np.flatnonzero(oddness(scale * spectra).odd).tolist() == [row]
