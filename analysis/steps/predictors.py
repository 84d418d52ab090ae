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
    def _expanded(self) -> tuple[Floats, Floats]:
        """The origin, and the matrix that turns (a row, its square, 1) into squared distances."""
        # Spectra lie far from zero and close together, which would cost the expanded square digits.
        origin = self.centres.mean(axis=0)
        centres = self.centres - origin
        ones, squares = np.ones(len(centres)), np.vecdot(centres, centres)
        return origin[None], np.vstack([-2 * centres.T, ones, squares])

    def distances(self, rows: Floats, factor: float = 1.0) -> Floats:
        """Give the squared distance from each row to each centre, times `factor`."""
        origin, matrix = self._expanded
        centred = rows - origin
        extended = np.ones((len(rows), len(matrix)))
        extended[:, :-2], extended[:, -2] = centred, np.vecdot(centred, centred)
        extended *= factor
        distances: Floats = extended.dot(matrix)
        return distances

    def __call__(self, rows: Floats) -> Floats:
        return _similarity(self.distances(rows, STEEPNESS[self.shape] * self.gamma), self.shape)


def similarity(squares: Floats, shape: Shape) -> Floats:
    """Turn squared distances into a Gaussian kernel, or a Matérn 3/2 with its longer tails."""
    return _similarity(STEEPNESS[shape] * squares, shape)


def _similarity(scaled: Floats, shape: Shape) -> Floats:
    """Overwrites `scaled`, as fresh arrays for a batch cost more than the arithmetic."""
    if shape == "gaussian":
        return np.exp(scaled, out=scaled)
    distances = np.sqrt(np.abs(scaled, out=scaled), out=scaled)
    decay = -distances
    distances += 1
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
