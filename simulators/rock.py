"""A block of conglomerate that takes up water from below, seen in diffuse reflectance."""

import numpy as np

from specvigil.simulators.scene import Clock, band, water_absorption
from specvigil.spectra.spectrum import Floats

AXIS: Floats = np.arange(400, 2500, 0.5)  # the XDS's, in nm
DRY_MASS_G = 922.6
HEIGHT_MM, AREA_CM2 = 100.0, 40.0
SATURATED_PCT = 5.0
POINTS = {"low": 0.2, "middle": 0.5, "high": 0.8}  # shares of the block's height
RISE_SECONDS = 3000  # for the front to climb the block
WETTING_SECONDS = 3000  # for one point to go from 1 % to 99 % of saturation
TOTAL_SECONDS = RISE_SECONDS + WETTING_SECONDS

# Iron oxide, then clay's OH, bound water and Al-OH, then carbonate: centre, half width, height.
MINERAL_BANDS = (
    (900, 130, 0.03),
    (1412, 18, 0.006),
    (1912, 30, 0.012),
    (2205, 22, 0.03),
    (2320, 35, 0.025),
)


def stage(water_pct: float) -> str:
    """Name the stage of wetting that a water content is in."""
    share = water_pct / SATURATED_PCT
    if share < 0.1:
        return "dry"
    return "absorbing" if share < 0.8 else "saturated"


def absorbance(water_pct: float, nm: Floats = AXIS) -> Floats:
    """Give the rock's log(1/R) at a water content, without noise."""
    wet = water_pct / SATURATED_PCT
    matrix = 0.36 + 0.35 * np.exp(-(nm - 400) / 220) + 0.15 * np.clip((nm - 1800) / 700, 0, 1) ** 2
    minerals = sum(height * band(nm, centre, half) for centre, half, height in MINERAL_BANDS)
    # Water bound to the grains absorbs at shorter wavelengths than free water does.
    water = water_absorption(nm + 14 * np.exp(-3 * wet))
    # Light that is absorbed strongly travels less far, so the bands grow ever more slowly.
    bands = 0.27 * np.log1p(0.034 * wet**0.8 * water)
    darkening = 0.16 * -np.expm1(-2.5 * wet)  # wet grains scatter less light back
    total: Floats = matrix + minerals * (1 - 0.6 * wet) + bands + darkening
    return total


def scan(water_pct: float, random: np.random.Generator, nm: Floats = AXIS) -> Floats:
    """Measure the rock with a probe that is never placed the same twice, and with noise."""
    gain, offset, slope = random.normal([1, 0, 0], [0.01, 0.008, 0.004])
    noise = random.normal(0, 1e-4 * (1 + 3 * np.clip((nm - 2100) / 400, 0, 1)))
    step = 0.0006 * (nm >= 1100)  # where the detector changes
    measured: Floats = gain * absorbance(water_pct, nm) + offset + slope * (nm - 1450) / 1000
    return measured + step + noise


def water_pct_after(seconds: float, height: float) -> float:
    """Give the water content at a share of the block's height, some time after wetting began."""
    half_way = height * RISE_SECONDS + WETTING_SECONDS / 2
    steepness = 2 * np.log(99) / WETTING_SECONDS
    return float(SATURATED_PCT / (1 + np.exp(-steepness * (seconds - half_way))))


class Rock:
    """A block that wets from below."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._began, self._pace = clock, 0.0, 1.0

    def exchange(self, pace: float = 1.0) -> None:
        """Put a dry block in its place, which takes up water `pace` times as quickly."""
        self._began, self._pace = self._clock(), pace

    def water_pct(self, height: float) -> float:
        """Give the present water content at a share of the block's height."""
        return water_pct_after((self._clock() - self._began) * self._pace, height)

    def mass_g(self) -> float:
        """Give the block's present mass."""
        water = np.mean([self.water_pct(height) for height in np.linspace(0.025, 0.975, 20)])
        return float(DRY_MASS_G * (1 + water / 100))
