"""A support vector solver for searches that cross-validate thousands of small RBF models.

scikit-learn's checks of its input take longer than such a fit. Final models are still its own.
"""

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.compiled import compiled
from specvigil.spectra.spectrum import Floats

TOLERANCE = 1e-3  # libsvm's, so targets must be near 1 in size
BARRED = 1e30


def squared_distances(X: Floats) -> NDArray[np.float32]:
    centred = X - X.mean(axis=0)
    lengths, ones = np.einsum("ij,ij->i", centred, centred), np.ones(len(X))
    distances = np.column_stack([-2 * centred, lengths, ones]) @ np.vstack(
        [centred.T, ones, lengths]
    )
    return np.asarray(distances, dtype=np.float32)


@compiled
def held_out(
    kernel: NDArray[np.float32],
    y: Floats,
    lower: Floats,
    upper: Floats,
    epsilon: float,
    fold_of_row: NDArray[np.intp],
) -> Floats:
    """Each row's output from the model that was fitted without its fold.

    Sequential minimal optimisation with the pair selection of Fan, Chen and Lin (2005), minimising
    w'Kw / 2 - y'w + epsilon |w| for weights within their bounds that sum to zero. Regression has
    bounds of -C and C. Classification has y of ±1, no epsilon, and bounds of 0 and yC. A row whose
    bounds are both 0 is only predicted.
    """
    rows = len(y)
    outputs, weights, residuals = np.empty(rows), np.empty(rows), np.empty(rows)
    # What epsilon adds to a residual to give the slope for raising, and for lowering, its weight.
    raising, lowering = np.empty(rows), np.empty(rows)
    merits = np.empty(rows)
    for fold in range(fold_of_row.max() + 1):
        for row in range(rows):
            training = fold_of_row[row] != fold
            weights[row], residuals[row] = 0.0, y[row]
            raising[row] = -epsilon if training and upper[row] > 0 else -BARRED
            lowering[row] = epsilon if training and lower[row] < 0 else BARRED

        highest, lowest = 0.0, 0.0
        for _ in range(200 * rows):
            highest, lowest = -BARRED, BARRED
            for row in range(rows):
                merits[row] = residuals[row] + raising[row]
                highest = np.maximum(highest, merits[row])
                lowest = np.minimum(lowest, residuals[row] + lowering[row])
            if highest - lowest < TOLERANCE:
                break
            up = 0
            while merits[up] < highest:
                up += 1

            best = 0.0
            for row in range(rows):
                slope = np.maximum(highest - residuals[row] - lowering[row], 0.0)
                merits[row] = slope * slope / np.maximum(1.0 - kernel[up, row], 1e-9)
                best = np.maximum(best, merits[row])
            down = 0
            while merits[down] < best:
                down += 1

            # The slope changes at zero, so a step stops there as it does at a bound.
            ceiling = upper[up] if weights[up] >= 0 else 0.0
            floor = lower[down] if weights[down] <= 0 else 0.0
            slope = highest - residuals[down] - lowering[down]
            step = slope / max(2.0 - 2.0 * kernel[up, down], 1e-9)
            room_up, room_down = ceiling - weights[up], weights[down] - floor
            step = min(step, room_up, room_down)
            weights[up] = ceiling if step == room_up else weights[up] + step
            weights[down] = floor if step == room_down else weights[down] - step
            for row in (up, down):
                weight = weights[row]
                raising[row] = epsilon if weight < 0 else -epsilon
                lowering[row] = -epsilon if weight > 0 else epsilon
                if weight >= upper[row]:
                    raising[row] = -BARRED
                if weight <= lower[row]:
                    lowering[row] = BARRED
            for row in range(rows):
                residuals[row] -= step * (kernel[up, row] - kernel[down, row])

        offset = (highest + lowest) / 2
        for row in range(rows):
            if fold_of_row[row] == fold:
                outputs[row] = y[row] - residuals[row] + offset
    return outputs
