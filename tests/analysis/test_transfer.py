from dataclasses import replace

import numpy as np
import pytest

from specvigil.analysis.maintenance.transfer import transfer
from specvigil.analysis.model import load_model
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training import train
from specvigil.common.errors import InputError
from specvigil.spectra.table import read_table
from support.command import json_lines, specvigil
from support.disturbances import band, plateau, shift
from support.mixtures import AXIS, mixtures, save


def elsewhere(table, gain=1.0, moved=0.0, seed=9):
    """The same samples on another instrument."""
    y = gain * np.array([shift(moved)(AXIS, y) for y in table.y]) + 0.03 + 0.02 * np.sin(AXIS / 30)
    return replace(table, y=y + np.random.default_rng(seed).normal(0, 3e-4, y.shape))


def rmse(model, table, name):
    values = [each.values[name] for each in model.predict_all(table.spectra())]
    return np.sqrt(np.mean((values - table.numbers(name)) ** 2))


def share_good(model, table):
    return np.mean([each.status == "good" for each in model.predict_all(table.spectra())])


@pytest.fixture(scope="module")
def model():
    return train(mixtures(80), ["sugar"], "pls")


@pytest.mark.parametrize(
    ("difference", "method"), [({}, "offset"), ({"gain": 1.15, "moved": 3}, "piecewise")]
)
def test_the_method_suits_the_difference(model, difference, method):
    shared, fresh = mixtures(15, seed=1), elsewhere(mixtures(100, seed=2), seed=3, **difference)
    moved = transfer(model, shared.spectra(), elsewhere(shared, **difference).spectra())
    assert moved.about["transfer"]["method"].startswith(method)
    assert moved.about["parent"] == model.version != moved.version
    assert rmse(moved, fresh, "sugar") < 0.07 < rmse(model, fresh, "sugar")
    assert share_good(model, fresh) == 0
    assert share_good(moved, fresh) >= 0.9
    assert share_good(moved, mixtures(20, seed=4)) == 0
    for fault in (plateau(1320, 1340), band(1340, 0.05, 16)):
        faulty = replace(fresh, y=np.array([fault(AXIS, y) for y in fresh.y]))
        assert share_good(moved, faulty) == 0


def test_classes_transfer_and_so_does_a_transferred_model():
    model = train(mixtures(80), ["grade"], Recipe(classification=[{"step": "svc"}]))
    shared = mixtures(15, seed=1)
    second = transfer(model, shared.spectra(), elsewhere(shared).spectra())
    third = transfer(second, elsewhere(shared).spectra(), elsewhere(shared, 1.3, seed=1).spectra())
    fresh = elsewhere(mixtures(60, seed=2), 1.3)
    grades = np.array([each.values["grade"] for each in third.predict_all(fresh.spectra())])
    assert np.mean(grades == fresh.labels("grade")) >= 0.95


def test_samples_from_one_corner_widen_the_interval_more(model):
    def width(shared):
        moved = transfer(model, shared.spectra(), elsewhere(shared).spectra())
        return moved.verdict.targets["sugar"].half_width

    assert width(mixtures(15, seed=1, low=6)) > width(mixtures(15, seed=1))


def test_a_transfer_that_does_not_help_is_refused(model):
    shared = mixtures(15, seed=1)
    with pytest.raises(InputError, match="no transfer brings the instruments closer"):
        transfer(model, shared.spectra(), shared.spectra())


def test_mixed_up_or_too_few_samples_are_refused(model):
    first, second = mixtures(15, seed=1).spectra(), elsewhere(mixtures(15, seed=1)).spectra()
    with pytest.raises(InputError, match="do not vary together"):
        transfer(model, first, second[1:] + second[:1])
    with pytest.raises(InputError, match="Give the model's own first"):
        transfer(model, second, first)
    with pytest.raises(InputError, match="needs 4 to 200 samples"):
        transfer(model, first[:3], second[:3])


def test_the_command_pairs_by_id_and_spares_its_inputs(model, tmp_path):
    model.save(original := tmp_path / "sugar.model")
    shared = mixtures(30, seed=1)
    first = save(shared, tmp_path / "first.csv")
    second = save(elsewhere(shared, 1.15).take(range(14, -1, -1)), tmp_path / "second.csv")
    [record] = json_lines("transfer", original, first, second, "--output", tmp_path / "new.model")
    moved = load_model(tmp_path / "new.model")
    assert (record["samples"], record["model_version"]) == (15, moved.version)
    assert rmse(moved, elsewhere(mixtures(seed=2), 1.15), "sugar") < 0.07

    refused = specvigil("transfer", original, first, second, "--output", original, status=2)
    assert "would replace" in refused.stderr
    assert load_model(original).version == model.version
    second.write_text(second.read_text().replace("s3,", "s3x,"))
    refused = specvigil("transfer", original, first, second, "--output", tmp_path / "x", status=2)
    assert "'s3x' is not in" in refused.stderr


def test_corn_protein_moves_from_m5_to_mp5(shared):
    first, second = (
        read_table(shared / f"data/corn/corn_{name}.csv").describe("nm", "absorbance")
        for name in ("m5", "mp5")
    )
    held = np.arange(len(first)) % 4 == 3
    model, rows = train(first.take(~held), ["protein"], "pls"), np.flatnonzero(~held)[::4]
    moved = transfer(model, first.take(rows).spectra(), second.take(rows).spectra())
    assert share_good(model, second) == 0
    assert share_good(moved, second.take(held)) >= 0.85
    assert rmse(moved, second.take(held), "protein") < 0.2
