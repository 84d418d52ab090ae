import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specvigil.analysis.model import load_model
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training import train
from specvigil.analysis.verdict.limits import half_width, upper_limit
from specvigil.spectra.spectrum import Spectrum
from support.disturbances import band, noise, plateau, shift, spike
from support.mixtures import AXIS, column, mixtures, readings

MLR = Recipe(regression=[{"step": "mlr"}], classification=[{"step": "tree"}])


def absorbance(y):
    return Spectrum(AXIS, y, "nm", "absorbance")


def share_good(predictions):
    return np.mean([prediction.status == "good" for prediction in predictions])


@pytest.fixture(scope="module")
def model():
    return train(mixtures(120), ["sugar", "salt"], "pls")


@pytest.fixture(scope="module")
def sample():
    return mixtures(1, seed=5, low=4, high=6).y[0]


def test_new_samples_are_good_and_their_intervals_hold(model):
    fresh = mixtures(400, seed=1)
    predictions = model.predict_all(fresh.spectra())
    assert share_good(predictions) >= 0.95
    low, high = np.transpose([each.intervals["sugar"] for each in predictions])
    assert (
        0.9 <= np.mean((low <= fresh.numbers("sugar")) & (fresh.numbers("sugar") <= high)) <= 0.99
    )
    assert set(predictions[0].diagnostics) == {"t2", "q", "peak", "neighbour"}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (spike(1300, 0.05), "spike or a faulty channel at 1300 nm"),
        (band(1340, 0.02, 16), "band near 13"),
        (band(1340, -0.02, 16), "band near 13"),
        (shift(8), "shifted along its axis"),
        (shift(-1), "shifted along its axis"),
        (noise(0.003), "noisier"),
        (plateau(1320, 1340), "from 1320 to 1340 nm: the detector is saturated"),
        (lambda x, y: y + 0.05, "T² is"),
        (lambda x, y: 3 * y, "outside the calibrated range"),
    ],
)
def test_a_fault_is_named(model, sample, fault, words):
    assert model.predict(absorbance(sample)).status == "good"
    prediction = model.predict(absorbance(fault(AXIS, sample)))
    assert prediction.status == "uncertain"
    assert words in " ".join(prediction.reasons)


@pytest.mark.parametrize("level", [0.0, 0.3])
def test_a_constant_spectrum_has_no_value(model, level):
    prediction = model.predict(absorbance(np.full(len(AXIS), level)))
    assert (prediction.status, prediction.values) == ("bad", {})


def test_a_gap_in_the_calibration_is_noticed():
    table = mixtures(900)
    ring = np.hypot(table.numbers("sugar") - 5, table.numbers("salt") - 5) > 4.5
    model = train(table.take(ring), ["sugar"], "pls")
    for prediction in model.predict_all(mixtures(10, seed=2, low=4.5, high=5.5).spectra()):
        assert "no calibration sample resembles" in " ".join(prediction.reasons)


def test_an_empty_cell_is_good_only_where_the_model_reads_zero(model):
    blank = absorbance(np.random.default_rng(3).normal(0, 3e-4, len(AXIS)))
    assert model.predict(blank).status == "good"
    scaled = Recipe(steps=[{"step": "snv"}], regression=[{"step": "pls"}])
    assert "far weaker" in " ".join(
        train(mixtures(low=2), ["sugar"], scaled).predict(blank).reasons
    )


def test_a_spectrum_without_its_bands_is_doubted_on_any_baseline():
    table = mixtures(120, low=2)
    table.y[:] += np.random.default_rng(0).uniform(0.5, 1.5, (120, 1))
    model = train(table, ["sugar"], "pls")
    assert "far flatter" in model.predict(absorbance(1 + table.y[0] / 100)).reasons[0]


def test_parts_that_add_up_to_too_much_are_doubted():
    table = mixtures(400)
    model = train(
        table.take(table.numbers("sugar") + table.numbers("salt") < 10), ["sugar", "salt"], "pls"
    )
    rich, lean = (mixtures(1, low=a, high=a).spectra()[0] for a in (5.6, 4.9))
    assert "add up to 11." in " ".join(model.predict(rich).reasons)
    assert model.predict(lean).status == "good"


def test_test_rows_that_escape_the_interval_widen_it():
    def width(test):
        return train(mixtures(), ["sugar"], "pls", test=test).verdict.targets["sugar"].half_width

    later = mixtures(seed=1)
    assert width(later) == width(None) < 0.2
    assert width(column(later, sugar=later.numbers("sugar") + 1)) > 1


def test_a_class_on_the_boundary_is_uncertain():
    model = train(mixtures(100), ["grade"], Recipe(classification=[{"step": "svc"}]))
    clear = model.predict_all(mixtures(40, seed=1, low=7, high=9).spectra())
    assert share_good(clear) >= 0.9
    close = sorted(
        model.predict_all(mixtures(300, seed=1, low=4, high=6).spectra()),
        key=lambda each: each.probabilities["grade"],
    )
    assert share_good(close[:20]) == 0
    assert "between classes" in close[0].reasons[-1]

    fresh = mixtures(500, seed=2)
    predictions = model.predict_all(fresh.spectra())
    right = np.array([each.values["grade"] for each in predictions]) == fresh.labels("grade")
    probabilities = np.array([each.probabilities["grade"] for each in predictions])
    assert probabilities.mean() == pytest.approx(right.mean(), abs=0.06)
    assert probabilities[~right].mean() < 0.8


def test_channels_that_are_always_constant_hide_no_plateau():
    table = mixtures()
    table.y[:, :40] = 0  # such as masked pixels
    model, y = train(table, ["sugar"], "pls"), table.y[0]
    assert model.predict(absorbance(y)).status == "good"
    assert "flat" in model.predict(absorbance(plateau(1320, 1340)(AXIS, y))).reasons[0]


def test_readings_are_judged_alone_and_in_combination():
    random = np.random.default_rng(0)
    rain = random.uniform(0, 100, 150)
    wet = rain / 2 + random.normal(0, 2, 150)
    table = readings(
        rain=rain, wet=wet, slope=[30] * 150, risk=rain + wet + random.normal(0, 1, 150)
    )
    model = train(table, ["risk"], MLR, inputs=["rain", "wet", "slope"])

    def reasons(**values):
        return " ".join(model.predict(Spectrum(readings={"slope": 30, **values})).reasons)

    assert reasons(rain=50, wet=25) == ""
    assert "rain is 300, outside" in reasons(rain=300, wet=25)
    assert "in this combination" in reasons(rain=90, wet=5)
    assert "slope is 35, outside" in reasons(rain=50, wet=25, slope=35)
    assert "far too large" in reasons(rain=1e60, wet=25)


@given(exponent=st.integers(-300, 150), seed=st.integers(0, 99), sign=st.sampled_from([-1, 1]))
def test_any_spectrum_gives_plain_finite_json(model, exponent, seed, sign):
    y = sign * 10.0**exponent * np.random.default_rng(seed).random(len(AXIS))
    prediction = model.predict(absorbance(y))
    json.dumps(prediction.fields(), allow_nan=False)
    assert bool(prediction.reasons) == (prediction.status != "good")
    assert prediction.status != "good" or exponent < -1


@settings(max_examples=40)
@given(
    rows=st.integers(6, 14),
    channels=st.sampled_from([0, 1, 2, 3, 30]),
    target=st.sampled_from(["amount", "kind"]),
    split=st.sampled_from(["random", "chronological"]),
    seed=st.integers(0, 99),
)
def test_the_smallest_calibrations_get_a_verdict(rows, channels, target, split, seed):
    random = np.random.default_rng(seed)
    switch = np.arange(rows) >= rows - 2  # constant in some folds
    table = readings(switch=1 * switch, amount=random.random(rows), kind=["a", "b"] * rows)
    table = replace(
        table, x=AXIS[:channels], y=random.random((rows, channels)), unit="nm", signal="counts"
    ).take(range(rows))
    model = train(table, [target], MLR.model_copy(update={"split": split}), inputs=["switch"])
    for prediction in model.predict_all(table.spectra()):
        json.dumps(prediction.fields(), allow_nan=False)
        assert prediction.values
        assert prediction.intervals or prediction.probabilities


def test_a_few_faulty_calibration_rows_do_not_blind_it(sample):
    table = mixtures(120)
    table.y[:3] += np.random.default_rng(0).normal(0, 0.05, (3, len(AXIS)))
    model = train(table, ["sugar"], "pls")
    assert model.predict(absorbance(sample)).status == "good"
    assert model.predict(absorbance(band(1340, 0.03, 16)(AXIS, sample))).status == "uncertain"


@pytest.mark.parametrize("count", [10, 40, 300])
def test_limits_hold_their_levels(count):
    random = np.random.default_rng(0)
    fresh = random.normal(size=5000)
    over = [np.mean(np.exp(fresh) > upper_limit(random.lognormal(size=count))) for _ in range(200)]
    missed = [np.mean(np.abs(fresh) > half_width(random.normal(size=count))) for _ in range(200)]
    assert 0.002 < np.mean(over) < 0.025
    assert 0.02 < np.mean(missed) < 0.055


def test_a_saved_verdict_is_the_same_and_needs_numpy_alone(model, sample, tmp_path):
    model.save(path := tmp_path / "sugar.model")
    spiked = absorbance(spike(1300, 0.05)(AXIS, sample))
    assert load_model(path).predict(spiked) == model.predict(spiked)
    script = (
        "import sys; from specvigil.analysis import model, stages; model.load_model(sys.argv[1]);"
        "assert not {'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)
