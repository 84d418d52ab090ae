"""VIP, CARS and SPA against independent calculations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import qr
from sklearn.cross_decomposition import PLSRegression

from specvigil.analysis.selection import CARS, SPA, VIP
from specvigil.analysis.selection.projections import projection_chains
from support.refitting import RefittingCARS, RefittingSPA


def spectra(seed=0, rows=50, width=60):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, width)).cumsum(axis=1)
    return X, X[:, 12] - X[:, 10] + X[:, 40] - X[:, 37] + random.normal(0, 0.1, rows)


@settings(max_examples=20)
@given(st.integers(0, 99), st.integers(1, 15), st.booleans())
def test_vip_follows_from_the_weights_of_scikit_learns_pls(seed, components, scale):
    X, y = spectra(seed)
    pls = PLSRegression(components, scale=scale).fit(X, y)
    explained = pls.y_loadings_[0] ** 2 * np.sum(pls.x_scores_**2, axis=0)
    expected = np.sqrt(60 * pls.x_weights_**2 @ explained / explained.sum())
    found = VIP(components=components, scale=scale).fit(X, y)
    assert set(found.order_) == set(np.flatnonzero(expected > 1))
    np.testing.assert_allclose(found.scores_, expected[found.order_], atol=1e-7)


def test_vip_agrees_with_chemotools():
    peer = pytest.importorskip("chemotools.feature_selection")
    X, y = spectra()
    theirs = peer.VIPSelector(PLSRegression(6).fit(X, y)).fit(X)
    ours = VIP(components=6).fit(X, y)
    np.testing.assert_array_equal(ours.transform(X), theirs.transform(X))
    np.testing.assert_allclose(ours.scores_, theirs.feature_scores_[ours.order_], atol=1e-7)


def test_cars_equals_the_same_search_on_scikit_learn():
    X, y = spectra()
    ours, theirs = (kind(runs=15, components=6).fit(X, y) for kind in (CARS, RefittingCARS))
    assert list(ours.order_) == list(theirs.order_)
    np.testing.assert_allclose(ours.history_, theirs.history_, rtol=1e-6)


def test_cars_keeps_the_channels_that_matter_and_few_others():
    found = CARS().fit(*spectra(rows=100))
    assert {10, 12, 37, 40} <= set(found.order_) and len(found.order_) < 15
    assert found.history_[-1] < found.history_[0] / 2


def test_spa_equals_the_same_search_on_scikit_learn():
    X, y = spectra()
    ours, theirs = (kind(most=6, starts=3, folds=4).fit(X, y) for kind in (SPA, RefittingSPA))
    assert list(ours.order_) == list(theirs.order_)
    np.testing.assert_allclose(ours.errors_, theirs.errors_, rtol=1e-6)


@settings(max_examples=20)
@given(st.integers(0, 59))
def test_a_chain_of_projections_is_the_order_of_a_pivoted_qr(start):
    X, _ = spectra(start)
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    scaled[:, start] *= 2  # so that it comes first
    [chain] = projection_chains(X, [start], 20)
    assert list(chain) == list(qr(scaled, pivoting=True)[2][:20])
