"""Seven gases in nitrogen, in a long-path cell at 1 atm.

Band positions and strengths are published ones. Line structure is a rigid rotor's, and the
overtones of the heavier alkanes are estimates, so this is a likeness and not reference data.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Protocol

import numpy as np

from specvigil.simulators.scene import Clock, band
from specvigil.spectra.spectrum import Floats

AXIS: Floats = np.arange(2000.0, 6501.0)  # 1/cm
STEP = 0.125
FINE: Floats = np.arange(1990, 6510, STEP)
PATH_CM = 480.0
MOLECULES = 2.479e19  # in 1 cm³, at 1 atm and 296 K
KT = 205.7  # in 1/cm, at 296 K
MAIN = ("methane", "ethane", "propane", "co2")
INTERFERING = ("n_butane", "isobutane", "isopentane")

# Gases with resolved lines: the rotational constant, the step in J, the lines' half width, then
# each band's origin, its strength in cm/molecule, and the share of that in its Q branch.
ROTORS = {
    "methane": (5.24, 1, 0.6, (
        (2600, 5e-20, 0.3), (2826, 3.6e-19, 0.3), (3019, 1.08e-17, 0.3), (3870, 3.5e-20, 0.3),
        (4220, 2.9e-19, 0.3), (4315, 4.9e-19, 0.3), (4546, 1.1e-19, 0.3),
        (5590, 2.4e-20, 0.3), (5810, 2e-20, 0.3), (6005, 9e-20, 0.3),
    )),
    "co2": (0.39, 2, 0.1, (
        (2077, 6e-21, 0.4), (2283, 1e-18, 0), (2349, 1.01e-16, 0), (3613, 1.1e-18, 0),
        (3715, 1.7e-18, 0), (4854, 8e-21, 0), (4978, 3.6e-20, 0), (5100, 1.1e-20, 0),
        (6228, 4.6e-22, 0), (6348, 4.6e-22, 0),
    )),
    "water": (11.0, 1, 0.3, ((3657, 5e-19, 0.1), (3756, 7.9e-18, 0.2), (5331, 8.9e-19, 0.2))),
}  # fmt: skip

# Alkanes show envelopes alone. The C-H stretch's strength, then the centres of that stretch's two
# halves, of the combination band's and of the first overtone's.
ALKANES = {
    "ethane": (2.9e-17, (2896, 2985), (4130, 4400), (5730, 5925)),
    "propane": (4.3e-17, (2887, 2968), (4180, 4375), (5765, 5900)),
    "n_butane": (5.2e-17, (2875, 2966), (4255, 4345), (5690, 5870)),
    "isobutane": (5.0e-17, (2880, 2962), (4080, 4390), (5640, 5885)),
    "isopentane": (6.1e-17, (2882, 2965), (4215, 4360), (5715, 5850)),
}


def _unit_area(shape: Floats) -> Floats:
    scaled: Floats = shape / (shape.sum() * STEP)
    return scaled


@cache
def cross_section(gas: str) -> Floats:
    """Give a gas's absorption on the fine axis, in cm² a molecule."""
    total = np.zeros_like(FINE)
    if gas in ALKANES:
        strength, *regions = ALKANES[gas]
        for (low, high), share, half in zip(regions, (1, 0.037, 0.007), (22, 40, 45), strict=True):
            shape = 0.35 * band(FINE, low, half) + band(FINE, high, half)
            total += strength * share * _unit_area(shape)
        return total + 0.015 * strength * _unit_area(band(FINE, regions[0][0] - 150, 45))
    constant, step, line_half, bands = ROTORS[gas]
    j = np.arange(1, 3.5 * np.sqrt(KT / constant), step)
    population = (2 * j + 1) * np.exp(-constant * j * (j + 1) / KT)
    population /= population.sum()
    for origin, strength, q_share in bands:
        wings = (1 - q_share) / 2
        for direction, share in ((-1, wings), (0, q_share), (1, wings)):
            lines = origin + direction * 2 * constant * j - 0.007 * constant * j * (j + 1)
            index = np.rint((lines - FINE[0]) / STEP).astype(int)
            np.add.at(total, index, strength * share * population)
    offsets = np.arange(-25, 25 + STEP, STEP)
    return np.convolve(total, _unit_area(1 / (offsets**2 + line_half**2)), "same")


def transmittance(
    ppm: Mapping[str, float], wavenumbers: Floats, path_cm: float = PATH_CM
) -> Floats:
    """Give a mixture's transmittance, at a resolution of 1/cm.

    The light is smoothed, not the absorbance, which bends the calibration as in life.
    """
    depth = np.zeros_like(FINE)
    for gas, amount in ppm.items():
        depth += cross_section(gas) * (amount * 1e-6 * MOLECULES * path_cm)
    slit = _unit_area(band(np.arange(-2, 2 + STEP, STEP), 0, 0.5)) * STEP
    absorbed = np.convolve(-np.expm1(-depth), slit, "same")
    return 1 - np.interp(wavenumbers, FINE, absorbed)


def single_beam(ppm: Mapping[str, float], random: np.random.Generator, shift: float = 0) -> Floats:
    """Give what the detector sees through the cell, with room air, drift and noise."""
    source = 0.15 + 0.85 * band(AXIS, 2600, 1500, 2000)
    gain, tilt, jitter = random.normal([1, 0, 0], [0.002, 0.001, 0.005])
    seen = transmittance({**ppm, "water": random.uniform(0, 30)}, AXIS - shift + jitter)
    drift = gain + tilt * (AXIS - 4250) / 2250
    beam: Floats = source * drift * (seen + 0.001) + random.normal(0, 1e-4, len(AXIS))
    return beam


def ratio(sample: Floats, background: Floats) -> Floats:
    """Give the absorbance of a sample against its background.

    Where no light is left, noise can make the ratio negative, so it has a floor.
    """
    return -np.log10(np.maximum(sample / background, 1e-6))


def random_mixture(random: np.random.Generator) -> dict[str, float]:
    """Draw main gases from 0 to 100 %, some often absent, and interfering ones up to 3 %."""
    interfering = random.uniform(0, 30_000, 3) * (random.random(3) < 0.8)
    shares = random.dirichlet(np.full(5, 0.7)) * np.append(random.random(4) < 0.85, 1)
    main = shares[:4] / shares.sum() * (1e6 - interfering.sum())
    amounts = np.concatenate([main, interfering]).round()
    return dict(zip(MAIN + INTERFERING, amounts.tolist(), strict=True))


class GasSource(Protocol):
    """Whatever fills a cell."""

    def ppm(self) -> dict[str, float]:
        """The present amount of each gas."""


class GasStream:
    """A process stream whose make-up wanders over tens of minutes."""

    def __init__(self, clock: Clock, means: Sequence[float]) -> None:
        self.clock = clock
        self.means = np.array(means)  # ppm, of the main gases and then the interfering ones

    def ppm(self) -> dict[str, float]:
        """The present amount of each gas."""
        periods = np.array([3100, 1900, 2300, 4300, 1300, 1700, 2900])
        amounts = self.means * (1 + 0.45 * np.sin(2 * np.pi * self.clock() / periods))
        return dict(zip(MAIN + INTERFERING, amounts.tolist(), strict=True))
