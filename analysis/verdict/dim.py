"""Watches the channels that some samples darken, for as long as they pass light."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.stored import stored
from specvigil.analysis.verdict.space import Singles
from specvigil.spectra.spectrum import Floats

LN10 = math.log(10)


@stored("dim-channels")
@dataclass(frozen=True, eq=False)
class DimChannels:
    """Their absorbance follows from the clear channels' scores, by Beer's law.

    It is compared as transmittance, whose noise does not grow as a channel goes dark.
    """

    channels: NDArray[np.intp]
    slopes: Singles  # components x channels, for the natural logarithm of transmittance
    offsets: Singles
    tolerances: Singles  # of transmittance

    def errors(self, spectrum: Floats, scores: Singles) -> Singles:
        """Over their tolerances."""
        expected = scores.dot(self.slopes)
        expected += self.offsets
        errors = spectrum.take(self.channels).astype(np.float32)
        errors *= -LN10
        np.exp(errors, out=errors)
        errors -= np.exp(expected, out=expected)
        errors /= self.tolerances
        return np.abs(errors, out=errors)
