import csv
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import mutual_info_score

from specvigil.analysis.fitting.information import Information, bin_columns
from specvigil.analysis.selection import BIF, MIC, MRMR, CorrelationFilter, mic
from specvigil.spectra.table import read_table

small_tables = arrays(
    float, st.tuples(st.integers(4, 140), st.just(3)), elements=st.integers(0, 30)
)


def test_mic_equals_the_reference_values(shared):
    rows = list(csv.DictReader((shared / "data/mic_reference.csv").read_text().splitlines()))
    tables = {name: read_table(shared / "data" / name) for name in {row["table"] for row in rows}}
    assert len(rows) == 16
    for row in rows:
        table, name = tables[row["table"]], row["target"]
        y = table.numbers(name) if table.is_numeric(name) else table.labels(name)
        found = mic(table.y[:, table.headers.index(row["column"])], y)
        assert found == pytest.approx([float(row["mic"])], abs=1e-6)


def test_mic_is_one_for_functions_and_low_for_noise():
    x = np.linspace(-1, 1, 500)
    noise = np.random.default_rng(0).normal(size=500)
    square, wave, unrelated, flat = mic(np.column_stack([x**2, np.sin(9 * x), noise, 0 * x]), x)
    assert square == pytest.approx(1) and wave == pytest.approx(1, abs=1e-3)
    assert unrelated < 0.25 and flat == 0


@given(small_tables)
def test_mic_is_symmetric_and_sees_only_order(table):
    x, y, _ = table.T
    assert 0 <= mic(x, y) <= 1
    assert mic(x, y) == mic(y, x) == mic(np.exp(x), 3 * y)


def test_mic_does_not_depend_on_what_classes_are_called():
    random = np.random.default_rng(0)
    stage = random.integers(4, size=200)
    x = stage + random.normal(size=200)
    assert mic(x, np.array(list("abcd"))[stage]) == mic(x, np.array(list("cadb"))[stage])


def test_whole_number_amounts_are_not_classes():
    random = np.random.default_rng(0)
    ppm, noise = random.integers(100_000, size=200), random.normal(size=(200, 2))
    assert list(mic(noise, ppm)) == list(mic(noise, ppm.astype(float)))


@given(small_tables)
def test_information_equals_scikit_learns(table):
    codes, y = bin_columns(table), table[:, 0].astype(str)
    information = Information(table, y, None)
    for found, other in ((information.relevance, y), (information.redundancy(1), codes[:, 1])):
        bits = [mutual_info_score(column, other) / np.log(2) for column in codes.T]
        assert found == pytest.approx(bits, abs=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_column_that_is_nearly_always_zero_still_has_two_bins(sign):
    rain = sign * np.concatenate([np.zeros(180), np.arange(1.0, 21)])
    assert len(np.unique(bin_columns(rain[:, None]))) == 2


@pytest.mark.parametrize(
    ("file", "quotient", "order"),
    [
        ("lung_s3.csv", False, [23, 126, 244, 133, 243, 30, 151, 167, 19, 270]),
        ("colon_s3.csv", False, [765, 1582, 1672, 513, 1671, 1325, 1381, 1972, 1423, 1412]),
        ("nci9_s3.csv.gz", False, [444, 5642, 756, 7675, 9577, 1700, 3484, 1370, 6291, 9400]),
        ("colon_s3.csv", True, [765, 1123, 1772, 286, 467, 377, 513, 1325, 1972, 1412]),
    ],
)
def test_mrmr_gives_pengs_orders(shared, file, quotient, order):
    table = np.loadtxt(shared / f"data/mrmr_peng/test_{file}", delimiter=",", skiprows=1)
    assert list(MRMR(10, quotient=quotient).fit(table[:, 1:], table[:, 0]).order_ + 1) == order


def sensors():
    """The first two say the same, the third adds to them, and the last is noise."""
    rain, slope, noise = np.random.default_rng(0).normal(size=(3, 800))
    return np.column_stack([rain, 2 * rain, slope, noise]), 1.2 * rain + slope


@pytest.mark.parametrize("quotient", [False, True])
def test_mrmr_passes_over_a_copy_that_bif_takes(quotient):
    X, y = sensors()
    assert list(BIF(2).fit(X, y).order_) == [0, 1]
    selector = MRMR(threshold=70, quotient=quotient).fit(X, y)
    assert list(selector.order_) == [0, 2]
    assert selector.scores_[0] == 100 > selector.scores_[1] > 70


def test_a_threshold_of_70_keeps_the_weaker_causes_and_no_noise():
    X = np.random.default_rng(0).normal(size=(1500, 16))
    assert set(MRMR(threshold=70).fit(X, X[:, :4] @ [1, 0.8, 0.7, 0.55]).order_) == {0, 1, 2, 3}


@pytest.mark.parametrize("ranking", [BIF, MIC])
def test_a_threshold_keeps_those_over_it_and_always_the_best(ranking):
    X, y = sensors()
    scores = ranking().fit(X, y).scores_
    assert (np.diff(scores) <= 0).all() and scores[0] <= 100 and scores[-1] >= 0
    assert list(ranking(threshold=scores[-1]).fit(X, y).order_) == [0, 1, 2]
    assert list(ranking(threshold=100).fit(X, y).order_) == [0]


@given(small_tables.filter(lambda table: np.ptp(table, axis=0).all()))
def test_the_filter_drops_just_what_a_kept_column_repeats(table):
    X = np.column_stack([table, -table[:, 0], table[:, 1] + table[:, 2] / 100])
    kept, r = CorrelationFilter(0.9).fit(X, table[:, 0]).order_, np.abs(np.corrcoef(X.T))
    assert kept[0] == 0 and 3 not in kept
    assert all(r[a, b] <= 0.9 + 1e-9 for a, b in combinations(kept, 2))
    assert (r[kept].max(axis=0) > 0.9).all()
