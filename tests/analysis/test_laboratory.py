import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.maintenance.laboratory import check_against_laboratory, corrected
from specvigil.analysis.model import load_model
from specvigil.analysis.training import train
from specvigil.common.errors import InputError
from support.mixtures import mixtures


@pytest.fixture(scope="module")
def model():
    return train(mixtures(80), ["sugar", "salt", "grade"], "pls")


def check(model, analyser, laboratory):
    labels = [f"day {day}" for day in range(len(analyser))]
    return check_against_laboratory(model, "sugar", analyser, laboratory, labels)


def pairs(count=20, slope=1.0, offset=0.0, low=1, high=9, seed=0):
    random = np.random.default_rng(seed)
    true = random.uniform(low, high, count)
    return true + random.normal(0, 0.04, count), slope * true + offset + random.normal(
        0, 0.04, count
    )


def test_a_sound_analyser_is_seldom_corrected(model):
    assert np.mean([check(model, *pairs(seed=seed)).proposes for seed in range(300)]) < 0.08
    with pytest.raises(InputError, match="no correction"):
        corrected(model, check(model, *pairs(seed=1)))


def test_a_slope_needs_enough_pairs_over_a_wide_range(model):
    assert check(model, *pairs(slope=1.1)).slope == pytest.approx(1.1, abs=0.02)
    assert check(model, *pairs(6, slope=1.1)).slope == 1
    narrow = check(model, *pairs(200, offset=0.5, low=5, high=5.1))
    assert (narrow.slope, narrow.offset) == (1, pytest.approx(0.5, abs=0.02))
    assert not check(model, *pairs(2, offset=0.5)).proposes


@pytest.mark.parametrize("count", [4, 6, 20])
@pytest.mark.parametrize("factor", [1e4, 0.01])
def test_values_in_another_unit_get_no_correction(model, count, factor):
    found = check(model, *pairs(count, slope=factor))
    assert not found.proposes
    assert "unit" in found.advice


@pytest.mark.parametrize("count", [5, 20])
def test_a_mistyped_value_is_left_out_and_listed(model, count):
    analyser, laboratory = pairs(count, offset=0.3)
    laboratory[2] *= 10
    summary = check(model, analyser, laboratory).summary()
    assert summary["left_out"] == ["day 2"]
    assert (summary["slope"], summary["offset"]) == (1, pytest.approx(0.3, abs=0.06))


def test_a_long_run_on_one_side_is_out_of_control(model):
    found = check(model, np.full(10, 5.0), [5.01] + [4.99] * 9)
    assert found.summary()["out_of_control"] == ["day 8", "day 9"]


def test_a_correction_is_a_new_version_of_one_target(model, tmp_path):
    found = check(model, *pairs(slope=1.1, offset=-0.2))
    corrected(model, found).save(tmp_path / "new.model")
    new, spectrum = load_model(tmp_path / "new.model"), mixtures(1, 3, 4, 6).spectra()[0]
    before, after = model.predict(spectrum), new.predict(spectrum)
    assert after.values["sugar"] == pytest.approx(
        found.slope * before.values["sugar"] + found.offset
    )
    assert np.mean(after.intervals["sugar"]) == pytest.approx(after.values["sugar"])
    assert after.values["salt"] == before.values["salt"]
    assert new.about["parent"] == model.version != new.version
    with pytest.raises(InputError, match="again"):
        corrected(new, found)


def test_a_class_or_a_missing_value_is_refused(model):
    with pytest.raises(InputError, match="Its numbers are: sugar, salt"):
        check_against_laboratory(model, "grade", [1], [1], ["a"])
    with pytest.raises(InputError, match="day 1"):
        check(model, [1, 2], [1, np.nan])


@given(st.lists(st.tuples(*[st.floats(-1e6, 1e6, width=32)] * 2), min_size=1, max_size=30))
def test_a_proposal_never_fits_worse(model, values):
    summary = check(model, *np.transpose(values)).summary()
    json.dumps(summary, allow_nan=False)
    assert summary["rmse_corrected"] <= summary["rmse"] + 1e-6
