"""What every selector promises."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from specvigil.analysis.selection.registry import METHODS, STEPS
from specvigil.analysis.selection.stability import selection_frequency
from specvigil.common.errors import InputError

QUICK = {"size": 16, "moves": 20, "generations": 20, "widths": (1,)}
each_method = pytest.mark.parametrize("method", METHODS)


def make(method, **wanted):
    selector = STEPS[method]()
    own = selector.get_params()
    return selector.set_params(**{k: v for k, v in (QUICK | wanted).items() if k in own})


def planted(rows=120, width=12):
    random = np.random.default_rng(1)
    X = random.normal(size=(rows, width))
    return X, X[:, 3] + X[:, 8] + 0.05 * random.normal(size=rows)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("method", STEPS)
def test_scikit_learn_accepts_it(method):
    check_estimator(
        make(method, size=4, moves=2, generations=2, runs=3, C=10.0, gamma=0.05, widths=(1, 2))
    )


@each_method
@pytest.mark.parametrize("kind", ["number", "names", "codes"])
def test_it_finds_the_planted_columns(method, kind):
    X, y = planted()
    targets = {"number": y, "names": np.where(y > 0, "wet", "dry"), "codes": (y > 0).astype(int)}
    assert set(make(method, count=2).fit(X, targets[kind]).order_) == {3, 8}


@each_method
def test_it_works_in_a_pipeline(method):
    pipeline = make_pipeline(make(method, count=2), LinearRegression())
    assert cross_val_score(pipeline, *planted(200), cv=2).mean() > 0.99


@each_method
def test_ten_of_fifty_are_ten_that_vary(method):
    X, y = planted(60, 50)
    X[:, ::2] = 0.1
    selector = make(method, count=10).fit(X, y)
    assert len(set(selector.order_)) == selector.transform(X).shape[1] == 10
    assert (selector.order_ % 2 == 1).all()


@each_method
def test_too_few_columns_are_explained(method):
    X, y = planted(60, 50)
    X[:, 9:] = 0
    with pytest.raises(InputError, match=r"only 9 of the 50 .* Ask for at most 9"):
        make(method, count=10).fit(X, y)


@each_method
def test_nothing_to_learn_is_explained(method):
    X, y = planted()
    with pytest.raises(InputError, match="only one class or value"):
        make(method).fit(X, np.ones(len(y)))
    with pytest.raises(InputError, match="every column is constant"):
        make(method).fit(np.ones_like(X), y)
    X[4, 4] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        make(method).fit(X, y)


@pytest.mark.parametrize("method", ["rsbgwo", "bgwo", "bpso", "forward", "spa"])
def test_copies_of_columns_are_explained_for_a_regression(method):
    X, y = planted()
    with pytest.raises(InputError, match="can use only 4"):
        make(method, count=5).fit(np.tile(X[:, :4], 3), y)


@each_method
def test_the_units_of_the_columns_do_not_matter(method):
    X, y = planted()
    scales = 10.0 ** np.linspace(8, -8, X.shape[1])
    assert set(make(method, count=2).fit((X + 100) * scales, y * 1e-6).order_) == {3, 8}


@pytest.mark.parametrize("method", ["rsbgwo", "bgwo", "bpso", "ga"])
def test_a_search_is_seeded_and_never_gets_worse(method):
    X, y = planted(60, 80)
    first, again, other = (make(method, random_state=seed).fit(X, y) for seed in (1, 1, 2))
    assert list(first.order_) == list(again.order_)
    assert list(first.history_) == list(again.history_) != list(other.history_)
    assert len(first.history_) == 21 and (np.diff(first.history_) <= 0).all()
    assert len(first.errors_) == len(first.order_)


@each_method
@settings(max_examples=25)
@given(
    table=arrays(float, st.tuples(st.integers(2, 12), st.just(6)), elements=st.integers(-3, 3)),
    count=st.integers(1, 6),
)
def test_any_table_gives_the_count_or_an_explanation(method, table, count):
    X, y = table[:, 1:], table[:, 0]
    try:
        order = make(method, count=count, size=4, moves=3, generations=3).fit(X, y).order_
    except InputError:
        return
    assert len(set(order)) == count and np.ptp(X[:, order], axis=0).all()


def test_repeated_runs_tell_steady_choices_from_chance_ones():
    X, y = planted(width=40)
    shares = selection_frequency(make("forward", count=5), X, y, runs=8)
    assert shares[3] == shares[8] == 1 and shares.sum() == pytest.approx(5)
    assert np.count_nonzero(shares) > 5
