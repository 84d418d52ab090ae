"""The optics of a USB2000, whichever wire it is read over."""

from collections import deque

import numpy as np
from numpy.polynomial.polynomial import polyval

from specvigil.simulators.faults import Condition
from specvigil.simulators.fruit import random_apple
from specvigil.simulators.scene import band
from specvigil.spectra.spectrum import Floats

WAVELENGTH = (339.5, 0.3776, -1.6e-5, -2.0e-9)
AXIS: Floats = polyval(np.arange(2048.0), WAVELENGTH)
MASKED = {4095: 26, 65535: 18}  # pixels that no light reaches, by full scale
DROOP = 0.06  # the share of its efficiency that the detector has lost at full scale


class Optics:
    """The lamp, the sample and the detector of a USB2000.

    A new apple comes by for each measurement, unless the view is "reference" or "dark".
    """

    def __init__(
        self, seed: int = 0, serial_number: str = "SIM00001", full_scale: int = 4095
    ) -> None:
        self.random = np.random.default_rng(seed)
        self.full_scale = full_scale
        self.switched_lamp = False  # whether the lamp obeys the lamp line, or is always on
        self.slots = [serial_number, *(f"{value:.7g}" for value in WAVELENGTH), "0"]
        self.slots += ["1", f"{-DROOP / full_scale:.6e}", *["0"] * 6, "1"]
        self.measured: deque[Floats] = deque(maxlen=100)  # the latest spectra, in mean counts
        self.apple = random_apple(self.random)
        self.power_up()

    def power_up(self) -> None:
        """Go back to the exposure that a unit starts with."""
        self.ms, self.lamp = 100.0, False
        self._exposing = self.ms, self.lamp

    def light(self, view: str, condition: Condition, ms: float) -> Floats:
        """Give the charge of each pixel, as a share of full scale."""
        nm = AXIS + condition.shift
        lit = condition.lamp * 0.8 * ms / 100 * band(nm, 690, 170, 240)
        lit[: MASKED[self.full_scale]] = 0
        if view == "sample":
            self.apple = random_apple(self.random)
            return lit * self.apple.reflectance(nm)
        return lit if view == "reference" else np.zeros_like(lit)

    def scan(self, view: str, condition: Condition, scans: int = 1) -> Floats:
        """Sum some scans. The first after a change was already under way, and is stale."""
        (ms, lamp), self._exposing = self._exposing, (self.ms, self.lamp)
        charge = self.light(view, condition, ms)
        if self.switched_lamp and not lamp:
            charge = np.zeros_like(charge)
        response = charge / (1 + DROOP * charge)
        noise = np.hypot(3.5 / 4095, np.sqrt(response) / 250)
        shares = self.random.normal(0.027 + response, noise, (scans, len(AXIS)))
        total: Floats = np.rint(np.clip(shares, 0, 1) * self.full_scale).sum(axis=0)
        self.measured.append(total / scans)
        return total
