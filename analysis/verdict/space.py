"""The region that the calibration samples fill, and how far a new sample lies from it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.stored import stored
from specvigil.spectra.spectrum import Floats

# Single precision halves the time, and its rounding is far below any instrument's noise.
Singles = NDArray[np.float32]


@stored("space")
@dataclass(frozen=True, eq=False)
class Space:
    """Principal components of columns that are each weighted by their own noise."""

    centre: Singles
    weights: Singles
    loadings: Singles  # components x columns, orthonormal
    spreads: Singles  # of each component's scores
    neighbours: Singles  # the calibration's scores over their spreads, rows x components
    limits: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)  # in the order of `measure`
    blank: Singles | None = None  # the scores of an empty cell, where that is a valid sample

    @cached_property
    def _lookup(self) -> tuple[Singles, Singles]:
        return (-2 * self.neighbours.T).copy(), np.vecdot(self.neighbours, self.neighbours)

    def split(self, row: Floats) -> tuple[Singles, Singles]:
        """Its scores, and the weighted residual that they leave."""
        residual = row.astype(np.float32)
        residual -= self.centre
        residual *= self.weights
        scores = self.loadings.dot(residual)
        residual -= scores.dot(self.loadings)
        scores /= self.spreads
        return scores, residual

    def distances(self, scores: Singles) -> Singles:
        """Squared, to each calibration sample."""
        columns, squares = self._lookup
        distances: Singles = scores.dot(columns)
        distances += squares
        distances += scores.dot(scores)
        return distances

    def measure(
        self, scores: Singles, residual: Singles, distances: Singles
    ) -> tuple[float, float, float, float]:
        """T², Q, the largest residual and the distance to the nearest, each over its limit."""
        t2 = float(scores.dot(scores))
        gap = distances.item(distances.argmin())
        peak = max(residual.item(residual.argmax()), -residual.item(residual.argmin()))
        limits = self.limits
        if self.blank is not None and (along := float(scores.dot(self.blank))) > 0:
            # Any dilution of the mean sample is as ordinary as the mean sample itself.
            whole = float(self.blank.dot(self.blank))
            gap = min(gap, (t2 - 2 * along + whole) * limits[3] ** 2 / limits[0])
            dilution = min(along / whole, 1.0)
            t2 = abs(t2 - dilution * (2 * along - dilution * whole))
        return (
            t2 / limits[0],
            float(residual.dot(residual)) / limits[1],
            peak / limits[2],
            math.sqrt(abs(gap)) / limits[3],
        )
