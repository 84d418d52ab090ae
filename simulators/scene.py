"""The simulated clock, and the shapes of absorption bands."""

import time
from collections.abc import Callable

import numpy as np

from specvigil.spectra.spectrum import Floats

Clock = Callable[[], float]


def stopwatch(speed: float = 1.0) -> Clock:
    """Make a clock that counts simulated seconds from now."""
    start = time.monotonic()
    return lambda: (time.monotonic() - start) * speed


def band(x: Floats, centre: float, left: float, right: float | None = None) -> Floats:
    """A Gaussian of height 1, with its half width at half maximum on each side."""
    half = np.where(x < centre, left, right or left)
    shape: Floats = 0.5 ** (((x - centre) / half) ** 2)
    return shape


# Liquid water, after Segelstein (1981): centre and half widths in nm, and absorption in 1/cm.
WATER_BANDS = (
    (745, 22, 40, 0.025),
    (840, 22, 45, 0.035),
    (975, 30, 55, 0.45),
    (1195, 52, 110, 1.15),
    (1448, 46, 54, 27.5),
    (1560, 130, 130, 5.6),
    (1640, 250, 120, 1.6),
    (1795, 62, 70, 7.8),
    (1928, 38, 68, 112),
    (2050, 90, 150, 26),
    (2290, 70, 90, 10),
    (2560, 140, 140, 108),
)


def water_absorption(nm: Floats) -> Floats:
    """Natural-log absorption of liquid water, in 1/cm."""
    bands = [height * band(nm, centre, left, right) for centre, left, right, height in WATER_BANDS]
    total: Floats = np.sum(bands, axis=0)
    return total
