import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pybaselines import Baseline
from scipy.signal import savgol_filter
from scipy.spatial import ConvexHull

from specvigil.analysis import estimators as e
from specvigil.analysis import steps
from specvigil.analysis.fitting.fitting import TrainingRows
from specvigil.analysis.steps import Variables, folded, run, trace

AXIS = np.linspace(1000, 1600, 301)
SEEDS = st.integers(0, 1000)


def bell(centre, width):
    return np.exp(-0.5 * ((AXIS - centre) / width) ** 2)


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


@given(st.integers(2, 15), st.integers(0, 2), st.integers(0, 50), SEEDS)
def test_savitzky_golay_is_scipys(half, derivative, spare, seed):
    window = 2 * half + 1
    rows = noise(seed, 3, window + spare)
    found = e.SavitzkyGolay(window, 3, derivative).fit_transform(rows)
    np.testing.assert_allclose(found, savgol_filter(rows, window, 3, derivative), atol=1e-9)


def test_moving_average():
    found = e.MovingAverage(3).fit_transform([[0, 3, 6, 0, 0]])
    np.testing.assert_allclose(found, [[3, 3, 3, 2, 2]])


def test_a_dark_channel_spoils_only_its_own_row():
    [step] = e.MovingAverage(5).fit(rows := noise(0, 3, 40)).steps_
    rows[1, -1] = np.inf
    with np.errstate(invalid="ignore"):
        assert np.isfinite(step(rows)).all(axis=1).tolist() == [True, False, True]


def test_asymmetric_baseline_is_that_of_pybaselines():
    y = bell(1100, 8) + bell(1300, 15) + bell(1500, 5) + np.sin(AXIS / 200) + noise(0, 301) / 100
    expected, _ = Baseline(AXIS).asls(y, lam=1e5, p=0.01, tol=0)
    found = e.Baseline("als", stiffness=1e5).fit_transform([y])[0]
    np.testing.assert_allclose(y - found, expected, atol=1e-6)


@given(SEEDS)
def test_rubber_band_is_the_lower_hull_on_an_uneven_axis(seed):
    axis, y = np.cumsum(0.1 + np.abs(noise(seed, 50))), noise(seed + 1, 50)
    lid = [[axis[0], 1e3], [axis[-1], 1e3]]
    corners = np.sort(ConvexHull(np.vstack([np.column_stack([axis, y]), lid])).vertices)[:-2]
    found = e.Baseline("rubberband", axis=axis).fit_transform([y])[0]
    np.testing.assert_allclose(y - found, np.interp(axis, axis[corners], y[corners]), atol=1e-9)


def test_straight_and_polynomial_baselines():
    band = bell(1300, 10)
    found = e.Baseline(axis=AXIS).fit_transform([band + AXIS / 100])
    np.testing.assert_allclose(found[0], band, atol=1e-9)
    np.testing.assert_allclose(e.Baseline("polynomial").fit_transform([AXIS**2]), 0, atol=1e-7)


def test_scatter_corrections_remove_offset_and_gain():
    band = bell(1300, 30)
    rows = np.array([0.5 * band - 1, 1.5 * band + 1])
    np.testing.assert_allclose(e.MSC().fit_transform(rows), [band, band], atol=1e-12)
    np.testing.assert_allclose(e.SNV().fit_transform(rows), [(band - band.mean()) / band.std()] * 2)
    for norm, size in {"length": 5, "area": 7, "peak": 4}.items():
        np.testing.assert_allclose(e.Normalise(norm).fit_transform([[3, -4]]) * size, [[3, -4]])


def test_channels_are_cropped_dropped_averaged_and_resampled():
    rows, axis = np.array([[0.0, 1, 2, 3, np.inf], [0, 1, 0, 1, 0]]), np.arange(5.0) + 10
    assert e.DropOpaque(2).fit_transform(rows).shape == (2, 3)
    assert e.DropOpaque(2).fit_transform(rows + 5).shape == (2, 4)  # thick, not opaque
    assert e.Crop([(11, 10), (13, 13)], axis=axis).fit_transform(rows)[0].tolist() == [0, 1, 3]
    assert e.BandAverage(3).fit_transform(rows[:, :4])[0].tolist() == [1, 3]
    assert e.Resample(1.5, axis[:4]).fit_transform(rows[:, :4])[0].tolist() == [0, 1.5, 3]


@pytest.mark.parametrize("unit", ["nm", "1/cm"])
def test_peak_features_of_a_lopsided_band(unit):
    y = 0.4 * np.where(AXIS < 1280, bell(1280, 20), bell(1280, 30)) + AXIS / 1000
    ends = (1100, 1500) if unit == "nm" else (1e7 / 1500, 1e7 / 1100)
    features = e.PeakFeatures([ends], bands_unit=unit, axis=AXIS, unit="nm").fit_transform([y])
    left, right = np.sqrt(2 * np.log(2)) * np.array([20, 30])
    expected = [0.4, 0.4 * 25 * np.sqrt(2 * np.pi), left + right, left, right, 2 / 3]
    np.testing.assert_allclose(features[0], expected, rtol=1e-3)


def test_a_band_with_no_peak_still_has_features():
    found = e.PeakFeatures(axis=AXIS).fit_transform([0 * AXIS, -bell(1300, 400), noise(0, 301)])
    assert found[0].tolist() == [0, 0, 0, 0, 0, 1]
    assert np.isfinite(found).all()


PRETREATMENTS = [
    e.MovingAverage(5), e.SavitzkyGolay(7, 2, 1), e.BandAverage(2), e.Crop([(1100, 1500)]),
    e.Resample(7), e.Baseline(), e.Baseline("polynomial"), e.SNV(), e.Autoscale(), e.MinMax(),
]  # fmt: skip
MODELS = [
    e.PLS(2), e.KernelRidge(0.1, 0.01), e.TreeRegressor(),
    e.BestRegressor([[], [e.MovingAverage()]], [[e.PLS(2)]], choose=False),
    e.BestRegressor([[], [e.SNV()], [e.Autoscale()]], [[e.PLS(2)]], choose=False),
]  # fmt: skip


@given(st.lists(st.sampled_from(PRETREATMENTS), max_size=4), st.sampled_from(MODELS), st.booleans())
def test_the_folded_form_equals_the_steps(pretreatments, model, readings):
    variables = Variables.of(AXIS, ["pressure"] if readings else [])
    rows, new = noise(0, 12, len(variables)), noise(1, 4, len(variables))
    start = TrainingRows(rows, variables)
    chains = [start.through([*pretreatments, model], y).steps for y in noise(2, 2, 12)]
    found = folded(chains, len(variables))
    assert sorted(number for _, numbers in found for number in numbers) == [0, 1]
    for fast, numbers in found:
        expected = np.hstack([run(chains[number], new) for number in numbers])
        np.testing.assert_allclose(run(fast, new), expected, atol=1e-9)


@pytest.mark.parametrize("derivative", [0, 1])
def test_a_filter_snv_and_regression_fold_into_one_step(derivative):
    start, new = TrainingRows(5 + noise(0, 12, 301), Variables.of(AXIS)), 5 + noise(1, 4, 301)
    recipe = [e.SavitzkyGolay(derivative=derivative), e.SNV(), e.PLS(2)]
    chain = start.through(recipe, noise(2, 1, 12)[0]).steps
    [([step], _)] = folded([chain], 301)
    np.testing.assert_allclose(step(new), run(chain, new), atol=1e-9)


@given(st.integers(1, 25), st.integers(0, 150), st.integers(0, 3))
def test_a_filter_of_any_window_and_width_equals_its_matrix(half, more, count):
    window = 2 * half + 1
    step, rows = steps.Filter(noise(0, window, window)), noise(1, count, window + more)
    np.testing.assert_allclose(step(rows), rows @ step.matrix(window + more), atol=1e-12)


def test_linear_models_of_several_targets_fold_into_one_matrix():
    start = TrainingRows(noise(0, 12, 301), Variables.of(AXIS))
    recipe = [e.SavitzkyGolay(derivative=1), e.Autoscale(), MODELS[3]]
    [([step], _)] = folded([start.through(recipe, y).steps for y in noise(1, 3, 12)], 301)
    assert step.weights.shape == (301, 3)


def test_variables_are_traced_to_their_channels():
    variables = Variables.of(np.arange(10.0), ["pressure"])
    bands = steps.OnChannels((steps.Bands(np.array([1, 6]), np.array([4, 7])),), 10)
    traced = trace([bands, steps.Linear(np.ones((3, 1)), np.zeros(1))], variables)
    assert traced.labels() == ["1-3", "6", "pressure"]
    assert np.flatnonzero(traced.cover(np.arange(10.0))).tolist() == [1, 2, 3, 6]
