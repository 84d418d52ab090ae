"""Verdicts on later samples, unknown classes, models with no skill, and dead channels."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.description import description
from specvigil.analysis.maintenance.transfer import transfer
from specvigil.analysis.model import load_model
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.report.outputs import TrainingOutputs
from specvigil.analysis.summary import summary
from specvigil.analysis.training import train
from specvigil.analysis.training.building import build_model, outputs_of
from specvigil.analysis.training.order import is_ordered
from specvigil.analysis.training.plan import plan
from specvigil.analysis.training.request import Request
from specvigil.analysis.training.sources import Sources
from specvigil.analysis.training.target_units import heading_unit
from specvigil.analysis.training.training import run_training
from specvigil.analysis.verdict.evidence import TargetEvidence
from specvigil.analysis.verdict.outputs import Interval, Spread
from specvigil.analysis.verdict.space import Positions
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Spectrum
from support.disturbances import band
from support.mixtures import AXIS, column, metrics, mixtures, readings

PLS = Recipe(folds=5, regression=[{"step": "pls"}], classification=[{"step": "pls-lda-svm"}])


def shape(centre):
    return np.exp(-(((AXIS - centre) / 20) ** 2))


def covered(model, table, name):
    low, high = np.transpose([each.intervals[name] for each in model.predict_all(table.spectra())])
    return (low <= table.numbers(name)) & (table.numbers(name) <= high)


def share_good(model, table):
    return np.mean([each.status == "good" for each in model.predict_all(table.spectra())])


@pytest.fixture(scope="module")
def model():
    return train(mixtures(120), ["sugar", "salt"], PLS, target_units={"Sugar": "%"})


@pytest.mark.parametrize(
    "unit", ["ppm", "%", "vol %", "% w/w", "g/100 g", "mg/L", "°Brix", "kg/m³"]
)
def test_a_heading_gives_its_unit(unit):
    assert heading_unit(f"amount ({unit})") == heading_unit(f"amount [{unit}]") == unit


@pytest.mark.parametrize("remark", ["lab", "1", "HPLC", "ref", "old", "run 2", "mean", "A", "NIR"])
def test_a_remark_in_a_heading_is_no_unit(remark):
    assert heading_unit(f"fat ({remark})") is None


def test_units_are_kept_and_shown_and_cannot_contradict_a_heading(tmp_path):
    table = column(mixtures(), **{"salt (g/L)": mixtures().numbers("salt")})
    targets = ["sugar", "salt (g/L)", "grade"]
    train(table, targets, PLS, target_units={"sugar": "%"}).save(tmp_path / "a.model")
    model = load_model(tmp_path / "a.model")
    assert model.predict(table.spectra()[0]).units == {"sugar": "%", "salt (g/L)": "g/L"}
    assert model.predict(Spectrum()).statuses == dict.fromkeys(targets, "bad")
    assert " g/L, ±0.0" in description(model)
    for units, message in (({"salt (g/L)": "%"}, "says g/L"), ({"grade": "%"}, "holds numbers")):
        with pytest.raises(InputError, match=message):
            train(table, targets, PLS, target_units=units)


def test_one_value_out_of_range_leaves_the_other_good(model):
    found = model.predict(replace(mixtures(1).spectra()[0], y=mixtures(1, low=5, high=5).y[0]))
    assert found.status == "good"
    salty = mixtures(1, low=5, high=5)
    salty.y[0] += 0.05 * 5.3 * np.exp(-(((AXIS - 1180) / 25) ** 2))
    assert model.predict(salty.spectra()[0]).statuses == {"sugar": "good", "salt": "uncertain"}


@pytest.mark.parametrize(
    ("sugar", "salt", "bad"), [(115, 0, {"sugar"}), (-8, 1, {"sugar"}), (5, 300, {"sugar", "salt"})]
)
def test_an_impossible_amount_is_bad(model, sugar, salt, bad):
    prediction = model.estimate(mixtures(1, low=4, high=6).spectra()[0])
    prediction.values |= {"sugar": float(sugar), "salt": float(salt)}  # as a correction might
    model.check_amounts(prediction)
    assert {name for name, status in prediction.statuses.items() if status == "bad"} == bad
    assert bad.isdisjoint(prediction.values)


def test_the_range_is_checked_without_a_check_of_spectra(model):
    bare = model.revised(verdict=replace(model.verdict, spectrum=None, total=None))
    rich = mixtures(1, low=30, high=30).spectra()[0]
    assert "outside the calibrated range" in bare.predict(rich).reasons[0]
    first = mixtures(15, seed=4)
    moved = transfer(bare, first.spectra(), replace(first, y=first.y + shape(1100) / 20).spectra())
    found = moved.predict(replace(rich, y=rich.y + shape(1100) / 20))
    assert found.values["salt"] == pytest.approx(30, abs=0.05)


def test_an_imported_model_gets_a_verdict_from_its_own_errors(model, tmp_path):
    samples = plan(mixtures(seed=7), PLS, Request(["sugar"])).samples
    steps = model.chains["sugar"].steps
    evidence = TargetEvidence(
        steps=steps, reference=samples.references["sugar"], held_out=outputs_of(steps, samples.rows)
    )
    build_model(samples, {"sugar": evidence}, {}, origin="imported").save(tmp_path / "a.model")
    imported = load_model(tmp_path / "a.model")
    assert "imported" in description(imported)
    assert covered(imported, mixtures(200, seed=8, low=1), "sugar").mean() > 0.9


def days(count, seed):
    """Each day's spectra have bands of their own, and its references their own offset."""
    table, random = mixtures(12 * count, seed, low=2), np.random.default_rng(seed)
    day = np.arange(len(table)) // 12
    own = random.normal(0, 0.01, (count, 12)) @ [shape(at) for at in range(1020, 1380, 30)]
    table.y += own[day]
    times = [f"2026-03-{1 + row // 12:02} {row % 12:02}:00" for row in range(len(table))]
    return column(table, salt=table.numbers("salt") + random.normal(0, 0.3, count)[day], time=times)


def test_rows_in_order_are_judged_by_blocks_even_when_only_their_times_show_it():
    table = days(10, 0).take(np.random.default_rng(0).permutation(120))
    model = train(table, "salt", PLS)
    found = model.about["metrics"]["salt"]
    assert found["blocks"]["rmse"] > 5 * found["rmsecv"]
    assert "quote the figures of the consecutive blocks" in summary({"salt": found})
    assert covered(model, days(20, 1), "salt").mean() > 0.9


@given(st.integers(0, 999), st.booleans())
def test_shuffled_rows_are_in_no_order_even_if_sorted_by_their_target(seed, by_target):
    table = mixtures(40, seed)
    table = table.take(np.argsort(table.numbers("sugar"))) if by_target else table
    assert not is_ordered(plan(table, PLS, Request(["sugar"])).samples, "sugar")


def test_an_interval_follows_the_amount_and_stops_at_zero():
    def proportional(count, seed):
        table = mixtures(count, seed)
        factors = np.random.default_rng(seed).normal(1, 0.05, count)
        return column(table, salt=table.numbers("salt") * factors)

    model, fresh = train(proportional(200, 0), "salt", PLS), proportional(600, 1)
    salt, hits = fresh.numbers("salt"), covered(model, fresh, "salt")
    assert min(hits[salt < 3].mean(), hits[salt > 7].mean()) > 0.88
    low, high = np.transpose([p.intervals["salt"] for p in model.predict_all(fresh.spectra())])
    assert np.median((high - low)[salt < 2]) < np.median((high - low)[salt > 8]) / 3
    values = np.array([p.values["salt"] for p in model.predict_all(fresh.spectra())])
    assert low[values >= 0].min() == 0
    assert (
        model.about["metrics"]["salt"]["detection_limit"] < model.verdict.targets["salt"].half_width
    )


@given(st.floats(-1e3, 1e3), st.floats(0, 10), st.floats(0, 100), st.floats(0, 5), st.booleans())
def test_an_interval_always_holds_its_value(value, half_width, statistic, added, never_negative):
    spread = Spread(base=0.3, level=0.1, t2=0.2, q=0.2, at_lowest=0.7)
    interval = Interval(half_width, 0.0, 10.0, spread, never_negative).widened(added)
    prediction = Prediction("good", values={"salt": value})
    interval.judge("salt", Positions([(statistic,) * 4], None, None, None), {}, [prediction])
    low, high = prediction.intervals["salt"]
    assert low <= value <= high
    if never_negative:
        assert low >= min(value, 0) and high >= 0


def test_an_amount_that_reads_below_zero_lies_in_its_interval(model):
    found = model.predict_all(mixtures(100, seed=3, high=2).spectra())
    below = [each for each in found if each.values["salt"] < 0]
    assert below
    assert all(each.intervals["salt"][0] == each.values["salt"] for each in below)


def test_a_spectrum_just_over_a_limit_is_good_with_a_wider_interval(model):
    sound = mixtures(1, seed=5, low=4, high=6).spectra()[0]
    marked = model.predict_all(
        replace(sound, y=band(1340, height, 60)(AXIS, sound.y)) for height in np.arange(30) / 1e4
    )
    over = [each for each in marked if each.status == "good" and each.diagnostics["q"] > 1.2]
    assert over and marked[-1].status == "uncertain"
    assert np.ptp(over[0].intervals["sugar"]) > 1.09 * np.ptp(marked[0].intervals["sugar"])


def oils(centres, seed, each=30):
    """Classes that differ by a weak band, among stronger changes that they all share."""
    table, random = mixtures(each * len(centres), seed), np.random.default_rng(seed)
    names = random.permutation(list(centres) * each)
    table.y += 0.003 * np.array([shape(centres[name]) for name in names])
    return column(table, oil=names)


def test_a_class_that_the_calibration_lacks_is_doubted():
    known = {"olive": 1260, "corn": 1340}
    model = train(oils(known, 0), "oil", PLS)
    assert share_good(model, oils(known, 1)) > 0.85
    blend = oils({"olive": 1260}, 2)
    blend.y += 0.003 * shape(1260)  # further along a known direction, so Q sees nothing
    assert share_good(model, blend) < 0.15


def test_one_class_is_enough_to_tell_something_else():
    model = train(oils({"olive": 1260}, 0, 60), "oil", "auto")
    assert share_good(model, oils({"olive": 1260}, 1)) > 0.85
    for found in model.predict_all(oils({"corn": 1340}, 2).spectra()):
        assert found.status == "uncertain"
        assert found.probabilities["oil"] < 0.5


def test_a_model_with_no_skill_gives_no_good_value_and_names_the_likely_cause(tmp_path):
    sugar = mixtures().numbers("sugar")
    sugar[7] *= 1000
    request = Request(["sugar", "salt"])
    trained = run_training(Sources(column(mixtures(), sugar=sugar)), PLS, request)
    found = trained.model.predict(mixtures(1, low=4, high=6).spectra()[0])
    assert found.statuses == {"sugar": "uncertain", "salt": "good"}
    assert "no skill for sugar" in found.reasons[-1]
    assert [row["id"] for row in trained.model.about["metrics"]["sugar"]["suspects"]] == ["s7"]
    TrainingOutputs(tmp_path / "r.html").write(trained)
    for text in (description(trained.model), (tmp_path / "r.html").read_text("utf-8")):
        assert "It has no skill" in text
        assert "disagree with their spectra: s7" in text


def test_classes_that_fail_their_test_are_never_good():
    test = mixtures(20, 1)
    swapped = ["plain" if each == "sweet" else "sweet" for each in test.columns["grade"]]
    assert "no_skill" not in metrics(mixtures(), "grade", "pls", test=test)
    sources = Sources(mixtures(), column(test, grade=swapped))
    model = run_training(sources, "pls", Request(["grade"])).model
    assert "on the test rows" in model.about["metrics"]["grade"]["no_skill"]
    assert {each.status for each in model.predict_all(test.spectra())} == {"uncertain"}


def test_classes_are_no_surer_than_their_test_bears_out():
    test = mixtures(100, 1)
    other = {"plain": "sweet", "sweet": "plain"}
    grades = [each if row % 4 else other[each] for row, each in enumerate(test.columns["grade"])]

    def share_good(table):
        model = run_training(Sources(mixtures(), table), "pls", Request(["grade"])).model
        assert "no_skill" not in model.about["metrics"]["grade"]
        return np.mean([p.status == "good" for p in model.predict_all(mixtures(100, 2).spectra())])

    assert share_good(test) == share_good(None) > 0.7
    assert share_good(column(test, grade=grades)) < 0.1


def test_a_list_of_rows_is_predicted_as_their_array_is():
    model, rows = train(mixtures(), "grade", "pls"), mixtures(5, 1).y
    expected = model.predict_all(rows)
    assert len(expected) == 5
    assert model.predict_all(list(rows)) == model.predict_all(rows.tolist()) == expected


def test_a_forecast_must_beat_the_last_value():
    random = np.random.default_rng(0)
    level = np.sin(np.arange(120) / 6)
    table = readings(level=level, gauge=level + random.normal(0, 0.3, 120))
    recipe = Recipe(split="chronological", regression=[{"step": "mlr"}])
    assert "last value" in metrics(table, "level", recipe, inputs="gauge")["no_skill"]


def test_dead_channels_and_doubted_rows_refuse_no_table():
    table = replace(mixtures(), y=10 ** -mixtures().y, signal="reflectance")
    table.y[:3, :5], table.y[3, 90], table.y[4, 20:], table.y[:, 150] = 0, np.nan, np.nan, np.nan
    table = column(table, doubts=["the lamp was cold" if row == 9 else "" for row in range(60)])
    model = train(table, "salt", Recipe(steps=[{"step": "absorbance"}], regression=PLS.regression))
    found = model.about["metrics"]["salt"]
    assert found["filled"] == ["s0", "s1", "s2", "s3"]
    assert (found["unusable"], found["doubted"], found["rows"]) == (["s4"], ["s9"], 58)
    assert found["rmsecv"] < 0.02
    assert "does not use the channel at 1300 nm" in description(model)
    dark, sound = model.predict_all(table.take([0, 20]).spectra())
    assert (dark.status, sound.status) == ("uncertain", "good")
    assert dark.values["salt"] == pytest.approx(table.numbers("salt")[0], abs=0.03)


def test_only_the_target_that_needs_the_dead_channels_is_bad(model):
    sound = mixtures(1, low=4, high=6).spectra()[0]
    found = model.predict(replace(sound, y=np.where(abs(AXIS - 1180) < 10, np.nan, sound.y)))
    assert found.statuses == {"sugar": "uncertain", "salt": "bad"}


def test_replicates_are_reported():
    table = mixtures(30).take([*range(30)] * 2)
    table.y += np.random.default_rng(0).normal(0, 1e-4, table.y.shape)
    table.ids = [str(row) for row in range(60)]
    said = summary({"sugar": metrics(table, "sugar", PLS)})
    assert "60 rows share their reference values" in said
