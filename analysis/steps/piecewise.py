"""Piecewise direct standardisation, which makes one instrument's spectra look like another's."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps.step import Step
from specvigil.spectra.spectrum import Floats


def windows(rows: Floats, width: int) -> Floats:
    """Give the `width` channels around each (rows x channels x width), repeating the end ones."""
    around = np.arange(-(width // 2), rows.shape[1] + width // 2)
    return sliding_window_view(rows.take(around, axis=1, mode="clip"), width, axis=1)


@stored("piecewise")
@dataclass(frozen=True, eq=False)
class Piecewise(Step):
    """Adds to each channel an offset, and its own weighted sum of the channels around it."""

    taps: Floats  # channels x window
    offset: Floats

    def __call__(self, rows: Floats) -> Floats:
        change = np.einsum("rcw,cw->rc", windows(rows, self.taps.shape[1]), self.taps)
        standardised: Floats = rows + change + self.offset
        return standardised
