"""The recipe gas-library, on gases whose lines are narrower than the instrument resolves."""

import csv
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specvigil.analysis.inspection.trials import run_trials
from specvigil.analysis.maintenance.corrections import corrected
from specvigil.analysis.maintenance.laboratory import check_against_laboratory
from specvigil.analysis.maintenance.transfer import transfer
from specvigil.analysis.model import load_model
from specvigil.analysis.recipe import Recipe, load_recipe
from specvigil.analysis.report.comparison import write_comparison
from specvigil.analysis.training import train
from specvigil.analysis.training.comparing import compare_recipes
from specvigil.analysis.training.request import Request
from specvigil.analysis.training.sources import Sources
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.table import Table, read_table
from support.browser import page  # noqa: F401
from support.command import json_lines, specvigil
from support.paper import assert_whole_on_paper, show

AXIS = np.arange(1000, 1800, 0.25)
FINE = np.arange(990, 1810, 0.025)
# Each gas's band centre, line spacing and line half-width. The interferent overlaps the first.
BANDS = {"alpha": (1150, 3.9, 0.08), "beta": (1600, 2.7, 0.08), "other": (1200, 5.3, 0.3)}
TARGETS = ["alpha", "beta"]
LEVELS = (10, 25, 60, 150, 400, 1000)


def depth(centre, spacing, width):
    lines = centre + spacing * np.arange(-15, 16)
    heights = 0.004 * np.exp(-(((lines - centre) / 30) ** 2))
    return heights @ (1 / (1 + ((FINE - lines[:, None]) / width) ** 2))


DEPTHS = {name: depth(*band) for name, band in BANDS.items()}
SLIT = np.hanning(41) / np.hanning(41).sum()


def absorbance(amounts, x=AXIS, noise=3e-4, seed=0):
    total = sum((DEPTHS[name] * amount for name, amount in amounts.items()), np.zeros(len(FINE)))
    light = np.interp(x, FINE, np.convolve(np.exp(-total), SLIT, "same"))
    return -np.log10(light) + np.random.default_rng(seed).normal(0, noise, len(x))


def sample(extra=0.0, x=AXIS, readings=None, seed=1, **amounts):
    y = absorbance(amounts, x, seed=seed) + extra
    return Spectrum(x, y, "1/cm", "absorbance", readings=readings or {})


def library(levels=LEVELS, **columns):
    rows = [{name: level} for name in BANDS for level in levels]
    y = np.array([absorbance(row, noise=5e-5, seed=n + 100) for n, row in enumerate(rows)])
    cells = {name: [str(row.get(name, "")) for row in rows] for name in BANDS}
    cells |= {name: [str(value)] * len(rows) for name, value in columns.items()}
    ids = [f"row{n}" for n in range(len(rows))]
    return Table(
        Path("library.csv"), AXIS, y, list(map(str, AXIS)), ids, cells, "1/cm", "absorbance"
    )


def band(centre, height):
    return height * np.exp(-(((AXIS - centre) / 4) ** 2))


def assert_reads(prediction, share=0.03, **amounts):
    for name, amount in amounts.items():
        low, high = prediction.intervals[name]
        assert prediction.statuses[name] == "good", prediction.reasons
        assert low <= amount <= high
        assert prediction.values[name] == pytest.approx(amount, rel=share, abs=1.5)


@pytest.fixture(scope="module")
def model():
    return train(library(path_m=5, pressure_kPa=100, temperature_c=180), TARGETS, "gas-library")


def test_the_lines_bend_the_calibration():
    assert absorbance({"alpha": 1000}).max() < 0.7 * 100 * absorbance({"alpha": 10}, noise=0).max()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(*[st.floats(0, 950)] * 3, st.floats(-0.1, 0.1), st.floats(-0.1, 0.1))
def test_mixtures_are_read_over_any_baseline(model, alpha, beta, other, offset, tilt):
    baseline = offset + tilt * np.sin(AXIS / 300)
    found = model.predict(sample(baseline, alpha=alpha, beta=beta, other=other))
    assert found.status == "good"
    assert found.values == pytest.approx({"alpha": alpha, "beta": beta}, rel=0.04, abs=4)


def test_an_unknown_band_doubts_only_the_gas_that_is_read_there(model):
    spectrum = sample(band(1610, 0.05), alpha=200, beta=200)
    found, fit = model.predict(spectrum), model.fitted(spectrum)
    assert found.statuses == {"alpha": "good", "beta": "uncertain"}
    [reason] = found.reasons
    assert "from 1552 to 1677 cm⁻¹, most at 1609" in reason
    assert fit.x[np.nanargmax(fit.residual)] == pytest.approx(1610, abs=3)
    assert np.abs(fit.residual[fit.x < 1500]).max() < 0.002


def test_an_unknown_band_where_no_gas_is_read_shows_only_in_the_diagnostics(model):
    found = model.predict(sample(band(1400, 0.05), alpha=200, beta=200))
    assert found.status == "good"
    assert found.diagnostics["residual"] > 1


def test_an_interferent_is_added_by_adding_its_spectra():
    table, spectrum = library(), sample(alpha=100, other=700)
    without = train(table.take(range(12)), TARGETS, "gas-library")
    assert without.predict(spectrum).statuses == {"alpha": "uncertain", "beta": "good"}
    del table.columns["other"]
    unnamed = train(table, TARGETS, "gas-library")
    assert unnamed.about["notes"][0] == "It also fits the interferents row12."
    assert_reads(unnamed.predict(spectrum), alpha=100)


def test_a_mislabelled_standard_is_named():
    table = library()
    table.columns["alpha"][2] = "90"
    metrics = train(table, TARGETS, "gas-library").about["metrics"]
    assert "row2" in [each["id"] for each in metrics["alpha"]["suspects"]]
    assert "suspects" not in metrics["beta"]


def test_an_interferent_far_past_its_standards_doubts_the_gas_that_it_overlaps():
    model = train(library().take(range(14)), TARGETS, "gas-library")
    found = model.predict(sample(alpha=5, beta=5, other=300))
    assert found.statuses == {"alpha": "uncertain", "beta": "good"}
    assert any("far more other than in its standards" in reason for reason in found.reasons)


def test_a_range_that_is_all_lines_serves():
    model = train(library(), "beta", Recipe(library={}, range=[1575.0, 1625.0]))
    for amount in (30, 100, 300, 800):
        assert_reads(model.predict(sample(beta=amount)), beta=amount)


def test_a_blank_row_is_no_interferent():
    table = library()
    table.y[-1], table.columns["other"][-1] = absorbance({}), "0"
    notes = train(table, TARGETS, "gas-library").about["notes"]
    assert notes[0] == "It also fits the interferents other."


def test_one_spectrum_of_each_gas_gives_wider_intervals_away_from_it():
    model = train(library(levels=[400]), TARGETS, "gas-library")
    assert_reads(model.predict(sample(alpha=400)), alpha=400, beta=0)
    far = model.predict(sample(alpha=40))
    assert far.values["alpha"] > 44
    assert far.intervals["alpha"][0] < 40
    assert "cannot be checked" in model.about["metrics"]["alpha"]["notes"][0]


def test_noise_widens_the_intervals_and_raises_no_doubt(model):
    noise = np.random.default_rng(5).normal(0, 0.003, len(AXIS))
    quiet, noisy = (model.predict(sample(extra, beta=300)) for extra in (0, noise))
    assert noisy.status == "good"
    assert np.ptp(noisy.intervals["alpha"]) > 4 * np.ptp(quiet.intervals["alpha"])


def test_a_noisy_end_and_channels_without_light_are_passed_over(model):
    spectrum = sample(alpha=300, beta=50)
    spectrum.y[:250] = np.random.default_rng(5).normal(1, 2, 250)
    spectrum.y[[590, 1500, 2400]] = np.inf, np.nan, 8
    assert_reads(model.predict(spectrum), alpha=300, beta=50)


def test_a_gas_whose_band_is_blocked_has_no_value(model):
    found = model.predict(sample(8.0 * (AXIS > 1450) * (AXIS < 1720), alpha=300, beta=50))
    assert found.statuses == {"alpha": "good", "beta": "bad"}
    assert list(found.values) == ["alpha"]
    assert "passes no light from" in found.reasons[0]


@pytest.mark.parametrize("value", [0.0, 0.3, 8.0, np.nan, np.inf, -1e300])
def test_a_dead_detector_is_bad(model, value):
    found = model.predict(Spectrum(AXIS, np.full(len(AXIS), value), "1/cm", "absorbance"))
    assert (found.status, found.values) == ("bad", {})


def test_an_amount_past_the_standards_is_doubted(model):
    found = model.predict(sample(alpha=1500, beta=20))
    assert found.statuses == {"alpha": "uncertain", "beta": "good"}
    assert any("outside the calibrated range" in reason for reason in found.reasons)


@pytest.mark.parametrize("offset", [-0.02, 0.02, 0.05])
def test_files_whose_axes_differ_a_little_are_read(model, offset):
    assert_reads(model.predict(sample(x=AXIS + offset, alpha=300, beta=50)), alpha=300, beta=50)
    unstated = replace(sample(x=AXIS + offset, alpha=300), x=AXIS)
    assert_reads(model.predict(unstated), alpha=300)


def test_a_library_may_be_files_with_axes_of_their_own(tmp_path):
    lines = ["id,alpha,beta"]
    for number, (name, level) in enumerate((n, level) for n in TARGETS for level in LEVELS):
        x = AXIS[number % 3 :] + 0.02 * (number % 2)
        y = absorbance({name: level}, x, noise=5e-5, seed=number)
        np.savetxt(tmp_path / f"file{number}.dpt", np.column_stack([x, y]), "%.6f", ",")
        lines.append(f"file{number},{level}," if name == "alpha" else f"file{number},,{level}")
    (table := tmp_path / "library.csv").write_text("\n".join(lines))
    model = train(table, TARGETS, "gas-library", spectra=tmp_path, unit="1/cm", signal="absorbance")
    assert_reads(model.predict(sample(alpha=300, beta=50)), alpha=300, beta=50)


def test_transmittance_gives_the_same(model):
    spectrum = sample(alpha=300, beta=50)
    light = replace(spectrum, y=100 * 10**-spectrum.y, signal="transmittance", percent=True)
    assert model.predict(light).values == pytest.approx(model.predict(spectrum).values, rel=1e-4)


@pytest.mark.parametrize(
    ("readings", "factor"),
    [
        ({"path_m": 2.5}, 2),
        ({"PRESSURE_KPA": 105.0}, 1 / 1.05),
        ({"temperature_c": 190.0}, 463.15 / 453.15),
        ({"Path length (m)": 2.5}, 2),
        ({"path (cm)": 250.0}, 2),
        ({"pressure_bar": 1.05}, 1 / 1.05),
        ({"temperature (F)": 374.0}, 463.15 / 453.15),
        ({"path": "scans/a.spc", "temp_room": 20.0}, 1),
    ],
)
def test_the_cells_conditions_scale_the_values(model, readings, factor):
    usual, found = (model.predict(sample(readings=each, alpha=300)) for each in ({}, readings))
    assert found.status == "good"
    assert found.values["alpha"] == pytest.approx(factor * usual.values["alpha"])


@pytest.mark.parametrize("pressure", [60.0, 0.0, "off"])
def test_a_pressure_that_is_far_off_or_unusable_is_doubted(model, pressure):
    found = model.predict(sample(readings={"pressure_kPa": pressure}, alpha=300))
    assert found.status == "uncertain"
    assert "pressure_kPa" in found.reasons[0]


@pytest.mark.parametrize("name", ["path", "pressure (barg)", "temperature"])
def test_a_condition_in_no_known_unit_is_doubted(model, name):
    found = model.predict(sample(readings={name: 2.0}, alpha=300))
    assert found.status == "uncertain"
    assert f"give {name} the library's name and unit" in found.reasons[0]


def test_standards_from_cells_of_several_lengths_need_the_samples_path():
    table = library(**{"Path length (m)": 1})
    table.columns["Path length (m)"][:6] = ["10"] * 6
    table.columns["alpha"][:6] = [str(level / 10) for level in LEVELS]
    assert train(table, TARGETS, "gas-library").predict(sample(alpha=300)).status == "uncertain"
    recipe = Recipe(library={"cell": {"path length (m)": 2.0}})
    assert_reads(
        train(table, TARGETS, recipe).predict(sample(alpha=300, beta=80)), alpha=150, beta=40
    )


def test_the_few_band_form_reads_only_its_bands():
    model = train(library(), TARGETS, "gas-library-bands")
    bands = [each.split("-") for each in model.about["metrics"]["beta"]["selected"]]
    assert len(bands) == 4
    assert any(float(low) < 1600 + 15 and float(high) > 1600 - 15 for low, high in bands)
    read = model.reads["alpha"]
    assert read.mean() < 0.25
    spectrum = sample(alpha=300, beta=50, other=500)
    spectrum.y[~np.convolve(read, np.ones(3), "same").astype(bool)] = np.nan
    assert_reads(model.predict(spectrum), alpha=300, beta=50)


def test_a_correction_and_a_transfer_keep_it_a_library(model, tmp_path):
    true = np.linspace(100, 900, 10)
    check = check_against_laboratory(model, "alpha", true / 1.2, true, list("abcdefghij"))
    corrected(model, check).save(tmp_path / "new.model")
    assert_reads(load_model(tmp_path / "new.model").predict(sample(alpha=300, beta=50)), alpha=360)

    amounts = np.random.default_rng(0).uniform(0, 900, (8, 2))
    first = [sample(seed=n, alpha=a, beta=b) for n, (a, b) in enumerate(amounts)]
    purge = absorbance({"alpha": 40, "beta": 30}, noise=0)
    moved = transfer(model, first, [replace(each, y=each.y + purge) for each in first])
    assert_reads(moved.predict(sample(purge, alpha=300, beta=50)), alpha=300, beta=50)


def test_a_changed_library_does_not_pass_its_check(model):
    fit = replace(model.fit, curves=replace(model.fit.curves, knots=model.fit.curves.knots * 1.02))
    chains = {n: replace(c, steps=(fit, *c.steps[1:])) for n, c in model.chains.items()}
    with pytest.raises(InputError, match="does not reproduce"):
        replace(model, chains=chains).check()


@pytest.mark.parametrize(
    ("column", "row", "cell", "message"),
    [
        ("beta", 0, "5", "holds both 'alpha' and 'beta'"),
        ("beta", 0, "-5", "below zero"),
        ("alpha", 0, "lots", "not a number"),
        ("pressure (kPa)", 3, "0", "no cell has that pressure"),
        ("pressure (barg)", 3, "1", "no known unit of absolute pressure"),
        ("temperature", 3, "1", "no known unit of absolute temperature"),
    ],
)
def test_a_mistake_in_the_table_is_named(column, row, cell, message):
    table = library()
    table.columns.setdefault(column, ["100"] * len(table))[row] = cell
    with pytest.raises(InputError, match=message):
        train(table, TARGETS, "gas-library")


def test_a_gas_with_no_spectrum_or_no_band_is_refused():
    with pytest.raises(InputError, match="no row holds any 'beta'"):
        train(library().take(range(6)), TARGETS, "gas-library")
    with pytest.raises(InputError, match="no spectrum of 'beta' has a band"):
        train(library(), TARGETS, Recipe(library={}, range=[1000.0, 1400.0]))
    with pytest.raises(InputError, match="at least 48 channels"):
        train(library(), TARGETS, Recipe(library={}, range=[1150.0, 1155.0]))


def test_a_library_recipe_takes_no_steps(tmp_path):
    (path := tmp_path / "mine.toml").write_text("steps = [{ step = 'snv' }]\n[library]\n")
    with pytest.raises(InputError, match="takes no steps"):
        load_recipe(path)
    path.write_text("[library]\nband = 3\n")
    with pytest.raises(InputError, match="a library has: opaque"):
        load_recipe(path)


def test_the_commands_train_on_single_gases_and_read_mixtures(tmp_path):
    def run(*arguments):
        return specvigil(*arguments, cwd=tmp_path).stdout

    run("simulate", "single-gases", "--count", 48, "--output", "single.csv")
    run("simulate", "gas", "--count", 10, "--output", "mixed.csv")
    printed = run(
        "train", "single.csv", "--target", "methane", "--target", "ethane", "--recipe",
        "gas-library", "--unit", "1/cm", "--signal", "absorbance", "--test", "mixed.csv",
        "--target-unit", "methane=ppm", "--output", "gas.model", "--report", "gas.html",
    )  # fmt: skip
    assert "RMSEP" in printed
    assert "Detection limit" in (tmp_path / "gas.html").read_text("utf-8")
    assert "% of the value" in run("describe", "gas.model")
    results = json_lines("predict", "gas.model", "mixed.csv", cwd=tmp_path)
    true = read_table(tmp_path / "mixed.csv").numbers("methane")
    assert [each["values"]["methane"] for each in results] == pytest.approx(true, rel=0.02, abs=50)
    assert results[0]["units"] == {"methane": "ppm"}

    header, *rows = csv.reader(run("residual", "gas.model", "mixed.csv", "--id", "gas002").split())
    assert header == ["1/cm", "measured", "fitted", "residual"]
    assert np.median([abs(float(row[3])) for row in rows if row[3]]) < 0.001
    run("residual", "gas.model", "mixed.csv", "--id", "gas002", "--chart", "fit.html")
    assert "Measured and fitted" in (tmp_path / "fit.html").read_text("utf-8")
    assert "--id" in specvigil("residual", "gas.model", "mixed.csv", cwd=tmp_path, status=2).stderr

    code = (
        "import sys; from specvigil.analysis.model import load_model; load_model('gas.model'); "
        "assert not {'scipy', 'sklearn', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_measured_single_gases_read_real_exhaust(shared):
    table, exhaust = (
        read_table(shared / "data" / "gas_mks" / f"{name}.csv.gz").describe("1/cm", "absorbance")
        for name in ("train", "diesel_exhaust")
    )
    limits = {"CO2_ppm": (36_000, 42_000), "CO_ppm": (30, 50), "NO_ppm": (70, 95)}
    for recipe in ("gas-library", "gas-library-bands"):
        model = train(table, [*limits, "C2H6_ppm"], recipe, seed=1)
        results = model.predict_all(exhaust.spectra())
        for name, (low, high) in limits.items():
            assert low < np.median([each.values[name] for each in results]) < high
            assert {each.statuses[name] for each in results} == {"good"}
        # Ethane's standards hold varying traces of water, which must not hide it.
        ethane = table.take(table.numbers("C2H6_ppm") > 0)
        values = [each.values["C2H6_ppm"] for each in model.predict_all(ethane.spectra())]
        assert values == pytest.approx(ethane.numbers("C2H6_ppm"), rel=0.03)


def test_libraries_are_compared_with_each_other_and_have_a_report(page, tmp_path):  # noqa: F811
    sources = Sources(library(), [library(), replace(library([300]), path=Path("later.csv"))])
    done = compare_recipes(sources, ["gas-library", "gas-library-bands"], Request(TARGETS))
    assert [each.metrics["alpha"]["tests"]["later.csv"]["rows"] for each in done.results] == [
        1,
        1,
    ]
    write_comparison(tmp_path / "compared.html", done, run_trials(done))
    train(library(), TARGETS, "gas-library", report=tmp_path / "r.html")
    assert {"Spectrum", "Errors"} <= set(show(page, tmp_path / "r.html"))
    assert_whole_on_paper(page, tmp_path / "r.pdf")
