"""Estimators on DataFrames, whose headers give the axis."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from specvigil.analysis import estimators as e
from specvigil.analysis.selection import BIF, DropFaint, ForwardBands, Whiten

pd = pytest.importorskip("pandas")

AXIS = np.arange(1300.0, 1700, 4)
HEIGHTS = np.linspace(0.1, 0.5, 20)
SPECTRA = np.outer(HEIGHTS, np.exp(-(((AXIS - 1448) / 20) ** 2))) + AXIS / 1000
SPECTRA += np.outer(HEIGHTS[::-1] ** 2, np.exp(-(((AXIS - 1640) / 10) ** 2)))
NEEDING_AN_AXIS = [e.Crop([(10, 1500)]), e.PeakFeatures([(10, 1550)]), e.Resample(3)]


def frame(kind=str):
    return pd.DataFrame(SPECTRA, columns=[kind(int(at)) for at in AXIS])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [str, int, float])
@pytest.mark.parametrize("step", NEEDING_AN_AXIS, ids=str)
def test_headers_give_what_the_axis_does(step, kind):
    expected = clone(step).set_params(axis=AXIS).fit_transform(SPECTRA)
    np.testing.assert_array_equal(clone(step).fit_transform(frame(kind)), expected)


@pytest.mark.parametrize("step", NEEDING_AN_AXIS, ids=str)
def test_a_step_with_no_axis_refuses(step):
    for rows in (SPECTRA, pd.DataFrame(SPECTRA), frame().assign(water=HEIGHTS)):
        with pytest.raises(ValueError, match="needs the spectra's axis"):
            clone(step).fit(rows)
    with pytest.raises(ValueError, match="needs the spectra's axis"):
        e.BestRegressor([[step]]).fit(SPECTRA, HEIGHTS)
    with pytest.raises(ValueError, match="axis has 99 positions"):
        clone(step).set_params(axis=AXIS[1:]).fit(SPECTRA)
    assert e.BestRegressor([[step]]).fit(frame(), HEIGHTS).score(frame(), HEIGHTS) > 0.99


def test_a_falling_axis_gives_the_same_peaks():
    peaks = e.PeakFeatures([(1350, 1550)]).set_output(transform="pandas")
    rising, falling = (peaks.fit_transform(rows) for rows in (frame(), frame().iloc[:, ::-1]))
    pd.testing.assert_frame_equal(rising, falling)
    np.testing.assert_allclose(rising["height 1352-1548"], HEIGHTS, atol=1e-6)


@pytest.mark.parametrize("estimator", [e.SNV(), e.PLS(2), BIF(2)], ids=str)
def test_a_frame_on_another_axis_is_refused(estimator):
    estimator.fit(frame(float), HEIGHTS)
    use = estimator.predict if hasattr(estimator, "predict") else estimator.transform
    with pytest.raises(ValueError, match="feature names should match"):
        use(pd.DataFrame(SPECTRA, columns=AXIS + 2))


@settings(max_examples=15)
@given(st.integers(1, 4), st.sampled_from([1.5, 3.0, 4.0, 7.0]))
def test_a_pipeline_hands_on_true_positions(width, spacing):
    line = pd.DataFrame([AXIS, AXIS], columns=AXIS, index=["a", "b"])
    steps = e.BandAverage(width), e.Resample(spacing * width), e.Crop([(1400, 1500)])
    found = make_pipeline(*steps).set_output(transform="pandas").fit_transform(line)
    positions = found.columns.astype(float)
    np.testing.assert_allclose(found.loc["b"], positions)
    assert 1400 <= positions.min() < positions.max() <= 1500


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "kind", [*e.PRETREATMENTS.values(), DropFaint, Whiten, BIF, ForwardBands], ids=str
)
def test_feature_names_and_set_output_pass_the_checks_of_scikit_learn(kind):
    for check in (
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ):
        check(kind.__name__, kind())
