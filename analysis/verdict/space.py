"""The region that the calibration samples fill, and how far new samples lie from it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps.products import dots, largest, product_for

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
    nearness: Singles  # the squared distance to the centre, less that to each calibration sample

    def distances(self) -> Singles:
        """Give the squared distance to each calibration sample."""
        distances: Singles = np.vecdot(self.scores, self.scores)[:, None] - self.nearness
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
        """Its arrays in the shapes that `place` needs, as broadcasting costs time."""
        return (
            self.centre[None],
            self.weights[None],
            (self.loadings / self.spreads[:, None]).T,
            self.loadings * self.spreads[:, None],
            (2 * self.neighbours.T).copy(),
            np.vecdot(self.neighbours, self.neighbours)[None],
        )

    @cached_property
    def _blank_square(self) -> float:
        return 0.0 if self.blank is None else float(self.blank.dot(self.blank))

    def place(self, rows: Singles) -> Positions:
        """Find where each row lies."""
        # For one row, a NumPy call costs more than its arithmetic: so they are few.
        centre, weights, to_scores, from_scores, to_nearness, squares = self._prepared
        times = product_for(rows)
        residuals = rows - centre
        residuals *= weights
        scores = times(residuals, to_scores)
        residuals -= times(scores, from_scores)
        sizes = abs(residuals)
        nearness = times(scores, to_nearness)
        nearness -= squares

        qs, peaks, nearest = dots(sizes), largest(sizes), largest(nearness)
        towards_blank = None if self.blank is None else dots(scores, self.blank)
        most_t2, most_q, most_peak, most_gap = self.limits
        blank, statistics = self._blank_square, []
        for row, t2 in enumerate(dots(scores)):
            gap = t2 - nearest[row]
            if towards_blank and (along := towards_blank[row]) > 0.0:
                # Any dilution of the mean sample is as ordinary as the mean sample itself.
                to_blank = t2 - 2.0 * along + blank
                if (scaled := to_blank * most_gap * most_gap / most_t2) < gap:
                    gap = scaled
                t2 = abs(t2 - along * along / blank if along < blank else to_blank)
            gap = math.sqrt(abs(gap)) / most_gap
            statistics.append((t2 / most_t2, qs[row] / most_q, peaks[row] / most_peak, gap))
        return Positions(statistics, scores, residuals, nearness)
