"""Smoothing and derivatives, by a window that moves along the spectrum."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps.linear import LinearStep
from specvigil.spectra.spectrum import Floats

BLOCK = 8  # neighbouring outputs that are calculated together
DOUBLE = np.dtype(np.float64)
BYTES = DOUBLE.itemsize


@stored("filter")
@dataclass(frozen=True, eq=False)
class Filter(LinearStep):
    """Filters by a moving window. Column i of the square `taps` gives its output at place i.

    The middle column serves wherever a whole window fits, and the others serve at the two ends.
    """

    taps: Floats

    def __call__(self, rows: Floats) -> Floats:
        width = rows.shape[1]
        if width not in self._by_width:
            self._by_width[width] = BlockFilter(self, width)
        return self._by_width[width].filtered(rows)

    @cached_property
    def _by_width(self) -> dict[int, "BlockFilter"]:
        return {}

    def matrix(self, width: int) -> Floats:
        """Give the whole filter as a matrix, for spectra of `width` channels."""
        return self.input_weights(np.eye(width), width)

    def input_weights(self, weights: Floats, width: int) -> Floats:
        window = len(self.taps)
        half = window // 2
        inner = [np.convolve(column, self.taps[:, half]) for column in weights[half:-half].T]
        inputs = np.stack(inner, axis=1)
        inputs[:window] += self.taps[:, :half] @ weights[:half]
        inputs[-window:] += self.taps[:, -half:] @ weights[-half:]
        return inputs


class BlockFilter:
    """Applies a filter by matrix products, which are several times as quick as a convolution.

    Each block of outputs reads a stretch of channels. Neighbouring stretches overlap, and BLAS
    takes no matrix whose columns do. So the blocks are dealt in turn into groups, and each group
    is a matrix that is read where it lies, with no copy.
    """

    def __init__(self, step: Filter, width: int) -> None:
        window = len(step.taps)
        self._half = half = window // 2
        stretch = window - 1 + BLOCK
        groups = math.ceil(stretch / BLOCK)
        blocks, left = divmod(width - window, groups * BLOCK)
        self._shape = groups, stretch, blocks
        self._middle = groups * BLOCK * blocks  # outputs
        self._strides = width * BYTES, BLOCK * BYTES, BYTES, groups * BLOCK * BYTES
        self._block = step.matrix(stretch)[:, half:-half].T.copy()

        # The outputs before the first block and after the last come from one matrix.
        tail = window + left
        self._end_channels = np.concatenate([np.arange(window), np.arange(width - tail, width)])
        self._ends = np.zeros((window + tail, tail))
        self._ends[:window, :half] = step.taps[:, :half]
        self._ends[window:, half:] = step.matrix(tail)[:, half:]

    def filtered(self, rows: Floats) -> Floats:
        """Give the filtered rows."""
        middle, ends = self.parts(rows)
        groups, _, blocks = self._shape
        half, stop = self._half, self._half + self._middle
        out = np.empty(rows.shape)
        out[:, :half], out[:, stop:] = ends[:, :half], ends[:, half:]
        in_order = out[:, half:stop].reshape(len(rows), blocks, groups, BLOCK)
        in_order[...] = middle.reshape(len(rows), groups, BLOCK, blocks).transpose(0, 3, 1, 2)
        return out

    def parts(self, rows: Floats) -> tuple[Floats, Floats]:
        """Give each row's middle outputs, which are not in order, and those at its two ends."""
        rows = np.ascontiguousarray(rows, DOUBLE)
        stretches = np.ndarray((len(rows), *self._shape), DOUBLE, rows, 0, self._strides)
        middle = (self._block @ stretches).reshape(len(rows), self._middle)
        return middle, rows.take(self._end_channels, 1).dot(self._ends)
