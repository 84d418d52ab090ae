import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from specvigil.analysis.estimators import SVR
from specvigil.analysis.fitting.metrics import rmse
from specvigil.analysis.fuzzy_svr import FLOORS, POWERS, SHARES, FuzzySVR, Membership


def test_the_curve_at_the_studys_settings():
    memberships = Membership(floor=0.3, power=8, trusted=0.2, doubted=0.1).of(np.arange(11.0))
    assert list(memberships[:3]) == [1, 1, 1] and list(memberships[9:]) == [0.3, 0.3]
    assert memberships[3] == pytest.approx(0.3 + 0.7 * (6 / 7) ** 8)


@given(
    arrays(float, st.integers(1, 30), elements=st.floats(0, 2, width=32)),
    st.builds(Membership, *(st.sampled_from(list(s)) for s in (FLOORS, POWERS, SHARES, SHARES))),
)
def test_membership_never_rises_with_distance(distances, curve):
    memberships = curve.of(np.sort(distances))
    assert (np.diff(memberships) <= 0).all()
    assert memberships[0] == pytest.approx(1) and memberships[-1] >= curve.floor


def test_stray_rows_get_the_lowest_memberships_and_sway_it_less():
    random = np.random.default_rng(0)
    X, later = random.normal(size=(100, 4)), random.normal(size=(200, 4))
    y = X.sum(axis=1) + random.normal(0, 0.3, 100)
    X[:10] = 5 + random.normal(size=(10, 4))
    fuzzy, plain = (model(C=1.0, gamma=0.02).fit(X, y) for model in (FuzzySVR, SVR))
    assert set(fuzzy.distances_.argsort()[-10:]) == set(range(10))
    assert fuzzy.memberships_[:10].max() <= fuzzy.memberships_[10:].min() < 1.01
    assert fuzzy.memberships_[:10].mean() < fuzzy.memberships_[10:].mean()
    truth = later.sum(axis=1)
    assert rmse(truth, fuzzy.predict(later)) < rmse(truth, plain.predict(later))
