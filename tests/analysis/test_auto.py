"""The models that `auto` blends, and the work that they share among targets."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from specvigil.analysis import estimators as e
from specvigil.analysis.estimators.interval_ridge import _Ridge
from specvigil.analysis.fitting.blending import bagged_shares
from specvigil.analysis.fitting.fitting import TrainingRows
from specvigil.analysis.fitting.leave_out import LeaveOut
from specvigil.analysis.recipe import load_recipe
from specvigil.analysis.steps import Variables, run
from support.mixtures import metrics, mixtures, readings


def curved(rows, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + random.normal(0, 0.2, rows)


def auto(X, Y):
    start = TrainingRows(X, Variables.of(np.arange(X.shape[1])), "nm", "absorbance")
    return start.through_each(load_recipe("auto").regression, Y)


@settings(max_examples=20)
@given(st.integers(3, 40), st.integers(3, 24), st.integers(0, 6))
def test_leaving_out_in_closed_form_equals_refitting(columns, group_count, power):
    random = np.random.default_rng(columns)
    X, y = random.normal(3, 1, (24, columns)), random.normal(5, 1, 24)
    groups = random.permutation(24) % group_count
    ridge = _Ridge(X, np.zeros(columns, dtype=int), 1)
    found = ridge.held_out(y, np.full(columns, 10.0**power), LeaveOut(24, groups))
    peer = Ridge(10.0**-power, solver="svd")
    expected = cross_val_predict(peer, X, y, groups=groups, cv=LeaveOneGroupOut())
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_gaussian_process_and_its_held_out_values_equal_scikit_learns():
    (X, y), groups = curved(40), np.arange(40) // 3
    ours = e.GaussianProcess().fit(X, y, groups)
    project, kernel, line = ours.steps_
    scores, centred = project(X), y - y.mean()
    penalty = np.median((y - ours.predict(X)) / line.weights[:, 0])
    covariance = Matern(np.sqrt(3 / 4 / kernel.gamma), nu=1.5) + 1
    peer = GaussianProcessRegressor(covariance, alpha=penalty, optimizer=None)
    held_out = cross_val_predict(peer, scores, centred, groups=groups, cv=LeaveOneGroupOut())
    np.testing.assert_allclose(ours.held_out_ - y.mean(), held_out, atol=1e-6)
    new, _ = curved(20, seed=1)
    expected = peer.fit(scores, centred).predict(project(new))
    np.testing.assert_allclose(ours.predict(new) - y.mean(), expected, atol=1e-6)


def test_replicates_do_not_make_the_gaussian_process_follow_wrong_references():
    random = np.random.default_rng(0)
    X, groups = random.normal(size=(50, 2)), np.repeat(np.arange(50), 3)
    y = X[:, 0] + random.normal(0, 0.5, 50)
    scans = X[groups] + random.normal(0, 1e-3, (150, 2))
    model = e.GaussianProcess().fit(scans, y[groups], groups)
    assert np.std(model.predict(X) - X[:, 0]) < 0.25


def test_each_target_gets_the_model_that_it_would_alone():
    table, new = mixtures(40), mixtures(10, seed=1).y
    Y = np.column_stack([table.numbers("sugar"), table.numbers("salt") ** 2])
    for y, together in zip(Y.T, auto(table.y, Y), strict=True):
        [alone] = auto(table.y, y[:, None])
        np.testing.assert_array_equal(run(together.steps, new), run(alone.steps, new))


def test_rows_beyond_those_that_tune_are_learnt_from(monkeypatch):
    monkeypatch.setattr("specvigil.analysis.estimators.base.TUNING_ROWS", 40)
    (X, y), (new, truth) = curved(300), curved(200, seed=1)
    best = e.BestRegressor(models=[[e.IntervalRidge()], [e.GaussianProcess()]])
    few, many = (np.std(best.fit(X[:n], y[:n]).predict(new) - truth) for n in (40, 300))
    assert many < 0.8 * few


@settings(max_examples=25)
@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 99))
def test_shares_sum_to_one_among_at_most_so_many_usable_models(models, keep, seed):
    errors = np.random.default_rng(seed).normal(size=(models + 1, 30))
    errors[0, 3] = np.inf
    shares = bagged_shares(errors, keep, 0)
    assert shares.sum() == pytest.approx(1) and (shares >= 0).all()
    assert shares[0] == 0 and np.count_nonzero(shares) <= keep


def test_one_wrong_reference_does_not_pick_the_model():
    errors = np.random.default_rng(0).normal(size=(2, 60)) * [[0.1], [1]]
    errors[:, 0] = 20, 17
    assert bagged_shares(errors, 2, 0)[0] > 0.85


@settings(max_examples=25)
@given(st.integers(4, 40), st.integers(1, 50), st.integers(1, 4), st.sampled_from([-8, 0, 8]))
def test_exact_mixtures_of_any_shape_and_size_are_fitted(rows, columns, substances, power):
    random = np.random.default_rng(rows)
    amounts = random.random((rows, min(substances, columns, rows - 3)))
    X = amounts @ random.random((amounts.shape[1], columns)) * 10.0**power
    for model, slack in ((e.IntervalRidge(), 1e-4), (e.GaussianProcess(), 0.05)):
        model.fit(X, amounts[:, 0])
        np.testing.assert_allclose(model.predict(X), amounts[:, 0], atol=slack)
        assert np.isfinite(model.held_out_).all()


def test_auto_takes_readings_alone_whatever_their_units():
    X, y = curved(80)
    table = readings(flow=1e4 * X[:, 0], valve=1e-3 * X[:, 1], fixed=np.ones(80), product=y)
    assert metrics(table, "product", "auto", inputs=["flow", "valve", "fixed"])["rmsecv"] < 0.35
