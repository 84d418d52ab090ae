"""Faults of an instrument or a sample, each as a function of an axis and one spectrum."""

import numpy as np


def band(centre, height=0.1, width=30):
    return lambda x, y: y + height * np.exp(-4 * np.log(2) * ((x - centre) / width) ** 2)


def shift(by):
    return lambda x, y: np.interp(x - by, x, y)


def spike(at, height):
    return lambda x, y: y + height * (np.arange(len(x)) == np.abs(x - at).argmin())


def plateau(low, high):
    """At the spectrum's own level there, so that only its flatness gives it away."""

    def flatten(x, y):
        inside = (x >= low) & (x <= high)
        return np.where(inside, y[inside].mean(), y)

    return flatten


def noise(size):
    return lambda x, y: y + np.random.default_rng(0).normal(0, size, len(y))


# For absorbance from 2000 to 6500 cm⁻¹.
GAS_FAULTS = {
    "constant": lambda x, y: np.full_like(y, 0.2),
    "all zero": lambda x, y: 0 * y,
    "plateau of 20 channels": plateau(4700, 4719),
    "clipped at absorbance 0.02": lambda x, y: np.minimum(y, 0.02),
    "shifted by 5 cm⁻¹": shift(5),
    "shifted by -1 cm⁻¹": shift(-1),
    **{f"band of 0.1 at {at} cm⁻¹": band(at) for at in (2100, 3500, 4750, 5200, 5600, 6400)},
    "band of -0.1 at 5200 cm⁻¹": band(5200, -0.1),
    "band of 0.02 at 5200 cm⁻¹": band(5200, 0.02),
    "spike of 0.05": spike(5100, 0.05),
    "one channel reads -0.05": lambda x, y: np.where(x == 4720, -0.05, y),
    "one channel is NaN": lambda x, y: np.where(x == 4720, np.nan, y),
    "noise of 0.005": noise(0.005),
    "fringes of 0.005": lambda x, y: y + 0.005 * np.sin(x / 7),
    "baseline raised by 0.05": lambda x, y: y + 0.05,
    "baseline tilted by 0.05": lambda x, y: y + np.linspace(0, 0.05, len(y)),
    "scaled by 100": lambda x, y: 100 * y,
    "negated": lambda x, y: -y,
    "reversed": lambda x, y: y[::-1].copy(),
    "transmittance given as absorbance": lambda x, y: 10**-y,
}
