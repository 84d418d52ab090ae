import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from specvigil.analysis.robustness import disturbance_errors, disturbed, training_set_errors
from specvigil.analysis.training import train
from specvigil.common.errors import InputError
from support.mixtures import mixtures

AMOUNTS = np.linspace(1, 2, 40)
SPECTRA = np.outer(AMOUNTS, 1 + np.linspace(0, 1, 50) ** 2)


def test_each_disturbance_spares_just_the_model_that_is_blind_to_it():
    def spared(measure):
        errors = disturbance_errors(measure, SPECTRA, measure(SPECTRA))
        assert len(errors) == 6
        return {name for name, error in errors.items() if error < 1e-12} - {"none"}

    assert spared(lambda X: X[:, 20]) == set()
    assert spared(lambda X: X[:, 30] / X[:, 20]) == {"multiplicative noise"}
    assert spared(lambda X: X[:, 30] - X[:, 20]) == {"baseline offset"}
    curvature = spared(lambda X: X[:, 30] - 2 * X[:, 20] + X[:, 10])
    assert curvature == {"baseline offset", "baseline slope", "wavelength shift"}


def test_disturbances_are_seeded_and_follow_the_scale_of_the_spectra():
    for name, rows in disturbed(1000 * SPECTRA, seed=3).items():
        assert rows == pytest.approx(1000 * disturbed(SPECTRA, seed=3)[name])
        assert disturbed(SPECTRA, strength=0)[name] == pytest.approx(SPECTRA)


def test_classes_are_judged_by_the_share_that_is_wrong():
    truth = np.array(["a"] * 30 + ["b"] * 10)
    assert disturbance_errors(lambda X: ["a"] * len(X), SPECTRA, truth)["none"] == 0.25


def test_training_on_one_variety_shows_in_the_error():
    variety = np.array(["red", "white"] * 20)
    X = np.column_stack([AMOUNTS, variety == "red"])
    y, sizes = X @ [1, 2], []

    def fit(X, y):
        sizes.append(len(X))
        return LinearRegression().fit(X, y).predict

    errors = training_set_errors(fit, X, y, X, y, variety)
    expected = {"all rows": 0, "half the rows": 0, "only red": 2**0.5, "only white": 2**0.5}
    assert errors == pytest.approx(expected) and sizes == [40, 20, 20, 20]


def test_a_saved_model_is_taken_with_arrays_or_a_data_frame(tmp_path):
    pd = pytest.importorskip("pandas")
    table, new = mixtures(), mixtures(30, seed=1)
    model = train(table, ["sugar", "grade"], "pls")
    model.save(file := tmp_path / "both.model")
    sugar = new.numbers("sugar")
    predicted = [each.values["sugar"] for each in model.predict_all(new.spectra())]

    errors = disturbance_errors(model, new.y, sugar, target="sugar")
    assert errors["none"] == pytest.approx(np.sqrt(np.mean((predicted - sugar) ** 2)))
    assert errors["multiplicative noise"] > errors["none"]
    falling = pd.DataFrame(new.y, columns=new.x).iloc[:, ::-1]
    assert disturbance_errors(file, falling, list(sugar), target="sugar") == pytest.approx(errors)
    assert disturbance_errors(model, new.y, new.labels("grade"), target="grade")["none"] < 0.2
    with pytest.raises(InputError, match="one of: sugar, grade"):
        disturbance_errors(model, new.y, sugar)
    with pytest.raises(InputError, match="on its axis"):
        disturbance_errors(model, new.y[:, 1:], sugar, target="sugar")
