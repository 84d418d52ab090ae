"""Updating a model from a station's pairs, training on several tables, and choosing samples."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.maintenance.suggesting import suggest_samples, thinned
from specvigil.analysis.model import load_model
from specvigil.analysis.training import train
from specvigil.common.errors import InputError
from support.command import eventually, json_lines, specvigil
from support.mixtures import AXIS, mixtures
from support.station import Station
from support.syrup import replay, write_table

STATED = ("--unit", "nm", "--signal", "absorbance")


def test_an_update_learns_amounts_at_the_calibrations_conditions(tmp_path, syrup):
    model, new = shutil.copy(syrup.model, tmp_path), tmp_path / "new.model"
    true = np.random.default_rng(0).uniform(80, 110, 12)  # past the calibration, even at 92 kPa
    doubts = [""] * 11 + ["the window is dirty"]
    table = write_table(tmp_path / "run.csv", list(true * 0.92), 4, kpa=[92] * 12, doubts=doubts)
    cell = {"pressure": "kpa", "calibration_kpa": 100}
    with Station(tmp_path, instrument=[replay(table, models=[model], cell=cell)]) as station:
        eventually(lambda: station.counts()["results"] == 12)
    update = ["update", station.path, syrup.table, "--output"]
    assert "no laboratory pair" in specvigil(*update, new, status=2).stderr
    assert "would replace" in specvigil(*update, model, status=2).stderr

    rows = "".join(f"s{row},{value}\n" for row, value in enumerate(true))
    (tmp_path / "values.csv").write_text(f"id,sugar\n{rows}")
    station.command("laboratory", "--file", tmp_path / "values.csv")
    [done] = json_lines(*update, new, "--save-table", tmp_path / "all.csv")
    assert (done["added"], done["held_back"]) == (11, 4)
    assert done["left_out"] == ["s11: the window is dirty"]
    old, trial = done["targets"]["sugar"]["old"], done["targets"]["sugar"]["new"]
    assert (old["good"], trial["pairs"]) == (0, 4) and trial["good"] >= 3 and trial["rmse"] < 0.2
    assert load_model(new).about["parent"] == load_model(model).version
    values = [each["values"]["sugar"] for each in json_lines("replay", station.path, new)]
    assert values == pytest.approx(true, abs=0.2)

    # The joined table serves for the next update, and its pairs are not taken twice.
    [again] = json_lines("update", station.path, tmp_path / "all.csv", "--output", new)
    assert load_model(new).about["rows"] == 91
    assert again["targets"]["sugar"]["new"] == pytest.approx(trial, rel=0.01)


def test_train_joins_tables_that_are_written_differently(tmp_path, syrup):
    sugar = [62.5, 70.25, 79.5]
    rows = list(csv.reader(write_table(tmp_path / "more.csv", sugar, 4).read_text().splitlines()))
    rows = [[row[0], row[1].title(), *reversed(row[3:])] for row in rows]
    (tmp_path / "more.csv").write_text("".join(";".join(r).replace(".", ",") + "\n" for r in rows))
    words = [syrup.table, tmp_path / "more.csv", *STATED, "--output", tmp_path / "both.model"]
    specvigil("train", *words, "--target", "sugar", "--recipe", "pls")
    model = load_model(tmp_path / "both.model")
    assert (model.about["rows"], model.quantities[0].range[1]) == (83, 79.5)
    assert model.about["metrics"]["sugar"]["rmsecv"] < 0.1
    assert "is missing" in specvigil("train", *words, "--target", "grade", status=2).stderr


def test_a_table_that_lacks_channels_is_named():
    whole = mixtures()
    short = replace(whole, x=AXIS[:50], y=whole.y[:, :50], path=whole.path.with_name("short.csv"))
    with pytest.raises(InputError, match=r"short\.csv: its spectra cannot join"):
        train([whole, short], "sugar", "pls")


def test_suggestions_cover_each_new_kind_and_skip_freaks():
    model, spectra = train(mixtures(), "sugar", "pls"), mixtures(200, seed=1).spectra()
    for rows, centre, height in (
        (range(20), 1300, 0.05),
        (range(20, 30), 1030, 0.05),
        ([30], 1250, 5),
    ):
        for row in rows:
            spectra[row].y = spectra[row].y + height * np.exp(-(((AXIS - centre) / 15) ** 2))
    spectra[0].doubts = ("the lamp is cold",)
    first, second = suggest_samples(model, spectra, 2)
    assert first.spectrum in spectra[1:20] and second.spectrum in spectra[20:30]
    assert (first.like_it, second.like_it) == (19, 10)
    [after] = suggest_samples(model, spectra, 1, analysed=[first.spectrum])
    assert after.spectrum is second.spectrum


def test_suggest_reads_a_table(tmp_path, syrup):
    table = write_table(tmp_path / "new.csv", [30, 31, 140, 141, 142], 4)
    printed = specvigil("suggest", syrup.model, table, "--count", "1").stdout
    assert printed.splitlines()[1] in ("s2,,,3", "s3,,,3", "s4,,,3")


@given(st.integers(0, 500), st.integers(2, 40))
def test_a_long_series_is_thinned_evenly(count, most):
    kept = thinned(range(count), most)
    assert min(count, most // 2) <= len(kept) <= most
    assert len(set(np.diff(kept))) <= 1
