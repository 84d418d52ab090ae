"""The parts of non-linear models. Each passes on a value that is not finite."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps.step import Indices, Step
from specvigil.spectra.spectrum import Floats

Shape = Literal["gaussian", "matern"]
# With s as this times gamma times the squared distance, they are exp(s) and (1 + √s) exp(-√s).
STEEPNESS: dict[Shape, float] = {"gaussian": -1.0, "matern": 4.0}


@stored("kernel")
@dataclass(frozen=True, eq=False)
class Kernel(Step):
    """Gives a row's similarity to each centre, which falls from 1 with their distance."""

    centres: Floats
    gamma: float
    shape: Shape = "gaussian"
    mixes = True

    @cached_property
    def _origin(self) -> Floats:
        # Spectra lie far from zero and close together, which would cost the expanded square digits.
        origin: Floats = self.centres.mean(axis=0, keepdims=True)
        return origin

    @cached_property
    def _to_distances(self) -> Floats:
        """The matrix that turns the rows of `_extended` into their squared distances."""
        centres = self.centres - self._origin
        return np.vstack([-2 * centres.T, np.ones(len(centres)), np.vecdot(centres, centres)])

    @cached_property
    def _to_scaled(self) -> Floats:
        return STEEPNESS[self.shape] * self.gamma * self._to_distances

    def _extended(self, rows: Floats) -> Floats:
        """Give each row about the origin, followed by its sum of squares and by 1."""
        extended = np.empty((len(rows), rows.shape[1] + 2))
        centred = np.subtract(rows, self._origin, out=extended[:, :-2])
        extended[:, -2], extended[:, -1] = np.vecdot(centred, centred), 1.0
        return extended

    def distances(self, rows: Floats) -> Floats:
        """Give the squared distance from each row to each centre."""
        return self._extended(rows) @ self._to_distances

    def __call__(self, rows: Floats) -> Floats:
        return _similarity(self._extended(rows) @ self._to_scaled, self.shape)


def similarity(squares: Floats, shape: Shape) -> Floats:
    """Turn squared distances into a Gaussian kernel, or a Matérn 3/2 with its longer tails."""
    return _similarity(STEEPNESS[shape] * squares, shape)


def _similarity(scaled: Floats, shape: Shape) -> Floats:
    """Calculate the kernel in place, as fresh arrays for a batch cost more than the arithmetic."""
    if shape == "gaussian":
        return np.exp(scaled, out=scaled)
    distances = np.sqrt(np.abs(scaled, out=scaled), out=scaled)
    decay = -distances
    distances += 1.0
    distances *= np.exp(decay, out=decay)
    return distances


@stored("duels")
@dataclass(frozen=True, eq=False)
class WorstMargins(Step):
    """Scores each class by its worst margin, from those of the pairs (0, 1), (0, 2) ... (1, 2)."""

    classes: int
    mixes = True

    @cached_property
    def _pairs(self) -> tuple[Indices, ...]:
        return np.triu_indices(self.classes, 1)

    def __call__(self, rows: Floats) -> Floats:
        first, second = self._pairs
        margins = np.full((len(rows), self.classes, self.classes), np.inf)
        margins[:, first, second] = rows
        margins[:, second, first] = -rows
        worst: Floats = margins.min(axis=2)
        return worst


@stored("tree")
@dataclass(frozen=True, eq=False)
class Tree(Step):
    """Follows a decision tree, whose nodes are numbered from the root. A leaf leads to itself."""

    columns: Indices
    thresholds: Floats
    below: Indices
    above: Indices
    values: Floats  # nodes x outputs
    depth: int
    mixes = True

    def __call__(self, rows: Floats) -> Floats:
        single = rows.astype(np.float32)  # the precision at which the thresholds were chosen
        each, node = np.arange(len(rows)), np.zeros(len(rows), dtype=np.intp)
        for _ in range(min(self.depth, len(self.columns))):
            low = single[each, self.columns[node]] <= self.thresholds[node]
            node = np.where(low, self.below[node], self.above[node])
        return np.where(np.isfinite(rows).all(axis=1, keepdims=True), self.values[node], np.nan)


@stored("activation")
@dataclass(frozen=True, eq=False)
class Activation(Step):
    """Applies a neural network's activation function."""

    function: Literal["tanh", "relu"]

    def __call__(self, rows: Floats) -> Floats:
        out = np.tanh(rows) if self.function == "tanh" else np.maximum(rows, 0)
        return np.where(np.isfinite(rows), out, np.nan)
