"""How each gas's absorbance at each point grows with its amount."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

Singles = NDArray[np.float32]
KNOT_STEP = 0.35  # between knots, in the natural logarithm of the amount


@stored("library-curves")
@dataclass(frozen=True, eq=False)
class Curves:
    """Absorbance for a unit amount, at knots that are evenly spaced in the amount's logarithm.

    It is interpolated between a gas's knots, and stays the same beyond them. The last two axes of
    the large arrays are regions x points.
    """

    lowest: Floats  # each gas's amount at its first knot
    counts: Indices  # of each gas's knots, at least two
    knots: Singles  # those of all the gases, one gas after another
    typical: Singles  # for each gas, the mean over the standards that pass light there
    variances: Singles  # for each gas, the standards' scatter about the curve

    def __len__(self) -> int:
        return len(self.lowest)

    @cached_property
    def highest(self) -> Floats:
        """Each gas's amount at its last knot."""
        highest: Floats = self.lowest * np.exp(KNOT_STEP * (self.counts - 1))
        return highest

    @cached_property
    def _firsts(self) -> Indices:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def _levels(self) -> Floats:
        return self.knots.reshape(len(self.knots), -1).astype(np.float64, order="C")

    @cached_property
    def _rises(self) -> Floats:
        return np.diff(self._levels, axis=0)

    @cached_property
    def _variances(self) -> Floats:
        return self.variances.reshape(len(self), -1).astype(np.float64, order="C")

    def absorbance(self, amounts: Floats, slopes: Floats) -> Floats:
        """Give a mixture's absorbance, and write its slope with each gas's amount to `slopes`."""
        place = np.log(np.maximum(amounts / self.lowest, 1)) / KNOT_STEP
        inside = (place > 0) & (place < self.counts - 1)
        below = np.minimum(place.astype(np.intp), self.counts - 2)
        share = np.minimum(place - below, 1)
        self._levels.take(self._firsts + below, axis=0, out=slopes, mode="clip")
        rises = self._rises.take(self._firsts + below, axis=0)
        total: Floats = amounts @ slopes + (amounts * share) @ rises
        rises *= (share + inside / KNOT_STEP)[:, None]
        slopes += rises
        return total.reshape(self.knots.shape[1:])

    def variance(self, amounts: Floats) -> Floats:
        """Give the variance of a mixture's absorbance that comes from the standards' scatter."""
        return (amounts**2 @ self._variances).reshape(self.knots.shape[1:])

    def part(self, regions: Indices | slice, points: slice = slice(None)) -> "Curves":
        """Give the same curves for some of the regions, or some of each region's points."""
        knots, typical, variances = (
            np.ascontiguousarray(each[:, regions, points])
            for each in (self.knots, self.typical, self.variances)
        )
        return replace(self, knots=knots, typical=typical, variances=variances)
