from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from specvigil.analysis import estimators as e
from specvigil.analysis.fitting.metrics import score
from specvigil.analysis.fitting.splits import fold_numbers, kennard_stone
from specvigil.analysis.recipe import Recipe, load_recipe
from specvigil.analysis.selection import ForwardBands
from specvigil.analysis.training import train
from specvigil.analysis.training.cross_validation import calibrate
from specvigil.analysis.training.plan import plan, plans_to_compare
from specvigil.analysis.training.request import Request
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Spectrum
from support.mixtures import AXIS, column, metrics, mixtures, readings


def cell(table, name, row, text):
    return column(
        table, **{name: [*table.columns[name][:row], text, *table.columns[name][row + 1 :]]}
    )


def test_metrics_of_numbers_and_classes():
    found = score(np.array([1, 2, 3, np.nan]), np.array([[2.0], [2], [4], [9]]))
    expected = {"rows": 3, "rmse": (2 / 3) ** 0.5, "bias": 2 / 3, "r2": 0, "rpd": 1.5**0.5}
    assert found == pytest.approx(expected)
    found = score(np.array([0.0, 0, 0, 1]), np.eye(2)[[0, 0, 1, 1]], ["a", "b"])
    assert found["confusion"] == {"a": {"a": 2, "b": 1}, "b": {"a": 0, "b": 1}}
    assert (found["recognition"], found["rejection"]) == (
        {"a": 2 / 3, "b": 1},
        {"a": 1, "b": 2 / 3},
    )
    assert (found["accuracy"], found["balanced_accuracy"]) == pytest.approx((3 / 4, 5 / 6))


@given(st.lists(st.integers(0, 12), min_size=1), st.integers(2, 10), st.integers(0, 99))
def test_folds_keep_groups_whole_and_are_never_empty(groups, count, seed):
    numbers = fold_numbers(len(groups), count, seed, np.array(groups))
    assert len(set(zip(groups, numbers, strict=True))) == len(set(groups))
    assert set(numbers) == set(range(min(count, len(set(groups)))))


def test_kennard_stone_takes_the_extremes_first():
    assert kennard_stone(np.array([[4.0], [0], [1], [10], [8]])).tolist() == [1, 3, 0, 4, 2]


@pytest.mark.parametrize("split", ["random", "kennard-stone", "chronological"])
def test_a_holdout_gives_the_rmsep_of_whole_groups(split):
    table = column(mixtures(), batch=np.arange(60) // 3)
    recipe = Recipe(split=split, holdout=0.2, regression=[e.PLS()])
    [found] = calibrate([plan(table, recipe, Request(["sugar"], group="batch"))])
    assert len(found.plan.test) == 12
    assert not set(found.plan.test.groups) & set(found.plan.samples.groups)
    assert found.metrics["sugar"]["rmsep"] < 0.1


@pytest.mark.parametrize(
    "recipe",
    [Recipe(folds=5, regression=[ForwardBands(10, folds=2), e.MLR()]), "auto", "gas"],
    ids=["selector", "auto", "gas"],
)
def test_shuffled_targets_show_no_skill(recipe):
    table = column(mixtures(50), noise=np.random.default_rng(0).normal(size=50))
    assert metrics(table, "noise", recipe)["cv"]["r2"] < 0.05


def test_outliers_are_left_out_and_the_error_is_given_with_and_without_them():
    recipe, table = Recipe(outliers=True, regression=[e.PLS()]), mixtures()
    assert metrics(table, "sugar", recipe)["outliers"] == {}
    table = cell(table, "sugar", 7, "55")
    table.y[20, 100:110] += 0.3
    found = metrics(table, "sugar", recipe, test=mixtures(seed=1))
    assert found["outliers"] == {
        "s7": "its reference value does not agree with its spectrum",
        "s20": "its spectrum is unlike the others",
    }
    assert (found["rows"], found["cv"]["rows"]) == (58, 58)
    assert max(found["rmsep"], found["rmsecv"]) < 0.07 < 5 < found["with_suspects"]["rmse"]


def test_a_missing_reference_is_skipped_only_on_request_and_only_for_its_target():
    table = cell(mixtures(), "sugar", 4, "")
    with pytest.raises(InputError, match=r"'s4'.*'sugar'.*skip such rows"):
        train(table, ["sugar"], "pls")
    found = train(table, ["sugar", "salt"], "pls", skip_missing=True).about["metrics"]
    assert (found["sugar"]["rows"], found["salt"]["rows"]) == (59, 60)


def test_a_reading_joins_the_spectrum_untreated():
    table, heat = mixtures(), np.random.default_rng(3).uniform(10, 40, 60)
    table = column(table, heat=heat, y=table.numbers("salt") + heat / 10)
    recipe = Recipe(steps=[e.SavitzkyGolay(derivative=1)], regression=[e.IntervalRidge()])
    model, spectrum = train(table, ["y"], recipe, inputs=["Heat"]), table.spectra()[0]
    assert model.predict(spectrum).values["y"] == pytest.approx(spectrum.readings["y"], abs=0.05)
    assert model.predict(replace(spectrum, readings={})).reasons == [
        "the reading 'heat' is missing"
    ]


@pytest.fixture(scope="module")
def slope():
    """Movement follows the last rain, the last movement and the works."""
    random = np.random.default_rng(0)
    rain, works, move = random.uniform(0, 10, 80), random.choice(["none", "Digging"], 80), [0.0]
    for row in range(1, 80):
        move.append(rain[row - 1] + 0.5 * move[-1] + 3 * (works[row] == "Digging"))
    return readings(rain=rain, works=works, move=move)


SERIES = {
    "split": "chronological", "holdout": 0.2, "lags": 1, "regression": [e.MLR()],
    "codes": {"works": {"none": 0, "digging": 1}},
}  # fmt: skip
INPUTS = ["rain", "works", "move"]


def test_a_series_is_forecast_from_codes_and_lags_beside_the_naive_forecasts(slope):
    model = train(slope, ["move"], Recipe(**SERIES), inputs=INPUTS)
    found, move = model.about["metrics"]["move"], slope.numbers("move")
    assert found["selected"] == ["rain", "rain[-1]", "works", "works[-1]", "move[-1]"]
    assert found["rmsep"] < 1e-9
    assert found["test"]["naive"] == pytest.approx(
        {
            "last_value": np.sqrt(np.mean(np.diff(move)[-16:] ** 2)),
            "mean": np.sqrt(np.mean((move[-16:] - move[1:-16].mean()) ** 2)),
        }
    )
    first, *rest = model.predict_all(slope.spectra())
    assert first.reasons == ["the model needs 1 earlier rows of readings, and has 0"]
    np.testing.assert_allclose([each.values["move"] for each in rest], move[1:])
    odd = Spectrum(readings={"rain": 1, "works": "blasting"})
    assert "not one of: none, digging" in model.predict(odd, earlier=[odd.readings]).reasons[0]


def test_a_jump_is_held_and_doubted_until_it_persists(slope):
    model = train(slope, ["move"], Recipe(**SERIES, max_step={"rain": 10}), inputs=INPUTS)
    rains = [5, 5, 5, 5, 900, 5, 5, 30, 30, 30, 30]
    rows = [Spectrum(readings={"rain": rain, "works": "none", "move": 10}) for rain in rains]
    found = model.predict_all(rows)[model.lags :]
    assert [round(each.values["move"]) for each in found] == [10, 10, 10, 10, 10, 10, 35]
    assert "rain jumped to 900, and is held at 5" in found[0].reasons


def test_compared_recipes_share_rows_and_folds(slope):
    recipes = [Recipe(**SERIES), Recipe(**SERIES | {"lags": 3, "split": "random", "folds": 3})]
    one, other = plans_to_compare(slope, recipes, Request(["move"], INPUTS))
    assert (one.samples.ids, one.test.ids) == (other.samples.ids, other.test.ids)
    assert one.folds is other.folds
    assert all(earlier.max() < later.min() for earlier, later in one.folds)


def test_a_series_newest_first_is_refused(slope):
    times = [f"2026-01-01T{23 - row // 60}:{59 - row % 60:02}:00Z" for row in range(80)]
    with pytest.raises(InputError, match="oldest first"):
        train(column(slope, time=times), ["move"], Recipe(**SERIES), inputs=INPUTS)


@pytest.mark.parametrize("signal", ["absorbance", "reflectance"])
def test_a_dry_spectrum_cancels_the_material(signal):
    random, band = np.random.default_rng(0), np.exp(-(((AXIS - 1200) / 30) ** 2))
    water, specimen = np.tile([9, 6, 0, 3], 15), np.arange(60) // 4
    y = (random.uniform(0, 0.5, 15)[specimen] + water / 100)[:, None] * band
    y += random.normal(0, 1e-4, y.shape)
    table = replace(mixtures(), y=y if signal == "absorbance" else 10**-y, signal=signal)
    table = column(table, water=water, specimen=specimen)
    recipe = Recipe(dry="water", steps=[e.Absorbance()], regression=[e.PLS()])
    model, (wet, _, dry, *_) = train(table, ["water"], recipe, group="specimen"), table.spectra()
    assert model.needs_dry
    assert model.predict(wet, dry=dry).values["water"] == pytest.approx(9, abs=0.05)
    assert "dry spectrum" in model.predict(wet).reasons[0]
    assert model.predict(wet, dry=replace(dry, signal="counts")).status == "bad"
    assert model.predict(wet, dry=replace(dry, doubts=("cold",))).status == "uncertain"


@pytest.mark.parametrize(
    ("table", "target", "options", "message"),
    [
        (replace(mixtures(), unit=None), "sugar", {}, "Give their unit"),
        (mixtures(4), "sugar", {}, "4 rows can train"),
        (column(mixtures(), one=[1] * 60), "one", {}, "the same in every row"),
        (column(mixtures(), one=[1] * 60), "sugar", {"group": "one"}, "all one group"),
        (cell(mixtures(), "grade", 3, "swete"), "grade", {}, "'swete' has fewer than two"),
        (cell(mixtures(), "sugar", 3, "<0.1"), "sugar", {}, "'s3'"),
        (mixtures(), "sugar", {"inputs": ["sugar"]}, "both a target and an input"),
        (mixtures(), "sugar", {"inputs": ["grade"]}, "Give each a number"),
        (mixtures(), "sugar", {"as_classes": ["sugar"]}, "would make"),
        (mixtures(), "grade", {"recipe": Recipe(regression=[e.PLS()])}, "holds classes"),
        (mixtures(), "grade", {"test": cell(mixtures(), "grade", 0, "sour")}, "class 'sour'"),
        (mixtures(), "salt", {"test": replace(mixtures(), x=AXIS + 50)}, "the model needs 1000"),
        (mixtures(), "salt", {"recipe": "water-stage", "test": mixtures().take([])}, "more of"),
        (readings(a=range(9), b=range(9)), "a", {}, "folder of spectra"),
        (
            mixtures(), "salt",
            {"recipe": Recipe(steps=[StandardScaler()], regression=[e.PLS()])}, "cannot be saved",
        ),
        (
            replace(mixtures(), y=mixtures().y * (np.arange(60) != 9)[:, None]), "salt",
            {"recipe": Recipe(steps=[e.SNV()], regression=[e.PLS()])}, "row s9 is flat",
        ),
    ],
)  # fmt: skip
def test_bad_input_is_named(table, target, options, message):
    with pytest.raises(InputError, match=r"\.csv") as caught:
        train(table, [target], **{"recipe": "pls"} | options)
    assert message in str(caught.value)


@pytest.mark.parametrize(("rows", "channels"), [(6, 200), (30, 1), (30, 4)])
@pytest.mark.parametrize("name", ["auto", "gas"])
def test_recipes_cope_with_tiny_tables(name, rows, channels):
    table = column(mixtures(rows), side=["a", "b"] * (rows // 2))
    table = replace(table, x=AXIS[-channels:], y=np.roll(table.y, 108, axis=1)[:, -channels:])
    recipe = load_recipe(name).model_copy(update={"folds": 2})
    model = train(table, ["salt", "side"] if name == "auto" else ["salt"], recipe)
    model.check()
    assert model.predict(table.spectra()[0]).values
