"""Reads the spectra's axis from the headers of a DataFrame, without importing pandas."""

from numbers import Real
from typing import Any

import numpy as np

from specvigil.spectra.spectrum import Floats


def with_text_headers(X: Any) -> Any:
    """Turn a DataFrame's numeric headers into text, the only kind that scikit-learn keeps.

    Anything else passes unchanged, as does a DataFrame whose columns are only counted from 0.
    """
    headers = list(getattr(X, "columns", ()))
    if headers == list(range(len(headers))) or not all(isinstance(h, Real) for h in headers):
        return X
    return X.set_axis([position_name(header) for header in headers], axis=1)


def position_name(position: float) -> str:
    """Write a position on the axis as a header."""
    return f"{position:.10g}"


def header_axis(headers: Any) -> Floats | None:
    """Read text headers as positions, or give None unless all are numbers."""
    try:
        axis = np.array([float(header) for header in headers])
    except ValueError:
        return None
    return axis if len(axis) and np.isfinite(axis).all() else None


def fitted_axis(estimator: Any) -> Floats | None:
    """Give the `axis` of an estimator that has seen its rows, or else that of their headers."""
    if getattr(estimator, "axis", None) is None:
        return header_axis(getattr(estimator, "feature_names_in_", ()))
    axis = np.asarray(estimator.axis, dtype=float)
    if axis.shape != (estimator.n_features_in_,):
        raise ValueError(
            f"the axis has {axis.size} positions, for {estimator.n_features_in_} feature(s)"
        )
    return axis
