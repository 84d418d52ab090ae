"""Apples under a halogen lamp. Sugar's bands are stronger than in life, so one scan will do."""

from dataclasses import dataclass

import numpy as np

from specvigil.simulators.scene import band, water_absorption
from specvigil.spectra.spectrum import Floats


@dataclass(frozen=True)
class Apple:
    """One apple's sugar and colour."""

    brix: float
    chlorophyll: float
    blush: float
    brightness: float

    def reflectance(self, nm: Floats) -> Floats:
        """Give its reflectance at these wavelengths, without noise."""
        pigments = (
            0.9 * band(nm, 450, 110, 50)  # carotenoids
            + self.blush * band(nm, 545, 45, 40)  # anthocyanins
            + self.chlorophyll * (band(nm, 675, 22, 16) + 0.25 * band(nm, 620, 25))
        )
        sugar = self.brix * (0.008 * band(nm, 910, 18) + 0.003 * band(nm, 755, 16))
        water = 0.55 * (1 - self.brix / 100) * water_absorption(nm)
        reflected: Floats = self.brightness * 10 ** -(pigments + sugar + water)
        return reflected


def random_apple(random: np.random.Generator) -> Apple:
    """Draw an apple, whose green fades as its sugar rises."""
    brix = random.uniform(9, 17)
    green = np.clip(0.6 - 0.04 * (brix - 9) + random.normal(0, 0.1), 0.05, 1)
    return Apple(
        round(brix, 2), float(green), random.uniform(0.05, 0.7), random.uniform(0.65, 0.85)
    )
