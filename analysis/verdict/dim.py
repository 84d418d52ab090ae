"""Watches the channels that some samples darken, for as long as they pass light."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.model_file import stored
from specvigil.analysis.steps.products import UNCHECKED, product_for
from specvigil.analysis.verdict.space import Singles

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
    def _as_rows(self) -> tuple[Singles, Singles, Singles]:
        """Its numbers as rows, since broadcasting costs more than the arithmetic."""
        decay = np.full((1, len(self.channels)), DECAY, np.float32)
        return decay, self.offsets[None], self.tolerances[None]

    def errors(self, spectra: Singles, scores: Singles) -> Singles:
        """Give each row's error in each of the channels, over its tolerance."""
        decay, offsets, tolerances = self._as_rows
        expected: Singles = product_for(scores)(scores, self.slopes)
        expected += offsets
        errors = spectra.take(self.channels, 1, None, UNCHECKED)
        errors *= decay
        errors = np.exp(errors)
        errors -= np.exp(expected)
        errors /= tolerances
        return abs(errors)

    def faults(self, spectra: Singles, scores: Singles) -> dict[int, int]:
        """Give the worst channel of each row that is beyond a tolerance."""
        errors = self.errors(spectra, scores)
        if errors.item(errors.argmax()) <= 1:
            return {}
        rows = np.flatnonzero(~(errors.max(axis=1) <= 1))
        return {row: self.channels.item(errors[row].argmax()) for row in rows.tolist()}
