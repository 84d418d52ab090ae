"""Watches the channels that some samples darken, for as long as they pass light."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.model_file import stored
from specvigil.analysis.verdict.products import times
from specvigil.analysis.verdict.space import Singles
from specvigil.spectra.spectrum import Floats

DECAY = -0.7 * math.log(10)  # exp(DECAY * absorbance) is transmittance to the power 0.7


@stored("dim-channels")
@dataclass(frozen=True, eq=False)
class DimChannels:
    """Channels whose absorbance follows from the clear channels' scores, by Beer's law.

    It is compared as a power of transmittance, which evens out the detector's noise in a dark
    channel and the baseline's in a bright one.
    """

    channels: NDArray[np.intp]
    slopes: Singles  # components x channels, for DECAY * absorbance
    offsets: Singles
    tolerances: Singles

    @cached_property
    def _as_rows(self) -> tuple[Singles, Singles]:
        """Broadcasting from one dimension to two costs more than the arithmetic."""
        return self.offsets[None], self.tolerances[None]

    def errors(self, spectra: Floats, scores: Singles) -> Singles:
        """Give each row's error in each of the channels, over its tolerance."""
        offsets, tolerances = self._as_rows
        expected: Singles = times(scores, self.slopes)
        expected += offsets
        errors = spectra.take(self.channels, 1).astype(np.float32)
        errors *= DECAY
        np.exp(errors, out=errors)
        errors -= np.exp(expected, out=expected)
        errors /= tolerances
        return np.abs(errors, out=errors)

    def faults(self, spectra: Floats, scores: Singles) -> dict[int, int]:
        """Give the worst channel of each row that is beyond a tolerance."""
        errors = self.errors(spectra, scores)
        if errors.item(errors.argmax()) <= 1:
            return {}
        rows = np.flatnonzero(~(errors.max(axis=1) <= 1))
        return {row: self.channels.item(errors[row].argmax()) for row in rows.tolist()}
