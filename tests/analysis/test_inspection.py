"""The numbers behind the reports, and training and predicting from Python's own containers."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from specvigil.analysis.batch import result_columns
from specvigil.analysis.findings import part_to_quote
from specvigil.analysis.inspection.cells import rounded_cells
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training import train
from specvigil.cli.main import app
from specvigil.common.errors import InputError
from support.mixtures import AXIS, mixtures

STATED = {"unit": "nm", "signal": "absorbance"}
FLAGS = "--unit", "nm", "--signal", "absorbance"
PEAKS = """steps = [
    { step = "peaks", bands = [[1050, 1140], [1140, 1240]], features = ["height"] },
    { step = "minmax" },
]
classification = [{ step = "tree", depth = 1 }]"""


def frame(table):
    spectra = pd.DataFrame(table.y, index=pd.Index(table.ids, name="id"), columns=table.x)
    return spectra.assign(sugar=table.numbers("sugar"), grade=table.columns["grade"])


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame(mixtures()).to_csv("syrup.csv")
    (tmp_path / "peaks.toml").write_text(PEAKS)


def test_a_file_a_data_frame_and_arrays_give_one_model_and_one_result():
    table, new = mixtures(), mixtures(5, 1)
    model, references = train(table, "sugar", "pls"), {"sugar": table.numbers("sugar")}
    assert train(frame(table), "sugar", "pls", jobs=1, **STATED).version == model.version
    backwards = train(table.y[:, ::-1], references, "pls", axis=AXIS[::-1], **STATED)
    assert backwards.version == model.version
    expected = model.predict_all(new.spectra())
    assert model.predict(new.y) == model.predict(frame(new)) == model.predict_all(new.y) == expected
    for one in (new.y[0], frame(new).iloc[0]):
        assert model.predict(one).values == pytest.approx(expected[0].values)
    results = pd.DataFrame(result_columns(model, frame(new))).set_index("id")
    assert results.loc["s2", "diagnostic_q"] == expected[2].diagnostics["q"]


def test_arrays_take_a_test_and_groups_and_mistakes_are_named():
    table, new = mixtures(), mixtures(9, 1)
    y, days = table.numbers("sugar"), np.arange(60) % 6
    test = new.y, {"target": new.numbers("sugar"), "day": [9] * 9}
    options = {"axis": AXIS, "columns": {"day": days}, "group": "day", **STATED}
    model = train(table.y, y, "pls", test=test, **options)
    assert model.about["metrics"]["target"]["rmsep"] < 0.1
    for mistake, words in (
        (lambda: train(table.y, y, "pls", **STATED), "the axis is missing"),
        (lambda: train(pd.DataFrame(table.y), y, "pls", **STATED), "the axis is missing"),
        (lambda: train(table.y, y[1:], "pls", **options), "one value for each"),
        (lambda: train(table.y, y, "pls", axis=AXIS), "Give their unit"),
        (lambda: model.predict(new.y[:, 1:]), "the axis has 200 channels"),
        (lambda: model.predict(pd.DataFrame(new.y).add_prefix("V")), "the axis is missing"),
    ):
        with pytest.raises(InputError, match=words):
            mistake()


def test_references_and_axes_are_never_paired_with_the_wrong_spectra():
    rows = frame(mixtures())
    spectra, sugar = rows[AXIS], rows["sugar"]
    counted = spectra.set_axis(range(1, len(AXIS) + 1), axis=1)
    for table, values, options, words in (
        (spectra, sugar.sort_values(), {}, "same order"),
        (rows, "sugar", {"test": (spectra[:9], sugar[8::-1])}, "same order"),
        (counted, sugar, {"axis": AXIS}, "other channels than `axis`"),
        ([spectra[:30], spectra[30:]], sugar.to_numpy()[:30], {}, "several tables"),
    ):
        with pytest.raises(InputError, match=words):
            train(table, values, "pls", **options, **STATED)
    model = train(spectra, sugar.reset_index(drop=True), "pls", axis=AXIS, **STATED)
    assert model.about["metrics"]["sugar"]["rmsecv"] < 0.1
    masked = np.ma.masked_array(mixtures().y[0], AXIS > 1200)
    assert model.predict(masked).status == "bad"


def test_the_csv_files_hold_the_numbers_of_the_model():
    table = mixtures()
    model = train(table, "sugar", "pls", test=mixtures(9, 1), csv="out")
    samples, found = pd.read_csv("out/samples.csv"), model.about["metrics"]["sugar"]
    errors = samples.groupby("part").error.apply(lambda each: np.sqrt(np.mean(each**2)))
    assert errors.tolist() == pytest.approx([found["rmsecv"], found["rmsep"]])
    values = pd.read_csv("out/coefficients.csv").groupby("quantity").value
    line = table.y[0] @ values.get_group("coefficient") + values.get_group("intercept").item()
    assert line == pytest.approx(model.predict(table.y[0]).values["sugar"])
    assert np.mean(values.get_group("vip") ** 2) == pytest.approx(1)
    assert pd.read_csv("out/features.csv").iloc[:, 2:].to_numpy() == pytest.approx(table.y)

    train(table, "salt", "pls", csv="out")
    frame(table).to_csv("out/samples.csv")
    with pytest.raises(InputError, match="training did not write it"):
        train(table, "salt", "pls", csv="out")


@pytest.mark.parametrize("step", ["pls", "kernel-ridge", "tree"])
def test_the_band_of_the_target_decides_in_any_model(step):
    recipe = Recipe(folds=2, regression=[{"step": step}])
    train(mixtures(), ["sugar", "salt"], recipe, csv="out")
    shares = pd.read_csv("out/importance.csv")
    first = shares.loc[shares.groupby("target").share_pct.idxmax()].set_index("target")
    middles = (first["from"] + first["to"]) / 2  # a tree may read a band's flank
    assert [middles["sugar"], middles["salt"]] == pytest.approx([1100, 1180], abs=39)


def test_peak_features_are_printed_ranked_and_named_in_a_trees_rules():
    printed = run("features", "syrup.csv", "--recipe", "peaks.toml", *FLAGS)
    rows = list(csv.DictReader(printed.splitlines()))
    heights = np.array([float(row["height 1050-1140"]) for row in rows])
    assert np.corrcoef(heights, mixtures().numbers("sugar"))[0, 1] > 0.99
    options = "--target", "sugar", "--method", "mic", "--recipe", "peaks.toml", "--format", "json"
    assert (
        json.loads(run("select", "syrup.csv", *options, *FLAGS))["selected"][0]
        == "height 1050-1140"
    )
    train(mixtures(), "grade", "peaks.toml", report="tree.html")
    report = Path("tree.html").read_text("utf-8")
    limit = float(report.partition("[height 1050-1140] ≤ ")[2].partition("<")[0])
    assert np.mean((heights > limit) == [row["grade"] == "sweet" for row in rows]) > 0.95


def test_explore_lists_odd_rows_duplicates_and_dead_channels_and_places_a_batch():
    table = mixtures(seed=2)
    table.y[5, 40:60] += 0.3
    table.y[9] = table.y[3]
    frame(table).to_csv("batch.csv")
    train(mixtures(), "sugar", "pls").save("sugar.model")
    found = json.loads(run("explore", "batch.csv", "--model", "sugar.model", "--format", "json"))
    assert (found["odd"], found["duplicates"]) == (["s5"], [["s3", "s9"]])
    assert "s5" in [each["id"] for each in found["doubted"]]
    table.y[:, 100:103] = 0.5
    frame(table).to_csv("batch.csv")
    assert "3 channels from 1200 to 1204 (the same in every row)" in run("explore", "batch.csv")


def test_explore_lists_empty_cells_rather_than_refusing_them():
    table = mixtures(seed=2)
    table.y[3, 50] = table.y[7] = table.y[:, 150:180] = np.nan
    frame(table).to_csv("batch.csv")
    train(mixtures(), "sugar", "pls").save("sugar.model")
    found = json.loads(run("explore", "batch.csv", "--model", "sugar.model", "--format", "json"))
    assert (found["odd"], found["unusable"]) == ([], ["s7"])
    channels = [each["channels"] for each in found["dead_channels"]]
    assert channels == ["the channel at 1100 nm", "30 channels from 1300 to 1358 nm"]
    assert {each["status"] for each in found["doubted"]} == {"bad"}


def test_the_report_has_each_test_table_and_its_suspects():
    for day, month in enumerate(("jan", "feb"), 1):
        rows = frame(mixtures(10, day)).add_prefix(month, axis=0)
        rows.loc[rows.index == "febs4", "sugar"] += 40
        Path(month).mkdir()
        rows.to_csv(f"{month}/test.csv")
    tests = ["jan/test.csv", "feb/test.csv"]
    train("syrup.csv", "sugar", "pls", test=tests, report="r.html", csv="out", **STATED)
    report = Path("r.html").read_text("utf-8")
    assert all(f"Test: {Path(each)}" in report for each in tests)
    assert "among the test rows: febs4" in report
    statuses = pd.read_csv("out/samples.csv").set_index("id").status
    assert statuses["febs4"] == "reference disagrees"


@pytest.mark.parametrize(
    ("rows", "test", "cv", "part"),
    [
        (3, {"rmse": 0.01}, {"rmse": 0.1}, "cv"),
        (3, {"rmse": 0.5}, {"rmse": 0.1}, "test"),
        (30, {"rmse": 0.01}, {"rmse": 0.1}, "test"),
        (3, {"accuracy": 1.0}, {"accuracy": 0.7}, "cv"),
    ],
)
def test_a_few_lucky_test_rows_are_not_the_error_to_expect(rows, test, cv, part):
    assert part_to_quote({"cv": cv, "test": test | {"rows": rows}}) == part


def test_each_test_table_has_its_own_error_and_describe_gives_json():
    for day in (1, 2):
        frame(mixtures(10, day)).to_csv(f"day{day}.csv")
    options = "syrup.csv", "--target", "sugar", "--recipe", "pls", *FLAGS
    tests = "--test", "day1.csv", "--test", "day2.csv"
    assert "day2.csv (10): RMSEP" in run("train", *options, *tests, "--output", "a.model")
    described = json.loads(run("describe", "a.model", "--format", "json"))
    alone = train("syrup.csv", "sugar", "pls", test="day2.csv", **STATED).about["metrics"]["sugar"]
    assert described["targets"]["sugar"]["tests"]["day2.csv"] == pytest.approx(alone["test"])
    assert described["targets"]["sugar"]["test"]["rows"] == 20
    assert described["axis_range"] == [1000, 1398]
    assert "day2.csv" in run("compare", *options, *tests)
    with pytest.raises(InputError, match="only with other library recipes"):
        run("compare", *options, "--recipe", "gas-library")

    pd.DataFrame(mixtures().y).rename(columns=lambda n: f"V{n + 1}").to_csv("v.csv", index=False)
    with pytest.raises(InputError, match="the axis is missing"):
        run("predict", "a.model", "v.csv")


@given(st.floats(1e-12, 1e12), st.sampled_from([1, -1]))
def test_a_cell_has_its_number_to_so_many_digits(size, sign):
    cell = rounded_cells(sign * size, 7)
    assert cell == float(f"{cell:.7g}") == pytest.approx(sign * size, rel=5.1e-7, abs=0)
    assert rounded_cells([[0.0, np.nan, np.inf]], 7) == [[0.0, None, None]]
