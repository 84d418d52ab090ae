"""Names the likeliest cause of a residual, from its shape."""

from typing import Literal

import numpy as np

from specvigil.analysis.steps import Indices
from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.space import Singles, Space
from specvigil.spectra.spectrum import Floats

Cause = Literal["spike", "shift", "noise", "band", "shape"]
LAGS = np.array([-12, -8, -6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6, 8, 12])  # channels
WORDS: dict[Cause, str] = {
    "spike": "the spectrum has a spike or a faulty channel at {}",
    "shift": "the spectrum is shifted along its axis",
    "noise": "the spectrum is noisier than the calibration samples",
    "band": "the spectrum has a band near {} that the calibration does not explain",
    "shape": "the spectrum's shape is unlike the calibration's, most at {}: "
    "it may be another material or another instrument",
}


def cause(
    space: Space, spectrum: Floats, channels: Indices, residual: Singles, worst: int
) -> Cause:
    """Name the cause of `residual`, which is that of `channels` and is largest at `worst`."""
    if len(residual) < constants.FEWEST_FOR_A_CAUSE:
        return "shape"
    squares = np.square(residual, dtype=np.float64)
    total = squares.sum()
    narrow = squares.take([worst - 2, worst + 2], mode="wrap").max() < squares[worst] / 4
    if squares[max(worst - 1, 0) : worst + 2].sum() > constants.SPIKE * total and narrow:
        return "spike"

    moved = spectrum.astype(np.float32).take(channels + LAGS[:, None], mode="clip")
    moved -= space.centre
    moved *= space.weights
    moved -= moved @ space.loadings.T @ space.loadings
    slope = moved[LAGS == 1][0] - moved[LAGS == -1][0]  # shows a shift of less than a channel
    along = float(slope.dot(residual)) ** 2 > constants.SHIFT * float(slope.dot(slope)) * total
    if along or np.vecdot(moved, moved).min() < constants.SHIFTED_REST * total:
        return "shift"

    quiet = np.partition(squares, most := len(squares) * 19 // 20)[:most].sum()
    if (
        residual[1:].dot(residual[:-1]) < constants.NOISE * total
        and quiet > constants.NOISE * total
    ):
        return "noise"
    near = np.abs(channels - channels[worst]) <= len(spectrum) / 25
    return "band" if squares[near].sum() > constants.BAND * total else "shape"
