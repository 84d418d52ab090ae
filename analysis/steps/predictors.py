"""The parts of non-linear models. Each passes on a value that is not finite."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps.step import Indices, Step
from specvigil.spectra.spectrum import Floats

Shape = Literal["gaussian", "matern"]


@stored("kernel")
@dataclass(frozen=True, eq=False)
class Kernel(Step):
    """Gives a row's similarity to each centre, which falls from 1 with their distance."""

    centres: Floats
    gamma: float
    shape: Shape = "gaussian"
    mixes = True

    @cached_property
    def _centred(self) -> tuple[Floats, Floats, Floats]:
        # Spectra lie far from zero and close together, which would cost the expanded square digits.
        origin = self.centres.mean(axis=0)
        centres = self.centres - origin
        return origin[None], (-2 * centres.T).copy(), np.vecdot(centres, centres)[None]

    def distances(self, rows: Floats) -> Floats:
        """Give the squared distance from each row to each centre."""
        origin, to_offsets, squares = self._centred
        rows = rows - origin
        distances: Floats = rows.dot(to_offsets)
        distances += np.vecdot(rows, rows)[:, None] + squares
        return distances

    def __call__(self, rows: Floats) -> Floats:
        return similarity(self.gamma * self.distances(rows), self.shape)


def similarity(squares: Floats, shape: Shape) -> Floats:
    """Turn squared distances into a Gaussian kernel, or a Matérn 3/2 with its longer tails."""
    if shape == "gaussian":
        return np.exp(-squares)
    # In place, as fresh arrays for a batch cost more than the arithmetic.
    exponents = np.abs(squares)
    np.sqrt(exponents, out=exponents)
    exponents *= -2
    similar: Floats = 1 - exponents
    similar *= np.exp(exponents, out=exponents)
    return similar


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
