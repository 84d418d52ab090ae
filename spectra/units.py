"""Exact conversions between axis units and between kinds of signal."""

import numpy as np

from specvigil.spectra.errors import InputError
from specvigil.spectra.spectrum import Floats

RATIOS = ("reflectance", "transmittance")


def convert_axis(x: Floats, unit: str | None, to: str | None) -> Floats:
    """The same channels in another unit. Between nm and 1/cm, an ascending axis descends."""
    if unit == to:
        return x
    if {unit, to} != {"nm", "1/cm"}:
        raise InputError(
            f"an axis in {unit or 'an unstated unit'} cannot be converted to {to}. "
            "Give spectra in nm or 1/cm, and say which."
        )
    with np.errstate(divide="ignore", over="ignore"):
        return 1e7 / x


def convert_signal(y: Floats, signal: str | None, to: str | None, percent: bool = False) -> Floats:
    """`y` as another signal, with ratios as fractions. `percent` says that `y` runs to 100.

    A ratio of zero or less has no absorbance, and gives a value that is not finite.
    """
    if percent:
        y = y / 100
    if signal == to:
        return y
    with np.errstate(all="ignore"):
        if signal in RATIOS and to == "absorbance":
            return -np.log10(y)
        if signal == "absorbance" and to in RATIOS:
            return 10.0**-y
    raise InputError(
        f"{signal or 'an unstated signal'} cannot be converted to {to}. "
        f"Give spectra that were measured as {to}."
    )
