"""The verdict on the reference data."""

from dataclasses import replace

import numpy as np
import pytest

from specvigil.analysis.training import train
from specvigil.spectra.table import read_table
from support.disturbances import GAS_FAULTS, band
from support.soils import soils, wetting_runs

GASES = ["methane", "ethane", "propane", "co2"]


def good(predictions):
    return np.array([prediction.status == "good" for prediction in predictions])


@pytest.fixture(scope="module")
def gas(shared):
    calibration, test = (
        read_table(shared / f"data/gas_mixtures/{name}.csv.gz").describe("1/cm", "absorbance")
        for name in ("train", "test")
    )
    return train(calibration, GASES, "gas"), test


def judged(gas, rows):
    model, test = gas
    return model.predict_all(replace(test, y=np.array(rows)).take(range(len(rows))).spectra())


def test_gas_mixtures_are_good_within_narrow_intervals(gas):
    _, test = gas
    predictions = judged(gas, test.y)
    within_limits = np.array([max(each.diagnostics.values()) <= 1 for each in predictions])
    assert (good(predictions) & within_limits).mean() >= 0.93
    for name in GASES:
        low, high = np.transpose([each.intervals[name] for each in predictions])
        assert (high - low)[within_limits].max() <= 10_000
        assert np.mean((low <= test.numbers(name)) & (test.numbers(name) <= high)) >= 0.9


@pytest.mark.parametrize(("noise", "drift"), [(1e-5, 0), (1e-3, 0), (5e-4, 0.002)])
def test_clean_nitrogen_is_good(gas, noise, drift):
    random, along = np.random.default_rng(0), np.linspace(-1, 1, 4501)
    baselines = random.normal(0, drift, (20, 2)) @ [along**0, along]
    predictions = judged(gas, baselines + random.normal(0, noise, (20, 4501)))
    assert good(predictions).all()
    assert max(abs(each.values["methane"]) for each in predictions) < 5000


def test_coarse_rounding_is_not_saturation(gas):
    _, test = gas
    nitrogen = np.random.default_rng(0).normal(0, 4e-4, (10, 4501))
    for rows in (test.y, nitrogen):
        assert good(judged(gas, rows.round(3))).mean() >= 0.9
    for prediction in judged(gas, np.minimum(test.y[:20], 0.05).round(3)):
        assert "saturated" in prediction.reasons[0]


@pytest.mark.parametrize("fault", GAS_FAULTS)
def test_no_faulty_spectrum_is_good(gas, fault):
    _, test = gas
    assert not good(judged(gas, [GAS_FAULTS[fault](test.x, y) for y in test.y[:50]])).any()


@pytest.mark.parametrize("at", [2220, 3300, 3850, 5750])
def test_a_band_is_seen_where_only_other_samples_are_opaque(gas, at):
    _, test = gas
    clear = test.y[test.y[:, at - 2000] < 0.5]
    assert len(clear) > 10
    assert not good(judged(gas, [band(at)(test.x, y) for y in clear])).any()


def test_each_wetting_run_has_two_timely_events(shared):
    runs = list(wetting_runs(shared, "water-stage"))
    assert len(runs) == 3
    for changes, true, predictions in runs:
        assert [change.after for change in changes] == ["absorbing", "saturated"]
        for change, row in zip(changes, true, strict=True):
            assert abs(change.began - row) <= 0.1 * len(predictions)
        assert good(predictions).mean() > 0.7


def test_most_wrong_stages_of_other_collections_are_doubted(shared):
    model = train(soils(shared, "lesaignoux"), ["stage"], "water-stage", group="specimen")
    other = soils(shared, "dupiau", "lobell", "philpot", "bablet")
    predictions = model.predict_all(other.spectra())
    wrong = np.array([each.values.get("stage") for each in predictions]) != other.labels("stage")
    assert good(predictions)[wrong].mean() < 0.25
