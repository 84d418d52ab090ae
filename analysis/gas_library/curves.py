"""How each gas's absorbance at each point grows with its amount."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps import Indices
from specvigil.analysis.verdict.space import Singles
from specvigil.spectra.spectrum import Floats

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
    def _levels(self) -> Singles:
        return np.ascontiguousarray(self.knots).reshape(len(self.knots), -1)

    @cached_property
    def _rises(self) -> Singles:
        return np.diff(self._levels, axis=0)

    def absorbance(self, amounts: Floats, slopes: Singles) -> Singles:
        """Give a mixture's absorbance, and write its slope with each gas's amount to `slopes`."""
        place = np.log(np.maximum(amounts / self.lowest, 1)) / KNOT_STEP
        inside = (place > 0) & (place < self.counts - 1)
        below = np.minimum(place.astype(np.intp), self.counts - 2)
        share = np.minimum(place - below, 1)
        self._levels.take(self._firsts + below, axis=0, out=slopes, mode="clip")
        rises = self._rises.take(self._firsts + below, axis=0)
        factors = np.array([amounts, amounts * share, share + inside / KNOT_STEP], np.float32)
        total: Singles = factors[0] @ slopes + factors[1] @ rises
        rises *= factors[2, :, None]
        slopes += rises
        return total.reshape(self.knots.shape[1:])

    def variance(self, amounts: Floats) -> Singles:
        """Give the variance of a mixture's absorbance that comes from the standards' scatter."""
        total = np.square(amounts, dtype=np.float32) @ self.variances.reshape(len(self), -1)
        return total.reshape(self.knots.shape[1:])

    @cached_property
    def _alone(self) -> Singles:
        bands = (self.typical - self.typical.mean(axis=2, keepdims=True)).reshape(len(self), -1)
        alone: Singles = bands / (np.vecdot(bands, bands)[:, None] + 1e-36)
        return alone

    def amounts_alone(self, absorbance: Singles) -> Floats:
        """Give roughly the amount of each gas, if it alone had to explain an absorbance."""
        return (self._alone @ absorbance.ravel()).astype(np.float64)

    def part(self, regions: Indices | slice, points: slice = slice(None)) -> "Curves":
        """Give the same curves for some of the regions, or some of each region's points."""
        knots, typical, variances = (
            np.ascontiguousarray(each[:, regions, points])
            for each in (self.knots, self.typical, self.variances)
        )
        return replace(self, knots=knots, typical=typical, variances=variances)
