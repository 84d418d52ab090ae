import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.maintenance.corrections import corrected, corrections_of
from specvigil.analysis.maintenance.laboratory import check_against_laboratory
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


def story(*periods):
    return np.hstack([np.array(period) for period in periods])


def is_right(found, slope, offset, within=0.12):
    ends = np.array([1.0, 9.0])
    return np.abs((found.slope - slope) * ends + found.offset - offset).max() < within


@pytest.mark.parametrize(("slope", "offset"), [(1, 0.5), (1.1, 0), (0.9, 0.8)])
def test_a_bias_a_span_and_both_are_told_apart(model, slope, offset):
    found = [check(model, *pairs(12, slope, offset, seed=seed)) for seed in range(100)]
    assert np.mean([is_right(each, slope, offset) for each in found]) >= 0.95
    assert not check(model, *pairs(2, slope, offset)).proposes


@pytest.mark.parametrize(("sound", "shifted"), [(12, 12), (29, 6), (20, 12), (3, 4), (400, 4)])
@pytest.mark.parametrize("shift", [0.5, -2])
def test_only_the_present_period_is_judged(model, sound, shifted, shift):
    right = wrong = 0
    for seed in range(40):
        periods = pairs(sound, seed=seed), pairs(shifted, offset=shift, seed=seed + 100)
        found = check(model, *story(*periods))
        assert "no correction is needed" not in found.advice
        assert found.alarm
        right += is_right(found, 1, shift)
        wrong += found.proposes and not is_right(found, 1, shift, within=0.25)
    assert right >= 34
    assert wrong <= 1


def test_an_error_that_has_ended_is_not_corrected(model):
    for since, advice in ((1, "changed again"), (2, "changed again"), (5, "no correction")):
        found = check(model, *story(pairs(10, offset=1), pairs(since, seed=1)))
        assert not found.proposes
        assert advice in found.advice


def test_two_strays_at_the_end_raise_the_alarm_and_change_nothing(model):
    found = check(model, *story(pairs(seed=1), pairs(2, offset=1)))
    assert not found.proposes
    assert "enter another" in found.advice
    assert "out of control: day 21 (analyser" in "\n".join(found.in_words())
    assert "day 21" in found.alarm


@pytest.mark.parametrize("count", [3, 6, 200])
def test_one_level_asks_for_a_second(model, count):
    for seed in range(30):
        found = check(model, *pairs(count, slope=1.1, low=6, high=6, seed=seed))
        assert not found.proposes
    assert "second level, or a zero" in found.advice


@pytest.mark.parametrize(("slope", "offset"), [(1.1, 0), (1, -0.6)])
def test_one_zero_settles_it(model, slope, offset):
    zero = [[-offset / slope + 0.02], [0]]
    found = check(model, *story(pairs(6, slope, offset, low=6, high=6), zero))
    assert is_right(found, slope, offset)


def test_zeros_alone_correct_the_zero(model):
    assert is_right(check(model, [0.52, 0.47, 0.5], [0, 0, 0]), 1, -0.5)


def test_a_noisy_laboratory_is_no_shift(model):
    random, changed = np.random.default_rng(0), 0
    for seed in range(100):
        analyser, laboratory = pairs(30, seed=seed)
        changed += check(model, analyser, laboratory + random.normal(0, 0.4, 30)).proposes
    assert changed <= 10


def test_an_offset_allows_for_the_cell_factor(model):
    analyser, laboratory = pairs(offset=0.5)
    factors = np.linspace(1.05, 1.25, 20)
    found = check_against_laboratory(
        model, "sugar", analyser * factors, laboratory * factors, ["a"] * 20, factors=list(factors)
    )
    assert found.offset == pytest.approx(0.5 * 1.15, abs=0.03)
    _, slope, offset = corrections_of(corrected(model, found), "sugar")
    assert (slope, offset) == (1, pytest.approx(0.5, abs=0.03))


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
