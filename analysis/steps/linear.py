"""Steps that are linear, and so can be folded into the matrix that follows them."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps.step import Indices, Step, Variables
from specvigil.spectra.spectrum import Floats


class LinearStep(Step):
    """A step whose outputs are weighted sums of its inputs, plus constants."""

    @abstractmethod
    def input_weights(self, weights: Floats, width: int) -> Floats:
        """Give the weights on its `width` inputs that act as `weights` do on its outputs."""


@stored("linear")
@dataclass(frozen=True, eq=False)
class Linear(LinearStep):
    """Multiplies the rows by a matrix, and adds an offset."""

    weights: Floats  # inputs x outputs
    offset: Floats
    mixes = True

    def __call__(self, rows: Floats) -> Floats:
        out: Floats = rows.dot(self.weights)
        out += self.offset
        return out

    def input_weights(self, weights: Floats, width: int) -> Floats:
        return self.weights @ weights


@stored("scale")
@dataclass(frozen=True, eq=False)
class Scale(LinearStep):
    """Subtracts each column's origin, and divides by its spread."""

    origin: Floats
    spread: Floats

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.origin) / self.spread

    def input_weights(self, weights: Floats, width: int) -> Floats:
        return weights / self.spread[:, None]


@stored("take")
@dataclass(frozen=True, eq=False)
class Take(LinearStep):
    """Keeps some columns."""

    columns: Indices

    def __call__(self, rows: Floats) -> Floats:
        return rows.take(self.columns, axis=1)

    def input_weights(self, weights: Floats, width: int) -> Floats:
        inputs = np.zeros((width, weights.shape[1]))
        np.add.at(inputs, self.columns, weights)
        return inputs

    def variables(self, before: Variables) -> Variables:
        return before[self.columns]


@stored("bands")
@dataclass(frozen=True, eq=False)
class Bands(LinearStep):
    """Averages the columns from each start up to, but not including, its stop."""

    starts: Indices
    stops: Indices

    @cached_property
    def _members(self) -> tuple[Take, Indices, Indices]:
        sizes = self.stops - self.starts
        firsts = np.cumsum(sizes) - sizes
        return Take(np.arange(sizes.sum()) + np.repeat(self.starts - firsts, sizes)), firsts, sizes

    def __call__(self, rows: Floats) -> Floats:
        members, firsts, sizes = self._members
        return np.add.reduceat(members(rows), firsts, axis=1) / sizes

    def input_weights(self, weights: Floats, width: int) -> Floats:
        members, _, sizes = self._members
        return members.input_weights(np.repeat(weights / sizes[:, None], sizes, axis=0), width)

    def variables(self, before: Variables) -> Variables:
        names = np.where(self.stops - self.starts == 1, before.names[self.starts], "")
        low, high = before.low[self.starts], before.high[self.stops - 1]
        return Variables(low, high, names, (low + high) / 2)


@stored("interpolate")
@dataclass(frozen=True, eq=False)
class Interpolate(LinearStep):
    """Interpolates `share` of the way from each column `left` to its column `right`."""

    left: Indices
    right: Indices
    share: Floats

    @classmethod
    def between(cls, axis: Floats, onto: Floats) -> "Interpolate":
        """Make the step from an axis in any order onto positions within its range."""
        order = np.argsort(axis, kind="stable")
        place = np.interp(onto, axis[order], np.arange(len(axis)))
        left = place.astype(np.intp)
        return cls(order[left], order[np.ceil(place).astype(np.intp)], place - left)

    def __call__(self, rows: Floats) -> Floats:
        left = rows.take(self.left, axis=1)
        return left + (rows.take(self.right, axis=1) - left) * self.share

    def input_weights(self, weights: Floats, width: int) -> Floats:
        right = weights * self.share[:, None]
        return Take(self.left).input_weights(weights - right, width) + Take(
            self.right
        ).input_weights(right, width)

    def variables(self, before: Variables) -> Variables:
        names = np.where(self.left == self.right, before.names[self.left], "")
        positions = self(before.positions[None])[0]
        return Variables(before.low[self.left], before.high[self.right], names, positions)


@stored("remove")
@dataclass(frozen=True, eq=False)
class Remove(LinearStep):
    """Subtracts `shapes`, such as a level and a slope, in the amounts that `gauges` measure."""

    gauges: Floats  # columns x shapes
    shapes: Floats  # shapes x columns

    def __call__(self, rows: Floats) -> Floats:
        return rows - rows @ self.gauges @ self.shapes

    def input_weights(self, weights: Floats, width: int) -> Floats:
        return weights - self.gauges @ (self.shapes @ weights)
