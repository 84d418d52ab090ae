"""Channels that measured nothing, and how a spectrum does without them."""

import numpy as np
from numpy.typing import NDArray

from specvigil.spectra.spectrum import Floats
from specvigil.spectra.units import RATIOS

MOST_DEAD = 0.05  # of a spectrum's channels; with more, what is filled in is largely invented


def dead_channels(spectra: Floats, signal: str | None) -> NDArray[np.bool_]:
    """Mark the values that are not numbers, and the ratios that show no light at all."""
    dead: NDArray[np.bool_] = ~np.isfinite(spectra)
    return dead | (spectra <= 0) if signal in RATIOS else dead


def can_fill(dead: NDArray[np.bool_]) -> bool:
    """Say whether a spectrum has some dead channels, and few enough to fill in."""
    return bool(0 < dead.mean() <= MOST_DEAD)


def filled(axis: Floats, spectrum: Floats, dead: NDArray[np.bool_]) -> Floats:
    """Give the spectrum with a straight line across each stretch of dead channels."""
    return np.where(dead, np.interp(axis, axis[~dead], spectrum[~dead]), spectrum)


def in_words(positions: Floats, unit: str | None) -> str:
    """Say where some channels lie: `3 channels from 400 to 402 nm`."""
    last = f"{positions[-1]:g} {unit or ''}".strip()
    if len(positions) == 1:
        return f"the channel at {last}"
    return f"{len(positions)} channels from {positions[0]:g} to {last}"
