import numba
import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from specvigil.analysis.fitting.compiled import compiled
from specvigil.analysis.fitting.smo import held_out, squared_distances
from specvigil.analysis.selection import (
    RSBGWO,
    DropFaint,
    ForwardBands,
    GeneticSVM,
    GreyWolf,
    Whiten,
)
from specvigil.analysis.selection.genetic import CrossValidatedSVM
from specvigil.analysis.selection.least_squares import LeastSquaresError
from specvigil.analysis.selection.selector import inner_folds
from specvigil.common.errors import InputError


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("size", [1, 5, 12, 40, 55, 62, 63, 150])  # through each of its three forms
@pytest.mark.parametrize("grouped", [False, True])
def test_the_closed_form_equals_refitting(random, size, grouped):
    X, y = random.normal(5, 1, size=(63, 150)), random.normal(size=63)
    folds = inner_folds(y, random.integers(14, size=63) if grouped else None, 10, 0)
    options = {"cv": PredefinedSplit(folds), "scoring": "neg_root_mean_squared_error"}
    refitted = -cross_val_score(LinearRegression(), X[:, :size], y, **options).mean()
    # Where the columns about equal a fold's training rows, its fit is itself close to singular.
    close = pytest.approx(refitted, rel=1e-3 if size == 55 else 1e-6)
    assert LeastSquaresError(X, y, folds)(np.arange(size)) == close


@pytest.mark.parametrize("size", [2, 20])
def test_a_copy_of_a_column_changes_no_error(random, size):
    X, y = random.normal(size=(60, size)), random.normal(size=60)
    error = LeastSquaresError(np.hstack([X, X]), y, np.arange(60) % 10)
    assert error(np.arange(2 * size)) == pytest.approx(error(np.arange(size)), rel=1e-3)


def test_groups_keep_replicates_from_flattering_the_error(random):
    groups = np.arange(90) // 3
    X, noises = random.normal(size=(30, 90))[groups], random.normal(size=(7, 30))[:, groups]
    alone, grouped = (
        np.median([ForwardBands().fit(X, y, each).errors_.min() / y.std() for y in noises])
        for each in (None, groups)
    )
    assert alone < 0.3 and grouped > 1
    with pytest.raises(InputError, match="one group"):
        RSBGWO().fit(X, noises[0], np.zeros(90))


def test_the_fine_stage_keeps_fewer_channels_than_plain_wolves(random):
    axis, amounts = np.arange(1500), random.random((150, 3))
    shapes = np.exp(-(((axis - np.array([[500], [700], [900]])) / 150) ** 2))
    X = amounts @ shapes + random.normal(0, 0.002, (150, 1500))
    y = amounts[:, 0] + random.normal(0, 0.01, 150)
    fine, plain = (wolves(moves=40).fit(X, y) for wolves in (RSBGWO, GreyWolf))
    assert len(fine.order_) < len(plain.order_) and fine.errors_[-1] < 0.012
    assert len(RSBGWO(goal=0.5).fit(X, y).history_) == 1


def test_forward_selection_equals_trying_every_band(random):
    X, y = random.normal(size=(40, 14)).cumsum(axis=1), random.normal(size=40)
    bands, chosen = [(a, a + w) for w in (1, 3, 4) for a in range(15 - w)], []

    def score(band):
        means = np.column_stack([X[:, a:b].mean(axis=1) for a, b in [*chosen, band]])
        return LinearRegression().fit(means, y).score(means, y)

    for _ in range(4):
        chosen.append(max(bands, key=score))
    selector = ForwardBands(4, widths=(1, 3, 4)).fit(X, y)
    assert list(map(tuple, selector.bands_)) == chosen
    assert selector.transform(X)[:, 0] == pytest.approx(X[:, slice(*chosen[0])].mean(axis=1))


def test_forward_selection_finds_a_bands_width_and_spans_no_gap(random):
    X = random.normal(size=(100, 60))
    y = X[:, 20:29].mean(axis=1) + random.normal(0, 0.01, 100)
    selector = ForwardBands().fit(X, y)
    assert selector.bands_.tolist() == [[20, 29]]
    assert list(selector.get_feature_names_out()) == ["x20-x28"]
    assert list(selector.get_support(indices=True)) == list(range(20, 29))
    axis = np.arange(60.0) + 100 * (np.arange(60) >= 25)
    assert not any(a < 25 < b for a, b in ForwardBands(axis=axis).fit(X, y).bands_)


@pytest.mark.parametrize("C", [0.5, 50.0])
def test_the_solver_equals_libsvm(random, C):
    X, folds = random.normal(size=(130, 3)), np.arange(130) % 5
    y, weights = np.sin(X).sum(axis=1) + random.normal(0, 0.3, 130), random.uniform(0.1, 1, 130)
    kernel, sides, cv = np.exp(-0.4 * squared_distances(X)), np.sign(y), PredefinedSplit(folds)

    ours = held_out(kernel, y, -C * weights, C * weights, 0.1, folds)
    theirs = cross_val_predict(SVR(C=C, gamma=0.4), X, y, cv=cv, params={"sample_weight": weights})
    assert ours == pytest.approx(theirs, abs=0.02)
    ours = held_out(kernel, sides, C * np.minimum(sides, 0), C * np.maximum(sides, 0), 0.0, folds)
    theirs = cross_val_predict(SVC(C=C, gamma=0.4), X, sides, cv=cv, method="decision_function")
    assert ours == pytest.approx(theirs, abs=0.02)


def test_the_genetic_fitness_is_an_svms_balanced_error_on_whitened_columns(random):
    y = random.choice(["a", "b", "c"], 150, p=[0.6, 0.3, 0.1])
    X = random.normal(size=(150, 4)).cumsum(axis=1) + np.outer(y == "a", [1, 0, 1, 0])
    folds, white = np.arange(150) % 5, Whiten().fit_transform(X)
    reference = PCA(whiten=True).fit_transform(X) * np.sqrt(150 / 149)
    assert white @ white.T == pytest.approx(reference @ reference.T, abs=0.03)  # but for the floor
    predicted = cross_val_predict(SVC(C=4, gamma=0.5 / 4), white, y, cv=PredefinedSplit(folds))
    error = CrossValidatedSVM(scale(X), y, folds, whiten=True)((0, 1, 2, 3), 4.0, 0.5).error
    assert error == pytest.approx(1 - balanced_accuracy_score(y, predicted), abs=0.004)


def test_a_long_table_is_sampled_without_losing_its_rare_class(random):
    X, y = random.normal(size=(20_000, 6)), np.arange(20_000) < 8
    X[y, 4] += 9
    assert list(GeneticSVM(1, size=30, generations=3).fit(X, y).order_) == [4]


def test_whitening_does_not_magnify_noise(random):
    X = random.normal(size=(100, 1)) + random.normal(0, 1e-5, (100, 2))
    assert Whiten().fit_transform(X).std(axis=0) == pytest.approx([1, 0], abs=0.02)


def test_only_the_dark_ends_of_a_detector_are_faint(random):
    X = random.normal(size=(50, 7)) * [1, 3, 200, 300, 1e6, 400, 2]
    assert (DropFaint().fit_transform(X) == X[:, 2:6]).all()


def test_a_kernel_compiles_where_no_cache_can_be_written():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # numba finds no place for its cache
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(namespace["double"])
    assert compiled(namespace["double"])(4) == 8
