import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import cross_decomposition, kernel_ridge, svm, tree
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from specvigil.analysis import estimators as e
from specvigil.analysis.estimators.pls import cross_validate_pls
from specvigil.analysis.recipe import in_words
from specvigil.analysis.steps import Variables, run, trace
from support.mixtures import mixtures

random = np.random.default_rng(0)
X, NEW = random.normal(size=(60, 6)), random.normal(size=(40, 6))
Y = X[:, 0] + np.sin(2 * X[:, 1]) + random.normal(0, 0.1, 60)
KINDS = {*e.PRETREATMENTS.values(), *e.REGRESSORS.values(), *e.CLASSIFIERS.values()}
QUICK = {
    e.SVC: {"C": 1.0},
    e.SVR: {"C": 1.0},
    e.KernelRidge: {"gamma": 0.05},
    e.NetworkClassifier: {"iterations": 30},
    e.NetworkRegressor: {"iterations": 30},
    e.BestClassifier: {"models": [[e.TreeClassifier()]], "folds": 2},
    e.PLSLDASVM: {"components": 3},
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", sorted(KINDS, key=str), ids=lambda kind: kind.__name__)
def test_passes_the_checks_of_scikit_learn(kind):
    check_estimator(kind(**QUICK.get(kind, {})))


def test_works_in_a_pipeline():
    table = mixtures()
    pipeline = make_pipeline(e.SavitzkyGolay(derivative=1), e.BandAverage(4), e.PLS())
    assert cross_val_score(pipeline, table.y, table.numbers("sugar")).min() > 0.99


@pytest.mark.parametrize("shape", [(30, 200), (60, 40), (200, 12), (2000, 30), (1001, 1002)])
def test_pls_cross_validation_equals_a_fit_for_each_fold(shape):
    rows = np.random.default_rng(1).normal(5, 1, shape).cumsum(axis=1)
    y, folds = rows[:, 3] - rows[:, 9] + np.cos(np.arange(len(rows))), np.arange(len(rows)) % 3
    found = cross_validate_pls(rows, y, folds, 8)
    for count in (1, 8):
        theirs = cross_decomposition.PLSRegression(count, scale=False)
        expected = cross_val_predict(theirs, rows, y, cv=PredefinedSplit(folds))
        np.testing.assert_allclose(found[count - 1], expected, atol=1e-7)


@given(st.integers(1, 4), st.integers(8, 30), st.integers(4, 40), st.integers(-6, 6))
def test_pls_past_the_rank_is_least_squares(rank, rows, columns, power):
    random = np.random.default_rng(rows)
    data = random.normal(size=(rows, rank)) @ random.normal(size=(rank, columns)) * 10.0**power
    y = random.normal(size=rows)
    found = e.PLS(20).fit(data, y).predict(data)
    np.testing.assert_allclose(found, e.MLR().fit(data, y).predict(data), atol=1e-6)
    held_out = cross_validate_pls(data, y, np.arange(rows) % 4, 12)
    np.testing.assert_allclose(held_out[-1], held_out[rank - 1], atol=1e-4)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (e.MLR(), LinearRegression()),
        (e.PLS(3), cross_decomposition.PLSRegression(3, scale=False)),
        (e.PCR(3), make_pipeline(PCA(3), LinearRegression())),
        (e.SVR(10, 0.1), svm.SVR(C=10, gamma=0.1)),
        (e.TreeRegressor(5), tree.DecisionTreeRegressor(max_depth=5, random_state=0)),
        (
            e.KernelRidge(0.1, 0.25, "matern"),
            kernel_ridge.KernelRidge(0.1, kernel=Matern(np.sqrt(3), nu=1.5) + 1),
        ),
    ],
    ids=lambda each: type(each).__name__,
)
def test_regression_steps_give_what_scikit_learn_does(ours, theirs):
    y = (Y - Y.mean()) / Y.std()
    found = clone(ours).fit(X, 100 * y + 7).predict(NEW)
    np.testing.assert_allclose((found - 7) / 100, clone(theirs).fit(X, y).predict(NEW), atol=2e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("edges", [[0], [-1, 0, 1]])
def test_class_steps_give_what_scikit_learn_does(edges):
    y = np.digitize(Y, edges)
    network = MLPClassifier((8,), "tanh", solver="lbfgs", alpha=1, max_iter=300, random_state=0)
    for ours, theirs in [
        (
            e.TreeClassifier(balanced=False),
            tree.DecisionTreeClassifier(max_depth=4, random_state=0),
        ),
        (e.NetworkClassifier(), make_pipeline(StandardScaler(), network)),
    ]:
        assert (ours.fit(X, y).predict(NEW) == theirs.fit(X, y).predict(NEW)).all()
    ours = e.SVC(10, 0.1).fit(X, y)
    unbeaten = ours._run(NEW).max(axis=1) > 0  # elsewhere libsvm's votes tie
    expected = svm.SVC(C=10, gamma=0.1, class_weight="balanced").fit(X, y).predict(NEW)
    assert unbeaten.mean() > 0.9
    assert (ours.predict(NEW) == expected)[unbeaten].all()


def test_kernel_ridge_cross_validation_equals_a_fit_for_each_fold():
    folds, y = np.arange(60) % 5, Y - Y.mean()
    model = e.KernelRidge(0.01, 0.1)
    expected = cross_val_predict(model, X, y, cv=PredefinedSplit(folds))
    np.testing.assert_allclose(model.held_out(X, y, folds)[:, 0], expected, atol=0.02)


def test_kernel_ridge_learns_from_rows_beyond_its_centres(monkeypatch):
    monkeypatch.setattr(e.kernel_ridge, "MOST_CENTRES", 20)
    rows = np.random.default_rng(0).uniform(-2, 2, (300, 1))
    noisy = np.sin(rows[:, 0]) + np.random.default_rng(1).normal(0, 0.3, 300)
    model = e.KernelRidge().fit(rows, noisy)
    assert len(model.steps_[0].centres) == 20
    assert np.std(model.predict(rows) - np.sin(rows[:, 0])) < 0.07


def test_interval_ridge_silences_noisy_stretches():
    rows = np.random.default_rng(0).normal(size=(140, 160))
    y = rows[:, 40:45].sum(axis=1) + np.random.default_rng(1).normal(0, 0.05, 140)
    errors = [
        np.std(model.fit(rows[:40], y[:40]).predict(rows[40:]) - y[40:])
        for model in (e.IntervalRidge(), e.PLS())
    ]
    assert errors[0] < 0.15 < 1 < errors[1]


def test_distilled_bands_are_truer_than_their_noisy_references():
    table, new = mixtures(100), mixtures(50, seed=1)
    noisy = table.numbers("salt") + np.random.default_rng(0).normal(0, 0.5, 100)
    model = e.Distil([e.NoiseScale(), e.PCR()], count=6).fit(table.y, noisy)
    assert len(trace(model.steps_, Variables.of(table.x))) == 6
    assert np.std(model.predict(new.y) - new.numbers("salt")) < 0.2


def test_best_finds_the_pretreatment_and_skips_what_cannot_apply():
    table = mixtures(low=1)
    ratio = table.numbers("salt") / (table.numbers("salt") + table.numbers("sugar"))
    rows = table.y * np.random.default_rng(0).uniform(0.3, 3, (60, 1))
    options = [[], [e.Crop([(5000, 6000)])], [e.Baseline(), e.Normalise("area")]]
    model = e.BestRegressor(options, keep=1, axis=table.x).fit(rows, ratio)
    [(share, chosen)] = model.choices_
    assert (share, in_words(chosen)) == (1, "baseline, normalise (norm area), pls")
    with pytest.raises(ValueError, match="5000 to 6000 holds 0"):
        e.BestRegressor(options[1:2], axis=table.x).fit(rows, ratio)


def test_pls_lda_svm_keeps_to_the_components_that_a_plain_boundary_needs():
    table, new = mixtures(80), mixtures(200, seed=1)
    model = e.PLSLDASVM().fit(table.y, table.labels("grade"))
    clear = np.abs(new.numbers("sugar") - 5) > 1
    assert model.components_ <= 3
    assert (model.predict(new.y) == new.labels("grade"))[clear].all()


@pytest.mark.parametrize("kind", [e.SVR, e.SVC])
def test_the_components_of_a_long_table_give_the_same_machine(kind, monkeypatch):
    table, fresh = mixtures(300), mixtures(100, seed=1).y
    y = table.numbers("sugar") if kind is e.SVR else table.labels("grade")
    whole = kind(C=10, gamma=0.1).fit(table.y, y)
    monkeypatch.setattr("specvigil.analysis.estimators.svm.WHOLE_KERNEL", 200)
    short = kind(C=10, gamma=0.1).fit(table.y, y)
    assert short.steps_[1].centres.shape[1] == 100
    found, expected = (run(each.steps_, fresh) for each in (short, whole))
    np.testing.assert_allclose(found, expected, atol=0.02)
