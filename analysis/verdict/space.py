"""The region that the calibration samples fill, and how far a new sample lies from it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.model_file import stored
from specvigil.spectra.spectrum import Floats

# Single precision halves the time, and its rounding is far below any instrument's noise.
Singles = NDArray[np.float32]


@dataclass(slots=True, eq=False)
class Position:
    """Of one sample among the calibration's. The four statistics are over their limits."""

    t2: float
    q: float
    peak: float  # the largest residual
    neighbour: float  # the distance to the nearest calibration sample
    scores: Singles
    residual: Singles
    distances: Singles  # squared, to each calibration sample

    @property
    def statistics(self) -> tuple[float, float, float, float]:
        return self.t2, self.q, self.peak, self.neighbour


@stored("space")
@dataclass(frozen=True, eq=False)
class Space:
    """Principal components of columns that are each weighted by their own noise."""

    centre: Singles
    weights: Singles
    loadings: Singles  # components x columns, orthonormal
    spreads: Singles  # of each component's scores
    neighbours: Singles  # the calibration's scores over their spreads, rows x components
    limits: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)  # in the order of Position.statistics
    blank: Singles | None = None  # the scores of an empty cell, where that is a valid sample

    @cached_property
    def _lookup(self) -> tuple[Singles, Singles, float]:
        """For expanding the squared distances, and the blank's own square."""
        squares = np.vecdot(self.neighbours, self.neighbours)
        blank = 0.0 if self.blank is None else float(self.blank.dot(self.blank))
        return (-2 * self.neighbours.T).copy(), squares, blank

    def place(self, row: Floats) -> Position:
        # Each NumPy call costs more than its arithmetic, so they are few, and work in place.
        residual = row.astype(np.float32)
        residual -= self.centre
        residual *= self.weights
        scores = self.loadings.dot(residual)
        residual -= scores.dot(self.loadings)
        scores /= self.spreads
        t2, q = float(scores.dot(scores)), float(residual.dot(residual))
        peak = max(residual.item(residual.argmax()), -residual.item(residual.argmin()))

        columns, squares, blank = self._lookup
        distances = scores.dot(columns)
        distances += squares
        distances += t2
        gap = distances.item(distances.argmin())
        most_t2, most_q, most_peak, most_gap = self.limits
        if self.blank is not None and (along := float(scores.dot(self.blank))) > 0:
            # Any dilution of the mean sample is as ordinary as the mean sample itself.
            gap = min(gap, (t2 - 2 * along + blank) * most_gap**2 / most_t2)
            dilution = min(along / blank, 1.0)
            t2 = abs(t2 - dilution * (2 * along - dilution * blank))
        return Position(
            t2 / most_t2, q / most_q, peak / most_peak, math.sqrt(abs(gap)) / most_gap,
            scores, residual, distances,
        )  # fmt: skip
