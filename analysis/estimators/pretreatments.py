"""Transformers of spectra. The columns' positions come from `axis`, or a DataFrame's headers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from specvigil.analysis import steps
from specvigil.analysis.estimators.base import Count, Positive, Pretreatment, spread
from specvigil.analysis.estimators.headers import fitted_axis
from specvigil.analysis.fitting.pca import principal_components
from specvigil.analysis.steps import Step
from specvigil.analysis.steps.peaks import Feature
from specvigil.analysis.steps.scatter import Norm
from specvigil.spectra.settings import UnitSetting
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.units import RATIOS, convert_axis, convert_signal, standard_unit

Ranges = Annotated[Sequence[tuple[float, float]], Field(min_length=1)]


def _positions(step: Pretreatment, needed: bool) -> Floats:
    """Give the columns' positions or, if they have none and none are `needed`, their numbers."""
    axis = fitted_axis(step)
    if axis is not None:
        return axis
    if needed:
        raise ValueError(
            f"{type(step).__name__} needs the spectra's axis. Give it `axis`, or a DataFrame with "
            "a number as every header; a pipeline passes headers on after "
            "set_output(transform='pandas')"
        )
    return np.arange(step.n_features_in_, dtype=float)


def _converted(ranges: Ranges, unit: str | None, to: str | None) -> Floats:
    ends = np.array(ranges, dtype=float)
    return convert_axis(ends, standard_unit(unit), standard_unit(to)) if unit and to else ends


def _within(axis: Floats, ends: Sequence[float] | Floats, least: int = 1) -> steps.Indices:
    columns = np.flatnonzero((axis >= min(ends)) & (axis <= max(ends)))
    if len(columns) < least:
        raise ValueError(
            f"{min(ends):g} to {max(ends):g} holds {len(columns)} of the {len(axis)} feature(s), "
            f"which cover {axis.min():g} to {axis.max():g}"
        )
    return columns


class _AcceptsOpaque(Pretreatment):
    """A step that can remove channels whose absorbance is infinite."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(eq=False, repr=False)
class Absorbance(Pretreatment):
    """Converts a reflectance or a transmittance to absorbance, which passes unchanged."""

    signal: str | None = "absorbance"

    def _steps(self, X: Floats) -> Sequence[Step]:
        convert_signal(X[:1], self.signal, "absorbance")  # which refuses counts
        return [steps.Absorbance(self.signal)] if self.signal in RATIOS else []


@dataclass(eq=False, repr=False)
class Crop(_AcceptsOpaque):
    """Keeps the channels within `ranges`, which are given in `ranges_unit`."""

    ranges: Ranges = ((-np.inf, np.inf),)
    ranges_unit: UnitSetting | None = None  # that of the spectra, if unset
    axis: Floats | None = None
    unit: str | None = None

    def _steps(self, X: Floats) -> Sequence[Step]:
        ranges = _converted(self.ranges, self.ranges_unit, self.unit)
        axis = _positions(self, needed=bool(np.isfinite(self.ranges).any()))
        kept = [_within(axis, ends) for ends in ranges]
        return [steps.Take(np.unique(np.concatenate(kept)))]


@dataclass(eq=False, repr=False)
class DropOpaque(_AcceptsOpaque):
    """Drops the channels whose absorbance passes `limit` in any training row.

    Where that is nearly all of them, the samples are thick, not opaque in bands, and all are kept.
    """

    limit: Positive = 1.3

    def _steps(self, X: Floats) -> Sequence[Step]:
        clear = np.flatnonzero(X.max(axis=0) <= self.limit)
        if len(clear) < 0.05 * X.shape[1]:
            clear = np.flatnonzero(np.isfinite(X).all(axis=0))
        return [steps.Take(clear)]


@dataclass(eq=False, repr=False)
class Resample(Pretreatment):
    """Interpolates onto an even axis."""

    spacing: Positive = 1.0
    axis: Floats | None = None

    def _steps(self, X: Floats) -> Sequence[Step]:
        axis = _positions(self, needed=self.spacing != 1)
        count = int(np.ptp(axis) / self.spacing + 1e-9) + 1
        if count > 10 * len(axis):
            raise ValueError(
                f"a spacing of {self.spacing:g} is over ten times the spectra's detail"
            )
        return [steps.Interpolate.between(axis, axis.min() + self.spacing * np.arange(count))]


@dataclass(eq=False, repr=False)
class BandAverage(Pretreatment):
    """Averages each `width` neighbouring channels into one, or more to leave at most `most`."""

    width: Count = 1
    most: Count | None = None

    def _steps(self, X: Floats) -> Sequence[Step]:
        channels = X.shape[1]
        width = max(self.width, math.ceil(channels / (self.most or channels)))
        starts = np.arange(0, channels, width)
        return [steps.Bands(starts, np.minimum(starts + width, channels))] if width > 1 else []


@dataclass(eq=False, repr=False)
class SavitzkyGolay(Pretreatment):
    """Smooths, or differentiates per channel, by a moving polynomial (Savitzky and Golay, 1964)."""

    window: Annotated[int, Field(ge=3)] = 15
    order: Annotated[int, Field(ge=0, le=8)] = 2
    derivative: Annotated[int, Field(ge=0)] = 0

    def _steps(self, X: Floats) -> Sequence[Step]:
        return _moving_polynomial(self.window, self.order, self.derivative, X.shape[1])


@dataclass(eq=False, repr=False)
class MovingAverage(Pretreatment):
    """Smooths by the mean of `window` neighbouring channels."""

    window: Annotated[int, Field(ge=3)] = 9

    def _steps(self, X: Floats) -> Sequence[Step]:
        return _moving_polynomial(self.window, 0, 0, X.shape[1])


def _moving_polynomial(window: int, order: int, derivative: int, channels: int) -> list[Step]:
    """Make the filter of a moving polynomial. A window wider than the spectrum is cut to fit."""
    if window % 2 == 0 or not derivative <= order < window:
        raise ValueError("the window must be odd, and derivative <= order < window")
    window = min(window, channels - 1 + channels % 2)
    if derivative >= window:
        raise ValueError(f"{channels} feature(s) are too few for that derivative")
    if window == 1:
        return []
    order = min(order, window - 1)
    places = np.linspace(-1, 1, window)
    polynomial = np.polynomial.polynomial
    fits = polynomial.polyfit(places, np.eye(window), order)
    slopes = polynomial.polyder(fits, derivative, scl=2 / (window - 1))
    return [steps.Filter(np.ascontiguousarray(polynomial.polyval(places, slopes)))]


@dataclass(eq=False, repr=False)
class Baseline(Pretreatment):
    """Subtracts the line through the ends, a fitted polynomial, the lower hull, or an ALS curve."""

    method: Literal["straight", "polynomial", "rubberband", "als"] = "straight"
    order: Annotated[int, Field(ge=0, le=8)] = 2
    stiffness: Positive = 1e6
    asymmetry: Annotated[float, Field(gt=0, lt=1)] = 0.01
    axis: Floats | None = None

    def _steps(self, X: Floats) -> Sequence[Step]:
        axis = _positions(self, needed=False)
        _within(axis, axis, least=3 if self.method == "als" else 2)
        if self.method == "rubberband":
            return [steps.RubberBand(np.abs(np.diff(axis)))]
        if self.method == "als":
            return [steps.AsymmetricBaseline(self.stiffness, self.asymmetry)]
        along = (axis - axis[0]) / (axis[-1] - axis[0])
        if self.method == "straight":
            ends = np.column_stack([along == 0, along == 1]).astype(float)
            return [steps.Remove(ends, np.array([1 - along, along]))]
        shapes = np.vander(2 * along - 1, self.order + 1).T
        return [steps.Remove(np.linalg.pinv(shapes), shapes)]


class SNV(Pretreatment):
    """Gives each spectrum a mean of 0 and a standard deviation of 1."""

    def _steps(self, X: Floats) -> Sequence[Step]:
        return [steps.SNV()]


class MSC(Pretreatment):
    """Removes each spectrum's offset and gain against the mean training spectrum."""

    def _steps(self, X: Floats) -> Sequence[Step]:
        return [steps.MSC(np.linalg.pinv(np.array([np.ones(X.shape[1]), X.mean(axis=0)])))]


@dataclass(eq=False, repr=False)
class Normalise(Pretreatment):
    """Divides each spectrum by its length, the sum of its sizes, or its largest size."""

    norm: Norm = "length"

    def _steps(self, X: Floats) -> Sequence[Step]:
        return [steps.Normalise(self.norm)]


class Autoscale(Pretreatment):
    """Gives each column, readings too, a mean of 0 and a standard deviation of 1."""

    spectral = False

    def _steps(self, X: Floats) -> Sequence[Step]:
        return [steps.Scale(X.mean(axis=0), spread(X))]


class NoiseScale(Pretreatment):
    """Divides each column by its noise: what the components that stand out leave unexplained."""

    spectral = False

    def _steps(self, X: Floats) -> Sequence[Step]:
        centred = X - X.mean(axis=0)
        scores, sizes, directions = principal_components(centred)
        # Gavish and Donoho's (2014) threshold for the singular values of noise of unknown size.
        shape = min(X.shape) / max(X.shape)
        threshold = np.polyval([0.56, -0.95, 1.82, 1.43], shape)
        rank = int((sizes > threshold * np.median(sizes)).sum()) if len(sizes) else 0
        noise = (centred - scores[:, :rank] * sizes[:rank] @ directions[:rank]).std(axis=0)
        return [steps.Scale(X.mean(axis=0), np.maximum(noise, np.median(noise) / 4 or 1.0))]


class MinMax(Pretreatment):
    """Scales each column, readings too, to run from 0 to 1 over the training rows."""

    spectral = False

    def _steps(self, X: Floats) -> Sequence[Step]:
        span = np.ptp(X, axis=0)
        return [steps.Scale(X.min(axis=0), np.where(span > 0, span, 1.0))]


@dataclass(eq=False, repr=False)
class PeakFeatures(Pretreatment):
    """Replaces a spectrum by `features` of each of its `bands`, which are given in `bands_unit`."""

    bands: Ranges = ((-np.inf, np.inf),)
    features: Annotated[Sequence[Feature], Field(min_length=1)] = (
        "height",
        "area",
        "width",
        "left",
        "right",
        "ratio",
    )
    bands_unit: UnitSetting | None = None  # that of the spectra, if unset
    axis: Floats | None = None
    unit: str | None = None

    def _steps(self, X: Floats) -> Sequence[Step]:
        axis = _positions(self, needed=bool(np.isfinite(self.bands).any()))
        ascending = []
        if (np.diff(axis) < 0).any():
            ascending, axis = [steps.Take(np.argsort(axis))], np.sort(axis)
        bands = _converted(self.bands, self.bands_unit, self.unit)
        columns = [_within(axis, ends, least=2) for ends in bands]
        starts, lasts = np.array([(each[0], each[-1]) for each in columns]).T
        return [*ascending, steps.Peaks(axis, starts, lasts + 1, tuple(self.features))]
