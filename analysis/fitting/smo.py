"""A support vector solver for searches that cross-validate thousands of small RBF models.

scikit-learn's checks of its input take longer than such a fit. Final models are still its own.
"""

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.fitting.compiled import compiled
from specvigil.analysis.steps import Indices
from specvigil.spectra.spectrum import Floats

Singles = NDArray[np.float32]  # as libsvm keeps its kernel

TOLERANCE = 1e-3  # libsvm's, so targets must be near 1 in size
BARRED = 1e12


def squared_distances(X: Floats) -> Singles:
    """Give the squared distance between each pair of rows, in single precision."""
    centred = X - X.mean(axis=0)
    lengths, ones = np.vecdot(centred, centred), np.ones(len(X))
    left, right = np.vstack([-2 * centred.T, lengths, ones]), np.vstack([centred.T, ones, lengths])
    return np.asarray(left.T @ right, dtype=np.float32)


@compiled
def _key(value: np.float32, row: int, row_bits: np.int32) -> np.int32:
    """An integer that sorts as `value` does, with `row` in place of its last digits.

    The highest key names the best row, and numba finds it with SIMD, as it will not for floats.
    """
    bits = np.float32(value).view(np.int32)
    ordered = np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))
    return np.int32((ordered & ~row_bits) | np.int32(row))


@compiled
def _solve(kernel: Singles, y: Floats, lower: Floats, upper: Floats, epsilon: float) -> Floats:
    """Every row's output, by sequential minimal optimisation (Fan, Chen and Lin, 2005)."""
    rows = len(y)
    row_bits = np.int32(1)
    while row_bits < rows:
        row_bits = np.int32(2 * row_bits + 1)
    weights, residuals = np.zeros(rows), np.empty(rows, np.float32)
    # What to add to a residual to get the slope for raising, and for lowering, its weight.
    raising, lowering = np.empty(rows, np.float32), np.empty(rows, np.float32)
    for row in range(rows):
        residuals[row] = y[row]
        raising[row] = -epsilon if upper[row] > 0 else -BARRED
        lowering[row] = epsilon if lower[row] < 0 else BARRED

    up, down, step, highest, gap = 0, 0, 0.0, np.float32(0), np.float32(0)
    for _ in range(200 * rows):
        best = np.int32(-(2**31))
        for row in range(rows):
            residuals[row] -= np.float32(step) * (kernel[up, row] - kernel[down, row])
            best = max(best, _key(residuals[row] + raising[row] - highest, row, row_bits))
        up = int(best & row_bits)
        highest = residuals[up] + raising[up]

        best, widest = np.int32(0), np.int32(0)
        for row in range(rows):
            slope = highest - residuals[row] - lowering[row]
            gain = slope * abs(slope) / max(np.float32(1) - kernel[up, row], np.float32(1e-7))
            best = max(best, _key(gain, row, row_bits))
            widest = max(widest, np.float32(slope).view(np.int32))
        down, gap = int(best & row_bits), np.int32(widest).view(np.float32)
        if gap < TOLERANCE:
            break

        # The slope changes at zero, so a step stops there as it does at a bound.
        ceiling = upper[up] if weights[up] >= 0 else 0.0
        floor = lower[down] if weights[down] <= 0 else 0.0
        room_up, room_down = ceiling - weights[up], weights[down] - floor
        step = (highest - residuals[down] - lowering[down]) / max(2 - 2 * kernel[up, down], 1e-7)
        step = min(step, room_up, room_down)
        weights[up] = ceiling if step == room_up else weights[up] + step
        weights[down] = floor if step == room_down else weights[down] - step
        for row in (up, down):
            weight = weights[row]
            raising[row] = -BARRED if weight >= upper[row] else epsilon if weight < 0 else -epsilon
            lowering[row] = BARRED if weight <= lower[row] else -epsilon if weight > 0 else epsilon

    # The offset lies between the two slopes; with one class only, one of them is barred.
    lowest = BARRED
    for row in range(rows):
        lowest = min(lowest, residuals[row] + lowering[row])
    outputs = np.empty(rows)
    for row in range(rows):
        outputs[row] = y[row] - residuals[row] + (highest + lowest) / 2
    return outputs


@compiled
def held_out(
    kernel: Singles, y: Floats, lower: Floats, upper: Floats, epsilon: float, fold_of_row: Indices
) -> Floats:
    """Give each row's output from the model that was fitted without its fold.

    A model minimises w'Kw / 2 - y'w + epsilon |w|, for weights within their bounds that sum to 0.
    Regression has bounds of -C and C. Classification has y of ±1, no epsilon, and bounds of 0 and
    yC. A row whose bounds are both 0 is only predicted.
    """
    outputs, low, high = np.empty(len(y)), np.empty(len(y)), np.empty(len(y))
    for fold in range(fold_of_row.max() + 1):
        for row in range(len(y)):
            training = fold_of_row[row] != fold
            low[row], high[row] = training * lower[row], training * upper[row]
        fitted = _solve(kernel, y, low, high, epsilon)
        for row in range(len(y)):
            if fold_of_row[row] == fold:
                outputs[row] = fitted[row]
    return outputs
