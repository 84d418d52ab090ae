import json
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from specvigil.analysis import estimators as e
from specvigil.analysis import model_file as stored
from specvigil.analysis.model import load_model
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training import train
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Spectrum
from support.mixtures import AXIS, mixtures

SAMPLE = mixtures(3, seed=1, low=7, high=8).spectra()[0]


@pytest.fixture(scope="module")
def model():
    return train(mixtures(), ["sugar", "grade", "salt"], "pls")


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("model") / "syrup.model")
    return path


def test_a_loaded_model_is_the_one_that_was_saved(model, saved):
    loaded = load_model(saved)
    assert (loaded.name, loaded.version) == ("syrup", model.version)
    assert (loaded.targets, loaded.classes) == (model.targets, {"grade": ["plain", "sweet"]})
    assert loaded.variables["salt"] == AXIS.tolist()
    assert loaded.predict(SAMPLE) == model.predict(SAMPLE)
    assert list(loaded.predict(SAMPLE).values) == ["sugar", "grade", "salt"]
    assert loaded.predict(SAMPLE).values["salt"] == pytest.approx(SAMPLE.readings["salt"], abs=0.02)
    assert {"recipe_text", "metrics", "data_sha256", "seed"} <= set(loaded.about)


def test_the_same_seed_gives_the_same_bytes(saved, tmp_path):
    for seed in (0, 1):
        train(mixtures(), ["sugar", "grade", "salt"], "pls", seed=seed).save(tmp_path / "again")
        assert ((tmp_path / "again").read_bytes() == saved.read_bytes()) == (seed == 0)


def test_running_a_model_needs_numpy_alone(saved):
    script = (
        "import sys; from specvigil.analysis.model import load_model, Spectrum\n"
        "m = load_model(sys.argv[1])\n"
        "assert m.predict(Spectrum(m.axis, m.checks.rows[0], 'nm', m.signal)).values\n"
        "assert not {'sklearn', 'scipy', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, saved], check=True)


@pytest.mark.parametrize(
    "changes",
    [
        {"x": AXIS[::-1], "y": SAMPLE.y[::-1]},
        {"x": np.round(1e7 / AXIS, 2), "unit": "1/cm"},
        {"y": 10**-SAMPLE.y, "signal": "reflectance"},
        {"y": 100 * 10**-SAMPLE.y, "signal": "transmittance", "percent": True},
        {"x": np.append(AXIS, 1500), "y": np.append(SAMPLE.y, np.nan)},
        {"x": AXIS.astype(int).tolist(), "y": SAMPLE.y.tolist()},
    ],
    ids=["descending", "wavenumbers", "reflectance", "percent", "wider", "lists"],
)
def test_another_form_of_a_spectrum_gives_the_same_result(model, changes):
    found, expected = model.predict(replace(SAMPLE, **changes)), model.predict(SAMPLE)
    assert found.status == expected.status == "good"
    assert found.values == pytest.approx(expected.values, abs=1e-8)


def test_a_finer_axis_is_interpolated(model):
    x = np.arange(990.1, 1410, 0.7)[::-1]
    found = model.predict(replace(SAMPLE, x=x, y=CubicSpline(AXIS, SAMPLE.y)(x)))
    assert found.values == pytest.approx(model.predict(SAMPLE).values, abs=1e-4)


def test_lines_too_narrow_to_interpolate_are_refused():
    def lines(x, amounts):
        return np.outer(amounts, np.exp(-(((x - 1200) / 2) ** 2)))

    table = mixtures()
    table.y = lines(AXIS, table.numbers("salt")) + np.random.default_rng(0).normal(
        0, 0.01, (60, 200)
    )
    model = train(table, ["salt"], "pls")
    between, fine = np.arange(999.0, 1400, 2), np.arange(999.0, 1400, 0.3)
    found = [model.predict(replace(SAMPLE, x=x, y=lines(x, [5])[0])) for x in (between, fine)]
    assert found[0].status == "bad"
    assert "too narrow to interpolate for salt" in found[0].reasons[0]
    assert found[1].values["salt"] == pytest.approx(5, abs=0.01)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"x": AXIS[1:], "y": SAMPLE.y[1:]}, "covers 1002 to 1398 nm, and the model needs 1000"),
        ({"x": np.delete(AXIS, range(50, 60)), "y": SAMPLE.y[10:]}, "22 nm apart near 1100"),
        ({"y": SAMPLE.y[1:]}, "199 values for 200 channels"),
        ({"unit": None}, "unstated unit"),
        ({"unit": "1/cm"}, "covers"),
        ({"signal": "counts"}, "counts cannot be converted"),
        ({"y": np.where(AXIS >= 1200, np.nan, SAMPLE.y)}, "no usable absorbance at 1200 nm"),
        ({"y": np.where(AXIS >= 1200, 0, 0.5), "signal": "reflectance"}, "at 1200 nm"),
        ({"y": SAMPLE.y * 1e200}, "no usable"),
        ({"x": AXIS * np.nan}, "not numbers"),
        (Spectrum(readings={"mass": 3.0}), "needs a spectrum"),
    ],
)
def test_a_spectrum_that_does_not_fit_is_bad(model, changes, reason):
    found = model.predict(changes if isinstance(changes, Spectrum) else replace(SAMPLE, **changes))
    assert (found.status, found.values, found.intervals) == ("bad", {}, {})
    assert reason in found.reasons[0]


@given(st.lists(st.tuples(st.integers(0, 199), st.floats()), max_size=5), st.booleans())
def test_any_values_give_a_verdict_and_valid_json(model, faults, ratio):
    y = SAMPLE.y.copy()
    for channel, value in faults:
        y[channel] = value
    found = model.predict(replace(SAMPLE, y=y, signal="reflectance" if ratio else "absorbance"))
    json.dumps(found.fields(), allow_nan=False)
    assert bool(found.values) == (found.status != "bad")
    assert bool(found.reasons) == (found.status != "good")


def test_a_dark_channel_that_no_target_reads_does_not_stop_the_result():
    table = mixtures()
    table.y[:, -5:] = np.random.default_rng(0).uniform(3, 6, (60, 5))
    model = train(table, ["salt"], Recipe(steps=[e.DropOpaque()], regression=[e.PLS()]))
    light = np.where(AXIS > 1388, 0, 10**-SAMPLE.y)
    found = model.predict(replace(SAMPLE, y=light, signal="transmittance"))
    assert found.values["salt"] == pytest.approx(SAMPLE.readings["salt"], abs=0.02)


@pytest.mark.parametrize("last", [e.PLS(2), e.TreeRegressor(), e.KernelRidge(1, 1)], ids=repr)
def test_a_model_does_without_a_dark_channel_but_not_a_dark_band(last):
    table = replace(mixtures(20), y=10 ** -mixtures(20).y, signal="reflectance")
    model = train(table, ["salt"], Recipe(folds=2, steps=[e.Absorbance()], regression=[last]))
    spectrum = table.spectra()[0]
    found = model.predict(replace(spectrum, y=np.where(AXIS == 1300, 0, spectrum.y)))
    assert found.values == pytest.approx(model.predict(spectrum).values, abs=0.02)
    assert found.status == "uncertain"
    assert "the channel at 1300 nm, so that was filled in" in found.reasons[-1]
    band = np.where(abs(AXIS - 1180) < 30, 0, spectrum.y)
    assert model.predict(replace(spectrum, y=band)).status == "bad"


def test_an_instruments_doubts_are_passed_on(model):
    found = model.predict(replace(SAMPLE, doubts=("the lamp is cold",)))
    assert (found.status, found.reasons) == ("uncertain", ["the lamp is cold"])


def test_threads_and_batches_agree(saved):
    spectra = [replace(s, x=s.x[::-1].copy(), y=s.y[::-1]) for s in mixtures(600, 2).spectra()]
    spectra[3].unit, spectra[4].doubts = None, ("the lamp is cold",)
    spectra[5].y[7], spectra[6].y[:], spectra[7].y[:], spectra[8].y[50] = np.nan, np.nan, 0.2, 1.0
    with ThreadPoolExecutor(4) as pool:
        singly = list(pool.map(load_model(saved).predict, spectra))
    for one, other in zip(singly, load_model(saved).predict_all(spectra), strict=True):
        assert (one.statuses, one.reasons) == (other.statuses, other.reasons)
        assert one.values == pytest.approx(other.values, abs=1e-10)
        assert one.diagnostics == other.diagnostics
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-10)
        for name, interval in one.intervals.items():
            assert interval == pytest.approx(other.intervals[name], abs=1e-10)
    assert [each.status for each in singly[3:9]] == [
        *("bad", "uncertain", "uncertain", "bad", "bad", "uncertain")
    ]


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 8))
def test_a_damaged_file_is_refused_or_is_the_same_model(model, saved, place, bit):
    content = bytearray(saved.read_bytes())
    if bit == 8:
        del content[int(place * len(content)) :]
    else:
        content[int(place * len(content))] ^= 1 << bit
    (path := saved.with_name("damaged.model")).write_bytes(content)
    try:
        assert load_model(path).predict(SAMPLE) == model.predict(SAMPLE)
    except InputError as error:
        assert str(path) in str(error)


def _swap_offset(document):
    [step] = document["model"]["chains"]["items"]["salt"]["steps"]
    step["offset"] = document["model"]["chains"]["items"]["sugar"]["steps"][0]["offset"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda document: document.update(format=stored.FORMAT + 1), "newer release"),
        (lambda document: document["model"].update(novelty=1), "newer release"),
        (lambda document: document["model"]["verdict"].update({"@": "os.system"}), "newer release"),
        (lambda document: document["model"].update(verdict=None), "damaged"),
        (_swap_offset, "does not reproduce its check spectra for 'salt'"),
    ],
)
def test_an_edited_file_is_refused(saved, tmp_path, edit, message):
    with zipfile.ZipFile(saved) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    edit(document := json.loads(members["model.json"]))
    members["model.json"] = json.dumps(document)
    (path := tmp_path / "edited.model").write_bytes(stored.zipped(members))
    with pytest.raises(InputError, match=message):
        load_model(path)


def test_a_file_past_the_limit_is_refused_unread(saved, monkeypatch):
    monkeypatch.setattr(stored, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="more than the limit"):
        load_model(saved)


def test_a_failed_save_keeps_the_old_file(model, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "old.model").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"old\.model"):
        model.save(path)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [
        ("old.model", b"old")
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="owners and modes are POSIX")
def test_a_replaced_file_keeps_its_owner_and_mode(model, tmp_path):
    (path := tmp_path / "old.model").touch(0o640)
    if os.geteuid() == 0:
        os.chown(path, 1234, 4321)
    old = path.stat()
    model.save(path)
    new = path.stat()
    assert (new.st_uid, new.st_gid, new.st_mode) == (old.st_uid, old.st_gid, old.st_mode)
