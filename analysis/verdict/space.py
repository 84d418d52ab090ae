"""The region that the calibration samples fill, and how far new samples lie from it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.model_file import stored
from specvigil.analysis.verdict.products import dots, times
from specvigil.spectra.spectrum import Floats

# Single precision halves the time, and its rounding is far below any instrument's noise.
Singles = NDArray[np.float32]
# T², Q, the largest residual, and the distance to the nearest sample, each over their limits.
Statistics = tuple[float, float, float, float]


@dataclass(slots=True, eq=False)
class Positions:
    """Where some samples lie among the calibration's. Each field has a row for each sample."""

    statistics: list[Statistics]
    scores: Singles
    residuals: Singles
    offsets: Singles  # the squared distance to each calibration sample, less that to their centre

    def distances(self) -> Singles:
        """Give the squared distance to each calibration sample."""
        distances: Singles = self.offsets + np.vecdot(self.scores, self.scores)[:, None]
        return distances


@stored("space")
@dataclass(frozen=True, eq=False)
class Space:
    """Principal components of columns that are each weighted by their own noise."""

    centre: Singles
    weights: Singles
    loadings: Singles  # components x columns, orthonormal
    spreads: Singles  # of each component's scores
    neighbours: Singles  # the calibration's scores over their spreads, rows x components
    limits: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)  # in the order of Statistics
    blank: Singles | None = None  # the scores of an empty cell, where that is a valid sample

    @cached_property
    def _prepared(self) -> tuple[Singles, ...]:
        """Its arrays in the shapes that `place` needs, since broadcasting costs time."""
        return (
            self.centre[None],
            self.weights[None],
            (self.loadings / self.spreads[:, None]).T,
            self.loadings * self.spreads[:, None],
            (-2 * self.neighbours.T).copy(),
            np.vecdot(self.neighbours, self.neighbours)[None],
        )

    @cached_property
    def _blank_square(self) -> float:
        return 0.0 if self.blank is None else float(self.blank.dot(self.blank))

    def place(self, rows: Floats | Singles) -> Positions:
        """Find where each row lies."""
        # For one row, a NumPy call costs more than its arithmetic: so they are few, and in place.
        centre, weights, to_scores, from_scores, to_offsets, squares = self._prepared
        residuals = rows.astype(np.float32)
        residuals -= centre
        residuals *= weights
        scores = times(residuals, to_scores)
        fitted = times(scores, from_scores)
        residuals -= fitted
        sizes = np.abs(residuals, out=fitted)
        offsets = times(scores, to_offsets)
        offsets += squares

        t2s, qs = dots(scores), dots(sizes)
        worst, nearest = sizes.argmax(1).tolist(), offsets.argmin(1).tolist()
        towards_blank = None if self.blank is None else dots(scores, self.blank)
        most_t2, most_q, most_peak, most_gap = self.limits
        statistics = []
        for row, t2 in enumerate(t2s):
            peak, gap = sizes.item(row, worst[row]), offsets.item(row, nearest[row]) + t2
            if towards_blank and (along := towards_blank[row]) > 0:
                # Any dilution of the mean sample is as ordinary as the mean sample itself.
                blank = self._blank_square
                gap = min(gap, (t2 - 2 * along + blank) * most_gap**2 / most_t2)
                dilution = min(along / blank, 1.0)
                t2 = abs(t2 - dilution * (2 * along - dilution * blank))
            statistics.append(
                (t2 / most_t2, qs[row] / most_q, peak / most_peak, math.sqrt(abs(gap)) / most_gap)
            )
        return Positions(statistics, scores, residuals, offsets)
